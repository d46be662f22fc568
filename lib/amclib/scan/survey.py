"""Scanning an unbroken stretch of the stream, block by block."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from amclib.dsp.bands import Band, occupied, smoothed
from amclib.dsp.tuner import FILL
from amclib.measure import measure
from amclib.records.report import Report, decibels
from amclib.records.tuning import Tuning
from amclib.scan.baseband import Baseband, SignalQueue
from amclib.scan.detector import busy_bins, find_pieces
from amclib.scan.examiner import LEAST_WINDOWS, MOST_WINDOWS, Examiner, Finding
from amclib.scan.floor import NoiseFloor
from amclib.scan.grouping import LINE_BINS, group
from amclib.scan.kin import Kin
from amclib.scan.settings import Settings
from amclib.scan.spectrogram import HISTORY_SAMPLES, Block, History
from amclib.scan.tracker import Span, Track, Tracker

_WHOLE_BAND = Band(-0.5, 0.5)
_PROBE_SECONDS = 1.0
_FEW_VALUES = 16
_NOISE_LIKE = ("AM-SSB", "AM-DSB", "FM", "OFDM")
_CLICK_CYCLES = 40
_DOUBTFUL = 0.8
_REMEMBERED_WINDOWS = 512
_LONGEST_KEYING_GAP = 0.1
_LEAST_SIGNAL_RATE = 2000.0  # a slower one would need a long filter, and so a long wait
_MOST_MARGIN = HISTORY_SAMPLES // 16


class Survey:
    def __init__(self, settings: Settings, tuning: Tuning, ids: Iterator[int], first: Block) -> None:
        self._settings, self._model, self._tuning, self._ids = settings, settings.model, tuning, ids
        self._history, self._floor = History(), NoiseFloor(first)
        self._tracker = Tracker(tuning.sample_rate, first.size, settings.report_interval)
        self._examiner = Examiner(self._model, self._history, first.start, tuning.sample_rate)
        self._kin = Kin(self._tracker, self._examiner, first.size)
        self._start = first.start
        self._noise_power = 0.0
        """Of the floor, when it was last classified as noise."""
        self._queue = SignalQueue(self._history)
        self._block, self._level, self._next_probe = first, self._floor.level(first), first.start

    def advance(self, block: Block, settings: Settings) -> list[Report]:
        self._use(settings)
        parts = [block] if block is self._block else self._floor.steady_parts(block)
        return [report for part in parts for report in self._advance(part, settings)]

    def _advance(self, block: Block, settings: Settings) -> list[Report]:
        oldest = min(self._tracker.oldest_sample, self._queue.oldest_sample, self._block.start)
        self._history.add(block, oldest - 2 * _MOST_MARGIN * settings.keep_signals)
        if block is not self._block:
            self._floor.spike.remove(block)
        self._block, self._level = block, self._floor.follow_gain(block)
        if block.start >= self._next_probe:
            self._next_probe = block.start + round(_PROBE_SECONDS * self._tuning.sample_rate)
            self._probe_floor()
        busy = busy_bins(block, self._level)
        pieces = find_pieces(block, self._level, busy, self._floor.filled)
        self._tracker.update(block, self._level, group(pieces, block))
        self._floor.update(block, busy)
        longest = HISTORY_SAMPLES / 2 if settings.keep_signals else math.inf
        return self._report(list(self._tracker.due(block.end, self._examiner.first_report_cycles, longest)), False)

    def close(self, settings: Settings) -> list[Report]:
        self._use(settings)
        return self._report([track for track in self._tracker.tracks if track.span], ending=True)

    def _use(self, settings: Settings) -> None:
        self._settings = settings
        self._tracker.set_report_interval(settings.report_interval)
        if settings.model is not self._model:
            self._model = self._examiner.model = settings.model
            for track in self._tracker.tracks:
                track.last_answer = None
                track.evidence = track.evidence and (np.zeros(len(self._model.labels)), 0)

    def _probe_floor(self) -> None:
        """A signal that fills the band is all the floor that the detector sees, so classify the floor itself."""
        block = self._block
        # A model without a noise label would give noise a name too.
        if "noise" not in self._model.labels or not block.mean.any():
            return
        if 0.8 * self._noise_power < self._level.sum() < 1.25 * self._noise_power:
            return
        band = occupied(self._level, 0.995)
        span = Span(block.start, block.end, self._level, band, on_samples=len(block.samples))
        spectrum = smoothed(block.mean, 9)
        if np.sort(spectrum)[-block.size // 10 :].sum() > 0.45 * spectrum.sum():
            return  # narrower signals hold the power
        # Pilots, echoes and packets of several levels put a wide OFDM signal above its own floor. Others stay on it.
        is_ofdm = not _has_channels(block, band) and self._examiner.repeats_throughout(span, block.size)
        # Noise that is smaller than a converter's step takes so few values that it looks like a constellation.
        is_coarse = len(np.unique(block.samples[: _FEW_VALUES**3].real)) < _FEW_VALUES
        if not is_ofdm and (is_coarse or spectrum[spectrum > 3 * smoothed(self._level, 9)].sum() > spectrum.sum() / 20):
            return
        probabilities = self._examiner.examine(span, self._level / 100, _WHOLE_BAND).probabilities
        label = self._model.labels[probabilities.argmax()]
        self._noise_power = float(self._level.sum()) if label == "noise" else 0.0
        fits = label == "OFDM" if is_ofdm else label not in ("OFDM", "noise", "carrier")
        if fits and probabilities.max() > 0.8:
            self._floor.reject(slice(int(band.low), int(np.ceil(band.high))))
            self._level = self._floor.level(block)

    def _report(self, due: list[Track], ending: bool) -> list[Report]:
        # The strongest come first, since a weaker one may turn out to be a part of them.
        concluded = [(track, self._conclude(track, ending)) for track in sorted(due, key=lambda track: -track.level)]
        reports = [
            (report, track.baseband if self._settings.keep_signals else None) for track, report in concluded if report
        ]
        # One frame takes in a burst's edges, which the window all but hides.
        margin = min(round(self._settings.signal_margin * self._tuning.sample_rate), _MOST_MARGIN)
        for report, baseband in sorted(reports, key=lambda pair: pair[0].end_offset):
            self._queue.add(report, baseband, max(margin, self._block.size))
        return list(self._queue.ready(ending))

    def _conclude(self, track: Track, ending: bool) -> Report | None:
        """Examines the track's span, and ends it unless more of it is worth waiting for."""
        if not (span := track.span):
            return None
        if self._is_unwanted(track, span):
            track.span, track.reported_to, track.evidence = None, span.end, None
            return None
        finding = self._examiner.examine(span, self._level, self._room(track, span))
        if parts := self._kin.other_parts(track, span, finding, self._answer(finding)):
            self._tracker.merge(track, parts)
            finding = self._examiner.examine(span, self._level, self._room(track, span))
        goes_on = not self._tracker.has_paused(track, self._block.end)
        if not ending and self._puts_off(track, span, finding, goes_on):
            return None
        probabilities = self._with_earlier_evidence(track, span, finding)
        label = self._model.answers(probabilities[None])[0]
        track.span, track.reported_to = None, span.end
        track.evidence = track.evidence if goes_on else None
        if label == "noise" or self._is_dc_spike(track, finding, label, goes_on):
            self._dismiss(track, span, label, goes_on and not ending)
            return None
        if _is_click(track, span, finding, label) or self._kin.is_splatter(track, span, finding, label, self._level):
            return None
        if label == "AM-DSB" and abs(finding.band.centre) * self._block.size < 1:
            self._restore_carrier(span)
        track.last_answer = label, probabilities
        report = self._describe(span, finding, label, probabilities)
        if not self._settings.filters.passes(report):
            return None
        report.signal_id = track.signal_id = track.signal_id or next(self._ids)
        if self._settings.keep_signals and not (track.baseband and track.baseband.suits(finding.band)):
            least_rate = max(self._settings.least_signal_rate, _LEAST_SIGNAL_RATE) / self._tuning.sample_rate
            track.baseband = Baseband.around(finding.band, self._room(track, span), least_rate)
        return report

    def _answer(self, finding: Finding) -> str:
        return self._model.answers(finding.probabilities[None])[0]

    def _puts_off(self, track: Track, span: Span, finding: Finding, goes_on: bool) -> bool:
        """The start of a packet, or the first pulse of slow keying, is a bare carrier until more has been seen.

        A doubtful first report waits for more windows too.
        """
        now, rate = self._block.end, self._tuning.sample_rate
        if span.start < self._history.start or (finding.needs_more and goes_on):
            return span.start >= self._history.start
        if now - span.start >= self._settings.report_interval * rate:
            return False
        if self._answer(finding) != "carrier":
            is_short = len(finding.samples) < MOST_WINDOWS * self._model.window
            waits = goes_on and is_short and finding.probabilities.max() < _DOUBTFUL and not track.reported_to
            track.doubted_until = now + 2 * (now - span.start)
            return bool(waits)
        patience = round(_LONGEST_KEYING_GAP * rate)
        track.not_before = now + min(now - span.start, patience) if goes_on else span.end + patience
        return goes_on or (span.on_samples < patience and now < track.not_before)

    def _restore_carrier(self, span: Span) -> None:
        """What was taken for the DC spike belongs to the span."""
        hidden = self._floor.spike.reject()
        span.energy[self._block.size // 2] += hidden * (span.end - span.start)
        span.on_energy += hidden * span.on_samples
        self._level = self._floor.level(self._block)

    def _is_unwanted(self, track: Track, span: Span) -> bool:
        """Whether the filters refuse it for what the detector knows already."""
        filters, tuning, band = self._settings.filters, self._tuning, track.core.in_cycles(self._block.size)
        if all(filters.ignores(tuning.center_frequency + edge * tuning.sample_rate) for edge in band):
            return True
        # A narrow signal's SNR is known only with its bandwidth.
        return filters.threshold_db > 0 and track.core.width > 12 and filters.is_too_weak(self._snr_db(span, band) + 3)

    def _snr_db(self, span: Span, band: Band) -> float:
        core = span.band()
        noise = float(np.median(self._level[int(core.low) : int(np.ceil(core.high))])) * self._block.size * band.width
        return decibels(span.on_energy / span.on_samples / noise)

    def _room(self, track: Track, span: Span) -> Band:
        """The band between the neighbours that were on at the same time, unless they are too weak to matter."""
        low, high = 0.0, self._block.size + 1.0
        for other in self._tracker.tracks:
            if other is not track and other.last_seen > span.start and other.level > track.level / 100:
                if other.core.centre < track.core.low:
                    low = max(low, (other.core.high + track.core.low) / 2)
                elif other.core.centre > track.core.high:
                    high = min(high, (other.core.low + track.core.high) / 2)
        return Band(low, high).in_cycles(self._block.size)

    def _with_earlier_evidence(self, track: Track, span: Span, finding: Finding) -> np.ndarray:
        """A span that is doubtful or short of windows, such as a packet's tail, leans on the reports before it."""
        patience = _LONGEST_KEYING_GAP * self._tuning.sample_rate
        is_last_pulse = max(span.start - track.reported_to, span.on_samples) < patience
        if is_last_pulse and track.last_answer and (track.last_answer[0], self._answer(finding)) == ("OOK", "carrier"):
            return track.last_answer[1]
        windows, evidence = len(finding.samples) // self._model.window, np.log(finding.probabilities + 1e-6)
        wanted = LEAST_WINDOWS - windows
        if track.evidence and finding.probabilities.max() < _DOUBTFUL:
            # Only while both lean the same way, since the transmitter may have changed its modulation.
            is_alike = finding.probabilities[track.evidence[0].argmax()] > finding.probabilities.max() / 5
            wanted = _REMEMBERED_WINDOWS if is_alike else wanted
        borrowed = min(track.evidence[1], max(wanted, 0)) if track.evidence else 0
        if track.evidence and borrowed:
            evidence = (windows * evidence + borrowed * track.evidence[0]) / (windows + borrowed)
        track.evidence = evidence, windows + borrowed
        return np.exp(evidence) / np.exp(evidence).sum() if borrowed else finding.probabilities

    def _is_dc_spike(self, track: Track, finding: Finding, label: str, goes_on: bool) -> bool:
        """A carrier that stays exactly at the centre, or the faint flutter around one."""
        size = self._block.size
        if track.last_answer and track.last_answer[0] == "AM-DSB":  # a pause in speech
            return False
        if label == "carrier" and goes_on and abs(finding.band.centre) < 0.5 / size:
            return track.core.width <= LINE_BINS
        faint = track.level < 5 * self._level[size // 2 - 1 : size // 2 + 2].sum() and finding.probabilities.max() < 0.8
        return bool(faint and track.core.width <= 2 * LINE_BINS and track.core.holds(size / 2 + 0.5, 1))

    def _dismiss(self, track: Track, span: Span, label: str, goes_on: bool) -> None:
        """Forget what turned out to be the receiver's own, and stop detecting it."""
        self._tracker.tracks = [other for other in self._tracker.tracks if other is not track]
        if goes_on and label == "noise":
            self._floor.accept_noise(slice(int(span.extent.low), int(span.extent.high)), self._block)
        elif goes_on:
            self._floor.spike.accept(self._block)

    def _describe(self, span: Span, finding: Finding, label: str, probabilities: np.ndarray) -> Report:
        rate, band = self._tuning.sample_rate, finding.band
        report = Report(
            label=label,
            confidence=float(probabilities.max()),
            start_offset=span.start,
            end_offset=span.end,
            sample_rate=rate,
            pwr_db=decibels(float(span.energy.sum()) / (span.end - span.start)),
            center_frequency=self._tuning.center_frequency + band.centre * rate,
            start_time=self._tuning.time_of(span.start),
            probabilities=probabilities,
            samples=finding.samples,
            labels=self._model.card.labels,
            model=self._model,
            relative_frequency=band.centre * rate,
            bandwidth=band.width * rate,
            snr_db=self._snr_db(span, band),
            clipped=finding.clipped or None,
            already_on=span.start <= self._start + self._block.size or None,
        )
        families = {"CPFSK": "fsk2", "GFSK": "fsk2", "4FSK": "fsk4"}
        family = families.get(
            label, "linear" if any(part in label for part in ("PSK", "QAM", "PAM")) else label.lower()
        )
        for key, value in measure(family, finding.tuned, finding.tuned_rate * rate, band.width * rate).items():
            setattr(report, key, value)
        return report


def _is_click(track: Track, span: Span, finding: Finding, label: str) -> bool:
    """A spark or a packet's edge. It is too short for sound or OFDM, and counts only if it is clearly another."""
    if track.signal_id or span.end - span.start > 2 * len(span.energy):
        return False
    power = np.square(abs(finding.tuned), dtype=np.float64)
    is_short = FILL * power.sum() ** 2 < _CLICK_CYCLES * np.square(power).sum()
    return bool(is_short and (label in _NOISE_LIKE or finding.probabilities.max() < _DOUBTFUL))


def _has_channels(block: Block, band: Band) -> bool:
    """Evenly spaced channels repeat in time as OFDM does, but have deep valleys between them."""
    spectrum, reach = smoothed(block.mean, 3)[int(band.low) : int(np.ceil(band.high))], block.size // 32
    return bool(
        (ndimage.maximum_filter1d(spectrum, reach) > 15 * ndimage.minimum_filter1d(spectrum, reach)).mean() > 0.6
    )
