"""The symbol rate and the shift of FSK, in cycles a sample."""

import math
from functools import cache

import numpy as np
from scipy import fft

from amclib.dsp.envelope import averaged, on_air, power_of
from amclib.dsp.symbol_clock import clock_line, symbol_centres
from amclib.measure.runs import find_runs, unit_length

_SHIFT_ERROR = 0.02
_LEAST_EYE = 2.2
_MAIN_LOBES = (1.55, 1.15, 0.85, 0.63)  # of four-level FSK, in symbol rates
_NEIGHBOURS = {2: 1, 4: 7}  # to each side, that a symbol's pulse reaches


def measure_fsk(samples: np.ndarray, tones: int, main_lobe: float) -> tuple[float | None, float | None]:
    on = on_air(samples)[1:]
    if on.sum() < 64:
        return None, None
    frequency = np.angle(samples[1:] * samples[:-1].conj()) / np.float32(2 * np.pi)
    frequency = (frequency - frequency[on].mean()) * on
    if tones == 4:
        rate = _rate_by_levels(frequency, on, main_lobe) or _rate_by_line(frequency, on)
        return rate, rate and _shift_of_four(frequency, on, rate)
    runs = find_runs(frequency, on)
    unit = runs and unit_length(runs)
    rate = 1 / unit if unit else _rate_by_line(frequency, on)
    return rate, rate and _shift_of_two(frequency, on, rate)


def _changes(frequency: np.ndarray, symbol: float) -> np.ndarray:
    """Largest between symbols."""
    smooth, lag = averaged(frequency, symbol / 2), max(round(symbol / 4), 1)
    changes = np.zeros_like(frequency)
    changes[lag:-lag] = np.square(smooth[2 * lag :] - smooth[: -2 * lag])
    return changes


def _rate_by_line(frequency: np.ndarray, on: np.ndarray) -> float | None:
    """The frequency stays alike for a quarter of a symbol in a preamble, and for two thirds when it is smoothed."""
    length = fft.next_fast_len(len(frequency) + len(frequency) // 8, real=True)
    alike = fft.irfft(power_of(fft.rfft(averaged(frequency, 3), length)), length)[: len(frequency) // 16]
    lag = 1 + int((alike[1:] < alike[1] / 2).argmax())
    if lag < 2:
        return None
    lag -= (alike[1] / 2 - alike[lag]) / (alike[lag - 1] - alike[lag])
    return clock_line(_changes(frequency, 1.6 * lag), on, 1 / (4 * lag), 1 / (1.1 * lag))


def _four_levels(frequency: np.ndarray, on: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """The frequency without the noise above its pulses' band, and a measure that is least where it is on a level."""
    length = fft.next_fast_len(len(frequency), real=True)
    gain = np.clip(2.5 - fft.rfftfreq(length) / (0.3 * rate), 0, 1).astype(np.float32)
    smooth = fft.irfft(fft.rfft(frequency, length) * gain, length)[: len(frequency)]
    step = 0.93 * float(smooth[on].std()) + 1e-30  # for levels that are equally common
    return smooth, np.cos(smooth * np.float32(2 * np.pi / step))


def _rate_by_levels(frequency: np.ndarray, on: np.ndarray, main_lobe: float) -> float | None:
    """Four levels are sent with little excess bandwidth, which leaves only a faint line in their changes."""
    guesses = (main_lobe / lobe for lobe in _MAIN_LOBES)
    rates = (clock_line(_four_levels(frequency, on, guess)[1], on, guess / 1.2, guess * 1.2) for guess in guesses)

    @cache
    def judged(rate: float) -> tuple[float, float]:
        """The strength of its line, and the frequency's variance that so slow a rate leaves."""
        smooth, off_level = _four_levels(frequency, on, rate)
        turns = np.exp(-2j * np.pi * rate * np.arange(len(frequency)))
        return float(abs((off_level * turns)[on].sum())), float(smooth[on].var())

    # Idle frames repeat, which gives lines at slower rates too.
    if not (best := max(filter(None, rates), key=lambda rate: math.prod(judged(rate)), default=None)):
        return None
    # With a wide shift the main lobe is several symbol rates, and what was found is a harmonic.
    line, variance = judged(best)
    slower = (best / harmonic for harmonic in (4, 3, 2))
    return next((rate for rate in slower if judged(rate)[0] > line / 2 and judged(rate)[1] > 0.8 * variance), best)


def _shift_of_four(frequency: np.ndarray, on: np.ndarray, rate: float) -> float | None:
    smooth, off_level = _four_levels(frequency, on, rate)
    centres = symbol_centres(off_level, rate)
    return _fitted_shift(np.interp(centres, np.arange(len(smooth)), smooth), on[centres.astype(int)], 4)


def _shift_of_two(frequency: np.ndarray, on: np.ndarray, rate: float) -> float | None:
    centres = symbol_centres(_changes(frequency, 1 / rate), rate)
    positions, is_on = np.arange(len(frequency)) + 0.5, on[centres.astype(int)]

    def means(width: float) -> np.ndarray:
        phase = np.cumsum(averaged(frequency, 0.375 * width / rate), dtype=np.float64)
        before, after = (np.interp(centres + side * width / 2 / rate, positions, phase) for side in (-1, 1))
        return np.asarray((after - before) * rate / width)

    return _fitted_shift(means(0.8), is_on, 2) or _flat_shift(means(0.25)[is_on], means(0.55)[is_on])


def _flat_shift(inner: np.ndarray, wider: np.ndarray) -> float | None:
    """A preamble has no long runs, but where its symbols have flat tops those are the tones."""
    is_high = wider > wider.sum() / max(len(wider), 1)
    if min(is_high.sum(), (~is_high).sum()) < 8:
        return None
    peak, shift = (float(means[is_high].mean() - means[~is_high].mean()) for means in (inner, wider))
    return shift if abs(peak - shift) < _SHIFT_ERROR * shift and wider[is_high].std() < shift / 20 else None


def _fitted_shift(values: np.ndarray, on: np.ndarray, tones: int) -> float | None:
    """Fits each symbol's frequency to its own and its neighbours' tones. Their sum is what a long run would reach."""
    reach = _NEIGHBOURS[tones]
    if len(values) < 12 * (reach + 1):
        return None
    usable = np.convolve(on, np.ones(2 * reach + 1), "valid") > 2 * reach
    if usable.sum() < 10 * (reach + 1):
        return None
    seen = values[reach:-reach][usable]
    low, high = np.sort(seen)[[len(seen) // 10, -1 - len(seen) // 10]]
    middle, step, cleaned = (low + high) / 2, (high - low) / (tones - 1) + 1e-30, values.copy()
    for _ in range(tones):
        levels = np.clip(np.round((cleaned - middle) / step + (tones - 1) / 2), 0, tones - 1) - (tones - 1) / 2
        around = np.lib.stride_tricks.sliding_window_view(levels, 2 * reach + 1)
        terms = np.column_stack([around[usable], np.ones(len(seen))])
        inverse = np.linalg.inv(terms.T @ terms + 1e-6 * np.eye(terms.shape[1]))
        weights = inverse @ (seen @ terms)
        middle, step = weights[-1], weights[reach]
        if not step > 0:
            return None
        cleaned[reach:-reach] = values[reach:-reach] - (around @ weights[:-1] - step * around[:, reach])
    residual, spacing = seen - terms @ weights, float(weights[:-1].sum())
    # Only the slow part of the noise moves the sum, and a frequency's noise is mostly fast.
    error = averaged(residual, reach).std() * np.sqrt(reach * inverse[:-1, :-1].sum())
    is_sure = step / 2 > _LEAST_EYE * residual.std() and error < _SHIFT_ERROR * spacing
    return spacing * (tones - 1) if is_sure else None
