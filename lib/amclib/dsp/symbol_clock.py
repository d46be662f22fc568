"""The symbol clock, from the spectral line that it leaves in a signal's changes. Rates are in cycles a sample."""

import numpy as np
from scipy import fft

from amclib.dsp.envelope import averaged, on_air, power_of

_SURE_LINE = 20.0  # over the mean of its neighbours: e^-20 for noise in one bin
_LEAST_SYMBOLS = 24
_NEIGHBOURHOODS = 12
_STEEPEST_FALL = 0.5  # of the logarithm, from one to the next
_TRACKED_SYMBOLS = 96


def _prominence(feature: np.ndarray, on: np.ndarray, low: float, high: float) -> tuple[np.ndarray, ...]:
    """The rates between `low` and `high`, the feature's power at each, and its ratio to the power around it."""
    length = 2 * fft.next_fast_len(len(feature), real=True)
    spectrum = fft.rfft((feature - feature[on].mean()) * on, length)
    edges = np.geomspace(0.9 * low, min(1.1 * high, 0.5), _NEIGHBOURHOODS + 1) * length
    first, last = int(low * length), int(min(high, 0.5) * length)
    # The mean of the logarithm is as little moved by a line as the median, and quicker.
    logs = np.log(power_of(spectrum[: int(edges[-1]) + 2]) + 1e-30)
    total, centres = np.cumsum(logs, dtype=np.float64), np.sqrt(edges[1:] * edges[:-1])
    reach = np.maximum(np.diff(edges) / 2, 24 * len(on) / on.sum())
    lower, upper = (np.clip(centres + side * reach, 0, len(logs) - 1).astype(int) for side in (-1, 1))
    level = (total[upper] - total[lower]) / (upper - lower) + np.euler_gamma
    # Where the spectrum ends, what lies before its edge would stand out from the mean of both sides.
    slope = _STEEPEST_FALL * np.arange(len(level))
    level = np.maximum.accumulate(level + slope) - slope
    bins = np.arange(first, last)
    return bins / length, np.exp(logs[first:last]), np.exp(logs[first:last] - np.interp(bins, centres, level))


def clock_line(feature: np.ndarray, on: np.ndarray, low: float, high: float, harmonics: int = 1) -> float | None:
    """The strongest line that stands out. It may be up to the `harmonics`th of the one that is returned."""
    low = max(low, _LEAST_SYMBOLS / max(int(on.sum()), 1))
    if 1.05 * low >= min(high, 0.5):
        return None
    rates, power, ratio = _prominence(feature, on, low, high)
    if not len(ratio) or ratio.max() < _SURE_LINE:
        return None
    peak = int(np.where(ratio >= _SURE_LINE, power, 0).argmax())
    if harmonics > 1 and _has_rival(rates / rates[peak], np.where(ratio >= _SURE_LINE, power / power[peak], 0)):
        return None
    for divisor in range(harmonics, 1, -1):
        near = abs(rates * divisor - rates[peak]) <= divisor * (rates[1] - rates[0])
        if near.any() and power[near].max() > power[peak] / 4 and ratio[near].max() > _SURE_LINE / 2:
            return float(rates[peak] / divisor)
    return float(rates[peak])


def _has_rival(rates: np.ndarray, power: np.ndarray) -> bool:
    """Whether a line near the strongest, which is at 1, is nearly as strong. Repeated bytes make such a comb."""
    return bool((power[(abs(rates - 1) > 0.03) & (abs(rates - 1) < 0.14)] > 0.4).any())


def linear_symbol_rate(samples: np.ndarray, bandwidth: float, main_lobe: float) -> float | None:
    """For PSK, QAM and PAM. Shaped pulses take about one symbol rate of bandwidth, and square ones up to twelve."""
    on = on_air(samples, 2) | (averaged(power_of(samples), 129) > 0.5 * power_of(samples).mean())
    # Differencing favours the band's edges, which are where the clock shows.
    changes = power_of(np.diff(samples, prepend=samples[:1]))
    # Any pulse's main lobe is about a symbol rate wide. Far under that, a preamble of repeated bytes has lines too.
    usual = clock_line(changes, on, 0.5 * main_lobe, 1.7 * main_lobe, harmonics=3)
    return usual or clock_line(changes, on, bandwidth / 14, 2 * bandwidth, harmonics=8)


def symbol_centres(changes: np.ndarray, rate: float) -> np.ndarray:
    """Where `changes` is least in each symbol. It follows the clock from packet to packet."""
    turns = rate * np.arange(len(changes))
    angles = (2 * np.pi * (turns - np.floor(turns))).astype(np.float32)
    changes, step = changes - averaged(changes, 4 / rate), max(int(8 / rate), 1)
    starts = np.arange(0, len(changes), step)
    parts = (np.add.reduceat(changes * wave(angles), starts) for wave in (np.sin, np.cos))
    sine, cosine = (averaged(averaged(part, _TRACKED_SYMBOLS / 12), _TRACKED_SYMBOLS / 12) for part in parts)
    middles = (starts + np.minimum(starts + step, len(changes)) - 1) / 2
    phase = np.maximum.accumulate(rate * middles - np.unwrap(np.arctan2(sine, cosine)) / (2 * np.pi))
    centres: np.ndarray = np.interp(np.arange(np.ceil(phase[0]), np.floor(phase[-1])) + 0.5, phase, middles)
    return centres
