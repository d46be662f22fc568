"""OFDM with a cyclic prefix."""

import torch
from torch import Tensor

from amclib.synth import linear, waves
from amclib.synth.draw import Draw, turn


def ofdm(grid: Tensor, size: int, prefix: int) -> Tensor:
    """Symbols (rows, count, carriers), centred in an inverse FFT of `size`, each behind its last `prefix` samples."""
    carriers = grid.shape[-1]
    spectrum = grid.new_zeros(*grid.shape[:2], size)
    spectrum[..., (torch.arange(carriers) - carriers // 2) % size] = grid
    body = torch.fft.ifft(spectrum)
    return torch.cat([body[..., size - prefix :], body], -1).flatten(1)


def random_ofdm(draw: Draw, length: int) -> Tensor:
    carriers = draw.pick([53, 57, 25, 73, 115, 301], [0.5, 0.15, 0.1, 0.1, 0.1, 0.05])
    size = round(carriers / draw.shared_log_uniform(*draw.pick([(0.18, 0.45), (0.4, 0.85)], [0.85, 0.15])))
    prefix = size // draw.pick([4, 8, 16], [0.75, 0.15, 0.1])
    count = length // (size + prefix) + 2
    label = draw.pick(["BPSK", "QPSK", "QAM16", "QAM64"], [0.3, 0.3, 0.2, 0.2])
    points = linear.map_symbols(label, draw.integers(len(linear.CONSTELLATIONS[label]), count * carriers))
    grid = points.view(draw.rows, count, carriers)

    offset = torch.arange(carriers) - carriers // 2
    known = (draw.integers(2, carriers) * 2.0 - 1 + 0j)[:, None]
    grid = torch.where(offset % 14 == 7, known, grid)  # pilots
    # A packet opens with training symbols on every second or fourth carrier, which repeat in time.
    comb = draw.pick([2, 4])
    training = waves.random_stretches(draw, count, draw.log_uniform(6, 50).round(), draw.log_uniform(0.03, 0.5))
    grid = torch.where(training[..., None], known * (offset % comb == 0) * comb**0.5, grid)
    # OFDM is sent through echoes that would ruin a single carrier, in packets from near and far.
    echoes = (draw.noise(3)[..., None] * turn(draw.uniform(0, 4, 3)[..., None] * offset / carriers)).sum(1)
    near = waves.random_stretches(draw, count, draw.log_uniform(8, 40), draw.uniform(0.2, 0.8) * draw.chance(0.3))
    grid = grid * (1 + echoes * draw.uniform(0, 0.5) * draw.chance(0.5))[:, None]
    grid = grid * torch.where(near, draw.log_uniform(1.3, 8), 1)[..., None]
    wave = ofdm(grid * (offset != 0), size, prefix)[:, :length]
    edge = torch.where(draw.chance(0.6), draw.uniform(0.55, 0.8) * carriers / size, 1.0)
    return waves.filtered(wave, lambda f: (1 + (f / edge).abs().clamp(max=3) ** 24).rsqrt())
