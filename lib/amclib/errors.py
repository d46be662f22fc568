"""The error that a user's mistake raises, and the checks of settings that raise it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Real


class InputError(ValueError):
    """A file or a setting can't be used. The message names it and the cause."""


@contextmanager
def naming(subject: object) -> Iterator[None]:
    """Puts `subject`, such as a file, before the message of an InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from error


@contextmanager
def refusing(cause: str, *kinds: type[Exception]) -> Iterator[None]:
    """Turns another library's errors of these `kinds` into an InputError that gives `cause`."""
    try:
        yield
    except InputError:
        raise
    except kinds as error:
        raise InputError(f"{cause} ({first_line(error)})") from error


def require_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a float, if it is finite and within [low, high]."""
    if isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high:
        return float(value)
    span = f" from {low:g} to {high:g}" if math.isfinite(high) else f" of at least {low:g}" * math.isfinite(low)
    raise InputError(f"{name} must be a finite number{span}, not {value!r}")


def require_integer(name: str, value: object, low: int, high: int) -> int:
    if isinstance(value, Integral) and low <= int(value) <= high:
        return int(value)
    raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}")


def require_rate(name: str, value: object) -> float:
    """A sample rate in Hz."""
    return require_number(name, value, 1, 1e12)


def first_line(error: BaseException) -> str:
    """Another library's error, short enough to end one of our messages."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    # TorchScript puts a traceback first and the cause last.
    line = lines[-1] if "TorchScript" in str(error) else next(iter(lines), type(error).__name__)
    return line[:200]
