"""What the classifier and the scanner share: a tagged stream into an engine, and a clean end."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pmt
from gnuradio import gr

from amclib.errors import InputError, require_number, require_rate
from amclib.stream.tuning import Tuning

from . import tags
from .log import log
from .reporter import Reporter

if TYPE_CHECKING:
    from amclib.stream.engine import Engine

WORK_DONE = -1
_CMD = pmt.intern("cmd")
_BUFFER_SAMPLES = 1 << 18


class ReportingBlock(Reporter, gr.sync_block):
    def __init__(
        self,
        name: str,
        make_engine: "Callable[..., Engine]",
        samp_rate: float,
        center_freq: float,
        model: str,
        live: bool,
        device: str,
        explain: dict[str, Any],
        ports: Iterable[str] = ("class", "attribution"),
    ) -> None:
        super().__init__(name, [np.complex64], None)
        tuning = Tuning(require_rate("samp_rate", samp_rate), require_number("center_freq", center_freq))
        self._set_up(model, live, device, ports, explain)
        self.engine = make_engine(self.model, tuning, self._publish_reports, live=self.live)
        self._changes: deque[dict[str, float]] = deque()
        self.message_port_register_in(_CMD)
        self.set_msg_handler(_CMD, self._handle_command)
        # This sizes the input buffer. start() lowers it again, or the stream's tail would never arrive.
        self.set_output_multiple(_BUFFER_SAMPLES)

    @property
    def shed_samples(self) -> int:
        """Samples that `live=True` left unclassified."""
        return self.engine.shed_samples

    def set_samp_rate(self, samp_rate: float) -> None:
        self._changes.append({"sample_rate": require_rate("samp_rate", samp_rate)})

    def set_center_freq(self, center_freq: float) -> None:
        self._changes.append({"center_frequency": require_number("center_freq", center_freq)})

    def start(self) -> bool:
        self.set_output_multiple(1)
        self._relay.take_over(self)
        return True

    def work(self, input_items: list[np.ndarray], _output_items: list[np.ndarray]) -> int:
        try:
            shed = self.shed_samples
            self._feed(input_items[0])
            self.losses.add(self.shed_samples - shed, "samples", "it sheds decisions to keep up")
        except Exception as error:  # one that escapes would leave the flowgraph hanging
            self._fail(error)
            return WORK_DONE
        return len(input_items[0])

    def stop(self) -> bool:
        self._finish(self.engine.finish)
        self.losses.flush()
        self._relay.hand_back(self)
        self.set_output_multiple(_BUFFER_SAMPLES)
        return True

    def _feed(self, samples: np.ndarray) -> None:
        engine, first = self.engine, self.nitems_read(0)
        if engine.offset != first:  # GNU Radio counts from zero again after a restart, and sometimes after unlock()
            engine.renumber(first)
        if engine.model is not self.model:
            engine.set_model(self.model)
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
