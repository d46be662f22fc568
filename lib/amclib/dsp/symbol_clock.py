"""Symbol clock recovery from the spectral line that the clock leaves in a nonlinear function of the signal.

Rates are in cycles per sample.
"""

import numpy as np
from scipy import fft

from amclib.dsp.envelope import averaged, on_air, power_of

_SURE_LINE = 20.0  # over the mean of its neighbours. Noise reaches that in one bin of e^20.
_LEAST_SYMBOLS = 24
_NEIGHBOURHOODS = 12
_STEEPEST_FALL = 0.5  # of the noise level's logarithm, from one neighbourhood to the next
_TRACKED_SYMBOLS = 96


def _prominence(feature: np.ndarray, on: np.ndarray, low: float, high: float) -> tuple[np.ndarray, ...]:
    """The rates between `low` and `high`, the feature's power at each, and its ratio to the power around it."""
    length = 2 * fft.next_fast_len(len(feature), real=True)
    spectrum = fft.rfft((feature - feature[on].mean()) * on, length)
    edges = (
        0.9 * low * length * (min(1.1 * high, 0.5) / 0.9 / low) ** (np.arange(_NEIGHBOURHOODS + 1) / _NEIGHBOURHOODS)
    )
    first, last = int(low * length), int(min(high, 0.5) * length)
    # A line moves the mean of the logarithm as little as it moves the median, and the mean is quicker.
    logs = np.log(power_of(spectrum[: int(edges[-1]) + 2]) + 1e-30)
    total, centres = np.cumsum(logs, dtype=np.float64), np.sqrt(edges[1:] * edges[:-1])
    reach = np.maximum((edges[1:] - edges[:-1]) / 2, 24 * len(on) / np.count_nonzero(on))
    lower, upper = np.maximum(centres - reach, 0).astype(int), np.minimum(centres + reach, len(logs) - 1).astype(int)
    level = (total[upper] - total[lower]) / (upper - lower) + np.euler_gamma
    # The level may fall only slowly. Otherwise the last bins before a filter's edge would pass for a line.
    slope = _STEEPEST_FALL * np.arange(len(level))
    level = np.maximum.accumulate(level + slope) - slope
    bins = np.arange(first, last)
    return bins / length, np.exp(logs[first:last]), np.exp(logs[first:last] - np.interp(bins, centres, level))


def clock_line(
    feature: np.ndarray, on: np.ndarray, low: float, high: float, harmonics: int = 1, rival: float = 0.6
) -> float | None:
    """The rate of the strongest line that stands out, or of a line of which that is one of the first `harmonics`.

    Repeated data makes a comb of lines. None is given if an unrelated line has over `rival` of the strongest's power.
    """
    low = max(low, _LEAST_SYMBOLS / max(np.count_nonzero(on), 1))
    if 1.05 * low >= min(high, 0.5):
        return None
    rates, power, ratio = _prominence(feature, on, low, high)
    if not len(ratio) or ratio.max() < _SURE_LINE:
        return None
    peak = int(np.where(ratio >= _SURE_LINE, power, 0).argmax())
    rate = rates[peak]
    for divisor in range(harmonics, 1, -1):
        near = abs(rates * divisor - rates[peak]) <= divisor * (rates[1] - rates[0])
        if near.any() and power[near].max() > power[peak] / 4 and ratio[near].max() > _SURE_LINE / 2:
            rate /= divisor
            break
    multiples = rates[(power > rival * power[peak]) & (ratio > _SURE_LINE / 2)] / rate
    return None if (abs(multiples - multiples.round()) > 0.03).any() else float(rate)


def linear_symbol_rate(samples: np.ndarray, bandwidth: float, main_lobe: float) -> float | None:
    """For PSK, QAM and PAM. Any pulse's main lobe is about a symbol rate wide, but repeated data narrows it."""
    power = power_of(samples)
    level = averaged(power, 129)
    on = on_air(samples, 2) | (level > 0.5 * power.mean())
    # Differencing favours the band's edges, which are where the clock shows.
    changes = power_of(np.diff(samples, prepend=samples[:1]))
    low, high = 0.5 * main_lobe, max(1.7 * main_lobe, min(bandwidth, 4 * main_lobe))
    return (
        clock_line(changes, on, low, high, harmonics=3, rival=0.12)
        # The envelope's nulls fall between symbols whatever the data, so they all add up in the clock's line.
        or clock_line(np.exp(-4 * power / (level + 1e-30)), on, low, high, rival=0.75)
    )


def twin_lines(samples: np.ndarray) -> float:
    """The distance between two lines, one to each side of the centre, or 0 if there aren't two.

    Offset QPSK and MSK have no line in their envelope, but their square has such a pair, the bit rate apart.
    """
    power = fft.fftshift(power_of(fft.fft(samples, fft.next_fast_len(len(samples)))))
    ratio = power / (averaged(power, 255) + 0.01 * power.mean())
    half = len(ratio) // 2
    lower, upper = int(ratio[:half].argmax()), half + int(ratio[half:].argmax())
    return (upper - lower) / len(ratio) * bool(min(ratio[lower], ratio[upper]) > 0.75 * _SURE_LINE)


def symbol_centres(changes: np.ndarray, rate: float) -> np.ndarray:
    """The instant in each symbol where `changes` is least. The clock's phase is tracked from packet to packet."""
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
