"""The scanner's engine. The caller's thread makes spectrograms, and a worker does the rest."""

from collections.abc import Callable
from functools import partial
from itertools import count

import numpy as np

from amclib.dsp.framer import Framer
from amclib.errors import require_number
from amclib.models.model import Model
from amclib.records.report import Report, SpectrumRow
from amclib.records.tuning import Tuning
from amclib.runtime.engine import Deliver, Engine
from amclib.scan.filters import Filters
from amclib.scan.settings import Settings
from amclib.scan.spectrogram import Block, block_length, fft_size
from amclib.scan.survey import Survey
from amclib.scan.waterfall import Waterfall

_BACKLOG = 12  # blocks: the reports of a busy band fall due together
_RADIO_SAMPLES, _MOST_BACKLOG = 1 << 20, 64  # a driver hands over many blocks at once


class BandScanner(Engine):
    """Its public attributes may be set at any time, and hold from the next block of samples on."""

    def __init__(
        self,
        model: Model,
        tuning: Tuning,
        deliver: Deliver,
        report_interval: float = 0.25,
        live: bool = False,
        filters: Filters | None = None,
    ) -> None:
        self.report_interval = require_number("report_interval", report_interval, 0.001, 3600)
        self.filters = filters or Filters()
        self.filters.check_labels(model.labels)
        radio_buffers = min(_RADIO_SAMPLES // block_length(tuning.sample_rate, live), _MOST_BACKLOG) * live
        super().__init__(model, tuning, deliver, live, threads=1, backlog=max(_BACKLOG, radio_buffers))
        self.keep_signals = False
        """Whether reports carry their `signal`. Each then waits for the block after its span."""
        self.signal_margin = 0.0
        """Seconds before and after a burst that `signal` takes in."""
        self.least_signal_rate = 0.0
        self.on_spectrum: Callable[[SpectrumRow], None] | None = None
        """Called on the worker's thread."""
        self._framer: Framer | None = None
        self._tail = np.empty(0, np.complex64)
        self._ids = count(1)
        self._survey: Survey | None = None
        self._waterfall: Waterfall | None = None
        self._surveyed_to = 0

    def feed(self, samples: np.ndarray) -> None:
        self._framer = self._framer or Framer(block_length(self.tuning.sample_rate, self.live))
        start = self.offset - self._framer.held
        self.offset += len(samples)
        for number, block in enumerate(self._framer.push(samples)):
            if not self._must_shed(len(block)):
                self._submit(block, start + number * len(block))

    def _settings(self) -> Settings:
        keeping = self.keep_signals, self.signal_margin, self.least_signal_rate
        return Settings(self.model, self.report_interval, self.filters, *keeping)

    def _cut(self) -> None:
        if self._framer is not None:
            rest, self._framer = self._framer.flush(), None
            if len(rest) and len(self._tail) + len(rest) >= self.model.window:
                self._submit(rest, self.offset - len(rest))
            self._tail = rest[:0]
            self._workers.submit(partial(self._close, self._settings()))

    def _submit(self, samples: np.ndarray, start: int) -> None:
        block = Block.of(samples, start, fft_size(self.tuning.sample_rate), self._tail)
        self._tail = samples[-block.size :]
        self._workers.submit(partial(self._advance, block, self.tuning, self._settings()))

    def _advance(self, block: Block, tuning: Tuning, settings: Settings) -> list[Report]:
        # No report may span samples that were shed.
        earlier = self._close(settings) if block.start != self._surveyed_to else []
        self._survey = self._survey or Survey(settings, tuning, self._ids, block)
        self._surveyed_to = block.end
        if show := self.on_spectrum:
            self._waterfall = self._waterfall or Waterfall(tuning, block)
            for row in self._waterfall.add(block):
                show(row)
        else:
            self._waterfall = None
        return earlier + self._survey.advance(block, settings)

    def _close(self, settings: Settings) -> list[Report]:
        survey, waterfall, self._survey, self._waterfall = self._survey, self._waterfall, None, None
        if waterfall and (show := self.on_spectrum):
            for row in waterfall.flush():
                show(row)
        return survey.close(settings) if survey else []
