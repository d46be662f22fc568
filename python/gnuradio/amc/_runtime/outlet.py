"""The output half of a block that still has samples to give when its input ends.

A block learns of that end only in `stop()`, when it can write no more. So such a block is hierarchical: a sink takes
the input, and this source plays what the sink gives it until the sink says that there is no more.
"""

import threading
from collections import deque
from collections.abc import Sequence

import numpy as np
import pmt
from gnuradio import gr

from .._pmt.vectors import Pmt
from .lifetime import KeptByFlowgraph
from .stream_block import WORK_DONE

Tag = tuple[int, Pmt, Pmt, Pmt]
"""Its offset from the first of the samples that it comes with, its key, value and source."""
_WAKE = pmt.intern("wake")
_ROOM_SAMPLES = 1 << 18


class Outlet(KeptByFlowgraph, gr.sync_block):
    def __init__(self, name: str) -> None:
        super().__init__(name, None, [np.complex64])
        self.is_abandoned = False
        """Whether the blocks downstream have ended."""
        self._pieces: deque[tuple[np.ndarray, Sequence[Tag]]] = deque()
        self._waiting, self._is_running, self._is_closed = 0, False, False
        self._changed = threading.Condition()
        self.message_port_register_in(_WAKE)
        self.set_msg_handler(_WAKE, self._wake)
        self.set_min_output_buffer(0, _ROOM_SAMPLES // 4)

    def put(self, samples: np.ndarray, tags: Sequence[Tag] = ()) -> None:
        with self._changed:
            if len(samples) and not self.is_abandoned:
                self._pieces.append((samples, tags))
                self._waiting += len(samples)
                self.gateway._post(_WAKE, pmt.PMT_T)

    def wait_for_room(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting < _ROOM_SAMPLES or not self._is_running)

    def close(self) -> None:
        self._is_closed = True
        self.gateway._post(_WAKE, pmt.PMT_T)

    def start(self) -> bool:
        self._is_running, self._is_closed, self.is_abandoned = True, False, False
        return True

    def stop(self) -> bool:
        with self._changed:
            self._is_running, self.is_abandoned = False, self.detail().done()
            self._changed.notify_all()
        return True

    def work(self, _input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        with self._changed:
            if not self._pieces:
                return WORK_DONE if self._is_closed else 0
            samples, tags = self._pieces.popleft()
            for offset, *tag in tags:
                self.add_item_tag(0, self.nitems_written(0) + offset, *tag)
            count = min(len(samples), len(output_items[0]))
            output_items[0][:count] = samples[:count]
            if count < len(samples):
                self._pieces.appendleft((samples[count:], ()))
            self._waiting -= count
            self._changed.notify_all()
            return count

    def _wake(self, _message: Pmt) -> None:
        """After a call of `work` that gave nothing, GNU Radio sleeps until a message comes."""
