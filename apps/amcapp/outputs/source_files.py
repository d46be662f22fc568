"""The files that are written from one source: --sigmf, --annotate, --extract and --collect."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from amcapp.options.request import Writing
from amclib.errors import InputError
from amclib.outputs.extraction import SIGMF, Extractor
from amclib.outputs.losses import Losses
from amclib.outputs.sigmf_annotator import RecordingAnnotator
from amclib.outputs.sigmf_recorder import MAX_ENTRIES, Recorder
from amclib.recordings.playback import Playback
from amclib.records.report import Report
from amclib.runtime.job_queue import JobQueue

if TYPE_CHECKING:
    from amclib.labelling.collection import Collection

_WAITING_SIGNAL_BYTES = 64 << 20


class SourceFiles:
    """The caller passes the engine's reports to `add`, and the samples to `recorder`. `stack` closes the files."""

    def __init__(
        self,
        stack: ExitStack,
        writing: Writing,
        source: str,
        playback: Playback | None,
        engine: Any,
        collection: "Collection | None",
        max_entries: float = MAX_ENTRIES,
    ) -> None:
        self.extractor: Extractor | None = None
        self.annotator: RecordingAnnotator | None = None
        self.recorder: Recorder | None = None
        self.losses: list[Losses] = []
        self._listeners: list[Callable[[list[Report]], None]] = []
        self._stack = stack
        if collection:
            engine.keep_signals = True
            self._add_in_background(collection, engine.live)
        if writing.extract:
            self.extractor = Extractor(writing.extract, writing.extract_as or SIGMF)
            self.extractor.attach(engine)
            stack.callback(self.extractor.close)
            self._add_in_background(self.extractor, engine.live)
        if writing.sigmf:
            self.recorder = Recorder(writing.sigmf, engine.tuning, writing.overwrite, engine.live, max_entries)
        elif writing.annotate:
            if playback is None or playback.recording.length is None:
                raise InputError("--annotate needs a SigMF recording. --sigmf OUT records this source")
            self.annotator = RecordingAnnotator(Path(source).expanduser(), playback)
        if sigmf := self.recorder or self.annotator:
            self._listeners.append(sigmf.add)
            stack.callback(sigmf.close)
            self.losses.append(sigmf.losses)

    def add(self, reports: list[Report]) -> None:
        for listener in self._listeners:
            listener(reports)

    def _add_in_background(self, output: "Extractor | Collection", live: bool) -> None:
        background = JobQueue(live, _WAITING_SIGNAL_BYTES)

        def save(reports: list[Report]) -> None:
            size = sum(report.signal.nbytes for report in reports if report.signal is not None)
            if reports and not background.offer(partial(output.add, reports), size):
                output.losses.add(len(reports), "pieces of signals", "the disk is too slow")

        self._listeners.append(save)
        self._stack.callback(background.drain)
        self.losses.append(output.losses)
