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


def _three_phases(draw: Draw, length: int) -> Tensor:
    count = waves.symbol_count(length, waves.random_samples_per_symbol(draw))
    return waves.shape(turn(draw.integers(3, count) / 3), length, waves.root_raised_cosine(draw.uniform(0.2, 0.6)))


def random_outlier(draw: Draw, length: int) -> Tensor:
    source = draw.pick([_collision, _tones, _hopper, _three_phases], [0.45, 0.2, 0.25, 0.1])
    return waves.unit_power(source(draw, length))
