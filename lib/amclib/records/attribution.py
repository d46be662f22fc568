"""The map behind one decision. The fields carry the names of their keys."""

from dataclasses import dataclass

import numpy as np

from amclib.records.report import Report


@dataclass(frozen=True)
class Attribution:
    report: Report
    method: str
    channels: str
    explained_label: str
    samples: np.ndarray
    """What the network saw."""
    scores: np.ndarray
    """(2, samples)"""
    segments: np.ndarray
    """(n, 3): left, right, weight."""
    reliability: float
    reading: str
