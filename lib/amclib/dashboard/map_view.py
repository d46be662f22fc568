"""An attribution map, cut down to what a screen shows of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from amclib.explanations.reading import read_features
from amclib.explanations.segments import binned, close_up, combined, weighty, weighty_segments
from amclib.records.attribution import Attribution

_KEPT_SAMPLES = 2048


@dataclass(frozen=True)
class Sketch:
    label: str
    method: str
    reading: str
    reliability: float
    bars: np.ndarray
    """Mean scores between `edges`, the largest at 1 or -1."""
    edges: np.ndarray
    segments: np.ndarray
    """Rows of [left, right, weight], with the weights on the scale of `bars`."""
    weighty: np.ndarray
    """Rows of [left, right]."""
    close_up: slice
    """The samples around the heaviest segment, as counted in the whole map."""
    start: int
    """Where `samples`, `scores` and `chosen` begin in it. They reach further to both sides."""
    samples: np.ndarray
    scores: np.ndarray
    chosen: np.ndarray

    @property
    def close_samples(self) -> np.ndarray:
        return self.samples[self.close_up.start - self.start : self.close_up.stop - self.start]

    @cached_property
    def constellation(self) -> tuple[np.ndarray, np.ndarray]:
        """Points and their scores. Only a map that is looked at pays for them."""
        return read_features(self.samples, self.chosen).constellation(self.samples, self.scores.astype(float))


def sketch(found: Attribution) -> Sketch:
    scores = combined(np.nan_to_num(found.scores), found.method)
    bars, edges = binned(scores)
    scale, part = float(abs(bars).max()) or 1.0, close_up(found.segments)
    verdict = found.explained_label, found.method, found.reading, found.reliability
    shaded = found.segments[weighty_segments(found.segments) & (found.segments[:, 2] > 0), :2]
    wider = close_up(found.segments, _KEPT_SAMPLES)
    kept = (
        np.nan_to_num(each[wider])
        for each in (found.samples, (scores / scale).clip(-1e4, 1e4).astype(np.float16), weighty(found.segments))
    )
    return Sketch(*verdict, bars / scale, edges, found.segments / [1, 1, scale], shaded, part, wider.start, *kept)
