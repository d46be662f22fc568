"""The dashboard in a window of its own."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

from amclib.errors import InputError

if TYPE_CHECKING:
    from gnuradio.amc import dashboard

T = TypeVar("T")
_POLL_MS = 50
_SIZE = (1360, 820)
_applications: list[Any] = []
"""Qt's application must outlive every widget."""


def open_dashboard(title: str, history: float = 10) -> "dashboard":
    """Call it on the main thread, and connect the block's three ports."""
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise InputError("--gui needs a display, and DISPLAY is not set")  # Qt would abort
    from gnuradio import amc

    try:
        from PyQt5.QtWidgets import QApplication

        _applications.append(QApplication.instance() or QApplication(["gr-amc"]))
        return amc.dashboard(title, history)
    except ImportError as error:
        raise InputError(f"--gui needs PyQt5 and pyqtgraph ({error}). gr-amc doctor gives the fix") from error


def run_with_window(view: "dashboard", job: Callable[[], T], stop: Callable[[], None]) -> T:
    """Runs `job` on a thread while Qt has this one. Closing the window or Ctrl-C calls `stop`, which must end it.

    The window stays open after `job` has returned, but not after it has raised.
    """
    from PyQt5.QtCore import QEventLoop, QTimer

    loop, timer, interrupted = QEventLoop(), QTimer(), threading.Event()
    view.widget.resize(*_SIZE)
    view.widget.show()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(job)

        def poll() -> None:  # Python sees a signal only while it runs
            if interrupted.is_set() or not view.widget.isVisible() or (future.done() and future.exception()):
                loop.quit()

        timer.timeout.connect(poll)
        timer.start(_POLL_MS)
        # A KeyboardInterrupt inside a slot would make PyQt abort.
        before = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
        try:
            loop.exec()
        finally:
            signal.signal(signal.SIGINT, before)
            timer.stop()
            view.widget.close()
            stop()
        return future.result()
