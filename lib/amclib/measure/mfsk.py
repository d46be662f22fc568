"""The symbol rate and spacing of FSK whose tones are far enough apart to be told within one symbol."""

import numpy as np
from scipy import fft

from amclib.dsp.envelope import averaged, power_of
from amclib.dsp.spectra import short_time_power

_WINDOWS = (3, 6, 12, 24, 48)  # in cycles of the main lobe. A symbol lasts at least one such cycle for each tone.
_LEAST_SYMBOLS = 14
_LIKELY_LINE, _SURE_LINE, _SURE_GRID = 12.0, 40.0, 11.0


def measure_mfsk(samples: np.ndarray, main_lobe: float, is_four: bool = False) -> tuple[float | None, float | None]:
    """A weak line in the symbol clock counts only if the symbols that it marks have their tones on a grid."""
    samples, main_lobe = samples[::2], 2 * main_lobe  # they are filtered to half of their band
    windows = [4 * max(round(cycles / main_lobe / 4), 1) for cycles in (2,) * is_four + _WINDOWS]
    strength, _, rate, start = best = (0.0, 0.0, 0.0, 0.0)
    for window in windows:
        if window * _LEAST_SYMBOLS > len(samples) or (strength >= _SURE_LINE and window * rate > 2):
            break
        # Short windows find harmonics of the clock, which stand out as clearly but are less deep.
        strength, _, rate, start = best = max(best, _clock(samples, window))
    spacing = _spacing(samples, rate, start, main_lobe) if strength > _LIKELY_LINE else None
    return rate / 2 if spacing or strength >= _SURE_LINE else None, spacing and spacing / 2


def _clock(samples: np.ndarray, window: int) -> tuple[float, float, float, float]:
    """The strongest bin of a window dips while the window straddles two symbols.

    Gives the line of those dips: its ratio to the noise up to a sure one, its depth, its rate, and a symbol's start.
    """
    hop = window // 4
    power = short_time_power(samples, window, np.s_[::hop], fft.next_fast_len(2 * window))
    peak, total = power.max(1), power.sum(1)
    purity = peak / (averaged(total, 9) + 0.1 * total.mean())
    size = fft.next_fast_len(8 * len(purity), real=True)
    spectrum = fft.rfft(purity - averaged(purity, 13), size)
    first, lines = size // 12, power_of(spectrum[size // 12 : size * 3 // 10])
    best = int(lines.argmax())
    rate = (first + best) / size / hop
    start = -np.angle(spectrum[first + best]) / (2 * np.pi * rate) + (window - 1 / rate) / 2
    noise = np.median(lines[max(best - size // 20, 0) : best + size // 20]) / np.log(2) + 1e-30
    return min(lines[best] / noise, _SURE_LINE), lines[best] / size**2, rate, start % (1 / rate)


def _spacing(samples: np.ndarray, rate: float, start: float, main_lobe: float) -> float | None:
    """The widest grid on which the symbols' tones lie."""
    length, size = int(1 / rate), fft.next_fast_len(int(8 / rate))
    starts = np.arange(start, len(samples) - length, 1 / rate).astype(int)
    power = power_of(fft.fft(samples[starts[:, None] + np.arange(length)], size))
    tones = power.argmax(1)[power.max(1) > 0.2 * power.max(1).mean()]
    fits = power_of(fft.rfft(np.bincount((tones + size // 2) % size), 32 * size)) / len(tones)
    first, last = int(32 / (0.6 * main_lobe)), int(32 / (0.9 * rate))
    best = first + int(fits[first:last].argmax()) if first < last else 0
    return 32 / best if best > first and fits[best] > max(_SURE_GRID, 0.3 * len(tones)) else None
