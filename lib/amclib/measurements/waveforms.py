"""What the measurements share."""

import numpy as np
from scipy import ndimage


def averaged(values: np.ndarray, width: float) -> np.ndarray:
    """A moving mean, with no delay."""
    result: np.ndarray = ndimage.uniform_filter1d(values, int(width) | 1, mode="nearest") if width >= 2 else values
    return result


def power_of(samples: np.ndarray) -> np.ndarray:
    power: np.ndarray = np.square(samples.real) + np.square(samples.imag)
    return power


def on_air(samples: np.ndarray, guard: int = 12) -> np.ndarray:
    """The samples of a signal with a steady level that lie more than `guard` inside a packet."""
    power = averaged(power_of(samples), 17)
    on = power > 0.3 * np.dot(power, power) / power.sum()
    inside: np.ndarray = ndimage.minimum_filter1d(on, 2 * guard + 1, mode="constant")
    return inside
