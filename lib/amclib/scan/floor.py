"""The noise floor, which is rarely flat and sometimes never seen."""

import numpy as np
from scipy import ndimage

from amclib.scan.bands import smoothed
from amclib.scan.spectrogram import Block
from amclib.scan.spike import Spike

WIDEST_HUMP = 0.45
"""A steady hump over more of the band than this is taken for the receiver's passband, until it is classified."""
_DYNAMIC_RANGE = 1e8
_STOPBAND_DEPTH = 300.0  # what is this far under the passband's noise has leaked through a filter
_MEDIAN_BINS = 11


class NoiseFloor:
    """Each bin's level while nothing transmits in it, less the humps in that level, which are steady signals."""

    def __init__(self, first: Block) -> None:
        self.spike = Spike(first)
        self._quiet = _quiet_level(first)
        self._known_noise = np.zeros(first.size)

    def level(self, block: Block) -> np.ndarray:
        """Power in each bin, with what is left of the receiver's DC spike."""
        wide = ndimage.grey_opening(self._quiet, int(WIDEST_HUMP * block.size) | 1, mode="reflect")
        level: np.ndarray = np.minimum(self._quiet, np.maximum(1.1 * wide, self._known_noise))
        stopband = np.partition(level, -block.size // 16)[-block.size // 16] / _STOPBAND_DEPTH
        level[self.spike.bins] = np.maximum(level[self.spike.bins], self.spike.wander)
        return np.maximum(level, max(stopband, block.mean.max() / _DYNAMIC_RANGE, 1e-35))

    def update(self, block: Block, busy: np.ndarray) -> None:
        """Follow the bins that aren't `busy`, and any bin that has become much quieter."""
        if len(block.rows) < 4:
            return
        now = _quiet_level(block)
        followed = np.where(busy, np.minimum(self._quiet, 1.2 * now), 0.8 * self._quiet + 0.2 * now)
        self._quiet = np.minimum(followed, 1.4 * now)
        self.spike.update(block, busy)

    def accept_noise(self, bins: slice, block: Block) -> None:
        """These bins, which looked like a signal, hold only noise."""
        self._quiet[bins] = np.maximum(self._quiet[bins], _quiet_level(block)[bins])
        self._known_noise[bins] = 1.5 * self._quiet[bins]

    def reject(self, bins: slice) -> None:
        """These bins, which looked like the floor, hold a signal. The floor is at most what lies beside them."""
        beside = np.delete(self._quiet, bins)
        under = np.median(self._quiet[bins]) / 10
        self._quiet[bins] = min(np.median(beside), under) if len(beside) else under
        self._known_noise[bins] = 0


def _without_lines(spectrum: np.ndarray) -> np.ndarray:
    """Smooth, but with the sharp edges of a passband kept."""
    median: np.ndarray = ndimage.median_filter(smoothed(spectrum, 3), _MEDIAN_BINS, mode="nearest")
    return median


def _quiet_level(block: Block) -> np.ndarray:
    """The block's mean, or the level between its bursts where that is clearly lower."""
    between_bursts = np.repeat(block.rows.reshape(len(block.rows), -1, 8).mean(2).min(0), 8).astype(np.float64)
    level: np.ndarray = np.minimum(_without_lines(block.mean), 1.8 * ndimage.maximum_filter1d(between_bursts, 17))
    return level
