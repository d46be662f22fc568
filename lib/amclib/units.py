"""Frequencies as people type and read them."""

import math
import re

from amclib.errors import InputError

_PREFIXES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}
_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) *([kmg]?)(?:hz|sps|s/s)?")


def parse_hertz(text: str) -> float:
    """`2.4M`, `250k`, `2.4e6` or `433.92 MHz`. An `m` is mega in either case, since no radio works in millihertz."""
    match = _QUANTITY.fullmatch(text.strip().lower())
    value = float(match[1]) * _PREFIXES[match[2]] if match else math.nan
    if not math.isfinite(value):
        raise InputError(f"{text!r} is not a number like 2.4M, 250k or 2.4e6")
    return round(value, 6)


def format_hertz(value: float, digits: int = 3) -> str:
    scale, prefix = next(((s, p) for s, p in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if abs(value) >= s), (1, ""))
    return f"{value / scale:.{digits if prefix else 0}f} {prefix}Hz"
