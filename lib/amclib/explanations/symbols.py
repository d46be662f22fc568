"""A linear modulation at its symbol instants, where its constellation shows."""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from amclib.dsp.symbol_clock import linear_symbol_rate, symbol_centres

_ROLL_OFF = 0.35
_LEAST_SYMBOLS, _TRACKED_SYMBOLS, _QUICK_SYMBOLS = 64, 129, 17


class Symbols(NamedTuple):
    instants: np.ndarray
    """The nearest sample to each."""
    points: np.ndarray
    """Complex, turned as a textbook draws them."""


def find_symbols(samples: np.ndarray, bandwidth: float, main_lobe: float, order: int) -> Symbols | None:
    """For samples at zero frequency whose phases have an `order`-fold symmetry. None where no clock shows."""
    rate = linear_symbol_rate(samples.astype(np.complex64), bandwidth, min(main_lobe, bandwidth))
    if rate is None or rate * len(samples) < _LEAST_SYMBOLS:
        return None
    slope = (abs(fft.fftfreq(len(samples))) / rate - (1 - _ROLL_OFF) / 2) / _ROLL_OFF
    matched = fft.ifft(fft.fft(samples) * np.cos(np.pi / 2 * slope.clip(0, 1)))
    centres = symbol_centres(abs(np.gradient(matched)) ** 2, rate)
    centres = centres[centres <= len(samples) - 1]
    if len(centres) < _LEAST_SYMBOLS:
        return None
    # The pulses may have met their matched filter already, so the sharper of the two is taken.
    tries = [ndimage.map_coordinates(each, [centres], mode="nearest") for each in (matched, samples)]
    points = max(tries, key=lambda each: _sharpness(each, order))
    drift = np.unwrap(np.angle(_carrier(points, order))) / order
    return Symbols(centres.round().astype(int), points * np.exp(1j * (np.pi / 4 * (order == 4) - drift)))


def _carrier(points: np.ndarray, order: int) -> np.ndarray:
    """The scanner joins stretches of a signal, so the phase jumps. Only symbols of one amplitude allow a quick look."""
    is_level = abs(points).std() < 0.15 * abs(points).mean()
    lines: np.ndarray = ndimage.uniform_filter1d(points**order, _QUICK_SYMBOLS if is_level else _TRACKED_SYMBOLS)
    return lines


def _sharpness(points: np.ndarray, order: int) -> float:
    return float(abs(_carrier(points, order)).mean() / (np.mean(abs(points) ** order) + 1e-300))


def has_several_levels(symbols: Symbols, chosen: np.ndarray, order: int) -> bool:
    """Whether PAM or QAM, for an `order` of 2 or 4. Noise spreads one level into a bell, and several are flatter."""
    power = ndimage.uniform_filter1d(abs(symbols.points) ** 2, 9)
    points = symbols.points[chosen[symbols.instants] & (power > 0.2 * power.mean())]  # a gap is no level
    levels = abs(points.real if order == 2 else points.view(float))
    if len(levels) < _LEAST_SYMBOLS:
        return False
    spread = levels - levels.mean()
    return bool(spread.std() > 0.42 * levels.mean() and np.mean(spread**4) < 2.3 * spread.var() ** 2)
