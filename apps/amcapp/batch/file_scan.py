"""Scanning one file of many, in any process. It needs no flowgraph, so a cluster's workers need no GNU Radio."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from amcapp.options.request import Reading, Writing
from amcapp.outputs.results import in_file_terms
from amcapp.startup import without_collection
from amclib.errors import InputError, first_line
from amclib.records.report import Report
from amclib.records.tuning import Tuning
from amclib.scan.filters import Filters
from amclib.threads import use_one_torch_thread

if TYPE_CHECKING:
    from amclib.models.model import Model

Listener = Callable[[list[Report]], None]


@dataclass(frozen=True)
class Task:
    """What is the same for every file."""

    reading: Reading
    writing: Writing
    model: str
    device: str
    interval: float
    filters: Filters


@dataclass
class Outcome:
    reports: list[Report] = field(default_factory=list)
    notes: tuple[str, ...] = ()
    error: str = ""
    """Why the file couldn't be scanned, or not to its end."""
    has_losses: bool = False


def scan_file(task: Task, path: Path, name: str, listener: Listener | None = None) -> Outcome:
    """`name` is for the file's outputs, and `listener` gets the reports with their signals.

    What is wrong with the file goes into the outcome. What would be wrong with any file is raised.
    """
    model, outcome = _model(task.model, task.device, _stamp(task.model)), Outcome()
    use_one_torch_thread()
    task.filters.check_labels(model.labels)
    try:
        _scan(task, model, path, name, listener, outcome)
    except InputError as error:
        outcome.error = str(error)
    except Exception as error:  # the other files go on
        outcome.error = first_line(error)
    return outcome


def _stamp(model: str) -> float:
    """A cluster's worker outlives the command, and the model may have been trained again since."""
    return Path(model).stat().st_mtime if model and Path(model).is_file() else 0


@lru_cache(1)
def _model(path: str, device: str, _stamp: float) -> "Model":
    with without_collection():
        from amclib.models.load import load_model

    return load_model(path, device)


def _read_header(*arguments: Any) -> Any:
    """Only a File Meta Sink's file needs GNU Radio."""
    from gnuradio.amc._pmt.file_meta import read_header

    return read_header(*arguments)


def _scan(task: Task, model: "Model", path: Path, name: str, listener: Listener | None, outcome: Outcome) -> None:
    from amcapp.outputs.sigmf import open_sigmf_output
    from amclib.outputs.extraction import SIGMF, Extractor
    from amclib.outputs.sigmf_recorder import Recorder
    from amclib.recordings.formats import open_recording
    from amclib.scan.scanner import BandScanner

    arguments, writing = task.reading.for_recording(), task.writing
    playback = open_recording(path, arguments.pop("rate"), arguments.pop("freq"), read_header=_read_header, **arguments)
    outcome.notes = playback.notes
    listeners: list[Listener] = [listener] if listener else []

    def deliver(reports: list[Report]) -> None:
        outcome.reports += [in_file_terms(report, playback).detached() for report in reports]
        for each in listeners:
            each(reports)

    tuning = Tuning(playback.sample_rate, playback.captures[0].frequency or 0.0)
    scanner = BandScanner(model, tuning, deliver, task.interval, filters=task.filters)
    scanner.keep_signals = listener is not None
    targets: list[BandScanner | Recorder] = [scanner]
    outputs: list[Any] = []
    with ExitStack() as stack:
        if writing.extract:
            outputs.append(extractor := Extractor(writing.extract / name, writing.extract_as or SIGMF))
            extractor.attach(scanner)
        if writing.sigmf or writing.annotate:
            out = writing.sigmf and writing.sigmf / f"{name}.sigmf-meta"
            outputs.append(files := open_sigmf_output(str(path), playback, tuning, out, writing.overwrite))
            targets += [files] if isinstance(files, Recorder) else []
        for output in outputs:
            listeners.append(output.add)
            stack.callback(output.close)
        stack.callback(scanner.finish)
        for samples, capture in playback.pieces():
            for target in targets:
                if capture:
                    target.retune(sample_rate=capture.sample_rate or 0, center_frequency=capture.frequency or 0)
                    if capture.time is not None and capture.time >= 0:
                        target.retune(known_time=capture.time)
                target.feed(samples)
    outcome.has_losses = scanner.failed_spans > 0 or any(output.losses.total for output in outputs)
