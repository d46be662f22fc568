"""Telling OFDM from filtered noise. They differ in the cyclic prefix, whose lag is longer than a window."""

import numpy as np
from scipy import fft, ndimage

_SHORTEST_LAG = 12
_LONGEST_LAG = 1 << 15
_SIGMAS = 4.6  # noise passes this at one of the lags about once in 50,000 tries


def has_cyclic_prefix(density: np.ndarray) -> bool:
    """Whether the signal with this finely resolved power spectrum repeats itself at some one lag."""
    if len(density) < 16 * _SHORTEST_LAG:
        return False
    # Flattened and without lines, which would each correlate at many lags.
    shape = ndimage.uniform_filter1d(density, len(density) // 8, mode="nearest")
    ripple = np.minimum(density / (shape + 1e-300), 6)
    correlation = abs(fft.rfft(ripple - ripple.mean(), fft.next_fast_len(2 * len(ripple), real=True))) ** 2
    correlation = correlation[2 * _SHORTEST_LAG : 2 * min(len(ripple) // 4, _LONGEST_LAG)]
    # Bursts raise the level at short lags, so each lag is held against its own neighbourhood.
    parts = np.array_split(correlation, max(1, len(correlation) // 256))
    return any(part.max() > _SIGMAS**2 * np.median(part) / np.log(2) for part in parts)
