"""Classifying one tuned channel: every window, in groups of equal size."""

import logging
import threading
from functools import partial

import numpy as np

from amclib.classify.second_look import look_again
from amclib.dsp.framer import Framer
from amclib.errors import require_integer
from amclib.models.model import MAX_GROUP_SAMPLES, Model
from amclib.records.report import Report, decibels
from amclib.records.tuning import Tuning
from amclib.runtime.engine import Deliver, Engine
from amclib.threads import usable_cores

_ADVICE = "the signal is far off centre or far narrower than the band. The scanner (gr-amc scan) is made for that"
_EVIDENCE = 3
_MAX_THREADS = 4  # more would only queue for the interpreter lock
_LIVE_BACKLOG = 64  # a radio hands over many small buffers at once after a pause


class ChannelClassifier(Engine):
    def __init__(self, model: Model, tuning: Tuning, deliver: Deliver, windows: int = 32, live: bool = False) -> None:
        self.windows = require_integer("windows", windows, 1, MAX_GROUP_SAMPLES // model.window)
        """May be set from any thread, and holds from the next `feed` on."""
        threads = min(usable_cores() + 1, _MAX_THREADS)  # the spare one works while another waits to publish
        super().__init__(model, tuning, deliver, live, threads, _LIVE_BACKLOG if live else 2 * threads)
        self._framer = Framer(windows * model.window)
        self._mistuning = 0
        self._may_advise = threading.Lock()  # taken by the first worker that has cause, and never given back

    def set_model(self, model: Model) -> None:
        windows = require_integer("windows", self.windows, 1, MAX_GROUP_SAMPLES // model.window)
        super().set_model(model)
        waiting, self._framer = self._framer.flush(), Framer(windows * model.window)
        self._submit(self._framer.push(waiting), self.offset - len(waiting))

    def feed(self, samples: np.ndarray) -> None:
        if self._framer.length != self.windows * self.model.window:
            self.set_model(self.model)
        start = self.offset - self._framer.held
        self.offset += len(samples)
        self._submit(self._framer.push(samples), start)

    def _cut(self) -> None:
        rest = self._framer.flush()
        self._submit(rest[None, : len(rest) - len(rest) % self.model.window], self.offset - len(rest))

    def _submit(self, groups: np.ndarray, start: int) -> None:
        if groups.size and not self._must_shed(groups.size):
            self._workers.submit(partial(self._decide, self.model, self.tuning, groups, start))

    def _decide(self, model: Model, tuning: Tuning, groups: np.ndarray, first: int) -> list[Report]:
        probabilities, power = model.decide(groups)
        probabilities, samples, mistuned = look_again(model, groups, probabilities, power > 0)
        # Noise now and then makes a weak signal look mistuned, so a few such decisions don't count.
        self._mistuning = max(self._mistuning + 2 * mistuned - len(groups), 0)
        if self._mistuning >= _EVIDENCE and self._may_advise.acquire(blocking=False):
            logging.getLogger("amclib").warning(_ADVICE)
        length, rate, centre = groups.shape[1], tuning.sample_rate, tuning.center_frequency
        starts = range(first, first + groups.size, length)
        confidences, levels = probabilities.max(1).tolist(), map(decibels, power.tolist())
        columns = model.answers(probabilities), confidences, starts, levels, probabilities, samples
        source = model.card.labels, model
        return [
            Report(label, best, start, start + length, rate, level, centre, tuning.time_of(start), row, seen, *source)
            for label, best, start, level, row, seen in zip(*columns, strict=True)
        ]
