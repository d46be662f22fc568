"""Sound for the analog modulators, at an RMS of 1."""

import math

import torch
from torch import Tensor

from amclib.synth import waves
from amclib.synth.draw import Draw


def _wander(draw: Draw, length: int, rate: Tensor) -> Tensor:
    """A smooth random curve with an RMS of 1, that changes at about `rate`."""
    rate = rate.clamp(min=1 / length)
    return waves.unit_power(waves.filtered(draw.normal(length), lambda f: torch.exp(-((f / rate) ** 2)) * (f > 0)))


def _tone(draw: Draw, frequency: Tensor, length: int) -> Tensor:
    return torch.sin(math.tau * (frequency * torch.arange(length) + draw.uniform(0, 1)))


def _resonance(f: Tensor, centre: Tensor, quality: Tensor | float) -> Tensor:
    return 1 / (1 - (f / centre) ** 2 + 1j * f / (centre * quality))


def voice(draw: Draw, length: int, top: Tensor) -> Tensor:
    """A gliding pitch and breath through formants and a telephone band that ends at `top`, in syllables."""
    pitch = top * draw.log_uniform(0.03, 0.12) * (1 + 0.1 * _wander(draw, length, top / 600))
    buzz = pitch.cumsum(1).frac() - 0.5
    breath = draw.normal(length) * draw.log_uniform(0.005, 0.06) * top.rsqrt() * 0.5
    formant, quality = top * draw.uniform(0.15, 0.8), draw.log_uniform(1.5, 6)
    has_formant, bottom, emphasis = draw.chance(0.5), top * draw.uniform(0.05, 0.15), draw.log_uniform(0.15, 5)

    def tract(f: Tensor) -> Tensor:
        high_pass = (_resonance(f, bottom, 0.8) * (f / bottom) ** 2) ** 2
        low_pass = _resonance(f, top, 0.54) * _resonance(f, top, 1.3)
        colour = torch.where(has_formant, 0.5 + _resonance(f, formant, quality), 1) * (1 + 1j * f / (top * emphasis))
        return high_pass * low_pass * colour

    syllables = (1 + draw.uniform(0.1, 0.8) * _wander(draw, length, top / 400)).clamp(min=0.03)
    return waves.filtered(buzz + breath, tract) * syllables


def music(draw: Draw, length: int, top: Tensor) -> Tensor:
    notes = sum(_tone(draw, top * draw.log_uniform(0.03, 0.8), length) * draw.uniform(0, 1) for _ in range(5))
    knee = top * draw.log_uniform(0.05, 1)
    hiss = waves.filtered(draw.normal(length), lambda f: _resonance(f, top, 0.7) ** 2 / (1 + 1j * f / knee))
    return waves.unit_power(hiss) * draw.log_uniform(0.2, 3) + notes


def test_tone(draw: Draw, length: int, top: Tensor) -> Tensor:
    return _tone(draw, top * draw.uniform(0.1, 0.7), length)


def modem(draw: Draw, length: int, top: Tensor) -> Tensor:
    """Audio FSK, as packet radio and pagers send through a voice channel."""
    bits = waves.random_bits(draw, length).gather(1, (torch.arange(length) * top * 0.4).long())
    return waves.frequency_modulate(top * (0.4 + 0.33 * bits)).real


def stereo_multiplex(draw: Draw, length: int, top: Tensor) -> Tensor:
    """Broadcast FM's baseband: the sum to 15 kHz, a pilot at 19, the difference around 38, with `top` as 53."""
    pilot = math.tau * top * 19 / 53 * torch.arange(length)
    left_plus_right, left_minus_right = (waves.unit_power(music(draw, length, top * 15 / 53)) for _ in range(2))
    side = left_minus_right * draw.uniform(0, 0.7) * torch.sin(2 * pilot)
    return left_plus_right + side + draw.uniform(0.2, 0.8) * torch.sin(pilot)
