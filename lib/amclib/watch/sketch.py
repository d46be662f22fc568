"""An attribution map, cut down to what a screen shows of it."""

from dataclasses import dataclass

import numpy as np

from amclib.explanations.segments import binned, close_up, combined, weighty_segments
from amclib.stream.attribution import Attribution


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
    samples: np.ndarray
    """Those of `close_up`, around the heaviest segment."""


def sketch(found: Attribution) -> Sketch:
    bars, edges = binned(combined(np.nan_to_num(found.scores), found.method))
    scale, part = float(abs(bars).max()) or 1.0, close_up(found.segments)
    verdict = found.explained_label, found.method, found.reading, found.reliability
    weighty = found.segments[weighty_segments(found.segments) & (found.segments[:, 2] > 0), :2]
    return Sketch(
        *verdict, bars / scale, edges, found.segments / [1, 1, scale], weighty, part, found.samples[part].copy()
    )
