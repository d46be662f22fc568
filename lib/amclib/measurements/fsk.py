"""The symbol rate and the shift of FSK, in cycles a sample."""

import numpy as np
from scipy import fft

from amclib.measurements.clock import clock_line, symbol_centres
from amclib.measurements.runs import find_runs, unit_length
from amclib.measurements.waveforms import averaged, on_air, power_of

_SHIFT_ERROR = 0.02
_LEAST_EYE = 2.2


def measure_fsk(samples: np.ndarray, tones: int) -> tuple[float | None, float | None]:
    on = on_air(samples)[1:]
    if on.sum() < 64:
        return None, None
    frequency = np.angle(samples[1:] * samples[:-1].conj()) / np.float32(2 * np.pi)
    frequency = (frequency - frequency[on].mean()) * on
    runs = find_runs(frequency, on) if tones == 2 else None
    unit = runs and unit_length(runs)
    rate = 1 / unit if unit else _rate_by_line(frequency, on)
    return rate, rate and _shift(frequency, on, rate, tones)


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


def _shift(frequency: np.ndarray, on: np.ndarray, rate: float, tones: int) -> float | None:
    """Fits each symbol's frequency to its own and its neighbours' tones. Their sum is what a long run would reach."""
    centres = symbol_centres(_changes(frequency, 1 / rate), rate)
    reach = 1 if tones == 2 else 3
    if len(centres) < 12 * (reach + 1):
        return None
    positions, phase = np.arange(len(frequency)) + 0.5, np.cumsum(averaged(frequency, 0.3 / rate), dtype=np.float64)
    before, after = (np.interp(centres + side * 0.4 / rate, positions, phase) for side in (-1, 1))
    means = (after - before) * rate / 0.8
    usable = np.convolve(on[centres.astype(int).clip(max=len(on) - 1)], np.ones(2 * reach + 1), "valid") > 2 * reach
    if usable.sum() < 10 * (reach + 1):
        return None
    seen = means[reach:-reach][usable]
    low, high = np.sort(seen)[[len(seen) // 10, -1 - len(seen) // 10]]
    middle, step, cleaned = (low + high) / 2, (high - low) / (tones - 1), means.copy()
    for _ in range(tones):
        levels = np.clip(np.round((cleaned - middle) / step + (tones - 1) / 2), 0, tones - 1) - (tones - 1) / 2
        around = np.lib.stride_tricks.sliding_window_view(levels, 2 * reach + 1)
        terms = np.column_stack([around[usable], np.ones(len(seen))])
        inverse = np.linalg.pinv(terms.T @ terms + 1e-6 * np.eye(terms.shape[1]), hermitian=True)
        weights = inverse @ (seen @ terms)
        middle, step = weights[-1], weights[reach]
        if not step > 0:
            return None
        cleaned[reach:-reach] = means[reach:-reach] - (around @ weights[:-1] - step * around[:, reach])
    noise, spacing = float((seen - terms @ weights).std()), float(weights[:-1].sum())
    is_sure = step / 2 > _LEAST_EYE * noise and noise * np.sqrt(inverse[:-1, :-1].sum()) < _SHIFT_ERROR * spacing
    return spacing * (tones - 1) if is_sure else None
