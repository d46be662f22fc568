"""AM, single sideband and FM."""

import torch
from torch import Tensor

from amclib.synth import audio, waves
from amclib.synth.draw import Draw, turn


def am(sound: Tensor, depth: Tensor | float) -> Tensor:
    """Double sideband with carrier. `sound` peaks at 1."""
    return 1 + depth * sound + 0j


def ssb(sound: Tensor) -> Tensor:
    """The upper sideband alone."""
    return waves.filtered(sound + 0j, lambda f: 2.0 * (f > 0))


def fm(sound: Tensor, deviation: Tensor | float) -> Tensor:
    """`deviation` is the frequency at which a `sound` of 1 puts the carrier."""
    return waves.frequency_modulate(sound * deviation)


def limited(draw: Draw, sound: Tensor) -> Tensor:
    return (waves.unit_power(sound) * draw.uniform(0.22, 0.65)).clamp(-1, 1)


def random_am(draw: Draw, length: int) -> Tensor:
    source = draw.pick([audio.voice, audio.music, audio.test_tone, audio.modem], [0.5, 0.22, 0.2, 0.08])
    return am(limited(draw, source(draw, length, draw.log_uniform(0.05, 0.35))), draw.uniform(0.4, 1))


def random_ssb(draw: Draw, length: int) -> Tensor:
    top = draw.log_uniform(0.1, 0.42)
    wave = ssb(limited(draw, audio.voice(draw, length, top)))
    # The scanner centres what it finds, and a receiver puts the missing carrier at zero.
    wave = wave * turn(-top * draw.uniform(0.3, 0.6) * draw.chance(0.55) * torch.arange(length))
    return torch.where(draw.chance(0.5), wave, wave.conj())


def random_fm(draw: Draw, length: int) -> Tensor:
    sources = [audio.voice, audio.music, audio.test_tone, audio.modem, audio.stereo_multiplex]
    source = draw.pick(sources, [0.42, 0.13, 0.28, 0.07, 0.1])
    deviation = torch.where(draw.chance(0.85), draw.log_uniform(0.03, 0.26), draw.uniform(0.2, 0.48))
    ratio = draw.log_uniform(0.9, 2.2) if source in sources[3:] else draw.log_uniform(0.7, 18)
    return fm(limited(draw, source(draw, length, (deviation / ratio).clamp(max=0.2))), deviation)
