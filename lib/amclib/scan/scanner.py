"""The scanner's engine. The caller's thread makes spectrograms, and a worker does the rest."""

from functools import partial
from itertools import count

import numpy as np

from amclib.errors import require_number
from amclib.models.model import Model
from amclib.scan.spectrogram import Block, block_length, fft_size
from amclib.scan.survey import Survey
from amclib.stream.engine import Deliver, Engine
from amclib.stream.framer import Framer
from amclib.stream.report import Report
from amclib.stream.tuning import Tuning

_BACKLOG = 12  # blocks: the reports of a busy band fall due together


class BandScanner(Engine):
    def __init__(
        self, model: Model, tuning: Tuning, deliver: Deliver, report_interval: float = 0.25, live: bool = False
    ) -> None:
        self.report_interval = require_number("report_interval", report_interval, 0.001, 3600)
        super().__init__(model, tuning, deliver, live, threads=1, backlog=_BACKLOG)
        self._framer: Framer | None = None
        self._tail = np.empty(0, np.complex64)
        self._ids = count(1)
        self._survey: Survey | None = None
        self._surveyed_to = 0

    def feed(self, samples: np.ndarray) -> None:
        self._framer = self._framer or Framer(block_length(self.tuning.sample_rate))
        start = self.offset - self._framer.held
        self.offset += len(samples)
        for number, block in enumerate(self._framer.push(samples)):
            if not self._must_shed(len(block)):
                self._submit(block, start + number * len(block))

    def _cut(self) -> None:
        if self._framer is not None:
            rest, self._framer = self._framer.flush(), None
            if len(rest) and len(self._tail) + len(rest) >= self.model.window:
                self._submit(rest, self.offset - len(rest))
            self._tail = rest[:0]
            self._workers.submit(self._close)

    def _submit(self, samples: np.ndarray, start: int) -> None:
        block = Block.of(samples, start, fft_size(self.tuning.sample_rate), self._tail)
        self._tail = samples[-block.size :]
        self._workers.submit(partial(self._advance, block, self.tuning))

    def _advance(self, block: Block, tuning: Tuning) -> list[Report]:
        # No report may span samples that were shed.
        earlier = self._survey.close() if self._survey and block.start != self._surveyed_to else []
        self._survey = self._survey or Survey(self.model, tuning, self.report_interval, self._ids, block)
        self._surveyed_to = block.end
        return earlier + self._survey.advance(block)

    def _close(self) -> list[Report]:
        survey, self._survey = self._survey, None
        return survey.close() if survey else []
