"""The features that the classical models see."""

import torch
from torch import Tensor

from amclib.models.stack import amplitude_and_phase

_BANDS = 8


def _shape_of(values: Tensor) -> list[Tensor]:
    """Mean, spread, skewness and kurtosis."""
    mean = values.mean(1)
    centred = values - mean[:, None]
    squares = centred * centred
    variance = squares.mean(1) + 1e-6
    skewness, kurtosis = (squares * centred).mean(1) / variance**1.5, (squares * squares).mean(1) / variance**2
    return [mean, variance.sqrt(), skewness.asinh(), (kurtosis + 0.1).log()]


def _lines(x: Tensor) -> Tensor:
    return torch.view_as_real(torch.fft.fft(x, norm="forward")).square().sum(2)


def statistics(planar: Tensor) -> Tensor:
    """Windows (n, 2, length) of unit power to (n, features). None depends on the carrier's phase."""
    x = torch.complex(planar[:, 0], planar[:, 1])
    power = planar.square().sum(1)
    amplitude, x2 = power.sqrt(), x * x
    x4 = x2 * x2
    # m[p][q] is the mean of x^(p-q) conj(x)^q.
    m20, m40, m41, m42 = x2.mean(1), x4.mean(1), (x2 * power).mean(1), power.square().mean(1)
    m60, m61, m63, m80 = (x4 * x2).mean(1), (x4 * power).mean(1), (power**3).mean(1), (x4 * x4).mean(1)
    cumulants = [
        m40 - 3 * m20 * m20,
        m41 - 3 * m20,
        m42 - m20.abs() ** 2 - 2,
        m60 - 15 * m20 * m40 + 30 * m20 * m20 * m20,
        m63 - 9 * m42 + 12 - 6 * (m20.conj() * m41).real + 18 * m20.abs() ** 2,
    ]
    columns = [value.abs().log1p() for value in (x.mean(1), m20, m40, m41, m42, m60, m61, m63, m80, *cumulants)]

    columns += _shape_of(amplitude)
    levelled = x * x.mean(1, keepdim=True).conj()
    columns += _shape_of(amplitude_and_phase(torch.view_as_real(levelled).transpose(1, 2))[:, 1])[1::2]
    for lag in (1, 2, 4):
        steps = x[:, lag:] * x[:, :-lag].conj()
        columns += [steps.mean(1).abs(), *_shape_of(torch.atan2(steps.imag, steps.real))]
        columns += [(amplitude[:, lag:] - amplitude[:, :-lag]).abs().mean(1)]
    for line_maker in (x, x2, x4, torch.complex(power - 1, torch.zeros_like(power))):
        lines = _lines(line_maker)
        peak, index = lines.max(1)
        frequency = index / lines.shape[1]
        columns += [peak / (lines.sum(1) + 1e-6), (torch.minimum(frequency, 1 - frequency) + 0.01).log()]
    # How quickly the sorted spectrum falls tells the bandwidth, wherever the signal is.
    ordered = _lines(x).sort(1).values
    bands = ordered[:, ordered.shape[1] % _BANDS :].unflatten(1, (_BANDS, -1)).sum(2)
    return torch.cat([torch.stack(columns, 1), (bands + 1e-6).log()], 1)
