"""Averaging the spectrogram into the rows of a waterfall."""

from collections.abc import Iterator

import numpy as np

from amclib.records.report import SILENT_DB, SpectrumRow
from amclib.records.tuning import Tuning
from amclib.scan.spectrogram import Block

ROWS_PER_SECOND = 25


class Waterfall:
    """For one unbroken stretch of the stream."""

    def __init__(self, tuning: Tuning, first: Block) -> None:
        self._tuning = tuning
        self._row_frames = max(1, round(tuning.sample_rate / ROWS_PER_SECOND / first.size))
        self._sum, self._frames = np.zeros(first.size), 0
        self._start = self._end = first.start

    def add(self, block: Block) -> Iterator[SpectrumRow]:
        done = 0
        while done < len(block.power):
            count = min(self._row_frames - self._frames, len(block.power) - done)
            self._sum += block.mean * count if count == len(block.power) else block.power[done : done + count].sum(0)
            self._frames, done = self._frames + count, done + count
            self._end = min(block.start + done * block.size, block.end)
            if self._frames == self._row_frames:
                yield from self.flush()

    def flush(self) -> Iterator[SpectrumRow]:
        if self._frames:
            power_db = 10 * np.log10(np.maximum(self._sum / self._frames, 10 ** (SILENT_DB / 10)))
            start, tuning = self._start, self._tuning
            self._sum[:], self._frames, self._start = 0, 0, self._end
            place = start, self._end, tuning.sample_rate, tuning.center_frequency, tuning.time_of(start)
            yield SpectrumRow(power_db.astype(np.float32), *place)
