"""Keeping a Python block alive for as long as the flowgraph that it is connected in.

GNU Radio's C++ side holds no reference to a block's Python object, and crashes once that has been collected. It has no
hook for connections either, but `connect` and `msg_connect` ask each block for `to_basic_block()`, and the flowgraph
that asks is on the call stack.
"""

import sys
from functools import partial
from traceback import walk_stack
from typing import Any

from gnuradio import gr

_HIER_BLOCK_GLOBALS = gr.hier_block2.__init__.__globals__


class KeptByFlowgraph:
    """A mixin for every Python block of ours. It goes before GNU Radio's class."""

    gateway: Any

    def to_basic_block(self) -> Any:
        return _connecting(self, self.gateway)


def _connecting(block: object, native: Any) -> Any:
    frames = (frame for frame, _ in walk_stack(sys._getframe()) if frame.f_globals is _HIER_BLOCK_GLOBALS)
    parent = next((frame.f_locals["self"] for frame in frames if "self" in frame.f_locals), None)
    if parent is not None and parent is not block:
        vars(parent).setdefault("_amc_blocks", {})[id(block)] = block
        if not isinstance(parent, gr.top_block):  # a hierarchical block must now be kept in the same way
            parent.to_basic_block = partial(_connecting, parent, parent._impl)
    return native.to_basic_block()
