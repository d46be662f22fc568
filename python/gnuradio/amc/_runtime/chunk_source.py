"""A source block that plays arrays from an iterator."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pmt
from gnuradio import gr

from .._pmt.vectors import Pmt
from .lifetime import KeptByFlowgraph
from .log import kept_as_error
from .stream_block import WORK_DONE

Tag = tuple[int, str, Pmt]
Chunk = tuple[np.ndarray, list[Tag]]
"""Samples, and their tags with offsets that count from the first of them."""


class ChunkSource(KeptByFlowgraph, gr.sync_block):
    def __init__(self, name: str, chunks: Iterator[Chunk]) -> None:
        super().__init__(name, None, [np.complex64])
        self.error: Exception | None = None
        """What ended the stream early, if anything did."""
        self.samples_played = 0
        self._chunks, self._rest = chunks, np.empty(0, np.complex64)

    def work(self, _input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        with kept_as_error(self), suppress(StopIteration):
            if not len(self._rest):  # a pipe that stalls gives empty chunks, so that the flowgraph can stop
                self._rest, tags = next(self._chunks)
                for offset, key, value in tags:
                    self.add_item_tag(0, self.nitems_written(0) + offset, pmt.intern(key), value, self.alias_pmt())
            count = min(len(self._rest), len(output_items[0]))
            output_items[0][:count], self._rest = self._rest[:count], self._rest[count:]
            self.samples_played += count
            return count
        return WORK_DONE
