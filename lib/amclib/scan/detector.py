"""Finding the stretches of a block's spectrum that stand above the floor."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage, special

from amclib.dsp.bands import Band, occupied, runs, smoothed
from amclib.scan.spectrogram import ROW_FRAMES, Block

_FALSE_ALARM = 1e-9
_FLOOR_ERROR = 1.35
_VALLEY = 10.0  # two peaks are apart when the spectrum between them is this many times under both
_BRIDGED_BINS = 2
_WIDE_BINS = 8


@cache
def threshold(averaged: float, false_alarm: float = _FALSE_ALARM) -> float:
    """The ratio to the floor that a mean of so many independent noise cells passes with that probability."""
    return _FLOOR_ERROR * float(special.gammainccinv(averaged, false_alarm)) / averaged


@dataclass
class Piece:
    """One hill of the spectrum. A signal may consist of several."""

    bins: slice
    core: Band
    """Holds 99% of its power."""
    peak: int
    power: float
    profile: np.ndarray
    """Its power above the floor in each frame."""
    noise: float

    @property
    def active(self) -> np.ndarray:
        """The frames in which it is on."""
        cells = max(1, round(self.core.width / 2))
        least = max((threshold(cells, 1e-4) - 1) * self.noise, self.profile.max() / 300)
        active: np.ndarray = self.profile > least
        if self.profile[active].sum() < 0.7 * self.profile.sum():  # too weak to tell frame by frame
            slow = smoothed(self.profile, 2 * ROW_FRAMES + 1)
            active = slow >= min(0.3 * slow.max(), slow.max())
        return active


def busy_bins(block: Block, floor: np.ndarray) -> np.ndarray:
    """Bins that are too strong for noise, over the whole block or a part of it, alone or with their neighbours."""
    frames = len(block.power)
    ratio, row_frames = block.mean / floor, min(frames, ROW_FRAMES)
    rows = block.rows / floor.astype(np.float32)
    wide_rows = rows.reshape(len(rows), -1, _WIDE_BINS).mean(2).max(0).repeat(_WIDE_BINS)
    # Neighbouring bins of a Hann window are about half independent.
    wide, strongest = smoothed(ratio, _WIDE_BINS + 1), rows.max(0)
    sure = (ratio > threshold(frames)) | (strongest > threshold(row_frames))
    likely = (ratio > threshold(frames, 1e-3)) | (strongest > threshold(row_frames, 1e-5))
    # Averaging smears a strong signal over its neighbours, so it only adds what has no strong bin near.
    faint = ndimage.maximum_filter1d(strongest, 2 * _WIDE_BINS + 1) < 2 * threshold(row_frames)
    sure |= faint & ((wide > threshold(4 * frames)) | (wide_rows > threshold(4 * row_frames)))
    likely |= sure | (faint & (wide > threshold(4 * frames, 1e-2)))
    busy = np.zeros(block.size, bool)
    bridged = ndimage.minimum_filter1d(ndimage.maximum_filter1d(likely, _BRIDGED_BINS + 1), _BRIDGED_BINS + 1)
    for start, end in runs(bridged):
        busy[start:end] = sure[start:end].any()
    return busy


def find_pieces(block: Block, floor: np.ndarray, busy: np.ndarray, filled: slice) -> list[Piece]:
    """`filled` are bins that are known to hold one signal."""
    excess, smooth = block.mean - floor, smoothed(block.mean, 3)
    smooth[filled], busy = smooth[filled].max(initial=0), busy.copy()
    busy[filled] |= 2 * busy[filled].sum() > len(busy[filled])
    pieces = []
    for run in runs(busy):
        for start, end in _hills(smooth, *run):
            power = float(excess[start:end].sum())
            # The spectrum wraps around, so a sliver at one edge is the skirt of what lies at the other.
            sliver = (start == 0 or end == block.size) and end - start <= block.size // 24
            if power > 0 and not (sliver and smooth[0 if start else -1] > smooth[start:end].max() / 4):
                core = occupied(excess[start:end], first=start)
                inner = slice(int(core.low), int(np.ceil(core.high)))
                noise = float(floor[inner].sum())
                profile = block.power[:, inner].sum(1, dtype=np.float64) - noise
                peak = start + int(excess[start:end].argmax())
                pieces.append(Piece(slice(start, end), core, peak, power, profile, noise))
    return pieces


def _hills(spectrum: np.ndarray, start: int, end: int) -> list[tuple[int, int]]:
    """Splits at each deep valley."""
    hills, waiting = [], [(start, end)]
    while waiting:
        start, end = waiting.pop()
        part = spectrum[start:end]
        depth = np.minimum(np.maximum.accumulate(part), np.maximum.accumulate(part[::-1])[::-1]) / (part + 1e-300)
        valley = int(depth.argmax())
        if depth[valley] > _VALLEY:
            waiting += [(start + valley, end), (start, start + valley)]
        else:
            hills.append((start, end))
    return hills
