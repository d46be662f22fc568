"""Telling OFDM from filtered noise. They differ in the cyclic prefix, whose lag is longer than a window."""

import numpy as np
from scipy import fft, ndimage

_SHORTEST_LAG = 12
_LONGEST_LAG = 1 << 15
_SIGMAS = 4.6  # noise passes this at one of the lags about once in 50,000 tries


def prefix_lags(density: np.ndarray) -> np.ndarray:
    """The lags, in half cycles of its band, at which a signal with this fine power spectrum repeats itself."""
    if len(density) < 16 * _SHORTEST_LAG:
        return np.empty(0, int)
    # Flattened and without lines, which would each correlate at many lags.
    shape = ndimage.uniform_filter1d(density, len(density) // 8, mode="nearest")
    ripple = np.minimum(density / (abs(shape) + 1e-300), 6)
    correlation = abs(fft.rfft(ripple - ripple.mean(), fft.next_fast_len(2 * len(ripple), real=True))) ** 2
    correlation = correlation[2 * _SHORTEST_LAG : 2 * min(len(ripple) // 4, _LONGEST_LAG)]
    # Bursts raise the level at short lags, so each lag is held against its own neighbourhood.
    parts = (
        correlation[: len(correlation) // 256 * 256].reshape(-1, 256) if len(correlation) > 512 else correlation[None]
    )
    return 2 * _SHORTEST_LAG + np.flatnonzero(parts > _SIGMAS**2 * np.median(parts, 1, keepdims=True) / np.log(2))
