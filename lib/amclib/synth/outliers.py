"""Waveforms that no label covers. Training asks for no opinion on them, which is where `unknown` comes from."""

import torch
from torch import Tensor

from amclib.synth import audio, fsk, unkeyed, waves
from amclib.synth.draw import Draw, turn
from amclib.synth.modulators import MODULATORS, modulate


def _collision(draw: Draw, length: int) -> Tensor:
    """Two signals side by side in one channel."""
    labels = [label for label in MODULATORS if label not in ("noise", "carrier")]
    apart = turn(draw.uniform(0.08, 0.25) * torch.arange(length))
    first, second = (modulate(draw.pick(labels), draw, length) for _ in range(2))
    return first * apart + second * apart.conj() * draw.uniform(0.7, 1.4)


def _tones(draw: Draw, length: int) -> Tensor:
    frequencies = draw.uniform(-1, 1, draw.shared.randint(3, 7)) * draw.uniform(0.1, 0.4)
    cycles = frequencies[..., None] * torch.arange(length)
    return (turn(cycles) * draw.phasor(frequencies.shape[1])[..., None]).sum(1)


def _hopper(draw: Draw, length: int) -> Tensor:
    """FSK on a number of tones that no label has."""
    tones = draw.pick([3, 6, 8, 8, 16, 64])
    samples_per_hop = draw.shared_log_uniform(10, 40) if tones == 3 else draw.shared_log_uniform(14, 200)
    levels = draw.integers(tones, waves.symbol_count(length, samples_per_hop)) * 2.0 - (tones - 1)
    return fsk.fsk(levels, length, draw.uniform(0.2, 0.6) * samples_per_hop / tones)


def _odd_constellation(draw: Draw, length: int) -> Tensor:
    """Three or five phases, or a few points that lie anywhere."""
    count = waves.symbol_count(length, waves.random_samples_per_symbol(draw))
    size = draw.shared.randint(3, 6)
    regular = size % 2 and draw.shared.random() < 0.6
    points = turn(torch.arange(size) / size).expand(draw.rows, size) if regular else draw.noise(size)
    symbols = points.gather(1, draw.integers(size, count))
    return waves.shape(symbols, length, waves.root_raised_cosine(draw.uniform(0.2, 0.6)))


def _rings(draw: Draw, length: int) -> Tensor:
    """Amplitude and phase keying on two rings."""
    count, (inner, outer) = waves.symbol_count(length, draw.shared.uniform(3, 9)), draw.pick([(4, 4), (8, 8), (4, 12)])
    outside = turn(torch.arange(outer) / outer + draw.integers(2) / outer / 2) * draw.uniform(2, 3.5)
    points = torch.cat([turn(torch.arange(inner) / inner).expand(draw.rows, inner), outside], 1)
    symbols = points.gather(1, draw.integers(inner + outer, count))
    return waves.shape(symbols, length, waves.root_raised_cosine(draw.uniform(0.2, 0.6)))


def _pulses(draw: Draw, length: int) -> Tensor:
    """Radar: short pulses at a steady rate, which sweep, hop, or carry a phase code."""
    period = draw.log_uniform(50, 400)
    time, kind = torch.arange(length) / period, draw.pick(["sweep", "hop", "code"])
    if kind == "sweep":
        wave = unkeyed.chirp(length, period, draw.uniform(0.3, 0.9) * draw.sign(), 0.3)
    elif kind == "hop":
        wave = waves.frequency_modulate(draw.uniform(-0.18, 0.18, length // 50 + 1).gather(1, time.long()))
    else:
        wave = (draw.integers(2, 128) * 2.0 - 1).gather(1, (time.frac() * period / draw.uniform(4, 9)).long()) + 0j
    pulses = wave * (time.frac() < draw.uniform(0.2, 0.55))
    return waves.filtered(pulses, lambda f: torch.exp(-((f / 0.4) ** 2)))


def _no_carrier(draw: Draw, length: int) -> Tensor:
    """Sound on both sidebands, without a carrier."""
    return draw.pick([audio.voice, audio.music])(draw, length, draw.log_uniform(0.05, 0.2)) + 0j


def _hybrid(draw: Draw, length: int) -> Tensor:
    """One modulation on top of another."""
    first = modulate(draw.pick(["CPFSK", "chirp", "FM", "4FSK"]), draw, length)
    return first * modulate(draw.pick(["BPSK", "PAM4", "QAM16", "AM-SSB"]), draw, length)


def _loop(draw: Draw, length: int) -> Tensor:
    """A short piece of noise that repeats, as sounders and faulty equipment send."""
    period, width = round(draw.shared_log_uniform(12, 90)), draw.uniform(0.12, 0.35)
    piece = waves.filtered(draw.noise(period), lambda f: (f.abs() < width) * 1.0)
    return piece[:, torch.arange(length) % period]


def random_outlier(draw: Draw, length: int) -> Tensor:
    shares = {_collision: 16, _tones: 8, _hopper: 18, _odd_constellation: 11, _rings: 8, _pulses: 14, _no_carrier: 8}
    shares |= {_hybrid: 11, _loop: 6}
    return waves.unit_power(draw.pick(list(shares), list(shares.values()))(draw, length))
