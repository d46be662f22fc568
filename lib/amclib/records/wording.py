"""A signal's measurements in words, for tables and annotations."""

from typing import Any

from amclib.units import format_hertz


def describe_measurements(measured: Any) -> str:
    """For a report or an emitter. Such as `4800 Bd, shift 9.6 kHz, clipped`."""
    parts = [f"{measured.symbol_rate:.0f} Bd"] if measured.symbol_rate else []
    if measured.fsk_shift:
        parts.append(f"shift {format_hertz(measured.fsk_shift, 1)}")
    pairs = {"pulses": (measured.short_pulse, measured.long_pulse), "gaps": (measured.short_gap, measured.long_gap)}
    for name, pair in pairs.items():
        if widths := [f"{float(f'{width * 1e6:.3g}'):g}" for width in pair if width]:
            parts.append(f"{name} {'/'.join(widths)} us")
    return ", ".join(parts + ["clipped"] * bool(measured.clipped))
