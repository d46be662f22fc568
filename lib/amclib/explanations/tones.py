"""Counting the tones on which an instantaneous frequency comes to rest."""

from collections.abc import Iterator

import numpy as np
from scipy import fft, ndimage

_LEAST_SYMBOLS = 48
_LONGEST_SYMBOL = 64
_TRIED_CLOCKS = 6
_SURE_CLOCK = 4


def count_tones(frequency: np.ndarray, chosen: np.ndarray) -> int:
    """Shaped pulses pass through their tones only at the symbol instants, so those are looked at where they show."""
    if _is_sinusoidal(frequency, chosen):
        return 0
    for height, period, turns in sorted(_clocks(frequency, chosen), reverse=True)[:_TRIED_CLOCKS]:
        symbols = _at_instants(frequency, chosen, period, turns)
        if len(symbols) < _LEAST_SYMBOLS:
            continue
        # Four even levels are evidence enough by themselves, so a doubtful clock may show them.
        if _on_four_levels(symbols):
            return 4
        if height > _SURE_CLOCK:
            return 2 if _on_two_levels(symbols) else 0
    slope = abs(np.gradient(frequency))[chosen]
    return _count_modes(frequency[chosen][slope <= np.quantile(slope, 0.6)])


def _is_sinusoidal(frequency: np.ndarray, chosen: np.ndarray) -> bool:
    """FM by an audio tone lingers at its two extremes, but it doesn't rest there as a square wave does."""
    swing = (frequency - frequency[chosen].mean()) * chosen
    line = 2 * abs(fft.rfft(swing, 4 * len(swing))).max() ** 2 / chosen.sum()
    power = np.sum(swing**2)
    return bool(line > 0.5 * power and abs(swing).sum() < 0.92 * np.sqrt(power * chosen.sum()))


def _clocks(frequency: np.ndarray, chosen: np.ndarray) -> Iterator[tuple[float, float, float]]:
    """Lines in the spectrum of the frequency's steps: each one's height over its surroundings, period and phase."""
    size, limited = 4 * len(frequency), frequency.clip(*np.quantile(frequency[chosen], [0.005, 0.995]))
    for lag in (1, 2, 4, 8):
        steps = (np.roll(limited, -lag) - np.roll(limited, lag)) ** 2
        spectrum = fft.rfft((steps - steps[chosen].mean()) * chosen, size)
        height = abs(spectrum) / (ndimage.uniform_filter1d(abs(spectrum), 257) + 1e-30)
        low, high = size // _LONGEST_SYMBOL, int(size * min(0.4, 0.45 / lag))
        peaks = low + np.flatnonzero((height == ndimage.maximum_filter1d(height, 9))[low:high])
        for peak in peaks[height[peaks] > 2]:
            yield height[peak], size / peak, np.angle(spectrum[peak]) / (2 * np.pi)


def _at_instants(frequency: np.ndarray, chosen: np.ndarray, period: float, turns: float) -> np.ndarray:
    """The mean frequency around each symbol's instant, which lies halfway between two steps."""
    instants = np.arange((1.5 - turns) * period, len(frequency) - period, period)
    instants = instants[chosen[instants.astype(int)]]
    phase, edges = np.cumsum(frequency), np.arange(len(frequency)) + 0.5
    means: np.ndarray = np.interp(instants + 0.35 * period, edges, phase) - np.interp(
        instants - 0.35 * period, edges, phase
    )
    return means


def _on_four_levels(values: np.ndarray) -> bool:
    """Whether they gather on an even grid, with a fair share on each of four of its lines."""
    low, high = np.quantile(values, [0.1, 0.9])
    spacings = (high - low) / 3 * np.linspace(0.8, 1.15, 15)
    fits = np.exp(2j * np.pi * values / spacings[:, None]).mean(1)
    best = abs(fits).argmax()
    lines = np.round(values / spacings[best] - np.angle(fits[best]) / (2 * np.pi))
    shares = np.unique(lines, return_counts=True)[1] / len(values)
    return bool(abs(fits[best]) > 0.03 + 2.7 / len(values) ** 0.5 and np.sum(shares > 0.13) == 4)


def _on_two_levels(values: np.ndarray) -> bool:
    low, high = np.quantile(values, [0.1, 0.9])
    return bool(np.mean(abs(values - (low + high) / 2) < 0.15 * (high - low)) < 0.12)


def _count_modes(values: np.ndarray) -> int:
    """Peaks of the distribution with a clear dip between them."""
    low, high = np.quantile(values, [0.01, 0.99])
    counts = np.histogram(values, 48, (low - 0.15 * (high - low), high + 0.15 * (high - low)))[0]
    density = ndimage.gaussian_filter1d(counts.astype(float), 1.3)
    modes, rising, extreme = 0, True, 0.0
    for value in [*density, 0.0]:
        if rising and value < 0.6 * extreme and extreme > 0.2 * density.max():
            modes, rising, extreme = modes + 1, False, value
        elif not rising and 0.6 * value > extreme:
            rising, extreme = True, value
        else:
            extreme = max(extreme, value) if rising else min(extreme, value)
    return modes
