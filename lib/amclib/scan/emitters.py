"""Gathering reports by the device that sent them, across its bursts and pauses, and across the steps of a sweep."""

import math
import threading
from collections import defaultdict, deque
from collections.abc import Iterable
from itertools import count
from statistics import median_low

from amclib.labels import UNKNOWN
from amclib.records.report import MEASUREMENTS, Report
from amclib.scan.bursts import Bursts

MAX_EMITTERS = 2000
_EDGE = 0.45  # of the sample rate. What reaches past it may have been cut off by the receiver.
_CUT_OFF_WEIGHT = 1e-3
_PAUSE_WEIGHT = 1e-2
_WIDTH_RATIO = 3.0
_KEYED_DRIFT = 2e-5  # the resonators of cheap on-off transmitters wander by this share of their frequency
_SURE = 0.8
_REMEMBERED = 31
_VOICE = ("FM", "AM-DSB")
_ANY_SIGNAL = ("carrier", UNKNOWN)
_FAMILIES = {"CPFSK": "FSK", "GFSK": "FSK", "OOK": "OOK", "OFDM": "OFDM", "chirp": "chirp", "FM": "FM"}


def _family(label: str) -> str:
    return _FAMILIES.get(label, "other")


def _is_cut_off(report: Report) -> bool:
    offset, bandwidth = abs(report.relative_frequency or 0), report.bandwidth or 0
    return offset + bandwidth / 2 > _EDGE * report.sample_rate and offset > bandwidth / 2


class Emitter:
    """Each report counts by its energy, so a packet outweighs the splinters around it. Times are seconds."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.signal_id: int | None = None
        self.label = UNKNOWN
        self.center_frequency = self.bandwidth = self.snr_db = self.confidence = self.energy = 0.0
        self.first_seen, self.last_seen = math.inf, -math.inf
        self.airtime = 0.0
        """How long it was heard, without its pauses."""
        self.symbol_rate: float | None = None
        self.fsk_shift: float | None = None
        self.short_pulse: float | None = None
        self.long_pulse: float | None = None
        self.short_gap: float | None = None
        self.long_gap: float | None = None
        self.clipped = False
        self._bursts = Bursts()
        self._sums: defaultdict[str, list[float]] = defaultdict(lambda: [0.0] * 6)
        self._measured: defaultdict[tuple[str, str], deque[float]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))
        """By the family of the label, and the key."""
        self._cut_off_band: tuple[float, float] | None = (math.inf, -math.inf)
        """All that it was seen to cover, until it is seen whole."""
        self._pwr_db, self._end_offset = 0.0, -1

    @property
    def count(self) -> int:
        """Of bursts."""
        return self._bursts.count

    @property
    def period(self) -> float | None:
        return self._bursts.period

    def add(self, report: Report, start: float) -> None:
        end = start + (report.end_offset - report.start_offset) / report.sample_rate
        self.airtime += max(end - max(start, self.last_seen), 0)
        self.first_seen, self.last_seen = min(self.first_seen, start), max(self.last_seen, end)
        self._bursts.add(start, end, bool(report.already_on))
        self.signal_id, self._end_offset, self.energy = report.signal_id, report.end_offset, self.energy + report.energy
        centre, width, cut_off = report.center_frequency, report.bandwidth or 0.0, _is_cut_off(report)
        self._widen((centre - width / 2, centre + width / 2) if cut_off else None)
        weight = max(report.energy, 1e-300) * (_CUT_OFF_WEIGHT if cut_off else 1)
        self._count(
            report.label, [weight * x for x in (1, report.confidence, centre, width, report.snr_db or 0, report.pwr_db)]
        )
        for key in MEASUREMENTS:
            if value := getattr(report, key):
                self._measured[_family(report.label), key].append(value)
        self.clipped |= bool(report.clipped)
        self._settle()

    def merge(self, other: "Emitter") -> None:
        self.first_seen, self.last_seen = min(self.first_seen, other.first_seen), max(self.last_seen, other.last_seen)
        self.energy, self.clipped = self.energy + other.energy, self.clipped or other.clipped
        self.airtime = min(self.airtime + other.airtime, self.last_seen - self.first_seen)
        self._bursts.merge(other._bursts)
        self._widen(other._cut_off_band)
        for label, sums in other._sums.items():
            self._count(label, sums)
        for key, values in other._measured.items():
            self._measured[key].extend(values)
        self._settle()

    def goes_on_in(self, report: Report) -> bool:
        return report.signal_id == self.signal_id and report.start_offset == self._end_offset

    def could_send(self, report: Report) -> bool:
        narrower, wider = sorted((self.bandwidth, report.bandwidth or 0))
        distance = abs(report.center_frequency - self.center_frequency)
        drift = _KEYED_DRIFT * abs(self.center_frequency)
        if distance > max(wider, drift):
            return False
        if self._cut_off_band or _is_cut_off(report):
            return distance <= 0.55 * (narrower + wider)
        if self._contradicts(report):
            return False
        same_signal = report.signal_id == self.signal_id
        if self.label == report.label == "OOK":  # its bandwidth is set by whichever sidelobes clear the noise
            return same_signal or distance <= max(wider / 2, drift)
        # In a pause, speech leaves a narrow carrier of much the same power.
        pauses = {self.label, report.label} <= {*_VOICE, *_ANY_SIGNAL} and abs(report.pwr_db - self._pwr_db) < 10
        if same_signal and (pauses or not {self.label, report.label}.isdisjoint(_ANY_SIGNAL)):
            return True
        return (pauses or wider <= _WIDTH_RATIO * narrower) and distance <= max(wider / 2, 1e-5 * report.sample_rate)

    def _contradicts(self, report: Report) -> bool:
        """Devices that share a channel differ in their modulation or their symbol rate."""
        if self.symbol_rate and report.symbol_rate and abs(math.log(report.symbol_rate / self.symbol_rate)) > 0.1:
            return True
        families = {_family(label) for label in (self.label, report.label) if label not in _ANY_SIGNAL}
        return len(families) == 2 and min(self.confidence, report.confidence) >= _SURE

    def _widen(self, band: tuple[float, float] | None) -> None:
        seen = self._cut_off_band
        self._cut_off_band = seen and band and (min(seen[0], band[0]), max(seen[1], band[1]))

    def _count(self, label: str, sums: list[float]) -> None:
        self._sums[label] = [total + value for total, value in zip(self._sums[label], sums, strict=True)]

    def _settle(self) -> None:
        votes = {label: sums[0] for label, sums in self._sums.items()}
        if "carrier" in votes and any(label in votes for label in _VOICE):
            votes["carrier"] *= _PAUSE_WEIGHT
        self.label = max(votes, key=votes.__getitem__)
        weight, *sums = self._sums[self.label]
        confidence, self.center_frequency, self.bandwidth, self.snr_db, self._pwr_db = (x / weight for x in sums)
        # Reports with another label count against it.
        self.confidence = confidence * votes[self.label] / sum(votes.values())
        if band := self._cut_off_band:
            self.center_frequency, self.bandwidth = (band[0] + band[1]) / 2, band[1] - band[0]
        for key in MEASUREMENTS:
            values = self._measured.get((_family(self.label), key))
            setattr(self, key, median_low(values) if values else None)


class Emitters:
    """Keeps the `MAX_EMITTERS` that were seen last. Any thread may call it."""

    def __init__(self) -> None:
        self.dropped = 0
        self._emitters: dict[int, Emitter] = {}
        self._by_signal: dict[int | None, Emitter] = {}
        self._numbers = count(1)
        self._clock: tuple[int, float, float, float | None] | None = None
        self._lock = threading.Lock()

    def add(self, reports: Iterable[Report]) -> list[Emitter]:
        """The emitter of each. A report that shows two emitters to be one leaves only the older in `rows`."""
        with self._lock:
            return [self._add(report) for report in reports]

    def rows(self, most: int = MAX_EMITTERS) -> list[Emitter]:
        """The most recently seen, by frequency."""
        with self._lock:
            return sorted(list(self._emitters.values())[-most:], key=lambda emitter: emitter.center_frequency)

    def _add(self, report: Report) -> Emitter:
        emitter = self._by_signal.get(report.signal_id)
        if not (emitter and emitter.goes_on_in(report)):
            emitter = self._sender(report)
        self._forget(emitter)
        emitter.add(report, self._seconds(report))
        self._emitters[emitter.number] = self._by_signal[report.signal_id] = emitter
        if len(self._emitters) > MAX_EMITTERS:
            self._forget(next(iter(self._emitters.values())))
            self.dropped += 1
        return emitter

    def _sender(self, report: Report) -> Emitter:
        fitting = [emitter for emitter in self._emitters.values() if emitter.could_send(report)]
        if not fitting:
            return Emitter(next(self._numbers))
        # What says little, or was cut off, fits several devices without making them one.
        if report.label in _ANY_SIGNAL or report.confidence < _SURE or _is_cut_off(report):
            return min(fitting, key=lambda emitter: abs(emitter.center_frequency - report.center_frequency))
        best = max(fitting, key=lambda emitter: (emitter.label == report.label, emitter.signal_id == report.signal_id))
        parts = [e for e in fitting if e is best or e.label in _ANY_SIGNAL or e._cut_off_band]
        oldest, *others = sorted(parts, key=lambda emitter: emitter.number)
        for other in others:
            self._forget(other)
            oldest.merge(other)
        return oldest

    def _forget(self, emitter: Emitter) -> None:
        self._emitters.pop(emitter.number, None)
        if self._by_signal.get(emitter.signal_id) is emitter:
            del self._by_signal[emitter.signal_id]

    def _seconds(self, report: Report) -> float:
        """Into the stream, which the time stamps tell better than the offsets where samples were lost."""
        offset, seconds, rate, time = self._clock or (0, 0.0, report.sample_rate, None)
        if time is None or report.start_time is None:
            seconds += (report.start_offset - offset) / rate
        else:
            seconds += report.start_time - time
        if not self._clock or rate != report.sample_rate or (time is None) != (report.start_time is None):
            self._clock = report.start_offset, seconds, report.sample_rate, report.start_time
        return seconds
