"""Reports, maps and waterfall rows come in on one thread, and another takes snapshots of them."""

import threading
from collections import deque
from dataclasses import dataclass
from typing import Any

from amclib.dashboard.map_view import Sketch, sketch
from amclib.dashboard.waterfall import Canvas, Picture
from amclib.dsp.bands import Band
from amclib.errors import require_number, require_rate
from amclib.records.attribution import Attribution
from amclib.records.report import Report, SpectrumRow
from amclib.records.wording import describe_measurements
from amclib.scan.emitters import Emitters

MOST_ROWS, MOST_BOXES = 200, 1000
_MOST_EARLY = 20
_VISIBLE_GAP = 0.02
"""Of the history. A signal's bursts share a box unless they are further apart than this."""
Key = int | tuple[str, float]
"""An emitter's number, or for a tuned channel, its answer and frequency."""


@dataclass(frozen=True)
class Entry:
    """A row of the table."""

    key: Key
    label: str
    confidence: float
    center_frequency: float
    first_seen: float
    last_seen: float
    energy: float
    bandwidth: float | None = None
    snr_db: float | None = None
    count: int | None = None
    period: float | None = None
    measurements: str = ""


@dataclass(frozen=True)
class Box:
    """One signal in the waterfall, in hertz and in seconds into the stream."""

    key: Key
    label: str
    band: Band
    start: float
    end: float
    sample_rate: float
    energy: float
    """Of the report that gave `band`."""


@dataclass(frozen=True)
class Snapshot:
    entries: list[Entry]
    boxes: list[Box]
    picture: Picture | None


def _keep(recent: dict[Any, Any], key: object, value: object, most: int) -> None:
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > most:
        del recent[next(iter(recent))]


class DashboardState:
    def __init__(self, history: float) -> None:
        self.history = require_number("history", history, 0.1, 86400)
        """Seconds in the waterfall."""
        self.version = 0
        """Grows with each change."""
        self._lock = threading.Lock()
        self._canvas, self._emitters = Canvas(self.history), Emitters()
        self._channels: dict[Key, Entry] = {}
        self._boxes: dict[int, Box] = {}
        """Each signal's latest."""
        self._earlier_boxes: deque[Box] = deque(maxlen=MOST_BOXES)
        self._reports: dict[Key, Report] = {}
        self._sketches: dict[Key, Sketch] = {}
        self._early: dict[int, Sketch] = {}
        """Maps that came before their signal's first report, which has a queue of its own."""

    def add_report(self, report: Report) -> None:
        rate = require_rate("its rate", report.sample_rate)
        centre = require_number("its frequency", report.center_frequency)
        start, end = report.start_offset / rate, report.end_offset / rate
        with self._lock:
            if report.signal_id is None:
                key: Key = report.label, centre
                first = min(self._channels[key].first_seen, start) if key in self._channels else start
                entry = Entry(key, report.label, report.confidence, centre, first, end, report.energy)
                _keep(self._channels, key, entry, MOST_ROWS)
            else:
                key = self._add_signal(report, report.signal_id, start, end)
            _keep(self._reports, key, report, 2 * MOST_ROWS)
            self.version += 1

    def _add_signal(self, report: Report, signal_id: int, start: float, end: float) -> Key:
        half_width = require_number("its bandwidth", report.bandwidth, 0) / 2
        (emitter,) = self._emitters.add([report])
        band, energy = Band(report.center_frequency - half_width, report.center_frequency + half_width), report.energy
        before = self._boxes.get(signal_id)
        if before and start > before.end + _VISIBLE_GAP * self.history:
            self._earlier_boxes.append(before)
        elif before and before.start < start:
            start = before.start
            if energy < before.energy / 2:  # a signal's last splinter says little of its width
                band, energy = before.band, before.energy / 2
        box = Box(emitter.number, emitter.label, band, start, end, report.sample_rate, energy)
        _keep(self._boxes, signal_id, box, MOST_BOXES)
        if signal_id in self._early:
            _keep(self._sketches, box.key, self._early.pop(signal_id), MOST_ROWS)
        return box.key

    def add_attribution(self, attribution: Attribution) -> None:
        report, small = attribution.report, sketch(attribution)
        with self._lock:
            if report.signal_id is None:
                _keep(self._sketches, (report.label, report.center_frequency), small, MOST_ROWS)
            elif report.signal_id in self._boxes:
                _keep(self._sketches, self._boxes[report.signal_id].key, small, MOST_ROWS)
            else:
                _keep(self._early, report.signal_id, small, _MOST_EARLY)
            self.version += 1

    def add_row(self, row: SpectrumRow) -> None:
        with self._lock:
            if self._canvas.add(row):
                self._boxes.clear()
                self._earlier_boxes.clear()
            self.version += 1

    def snapshot(self) -> Snapshot:
        with self._lock:
            entries = [
                Entry(
                    *(e.number, e.label, e.confidence, e.center_frequency, e.first_seen, e.last_seen, e.energy),
                    *(e.bandwidth, e.snr_db, e.count, e.period, describe_measurements(e)),
                )
                for e in self._emitters.rows(MOST_ROWS)
            ]
            entries += sorted(self._channels.values(), key=lambda entry: (entry.center_frequency, entry.label))
            picture, boxes = self._canvas.picture(), [*self._earlier_boxes, *self._boxes.values()]
        return Snapshot(entries, [box for box in boxes if picture and self._shows(picture, box)], picture)

    def _shows(self, picture: Picture, box: Box) -> bool:
        in_time = picture.now - self.history < box.end and box.start < picture.now
        return in_time and box.sample_rate == picture.sample_rate and picture.span.gap_to(box.band) < 0

    def details(self, key: Key) -> tuple[Report | None, Sketch | None]:
        """The row's latest report and map."""
        with self._lock:
            return self._reports.get(key), self._sketches.get(key)
