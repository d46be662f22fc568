"""Writing reports into SigMF metadata as they come."""

import json
import os
import threading
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

from amclib.errors import InputError
from amclib.outputs.annotations import Annotation, Annotations
from amclib.outputs.losses import Losses
from amclib.outputs.sigmf_meta import MetaFile, pair_of
from amclib.recordings.playback import Playback
from amclib.recordings.sigmf_files import DATA, META, open_sigmf
from amclib.records.report import Report

SAVE_SECONDS = 0.4
_IDLE_FACTOR = 5  # a file that has grown slow to save is saved less often


class Place(NamedTuple):
    meta: MetaFile
    start: int
    end: int
    is_final: bool = True
    """False while some of the samples are still on their way to the disk."""


class Annotator(ABC):
    """Saves on a thread of its own, soon after each change."""

    def __init__(self, name: str) -> None:
        self.losses = Losses(name)
        self._metas: list[MetaFile] = []
        self._annotations = Annotations()
        self._unplaced: dict[int, Annotation] = {}
        self._lock, self._saving = threading.RLock(), threading.Lock()
        self._timer: threading.Timer | None = None
        self._delay = SAVE_SECONDS

    @abstractmethod
    def _place(self, start: int, end: int) -> Place:
        """Where these samples of the stream are."""

    def add(self, reports: list[Report]) -> None:
        with self._lock:
            self._unplaced.update(map(self._annotations.add, reports))
            if reports:
                self._save_soon()

    def restart(self) -> None:
        """The stream's offsets may start afresh after this."""
        with self._lock:
            self._place_all(final=True)
            self._annotations.close_all()

    def save(self) -> None:
        with self._saving:
            started = time.monotonic()
            with self._lock:
                if self._timer:
                    self._timer.cancel()
                self._timer = None
                self._place_all(final=False)
                snapshots = [(meta, meta.snapshot()) for meta in self._metas if meta.changed]
            for meta, snapshot in snapshots:
                try:
                    meta.save(*snapshot)
                except OSError as error:
                    meta.changed = True
                    self.losses.add(1, "updates of the metadata", error.strerror or str(error))
            self._delay = max(SAVE_SECONDS, _IDLE_FACTOR * (time.monotonic() - started))

    def close(self) -> None:
        self.restart()
        self.save()
        self.losses.flush()

    def _save_soon(self) -> None:
        if self._timer is None:
            self._timer = threading.Timer(self._delay, self.save)
            self._timer.daemon = True
            self._timer.start()

    def _place_all(self, final: bool) -> None:
        for number, annotation in list(self._unplaced.items()):
            place = self._place(annotation.start, annotation.end)
            if place.end > place.start:
                place.meta.annotate(number, annotation.fields(place.start, place.end - place.start))
            if place.is_final or final:
                del self._unplaced[number]
                self.losses.add(place.end <= place.start, "annotations", "a signal's samples weren't recorded")


class RecordingAnnotator(Annotator):
    """Adds to the annotations of a recording that exists. `playback` says what part of it the stream plays."""

    def __init__(self, path: Path, playback: Playback | None = None) -> None:
        path = _existing_meta(path)
        super().__init__(str(path))
        try:
            recording = playback.recording if playback else open_sigmf(path)
            document = json.loads(path.read_bytes())
            self._metas.append(MetaFile(path, document))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        except (AttributeError, TypeError) as error:
            raise InputError(f"{path}: its annotations or extensions are not lists of objects") from error
        self._metas[0].changed = False
        origin = recording.index_origin
        self._first, self._end = origin + (playback.first_sample if playback else 0), origin + (recording.length or 0)
        self._step = playback.decimation if playback else 1 + recording.is_real

    def _place(self, start: int, end: int) -> Place:
        return Place(self._metas[0], self._first + start * self._step, min(self._first + end * self._step, self._end))


def _existing_meta(path: Path) -> Path:
    if path.is_file() and path.suffix.lower() not in (META, DATA):
        raise InputError(f"{path}: only a {META} file can take annotations. --sigmf OUT writes an annotated copy")
    wanted = pair_of(path)[0]
    beside = [wanted] if wanted.is_file() else wanted.parent.iterdir() if wanted.parent.is_dir() else []
    found = next((file for file in beside if file.name.lower() == wanted.name.lower()), None)
    if found is None:
        raise InputError(f"{wanted}: no such file")
    found = found.resolve()  # saving replaces the file, which must not be the link to it
    if not (os.access(found, os.W_OK) and os.access(found.parent, os.W_OK)):
        raise InputError(f"{found} is read-only. --sigmf OUT writes an annotated copy")
    return found
