"""The noise floor, which is rarely flat and sometimes never seen."""

import numpy as np
from scipy import ndimage

from amclib.dsp.bands import runs, smoothed
from amclib.scan.spectrogram import ROW_FRAMES, Block
from amclib.scan.spike import Spike

WIDEST_HUMP = 0.45
"""A steady hump over more of the band than this is taken for the receiver's passband, until it is classified."""
_WIDE_TOP, _WIDEST_SIGNAL = 0.25, 0.72
_PASSBAND_DEPTH = 10.0
_GAIN_STEP = 0.45
_DYNAMIC_RANGE = 1e8
_STOPBAND_DEPTH = 300.0  # what is this far under the passband's noise has leaked through a filter
_MEDIAN_BINS = 11


class NoiseFloor:
    """Each bin's level while nothing transmits in it, less the humps in that level, which are steady signals."""

    def __init__(self, first: Block) -> None:
        self.spike = Spike(first)
        self._quiet = _quiet_level(first)
        self._known_noise = np.zeros(first.size)
        self._gain = 1.0
        self.filled = slice(0, 0)
        """The bins of a signal that was once taken for the floor, while it lasts. Its valleys don't part it."""

    def level(self, block: Block) -> np.ndarray:
        """Power in each bin, with what is left of the receiver's DC spike."""
        wide = ndimage.grey_opening(self._quiet, int(WIDEST_HUMP * block.size) | 1, mode="reflect")
        # Where the top of a wide hump shows, what is under it is the rest of that signal, down to any passband.
        tops = runs(self._quiet > 1.5 * np.maximum(wide, self._known_noise))
        if any(end - start > _WIDE_TOP * block.size for start, end in tops):
            wider = ndimage.grey_opening(self._quiet, int(_WIDEST_SIGNAL * block.size) | 1, mode="reflect")
            wide = wider if wider.max() * _STOPBAND_DEPTH > wide.max() else wide
        level: np.ndarray = np.minimum(self._quiet, np.maximum(1.1 * wide, self._known_noise))
        stopband = _passband_level(level) / _STOPBAND_DEPTH
        level[self.spike.bins] = np.maximum(level[self.spike.bins], self.spike.wander)
        return np.maximum(level, max(stopband, block.mean.max() / _DYNAMIC_RANGE, 1e-35))

    def steady_parts(self, block: Block) -> list[Block]:
        """The block, cut where the noise as a whole falls. An AGC turns it down when a signal comes on."""
        fallen = _has_fallen(_gains(block, self.level(block)))
        return block.split(int(fallen.argmax())) if fallen.any() and not fallen[0] else [block]

    def follow_gain(self, block: Block) -> np.ndarray:
        """The level, turned down with the noise, or back up to where it was."""
        level = self.level(block)
        gains = _gains(block, level)
        if _has_fallen(gains[0]):
            gain = float(gains[_has_fallen(gains)].max())
        elif self._gain < 1 and gains.min() > 1.3:
            gain = min(float(np.median(gains)), 1 / self._gain)
        else:
            return level
        self._quiet, self._known_noise, self._gain = self._quiet * gain, self._known_noise * gain, self._gain * gain
        return self.level(block)

    def update(self, block: Block, busy: np.ndarray) -> None:
        """Follow the bins that aren't `busy`, and any bin that has become much quieter."""
        if 2 * busy[self.filled].sum() < len(busy[self.filled]):
            self.filled = slice(0, 0)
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
        self.filled = slice(0, 0)

    def reject(self, bins: slice) -> None:
        """These bins, which looked like the floor, hold a signal. The floor is at most what lies beside them."""
        beside = np.delete(self._quiet, bins)
        under = np.median(self._quiet[bins]) / 10
        self._quiet[bins] = min(np.median(beside), under) if len(beside) else under
        self._known_noise[bins], self.filled = 0, bins


def _gains(block: Block, level: np.ndarray) -> np.ndarray:
    """For each row, how the quietest parts of the passband compare with `level`."""
    if len(block.power) < ROW_FRAMES:
        return np.ones(1)
    ratios = (block.rows / level.astype(np.float32)).reshape(len(block.rows), -1, 8).sum(2)
    ratios = ratios[:, level[4::8] > _passband_level(level[4::8]) / _PASSBAND_DEPTH]
    # The lowest fifth of such means of noise lies a seventh under their level.
    gains: np.ndarray = np.sort(ratios)[:, ratios.shape[1] // 5] / 6.9
    return gains


def _has_fallen(gains: np.ndarray) -> np.ndarray:
    """Not to silence, which is a gap in the recording."""
    return (gains > 1e-3) & (gains < _GAIN_STEP)


def _passband_level(level: np.ndarray) -> float:
    return float(np.partition(level, -len(level) // 16)[-len(level) // 16])


def _without_lines(spectrum: np.ndarray) -> np.ndarray:
    """Smooth, but with the sharp edges of a passband kept."""
    median: np.ndarray = ndimage.median_filter(smoothed(spectrum, 3), _MEDIAN_BINS, mode="nearest")
    return median


def _quiet_level(block: Block) -> np.ndarray:
    """The block's mean, or the level between its bursts where that is clearly lower."""
    between_bursts = np.repeat(block.rows.reshape(len(block.rows), -1, 8).mean(2).min(0), 8).astype(np.float64)
    level: np.ndarray = np.minimum(_without_lines(block.mean), 1.8 * ndimage.maximum_filter1d(between_bursts, 17))
    return level
