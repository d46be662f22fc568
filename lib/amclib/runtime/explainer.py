"""Explaining some of a stream's decisions, on a thread of its own."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from amclib.backpressure import give_way, stream_is_behind
from amclib.errors import InputError, require_number
from amclib.explanations.api import check_channels, explain, label_index
from amclib.explanations.methods import choose_method
from amclib.models.model import Model
from amclib.records.attribution import Attribution
from amclib.records.report import Report
from amclib.runtime.workers import Workers


class _Plan(NamedTuple):
    method: str
    label: str | None


class Explainer:
    """Each map comes from the model that made the decision.

    With `live`, a map that is due while others are still being made, or decisions are behind, is skipped and counted.
    One that is under way pauses until the decisions have caught up.
    """

    def __init__(
        self,
        model: Model,
        deliver: Callable[[Attribution], None],
        rate: float,
        method: str,
        label: str,
        channels: str,
        live: bool,
        is_behind: Callable[[], bool] = lambda: False,
    ) -> None:
        self._method, self._label, self._channels, self._live = method, label, check_channels(channels), live
        self._is_behind = is_behind
        self.set_rate(rate)
        self._plans: WeakKeyDictionary[Model, _Plan] = WeakKeyDictionary()
        if obstacle := self.prepare(model):
            raise InputError(obstacle)
        if live and self.rate:  # the first map imports parts of torch, which would hold the stream up for 0.4 s
            explain(model, np.ones((1, model.window), np.complex64), self._plans[model].method, channels=self._channels)
        self.skipped = 0
        self._workers = Workers(deliver, threads=1, backlog=2, live=live)
        self._requested, self._last_offset, self._last_signal = False, -math.inf, 0

    def prepare(self, model: Model) -> str:
        """Returns what keeps the method or the label from fitting this model, which then gets the default one."""
        obstacle, label = "", None
        try:
            method = choose_method(model, self._method)
        except InputError as error:
            obstacle, method = str(error), choose_method(model, "auto")
        try:
            label = model.labels[label_index(model, self._label)] if self._label else None
        except InputError as error:
            obstacle = obstacle or str(error)
        self._plans[model] = _Plan(method, label)
        return obstacle

    def set_rate(self, maps_per_second: float) -> None:
        self.rate = math.inf if maps_per_second == math.inf else require_number("explain_rate", maps_per_second, 0)

    def request(self) -> None:
        """Explain the next decision, whatever the rate."""
        self._requested = True

    def offer(self, reports: list[Report]) -> None:
        # Signals whose reports fall due together take turns.
        for report in sorted(reports, key=lambda report: (report.signal_id or 0) <= self._last_signal):
            waited = (report.end_offset - self._last_offset) / report.sample_rate
            due = self.rate == math.inf or (self.rate > 0 and waited * self.rate >= 1)
            if not (due or self._requested):
                continue
            if due:
                self._last_offset, self._last_signal = report.end_offset, report.signal_id or 0
            if self._live and (self._is_behind() or self._workers.full):
                self.skipped += due  # a request stays open
            else:
                self._requested = False
                self._workers.submit(partial(self._explain, report))

    def finish(self) -> None:
        self._workers.drain()
        self._last_offset = -math.inf

    def _explain(self, report: Report) -> Attribution:
        assert report.model is not None
        if self._live:
            stream_is_behind.set(self._is_behind)
        give_way()
        method, label = self._plans[report.model]
        label = label or report.model.labels[int(report.probabilities.argmax())]
        found = explain(report.model, report.samples[None], method, label, self._channels)
        give_way()
        maps = found.samples[0], found.scores[0], found.segments[0]
        verdict = float(found.reliability[0]), found.features[0].reading
        return Attribution(report, method, self._channels, label, *maps, *verdict)
