"""The last seconds of a waterfall, on a fixed grid."""

from dataclasses import dataclass

import numpy as np

from amclib.dsp.bands import Band
from amclib.errors import InputError, require_number, require_rate
from amclib.records.report import SpectrumRow

LINES, COLUMNS = 400, 2048


@dataclass(frozen=True)
class Picture:
    power_db: np.ndarray
    """(LINES, COLUMNS), the newest line first. -inf where nothing was heard."""
    span: Band
    """Hz."""
    now: float
    """Seconds into the stream, at the top."""
    sample_rate: float


def _fitted(power_db: np.ndarray, columns: int) -> np.ndarray:
    """Along the last axis. A column takes the strongest of its bins, so that a narrow signal stays in sight."""
    size = power_db.shape[-1]
    fitted: np.ndarray = np.maximum.reduceat(power_db, np.arange(columns) * size // columns, -1)
    return fitted


class Canvas:
    def __init__(self, seconds: float) -> None:
        self._line_seconds = seconds / LINES
        self._power = np.empty((LINES, COLUMNS), np.float32)
        self._centres = np.full(LINES, np.nan)
        """Each line's tuning, or NaN for one that no row has reached."""
        self._top, self._end_offset, self._rate = 0, 0, 0.0

    def add(self, row: SpectrumRow) -> bool:
        """Returns whether it wiped an earlier picture, as it does at another rate or when the stream starts again."""
        rate, centre = require_rate("its rate", row.sample_rate), require_number("its tuning", row.center_frequency)
        if not len(row.power_db) or row.end_offset <= row.start_offset:
            raise InputError("it is empty")
        afresh = bool(self._rate) and (rate != self._rate or row.start_offset < self._end_offset)
        first, top = (round(offset / rate / self._line_seconds) for offset in (row.start_offset, row.end_offset))
        new = np.arange(max(0 if afresh else self._top, top - LINES), top) % LINES
        self._centres[slice(None) if afresh else new] = np.nan
        lines = np.arange(np.clip(first, top - LINES, top - 1), top) % LINES
        fitted = _fitted(np.nan_to_num(row.power_db, nan=-np.inf, posinf=-np.inf, neginf=-np.inf), COLUMNS)
        shared = self._centres[lines, None] == centre
        self._power[lines] = np.where(shared, np.maximum(self._power[lines], fitted), fitted)
        self._centres[lines] = centre
        self._top, self._end_offset, self._rate = top, row.end_offset, rate
        return afresh

    def picture(self) -> Picture | None:
        """It spans the newest tuning and those that adjoin it, as a sweep's steps do."""
        if not self._rate:
            return None
        order = (self._top - 1 - np.arange(LINES)) % LINES
        power, centres = self._power[order], self._centres[order]
        tunings = np.unique(centres[np.isfinite(centres)])
        runs = np.split(tunings, np.flatnonzero(np.diff(tunings) > 1.01 * self._rate) + 1)
        steps = next(run for run in runs if centres[0] in run)
        span = Band(float(steps[0] - self._rate / 2), float(steps[-1] + self._rate / 2))
        power[~np.isin(centres, steps)] = -np.inf
        if len(steps) > 1:
            width = max(1, round(COLUMNS * self._rate / span.width))
            narrow, power = _fitted(power, width), np.full_like(power, -np.inf)
            for centre in steps:
                left, lines = min(round((centre - steps[0]) / span.width * COLUMNS), COLUMNS - width), centres == centre
                power[lines, left : left + width] = narrow[lines]
        return Picture(power, span, self._top * self._line_seconds, self._rate)
