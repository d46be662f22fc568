"""Backpressure: pausing explanations and model loading while a live stream's decisions are behind.

A lower priority wouldn't do it, since the threads compete for the interpreter's lock more than for a core.
"""

import time
from collections.abc import Callable
from contextvars import ContextVar

_POLL_SECONDS, _LONGEST_SECONDS = 0.005, 1.0
stream_is_behind: ContextVar[Callable[[], bool]] = ContextVar("stream_is_behind", default=lambda: False)
"""Set by a thread whose work can wait."""


def give_way() -> None:
    """Waits, for a second at most, while the stream is behind. Call it between the steps of long work."""
    deadline = time.monotonic() + _LONGEST_SECONDS
    while stream_is_behind.get()() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
