"""Recording a stream as SigMF, with its annotations."""

import errno
import shutil
from bisect import bisect_right
from dataclasses import dataclass
from functools import partial
from itertools import count
from operator import attrgetter
from pathlib import Path

import numpy as np

from amclib.outputs.appending import AppendingFile, refuse_to_replace
from amclib.outputs.sigmf_annotator import Annotator, Place
from amclib.outputs.sigmf_meta import SAMPLE, MetaFile, new_capture, new_header, pair_of
from amclib.records.tuning import Tuning
from amclib.runtime.job_queue import JobQueue

_WAITING_BYTES = 128 << 20
_RESERVE_BYTES = 1 << 18


@dataclass
class _Stretch:
    """Samples of the stream from `offset` that lie together in a file, from `position`."""

    offset: int
    meta: MetaFile
    position: int
    tuning: Tuning
    length: int = 0


class Recorder(Annotator):
    """Takes the stream as an `Engine` does. Each retune and each gap starts a capture.

    SigMF has one sample rate for a recording, so a new rate starts NAME-2. With `live`, samples that the disk is too
    slow for are dropped and counted. A full disk loses samples, and keeps room for the annotations.
    """

    def __init__(self, path: Path, tuning: Tuning, overwrite: bool = False, live: bool = False) -> None:
        self._paths = pair_of(path)
        refuse_to_replace(list(self._paths), overwrite)
        super().__init__(str(self._paths[1]))
        self.tuning, self.live, self.offset = tuning, live, 0
        self._background = JobQueue(live, _WAITING_BYTES)
        self._stretches: list[_Stretch] = []
        self._handled_to = 0
        self._open(*self._paths, tuning.sample_rate)

    def retune(self, **changes: float) -> None:
        self.tuning = self.tuning.changed(self.offset, changes)

    def renumber(self, offset: int) -> None:
        self.tuning, self.offset = self.tuning.renumbered(self.offset, offset), offset

    def feed(self, samples: np.ndarray) -> None:
        if len(samples) and not self.live:
            self._write(np.ascontiguousarray(samples, SAMPLE), self.offset, self.tuning)
        elif len(samples):
            job = partial(self._write, np.array(samples, SAMPLE), self.offset, self.tuning)
            if not self._background.offer(job, samples.nbytes):
                self.losses.add(len(samples), "samples", "the disk is too slow")
        self.offset += len(samples)

    def finish(self) -> None:
        """Returns when all that was fed is in the files. Feeding may go on afterwards."""
        self._background.drain()
        self.save()
        self.losses.flush()

    def restart(self) -> None:
        self._background.drain()
        with self._lock:
            super().restart()
            self._stretches, self._handled_to = [], 0

    def close(self) -> None:
        super().close()
        self._data.close()

    def _open(self, meta_path: Path, data_path: Path, rate: float) -> None:
        meta = MetaFile(meta_path, {"global": new_header(rate)})
        data = AppendingFile(data_path)
        meta.save(*meta.snapshot())
        self._data, self._rate = data, rate
        with self._lock:
            self._metas.append(meta)

    def _change_rate(self, rate: float) -> None:
        old = self._data
        if old.size:
            names = (pair_of(self._paths[0].with_stem(f"{self._paths[0].stem}-{number}")) for number in count(2))
            self._open(*next(pair for pair in names if not any(map(Path.exists, pair))), rate)
        else:  # a tag on the first sample
            with self._saving:
                self._open(*pair_of(self._metas[-1].path), rate)
                del self._metas[-2]
        old.close()

    def _write(self, samples: np.ndarray, offset: int, tuning: Tuning) -> None:
        try:
            if tuning.sample_rate != self._rate:
                self._change_rate(tuning.sample_rate)
            meta, position = self._metas[-1], self._data.size // SAMPLE.itemsize
            if shutil.disk_usage(meta.path.parent).free < samples.nbytes + 2 * meta.size + _RESERVE_BYTES:
                raise OSError(errno.ENOSPC, "the disk is full")
            self._data.append(samples.view(np.uint8))
        except OSError as error:
            self.losses.add(len(samples), "samples", error.strerror or str(error))
        else:
            self._note(_Stretch(offset, meta, position, tuning, len(samples)))
        self._handled_to = offset + len(samples)

    def _note(self, new: _Stretch) -> None:
        with self._lock:
            last = self._stretches[-1] if self._stretches else None
            if last and last.tuning is new.tuning and last.offset + last.length == new.offset:
                last.length += new.length
            else:
                self._stretches.append(new)
                tuning = new.tuning
                new.meta.add_capture(new_capture(new.position, tuning.center_frequency, tuning.time_of(new.offset)))
            if new.meta.changed or self._unplaced:
                self._save_soon()

    def _place(self, start: int, end: int) -> Place:
        def stretch_at(offset: int) -> int:
            return max(bisect_right(self._stretches, offset, key=attrgetter("offset")) - 1, 0)

        is_final = end <= self._handled_to
        around = self._stretches[stretch_at(start) : stretch_at(end - 1) + 1]
        held = [each for each in around if start < each.offset + each.length and end > each.offset]
        if not held:
            return Place(self._metas[-1], 0, 0, is_final)
        first, last = held[0], next(each for each in reversed(held) if each.meta is held[0].meta)
        positions = first.position + max(start - first.offset, 0), last.position + min(end - last.offset, last.length)
        return Place(first.meta, *positions, is_final)
