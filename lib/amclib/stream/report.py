"""One decision, from which its PDU and its JSON are made. The fields carry the names of their keys."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from amclib.models.model import Model

SILENT_DB = -300.0
"""The power that is reported for samples that are all zero or not finite."""


def decibels(power: float) -> float:
    return max(10 * math.log10(power), SILENT_DB) if power > 0 else SILENT_DB


@dataclass(slots=True)
class Report:
    label: str
    confidence: float
    start_offset: int
    end_offset: int
    sample_rate: float
    pwr_db: float
    center_frequency: float
    start_time: float | None
    probabilities: np.ndarray
    samples: np.ndarray
    """The windows that were classified."""
    model: "Model | None" = None
    """The one that decided. Its labels give the order of `probabilities`."""
    signal_id: int | None = None
    relative_frequency: float | None = None
    bandwidth: float | None = None
    snr_db: float | None = None
    signal: np.ndarray | None = None
    """All of the span, tuned and decimated, while the scanner keeps signals."""
    signal_rate: float | None = None
    signal_frequency: float | None = None
    """Hz, of zero in `signal`. It stays put while a signal goes on, so that the pieces of its reports join."""
    signal_offset: int | None = None
    """The input sample that the first of `signal` stands for."""

    @property
    def energy(self) -> float:
        return (self.end_offset - self.start_offset) * 10 ** (self.pwr_db / 10)


@dataclass(slots=True)
class SpectrumRow:
    """One row of a waterfall."""

    power_db: np.ndarray
    """float32, from the lowest frequency to the highest. The bins sum to the stream's mean power."""
    start_offset: int
    end_offset: int
    sample_rate: float
    center_frequency: float
    start_time: float | None


KEYS: dict[str, type] = {
    "label": str,
    "confidence": float,
    "start_offset": int,
    "end_offset": int,
    "sample_rate": float,
    "pwr_db": float,
    "center_frequency": float,
    "start_time": float,
    "signal_id": int,
    "relative_frequency": float,
    "bandwidth": float,
    "snr_db": float,
}
"""The fields that are published as metadata, where they aren't None."""
