"""Waveforms that no label covers. Training asks for no opinion on them, which is where `unknown` comes from."""

import torch
from torch import Tensor

from amclib.synth import fsk, waves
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
    """FSK on more tones than any label has."""
    tones, samples_per_hop = draw.pick([8, 16, 64]), draw.shared_log_uniform(24, 200)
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
    sources = [_collision, _tones, _hopper, _odd_constellation, _hybrid, _loop]
    return waves.unit_power(draw.pick(sources, [0.25, 0.12, 0.18, 0.17, 0.18, 0.1])(draw, length))
