"""On-off keying, in the line codes of remote controls, sensors and transponders."""

import torch
from torch import Tensor

from amclib.synth import waves
from amclib.synth.draw import Draw, turn


def pulse_train(on: Tensor, off: Tensor, count: int) -> Tensor:
    """`count` chips of pulses, where pulse k lasts on[k] chips and is followed by off[k] empty ones."""
    edges = torch.stack([on, off], -1).flatten(1).cumsum(1)
    passed = torch.searchsorted(edges, torch.arange(count).expand(len(edges), count).contiguous(), right=True)
    return 1.0 - passed % 2


def _random_chips(draw: Draw, count: int) -> Tensor:
    code = draw.pick(["plain", "manchester", "width", "position"], [0.4, 0.2, 0.25, 0.15])
    bits = waves.random_bits(draw, count)
    if code == "plain":
        return bits.float()
    if code == "manchester":
        position = torch.arange(count)
        return (bits[:, position // 2] ^ (position % 2)).float()
    extra = draw.integers(3) + 1
    if code == "width":
        return pulse_train(1 + bits * extra, 1 + (1 - bits) * extra * draw.chance(0.7), count)
    return pulse_train(torch.ones_like(bits), (draw.integers(4) + 1) * (1 + bits), count)


def random_ook(draw: Draw, length: int) -> Tensor:
    samples_per_chip = draw.shared_log_uniform(*draw.pick([(6, 24), (1, 6), (24, 160)], [0.5, 0.22, 0.28]))
    count = waves.symbol_count(length, samples_per_chip)
    chips = _random_chips(draw, count)
    packet = draw.log_uniform(40, 300)
    gaps = waves.random_stretches(draw, count, packet, draw.uniform(0.1, 0.6) * draw.chance(0.35))
    # Packets may come from different transmitters, and a cheap oscillator starts each pulse at a new phase.
    packet_number = (torch.arange(count) / packet).long()
    level = (draw.normal(count).gather(1, packet_number) * 0.5 * draw.chance(0.2)).exp()
    pulse_number = (chips.diff(prepend=chips[:, :1]) > 0).cumsum(1)
    phase = draw.uniform(0, 1, count).gather(1, pulse_number) * draw.chance(0.3)
    leak = draw.log_uniform(0.02, 0.3) * draw.chance(0.25)
    wave = waves.hold(chips * ~gaps * level * turn(phase) + leak, length)
    corner = torch.where(draw.chance(0.5), draw.log_uniform(0.6, 6) / samples_per_chip, 10.0)
    wave = waves.filtered(wave, lambda f: 1 / (1 + 1j * f / corner))
    pulling = draw.normal() * draw.chance(0.25) * 0.15 / max(samples_per_chip, 6)
    settling = waves.filtered(wave.abs(), lambda f: 1 / (1 + 3j * f * samples_per_chip))
    return wave * waves.frequency_modulate(pulling * (settling - settling.mean(1, keepdim=True)))
