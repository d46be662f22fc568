"""A second look at a channel's decisions, tuned to the signal, where it is weak, off centre or oversampled."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from amclib.dsp.tuner import FILL
from amclib.models.model import Model
from amclib.synth.draw import turn
from amclib.synth.waves import unit_peak

_LEAST_SAMPLES = 1024  # fewer give no spectrum to go by
_SURE = 0.9
_LONG_LAG = 8
# In cycles a sample. The model is trained on signals that are nearer to the centre than this, and wider.
_OFF_CENTRE, _FAR_OFF_CENTRE, _NARROW, _FAR_TOO_NARROW = 0.06, 0.12, 0.075, 0.025
_LEAST_HALF_WIDTH = 0.2  # of the filter. A weak signal is wider than it looks
_WIDE = 0.45  # wider, and a centre can't be told from the point opposite
_SMOOTHING, _LINE_BINS = 33, 5
_OFF_CENTRE_BY_NATURE = ("AM-SSB", "carrier", "chirp")


class Looks(NamedTuple):
    probabilities: np.ndarray
    samples: list[np.ndarray]
    """Tuned, where the first look was set aside."""
    mistuned: int
    """How many groups were far from what the classifier is made for."""


class _Bands(NamedTuple):
    centre: Tensor
    width: Tensor
    is_line: Tensor
    is_narrow: Tensor
    is_weak: Tensor
    is_found: Tensor


def look_again(model: Model, groups: np.ndarray, probabilities: np.ndarray, is_usable: np.ndarray) -> Looks:
    """`probabilities` are those of the first look, and are changed in place."""
    samples, length, mistuned = list(groups), groups.shape[1], 0
    if length < _LEAST_SAMPLES or not model.card.is_from_synthesiser:
        return Looks(probabilities, samples, 0)
    iq, is_unsure = torch.from_numpy(np.require(groups, np.complex64, "W")), probabilities.max(1) < _SURE
    rows = np.flatnonzero(is_usable & (is_unsure | _seems_mistuned(iq[:, : 2 * _LEAST_SAMPLES]).numpy()))
    if not len(rows):
        return Looks(probabilities, samples, 0)
    iq = unit_peak(iq[rows])
    first = torch.from_numpy(probabilities[rows].argmax(1))
    bands = _bands(iq, *(first == model.labels.index(label) for label in ("carrier", "noise")))
    is_off = bands.is_narrow | (bands.centre.abs() > torch.where(bands.is_weak, _FAR_OFF_CENTRE, _OFF_CENTRE))
    bands = bands._replace(centre=bands.centre * is_off)
    is_wanted = bands.is_found & (is_off | (torch.from_numpy(is_unsure[rows]) & ~bands.is_line))
    windows = (torch.where(bands.is_narrow, bands.width / FILL, 1) * (length // model.window)).ceil().int()
    for count in windows[is_wanted].unique().tolist():
        chosen = torch.nonzero(is_wanted & (windows == count))[:, 0]
        tuned = _tuned(iq[chosen], _Bands(*(column[chosen] for column in bands)), count * model.window).numpy()
        for place, seen, second in zip(chosen.tolist(), tuned, model.classify(tuned), strict=True):
            row, (centre, width, _, is_narrow, *_) = rows[place], (column[place].item() for column in bands)
            if is_off[place]:
                is_too_little = is_narrow and width * length / len(seen) < FILL / 2
                probabilities[row], samples[row] = 1 / len(second) if is_too_little else second, seen
                is_far = abs(centre) > _FAR_OFF_CENTRE and model.labels[second.argmax()] not in _OFF_CENTRE_BY_NATURE
                mistuned += bool(is_far or (is_narrow and width < _FAR_TOO_NARROW))
            else:
                both = np.sqrt(probabilities[row] * second) + 1e-30
                probabilities[row] = both / both.sum()
    return Looks(probabilities, samples, mistuned)


def _seems_mistuned(iq: Tensor) -> Tensor:
    """From two autocorrelations, which cost little beside the network."""
    power = torch.linalg.vector_norm(torch.view_as_real(iq).flatten(1), dim=1).square()
    near, far = (torch.linalg.vecdot(iq[:, :-lag], iq[:, lag:]) / power for lag in (1, _LONG_LAG))
    is_clear = near.abs() > 3 / iq.shape[1] ** 0.5
    return is_clear & ((near.angle().abs() > 5 * _OFF_CENTRE) | (far.abs() > 0.4 * near.abs()))


def _bands(iq: Tensor, seems_carrier: Tensor, seems_noise: Tensor) -> _Bands:
    """Where 98% of the power above the noise floor lies. The band is circular, so a signal may span its edges."""
    length = iq.shape[1]
    spectrum = torch.fft.fft(nn.functional.normalize(iq) * torch.hann_window(length))
    power = torch.view_as_real(spectrum).square().sum(2)
    smooth = _running_mean(power, _SMOOTHING)
    floor = 1.22 * smooth[:, :: _SMOOTHING // 2].quantile(0.2, 1, keepdim=True)
    is_clear = (smooth > 2.5 * floor) | (_running_mean(smooth.minimum(2.5 * floor), 4 * _SMOOTHING + 1) > 1.5 * floor)
    excess = (power - floor) * is_clear
    opposite = torch.polar(torch.ones(length), torch.arange(length) * (2 * np.pi / length))
    first = ((excess * opposite).sum(1, keepdim=True).angle() / (2 * np.pi) * length).long() - length // 2
    below = excess.gather(1, (first + torch.arange(length)) % length).cumsum(1).cummax(1).values
    total = below[:, -1]
    low, high = (first + torch.searchsorted(below, total[:, None] * torch.tensor([0.01, 0.99]))).unbind(1)
    centre, noise = ((low + high) / 2 / length + 0.5) % 1 - 0.5, floor[:, 0] / total.clamp(min=1e-9)
    beside_line = 1 - _running_mean(excess, _LINE_BINS).amax(1) * _LINE_BINS / total.clamp(min=1e-9)
    # Modulation that is too slow for the network to see must not pass for a carrier.
    is_line = beside_line < torch.where(seems_carrier, 0.004, 0.04) + 40 * noise
    steadiness = _steadiness(iq, centre)
    is_line &= steadiness > torch.where(seems_carrier, 0.98, 0.9) - 60 * noise
    # Noise hides a weak signal's sidebands, and most of all beside a carrier.
    width, is_weak, has_carrier = (high - low + 1) / length, noise * length > 0.5, beside_line < 0.6
    is_narrow = (width < torch.where(is_weak | has_carrier, _FAR_TOO_NARROW, _NARROW)) & ~is_line
    is_narrow &= ~(is_weak & has_carrier & (steadiness > 0.8))
    is_ripple = seems_noise & (smooth < 4 * floor).all(1)
    is_found = (total > 0.03 * power.sum(1)) & (width < _WIDE) & ~is_ripple
    return _Bands(centre, width, is_line, is_narrow, is_weak, is_found)


def _steadiness(iq: Tensor, frequency: Tensor) -> Tensor:
    """1 for a pure tone near `frequency`."""
    means = (iq * turn(-frequency[:, None] * torch.arange(iq.shape[1]))).unflatten(1, (16, -1)).mean(2)
    means = nn.functional.normalize(means)
    return torch.linalg.vecdot(means[:, :-1], means[:, 1:]).abs() * 16 / 15


def _running_mean(power: Tensor, bins: int) -> Tensor:
    sums = nn.functional.pad(power, (bins // 2 + 1, bins // 2), "circular").cumsum(1, dtype=torch.float64)
    return (sums[:, bins:] - sums[:, :-bins]).float() / bins


def _tuned(iq: Tensor, bands: _Bands, length: int) -> Tensor:
    """Centred, filtered, and resampled to `length`."""
    bins = torch.fft.fftfreq(length, 1 / length).round()
    kept = torch.fft.fft(iq).gather(1, (bins + (bands.centre[:, None] * iq.shape[1]).round()).long() % iq.shape[1])
    half_width = (0.8 * bands.width[:, None] * iq.shape[1] / length).clamp(min=_LEAST_HALF_WIDTH)
    half_width = torch.where(bands.is_line[:, None], 1, half_width)  # its sidebands may be too weak to have shown
    return torch.fft.ifft(kept * (1 + (bins / length / half_width).abs().clamp(max=4) ** 30).rsqrt())
