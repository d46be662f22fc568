"""Chirps, bare carriers, and nothing at all."""

import torch
from torch import Tensor

from amclib.synth import waves
from amclib.synth.draw import Draw, turn


def chirp(length: int, period: Tensor, span: Tensor | float, start: Tensor | float = 0.0) -> Tensor:
    """Sweeps from -span/2 to span/2 in `period` samples. `start` is the share of a sweep that is already past."""
    return waves.frequency_modulate(((torch.arange(length) / period + start).frac() - 0.5) * span)


def random_chirp(draw: Draw, length: int) -> Tensor:
    period = torch.where(draw.chance(0.7), draw.log_uniform(100, 1400), draw.log_uniform(48, 8000))
    span = draw.log_uniform(0.15, 0.7) * draw.sign()
    sweep = torch.arange(length) / period
    kind = draw.pick(["sawtooth", "lora", "triangle"], [0.5, 0.38, 0.12])
    if kind == "triangle":
        return waves.frequency_modulate(((sweep / 2).frac() - 0.5).abs() * 2 * span - span / 2)
    starts = draw.uniform(0, 1, length // 48 + 2)
    return chirp(length, period, span, starts.gather(1, sweep.long()) if kind == "lora" else starts[:, :1])


def random_carrier(draw: Draw, length: int) -> Tensor:
    frequency = draw.uniform(-1, 1) * draw.pick([0.0, 0.06, 0.45], [0.4, 0.45, 0.15])
    return turn(frequency * torch.arange(length))


def silence(draw: Draw, length: int) -> Tensor:
    """The `noise` label sends nothing. The channel adds the noise."""
    return torch.zeros(draw.rows, length, dtype=torch.complex64)
