"""A closer look at what seems to be AM, whose carrier hides its sidebands from the detector."""

import numpy as np
from scipy import fft

from amclib.dsp.bands import runs
from amclib.dsp.envelope import averaged, power_of

_PART = 64
_SIGMAS = 3.0
_OUTSIDE = 0.01


def _on_carrier(samples: np.ndarray) -> np.ndarray:
    """Rows of samples, turned so that the carrier is real."""
    rows = samples[: len(samples) // 16 * 16].reshape(-1, 16)
    line = np.exp(-1j * np.angle(averaged(rows.mean(1), 9))).astype(np.complex64)
    turned: np.ndarray = (rows * line[:, None]).ravel()
    return turned


def is_bare_carrier(samples: np.ndarray) -> bool:
    """Noise moves a carrier's phase as much as its amplitude, and AM only the amplitude."""
    around = _on_carrier(samples)
    return bool(
        around.real.mean() > 0.8 * around.imag.std()
        and around.real.var() < (1.05 + 4 / len(samples) ** 0.5) * around.imag.var()
    )


def occupied_width(samples: np.ndarray) -> float:
    """That holds 99% of the power, in cycles a sample. What the amplitude has and the phase lacks is no noise."""
    if len(samples) < 16 * _PART:
        return 0.0
    rows = _on_carrier(samples[: len(samples) // _PART * _PART] / abs(samples).max()).reshape(-1, _PART)
    along, across = (power_of(fft.rfft(part)).mean(0) for part in (rows.real, rows.imag))
    excess = averaged(along[1:] - across[1:], 3)
    excess *= excess > _SIGMAS * across[1:] * np.sqrt(2 / 3 / len(rows))
    # Each bin of a real signal's spectrum stands for both sidebands.
    beyond = 2 * excess[::-1].cumsum()
    return 2 * (np.count_nonzero(beyond > _OUTSIDE * (along[0] + beyond[-1])) + 0.5) / _PART


def loses_its_carrier(samples: np.ndarray) -> bool:
    """Time and again, as a train of short packets does. Sound leaves the carrier on."""
    envelope = averaged(abs(samples), 16)
    is_off = envelope < 0.1 * np.quantile(envelope, 0.9)
    return sum(end - start > 32 for start, end in runs(is_off)) > 3


def has_two_levels(samples: np.ndarray) -> bool:
    """Keying that doesn't go fully off, or whose top a receiver has clipped."""
    envelope = averaged(abs(samples), 3)
    envelope = envelope[envelope > 0.15 * envelope.max(initial=0)]  # without the silence around a packet
    low, high = np.quantile(envelope, [0.15, 0.85]) if len(envelope) else (0, 0)
    if len(runs(envelope > (low + high) / 2)) < 8:
        return False
    # A tone spends a fifth of its time in the middle third of its swing, and speech more.
    return bool(np.mean(abs(envelope - (low + high) / 2) < (high - low) / 6) < 0.12)
