"""Which measurements apply to which label."""

import numpy as np

from amclib.dsp.symbol_clock import linear_symbol_rate
from amclib.labels import spelling_key
from amclib.measure.fsk import measure_fsk
from amclib.measure.keying import measure_keying

_TONES = {"cpfsk": 2, "gfsk": 2, "gmsk": 2, "msk": 2, "fsk2": 2, "fsk4": 4}
_LINEAR = ("psk", "qam", "pam")
_LEAST_SAMPLES = 128


def measure(label: str, samples: np.ndarray, rate: float, bandwidth: float, main_lobe: float) -> dict[str, float]:
    """Fields of a report, in Hz and seconds, from a signal that is centred in `samples`.

    `bandwidth` holds 99% of its power, and `main_lobe` 85%.
    """
    key, level = spelling_key(label), float(abs(samples).max(initial=0))
    if len(samples) < _LEAST_SAMPLES or not level > 0:
        return {}
    samples = samples / np.float32(level)
    if key == "ook":
        seconds = {name: length / rate for name, length in measure_keying(samples).items() if length}
        if symbol := seconds.pop("symbol", None):
            return {**seconds, "symbol_rate": 1 / symbol}
        return seconds
    cycles: dict[str, float | None] = {}
    if key in _TONES:
        cycles["symbol_rate"], cycles["fsk_shift"] = measure_fsk(samples, _TONES[key], main_lobe / rate)
    elif any(family in key for family in _LINEAR):
        cycles["symbol_rate"] = linear_symbol_rate(samples, bandwidth / rate, main_lobe / rate)
    return {name: float(value * rate) for name, value in cycles.items() if value}
