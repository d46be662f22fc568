"""Running a source into one of our blocks until it ends, or until the user has seen enough."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

import click
from gnuradio import gr

_TICK_SECONDS = 0.1


@contextmanager
def private_stdout() -> Iterator[TextIO]:
    """Standard output for our results alone. What GNU Radio and the drivers print goes to standard error."""
    sys.stdout.flush()
    # It stays redirected, since their buffers may be flushed as late as at exit.
    results = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors="replace")
    os.dup2(2, 1)
    yield results
    results.flush()


def run(chain: list[gr.basic_block], tick: Callable[[], None]) -> bool:
    """Calls `tick` ten times a second. Returns whether Ctrl-C ended it, and exits with 1 if a block failed."""
    top = gr.top_block()
    top.connect(*chain)
    top.start()
    ended, interrupted = threading.Event(), False

    def wait() -> None:
        top.wait()
        ended.set()

    threading.Thread(target=wait, daemon=True).start()
    try:
        while not ended.wait(_TICK_SECONDS):
            tick()
    except KeyboardInterrupt:
        interrupted = True
    finally:
        top.stop()
        ended.wait()
    if any(getattr(block, "error", None) for block in chain):  # it has logged the cause
        raise click.exceptions.Exit(1)
    return interrupted
