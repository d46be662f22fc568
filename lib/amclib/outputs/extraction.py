"""Saving each signal as a recording of its own: one file for each unbroken stretch of it."""

import json
from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timezone
from itertools import count
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from amclib.errors import InputError, first_line
from amclib.files import replacing
from amclib.outputs.losses import Losses
from amclib.recordings.raw import RAW_TYPES
from amclib.recordings.recording import CHUNK
from amclib.records.report import IDENTIFICATION, MEASUREMENTS, Report

if TYPE_CHECKING:
    from amclib.scan.scanner import BandScanner

SIGMF = "sigmf"
FORMS = (SIGMF, "cu8", "cs8", "cs16", "cf32")
_MARGIN_SECONDS = 0.025  # a decoder learns the noise before a packet, and knows its end by the silence after it
_DECODER_RATE = 250e3  # what rtl_433's demodulators are tuned for
_PEAK = 0.7  # of full scale
_IDLE_SECONDS = 1.0


class _Stretch:
    """One file. It is complete after each piece, and open only while it is written."""

    def __init__(self, path: Path, form: str, first: Report) -> None:
        self.path, self._form, self._first = path, form, first
        self._type = RAW_TYPES["cf32" if form == SIGMF else form]
        self._length, self._gain = 0, np.inf
        self._energy: defaultdict[str, float] = defaultdict(float)
        self._strongest: dict[str, Report] = {}
        self.last = first

    def goes_on_in(self, report: Report) -> bool:
        first = self._first
        step = first.sample_rate / (first.signal_rate or 1)
        expected = first.signal_rate, first.signal_frequency, (first.signal_offset or 0) + round(self._length * step)
        return (report.signal_rate, report.signal_frequency, report.signal_offset) == expected

    def append(self, report: Report, samples: np.ndarray) -> None:
        if self._type.component.kind != "f":
            samples = samples * self._gain_for(float(abs(samples).max(initial=1e-30)))
        with self.path.open("ab") as file:
            file.write(self._type.encode(samples))
        self.last, self._length = report, self._length + len(samples)
        self._energy[report.label] += report.energy
        self._strongest[report.label] = max(self._strongest.get(report.label, report), report, key=lambda r: r.energy)
        if report is self._first:
            self.describe()

    def _gain_for(self, peak: float) -> float:
        """Integers get the most gain that doesn't clip, so a signal that grows has its start turned down."""
        if peak * self._gain > 1:
            earlier, self._gain = self._gain, _PEAK / peak
            with self.path.open("rb+") as file:
                while data := file.read(CHUNK * self._type.size):
                    file.seek(-len(data), 1)
                    file.write(self._type.encode(self._type.decode(data) * (self._gain / earlier)))
        return self._gain

    def describe(self) -> None:
        if self._form == SIGMF:
            with replacing(self.path.with_suffix(".sigmf-meta")) as partial:
                partial.write_text(json.dumps(self._metadata(), indent=2))

    def _metadata(self) -> dict[str, Any]:
        first, best = self._first, self._strongest[max(self._energy, key=self._energy.__getitem__)]
        capture: dict[str, Any] = {"core:sample_start": 0, "core:frequency": first.signal_frequency}
        lead = (first.start_offset - (first.signal_offset or 0)) / first.sample_rate
        if first.start_time is not None:
            moment = datetime.fromtimestamp(first.start_time - lead, timezone.utc)
            capture["core:datetime"] = moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        rate, half_width = first.signal_rate or 1, (best.bandwidth or 0) / 2
        start = min(max(round(lead * rate), 0), self._length)
        length = round((self.last.end_offset - first.start_offset) / first.sample_rate * rate)
        annotation = {
            "core:sample_start": start,
            "core:sample_count": min(length, self._length - start),
            "core:freq_lower_edge": best.center_frequency - half_width,
            "core:freq_upper_edge": best.center_frequency + half_width,
            "core:label": best.label,
            **{
                f"amc:{key}": value
                for key in ("confidence", *MEASUREMENTS, "clipped", *IDENTIFICATION)
                if (value := getattr(best, key))
            },
        }
        header = {
            "core:datatype": "cf32_le",
            "core:sample_rate": rate,
            "core:version": "1.0.0",
            "core:recorder": "gr-amc",
            "core:extensions": [{"name": "amc", "version": "1.0.0", "optional": True}],
        }
        return {"global": header, "captures": [capture], "annotations": [annotation]}


class Extractor:
    """Names are like `signal3_001_433.92M_300k.cu8`, which rtl_433 and URH open. No file is overwritten."""

    def __init__(self, folder: str | PathLike[str], form: str = SIGMF, losses: Losses | None = None) -> None:
        self._folder, self._form = Path(folder).expanduser(), form.lower()
        if self._form not in FORMS:
            raise InputError(f"signals can be extracted as {', '.join(FORMS)}, not {form!r}")
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: can't be made a folder ({error.strerror})") from error
        self.paths: list[Path] = []
        self.losses = losses or Losses("extraction")
        self._open: dict[int | None, _Stretch] = {}
        self._numbers = count(1)

    def attach(self, scanner: "BandScanner") -> None:
        """Has the scanner keep signals as this form needs them. Its reports must still be passed to `add`."""
        scanner.keep_signals, scanner.signal_margin = True, _MARGIN_SECONDS
        scanner.least_signal_rate = 0 if self._form == SIGMF else _DECODER_RATE

    def add(self, reports: list[Report]) -> None:
        for report in reports:
            stretch = self._open.get(report.signal_id)
            if stretch and not stretch.goes_on_in(report):
                self._finish(report.signal_id)
            try:
                if report.signal is not None and len(report.signal):
                    self._open[report.signal_id] = stretch = self._open.get(report.signal_id) or self._begin(report)
                    stretch.append(report, report.signal)
            except OSError as error:
                self._open.pop(report.signal_id, None)
                self.losses.add(1, "pieces of signals", first_line(error))

    def close(self) -> None:
        for signal_id in list(self._open):
            self._finish(signal_id)
        self.losses.flush()

    def _begin(self, report: Report) -> _Stretch:
        for signal_id, stretch in list(self._open.items()):
            span = stretch.last.end_offset - stretch.last.start_offset
            if report.start_offset - stretch.last.end_offset > _IDLE_SECONDS * report.sample_rate + 2 * span:
                self._finish(signal_id)
        # rtl_433 takes words in a name such as ook, am and fm for formats, so the label stays out of it.
        frequency, rate = (report.signal_frequency or 0) / 1e6, (report.signal_rate or 0) / 1e3
        # Neither has it a sign. A negative frequency is an offset from an unknown centre anyway.
        tuning = f"{_decimal(max(frequency, 0))}M_{_decimal(rate)}k"
        while True:
            stem = f"signal{report.signal_id}_{next(self._numbers):03d}_{tuning}"
            path = self._folder / f"{stem}.{'sigmf-data' if self._form == SIGMF else self._form}"
            if not (self._folder / f"{stem}.sigmf-meta").exists():
                with suppress(FileExistsError):
                    path.touch(exist_ok=False)
                    self.paths.append(path)
                    return _Stretch(path, self._form, report)

    def _finish(self, signal_id: int | None) -> None:
        try:
            self._open.pop(signal_id).describe()
        except OSError as error:
            self.losses.add(1, "annotations", first_line(error))


def _decimal(value: float) -> str:
    return f"{value:.6f}".rstrip("0").rstrip(".")
