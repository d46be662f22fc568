"""Keeping the garbage collector from slowing the start and the stream."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def gc_paused() -> Iterator[None]:
    """For importing torch. Its objects are then frozen, since a full collection of them stops all threads for 0.1 s."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
