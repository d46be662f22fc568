"""Ending cleanly on Ctrl-C and SIGTERM."""

import signal
from types import FrameType

INTERRUPTED = 130
_RETRY_SECONDS = 0.01


def defer_ctrl_c_during_imports() -> None:
    """A KeyboardInterrupt inside an extension module's import can abort the process, or turn into an ImportError."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler and hasattr(signal, "setitimer"):
        signal.signal(signal.SIGINT, _interrupt)


def terminate_like_ctrl_c(number: int, frame: FrameType | None) -> None:
    """A handler for SIGTERM. A script's `&` starts a command with SIGINT ignored, so raising that may do nothing."""
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        _interrupt(number, frame)
    else:
        signal.raise_signal(signal.SIGINT)


def _interrupt(_number: int, frame: FrameType | None) -> None:
    while frame and "importlib._bootstrap" not in frame.f_code.co_filename:
        frame = frame.f_back
    if frame is None:
        raise KeyboardInterrupt
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C ends the process at once
    signal.signal(signal.SIGALRM, _interrupt)
    signal.setitimer(signal.ITIMER_REAL, _RETRY_SECONDS)
