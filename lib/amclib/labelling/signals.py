"""The signals of recordings as examples. Their labels go into the SigMF annotations.

Rewriting many files takes too long for a key press, so each change goes to a journal first. A thread then moves it into
the annotations. The journal is deleted when they hold all of it, and is read again after a kill.
"""

import json
import logging
import os
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from amclib.datasets.annotated import frames_of
from amclib.datasets.annotations import Stretch
from amclib.datasets.dataset import DataSet, new_dataset
from amclib.datasets.journal import MODEL, USER, Entry, append_to_journal, read_journal
from amclib.errors import InputError, first_line
from amclib.labelling.examples import Examples
from amclib.labels import WINDOW
from amclib.outputs.sigmf_meta import GENERATOR, META, Fields, MetaFile, pair_of
from amclib.recordings.sigmf_files import open_sigmf
from amclib.units import format_hertz

_WINDOWS = 32
_PLACE = ("core:sample_start", "core:sample_count", "core:freq_lower_edge", "core:freq_upper_edge")
_BY, _REVIEWED, _GUESS = "amc:labelled_by", "amc:reviewed", "amc:guess"


def _place(fields: Fields, origin: int = 0) -> list[float | None]:
    return [(fields.get(_PLACE[0]) or 0) - origin, *(fields.get(key) for key in _PLACE[1:])]


def journalled_places(journal: Path, name: str) -> list[Fields]:
    """The signals that an earlier scan of the recording found."""
    keys = (json.loads(key) for key in read_journal(journal) if key.startswith("["))
    return [dict(zip(_PLACE, place, strict=True)) for owner, *place in keys if owner == name]


def _entry_in(stretch: Stretch) -> Entry | None:
    """A label that a scan wrote is only a guess. Any other program's counts as the user's."""
    fields = stretch.fields
    if not stretch.label or (_BY not in fields and fields.get("core:generator") == GENERATOR):
        return None
    return Entry(stretch.label, MODEL if fields.get(_BY) == MODEL else USER, fields.get(_REVIEWED) is not False)


def _busiest_windows(stretch: Stretch) -> np.ndarray:
    count = min(stretch.tuned_length // WINDOW, 2 * _WINDOWS)
    windows = np.nan_to_num(stretch.tuned(0, count * WINDOW), posinf=0, neginf=0).reshape(count, WINDOW)
    energy = np.convolve(np.square(abs(windows), dtype=float).sum(1), np.ones(min(count, _WINDOWS)), "valid")
    return np.asarray(windows[energy.argmax() :][:_WINDOWS].ravel())


def as_examples(path: Path, stretches: list[Stretch]) -> DataSet:
    """A frame for each, with its annotation's label. A short one is repeated, which leaves its pooled embedding."""

    def fetch(numbers: np.ndarray) -> np.ndarray:
        return np.stack([np.resize(_busiest_windows(stretches[number]), _WINDOWS * WINDOW) for number in numbers])

    labels, snr_db = [stretch.label for stretch in stretches], np.array([stretch.snr_db for stretch in stretches])
    return new_dataset(path, labels, np.arange(len(labels)), snr_db, _WINDOWS * WINDOW, fetch)


class Signals(Examples):
    """`data` is `as_examples` of the stretches, or a part of that."""

    def __init__(self, data: DataSet, stretches: list[Stretch], journal: Path | None, are_new: bool) -> None:
        self._root = data.path if data.path.is_dir() else data.path.parent
        self._all, self._stretches = stretches, [stretches[number] for number in data.numbers]
        super().__init__(data, journal)
        saved = read_journal(journal) if journal else {}
        for row, stretch in enumerate(self._stretches if journal else []):
            if self.key(row) not in saved and (entry := _entry_in(stretch)):
                self.given[row] = entry
        self._unrecorded = [self._key_of(stretch) for stretch in stretches if are_new]
        self._mover, self._is_all_moved = ThreadPoolExecutor(1, "amc-annotations"), True
        self._mover.submit(self._move, saved)

    def _key_of(self, stretch: Stretch) -> str:
        return json.dumps([stretch.file.relative_to(self._root).as_posix(), *_place(stretch.fields)])

    def key(self, row: int) -> str:
        return self._key_of(self._stretches[row])

    def samples(self, row: int) -> np.ndarray:
        return super().samples(row)[: self._stretches[row].tuned_length // WINDOW * WINDOW]

    def describe(self, row: int) -> str:
        stretch = self._stretches[row]
        fields, parts = stretch.fields, []
        if stretch.band is not None:
            low, high = (fields[key] for key in _PLACE[2:])
            parts += [format_hertz((low + high) / 2), f"{format_hertz(abs(high - low), 1)} wide"]
        parts += [] if np.isnan(stretch.snr_db) else [f"{stretch.snr_db:.0f} dB"]
        return ", ".join([*parts, stretch.file.name])

    def save(self, changes: Mapping[int, Entry | None]) -> None:
        if self.journal and changes:
            # What a scan found is kept too, so that the labels don't depend on a later scan finding the same.
            keyed = dict.fromkeys(self._unrecorded) | {self.key(row): entry for row, entry in changes.items()}
            append_to_journal(self.journal, keyed)
            self._unrecorded = []
            self._mover.submit(self._move, keyed)

    def frames(self, labels: Mapping[int, str]) -> DataSet:
        frames = frames_of(self.data.path, [self._stretches[row] for row in labels], list(labels.values()))
        return replace(frames, notes=())

    def close(self) -> None:
        self._mover.shutdown()
        if self.journal and self._is_all_moved:
            self.journal.unlink(missing_ok=True)

    def _move(self, changes: Mapping[str, Entry | None]) -> None:
        by_file: defaultdict[str, dict[str, Entry | None]] = defaultdict(dict)
        was_all_moved, self._is_all_moved = self._is_all_moved, False
        for key, entry in changes.items():
            name, *place = json.loads(key) if key.startswith("[") else [""]
            by_file[name][json.dumps(place)] = entry
        ours = {stretch.file.relative_to(self._root).as_posix() for stretch in self._all} if changes else set()
        moved = [name in ours and _annotate(self._root / name, entries) for name, entries in by_file.items()]
        self._is_all_moved = was_all_moved and all(moved)


def _annotate(file: Path, entries: dict[str, Entry | None]) -> bool:
    """Returns whether the recording could take them. An archive, a read-only file and any other format can't."""
    meta = (file if file.suffix.lower() == META else pair_of(file)[0]).resolve()
    if not file.suffix.lower().startswith(".sigmf-") or not (
        os.access(meta, os.W_OK) and os.access(meta.parent, os.W_OK)
    ):
        return False
    try:
        document = json.loads(meta.read_bytes())
        origin, annotations = open_sigmf(meta).index_origin, document.get("annotations") or []
        found = {json.dumps(_place(fields, origin)) for fields in annotations}
        for start, *rest in (json.loads(place) for place in entries if place not in found):
            given = zip(_PLACE, [start + origin, *rest], strict=True)
            annotations.append(
                {key: value for key, value in given if value is not None} | {"core:generator": GENERATOR}
            )
        for fields in annotations:
            if (place := json.dumps(_place(fields, origin))) in entries:
                _set_label(fields, entries[place])
        written = MetaFile(meta, {**document, "annotations": annotations})
        written.save(*written.snapshot())
    except (OSError, ValueError, InputError) as error:
        logging.getLogger("amclib").warning("%s: its labels stay in the journal (%s)", meta, first_line(error))
        return False
    return True


def _set_label(fields: Fields, entry: Entry | None) -> None:
    if _BY not in fields and "core:label" in fields:
        fields.setdefault(_GUESS, fields["core:label"])
    for key in ("core:label", _BY, _REVIEWED):
        fields.pop(key, None)
    if entry is not None:
        fields |= {"core:label": entry.label, _BY: entry.by, _REVIEWED: entry.reviewed}
