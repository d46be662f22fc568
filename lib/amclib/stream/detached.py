"""A report away from its model: read from a PDU, or sent from another process."""

from dataclasses import dataclass

import numpy as np

from amclib.stream.report import KEYS, Report

NO_SAMPLES = np.empty(0, np.complex64)


@dataclass(slots=True)
class DetachedReport(Report):
    labels: tuple[str, ...] = ()
    """The order of `probabilities`."""


def labels_of(report: Report) -> tuple[str, ...]:
    if isinstance(report, DetachedReport):
        return report.labels
    assert report.model is not None
    return report.model.card.labels


def detached(report: Report) -> DetachedReport:
    """Without its model and its samples."""
    keys = {key: getattr(report, key) for key in KEYS}
    return DetachedReport(probabilities=report.probabilities, samples=NO_SAMPLES, labels=labels_of(report), **keys)
