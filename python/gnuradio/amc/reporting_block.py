"""What the classifier and the scanner share: tags and commands in, PDUs out, and a clean end."""

import logging
import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pmt
from gnuradio import gr

from amclib.errors import InputError, first_line, require_number, require_rate
from amclib.stream.report import Report
from amclib.stream.tuning import Tuning

from . import pdus, tags
from .relay import Relay

if TYPE_CHECKING:
    from amclib.stream.engine import Engine
    from amclib.stream.explainer import Attribution

# GNU Radio's own logger writes to standard output, where a program's results go.
log = logging.getLogger("gnuradio.amc")
CLASS, ATTRIBUTION, CMD = map(pmt.intern, ("class", "attribution", "cmd"))
WORK_DONE = -1
_BUFFER_SAMPLES = 1 << 18


class ReportingBlock(gr.sync_block):
    def __init__(
        self,
        name: str,
        make_engine: "Callable[..., Engine]",
        samp_rate: float,
        center_freq: float,
        model: str,
        live: bool,
        device: str,
        **explain: Any,
    ) -> None:
        from amclib.models.load import load_model
        from amclib.stream.explainer import Explainer

        super().__init__(name, [np.complex64], None)
        tuning = Tuning(require_rate("samp_rate", samp_rate), require_number("center_freq", center_freq))
        self.model = load_model(model, device)
        self.labels = list(self.model.labels)
        self.error: Exception | None = None
        """What ended the block early, if anything did."""
        self._engine = make_engine(self.model, tuning, self._publish_reports, live=bool(live))
        self._explainer = Explainer(self.model, self._publish_attribution, live=bool(live), **explain)
        self._listeners: list[Callable[[list[Report]], None]] = []
        self._changes: deque[dict[str, float]] = deque()
        self._relay = Relay(self, [CLASS, ATTRIBUTION])
        self._classes_wanted = self._maps_wanted = False
        self.message_port_register_in(CMD)
        self.set_msg_handler(CMD, self._handle_command)
        # This sizes the input buffer. start() lowers it again, or the stream's tail would never arrive.
        self.set_output_multiple(_BUFFER_SAMPLES)

    @property
    def shed_samples(self) -> int:
        """Samples that `live=True` left unclassified."""
        return self._engine.shed_samples

    @property
    def skipped_maps(self) -> int:
        """Attribution maps that were due, and that `live=True` left out."""
        return self._explainer.skipped

    def add_listener(self, listener: Callable[[list[Report]], None]) -> None:
        """Calls `listener` with each batch of reports, from a worker thread. It saves building and reading PDUs."""
        self._listeners.append(listener)

    def set_samp_rate(self, samp_rate: float) -> None:
        self._changes.append({"sample_rate": require_rate("samp_rate", samp_rate)})

    def set_center_freq(self, center_freq: float) -> None:
        self._changes.append({"center_frequency": require_number("center_freq", center_freq)})

    def set_explain_rate(self, explain_rate: float) -> None:
        self._explainer.set_rate(explain_rate)

    def explain_next(self) -> None:
        """Publish a map for the next decision, whatever `explain_rate` is."""
        self._explainer.request()

    def start(self) -> bool:
        self.set_output_multiple(1)
        self._relay.take_over(self)
        self._classes_wanted, self._maps_wanted = map(self._relay.is_connected, (CLASS, ATTRIBUTION))
        return True

    def work(self, input_items: list[np.ndarray], _output_items: list[np.ndarray]) -> int:
        try:
            self._feed(input_items[0])
        except Exception as error:  # one that escapes would leave the flowgraph hanging
            self._fail(error)
            return WORK_DONE
        return len(input_items[0])

    def stop(self) -> bool:
        for stage in (self._engine, self._explainer):
            try:
                stage.finish()
            except Exception as error:  # one that escapes would abort the process
                self._fail(error)
        if self.shed_samples or self.skipped_maps:
            log.warning("%s shed %d samples and %d maps to keep up", self.name(), self.shed_samples, self.skipped_maps)
        self._relay.hand_back(self)
        self.set_output_multiple(_BUFFER_SAMPLES)
        return True

    def _fail(self, error: Exception) -> None:
        if self.error is None and not isinstance(error, BrokenPipeError):
            log.error("%s stopped: %s", self.name(), first_line(error))
        self.error = self.error or error

    def _feed(self, samples: np.ndarray) -> None:
        engine, first = self._engine, self.nitems_read(0)
        if engine.offset != first:  # GNU Radio counts from zero again after a restart, and sometimes after unlock()
            engine.renumber(first)
        while self._changes:
            engine.retune(**self._changes.popleft())
        if engine.live and engine.tuning.known_time is None:
            engine.retune(known_time=time.time() - len(samples) / engine.tuning.sample_rate)
        for tag in sorted(self.get_tags_in_window(0, 0, len(samples)), key=lambda tag: tag.offset):
            try:
                change = tags.tuning_change(str(tag.key), tag.value)
            except InputError as error:
                log.warning("%s ignores a %s tag: %s", self.name(), tag.key, error)
                continue
            if change:
                engine.feed(samples[engine.offset - first : tag.offset - first])
                engine.retune(**change)
        engine.feed(samples[engine.offset - first :])

    def _handle_command(self, message: pdus.Pmt) -> None:
        try:
            items = list(tags.command_items(message))
        except InputError as error:
            log.warning("%s ignores a command: %s", self.name(), error)
            return
        for key, value in items:
            try:
                self._obey(key, value)
            except InputError as error:
                log.warning("%s ignores the command %r: %s", self.name(), key, error)

    def _obey(self, key: str, value: pdus.Pmt) -> None:
        if key == "freq":
            self.set_center_freq(tags.number(value))
        elif key == "rate":
            self.set_samp_rate(tags.number(value))
        elif key != "explain":
            raise InputError("the commands are freq, rate and explain")
        elif not pmt.is_false(value):  # a push button sends false when it is let go
            self.explain_next()

    def _publish_reports(self, reports: list[Report]) -> None:
        if self._classes_wanted:
            for report in reports:
                self._relay.publish(CLASS, pdus.class_pdu(report, self.model.card.labels))
        for listener in self._listeners:
            listener(reports)
        if self._maps_wanted:
            self._explainer.offer(reports)

    def _publish_attribution(self, attribution: "Attribution") -> None:
        self._relay.publish(ATTRIBUTION, pdus.attribution_pdu(attribution, self.model.card.labels))
