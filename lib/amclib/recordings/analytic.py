"""The analytic signal of real samples, such as a receiver's audio, by a Hilbert filter and decimation by two."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

DECIMATION = 2
_HALF_TAPS = 512
REACH = _HALF_TAPS // DECIMATION
"""The filter's half length, in output samples."""


def to_complex(chunks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The positive frequencies, moved down by a quarter of the rate. A sine's amplitude is kept, with no delay."""
    from scipy import signal

    lags = np.arange(-_HALF_TAPS, _HALF_TAPS + 1)
    taps = 2 * signal.firwin(len(lags), 0.496, window=("kaiser", 7)) * np.exp(0.5j * np.pi * lags)
    held, made = np.zeros(_HALF_TAPS, np.float32), 0
    for chunk in chain(chunks, [np.zeros(_HALF_TAPS, np.float32)]):
        # The filter would smear a bad sample over the whole chunk.
        held = np.concatenate([held, np.nan_to_num(chunk, posinf=0, neginf=0)])
        if len(held) >= len(taps):
            samples = signal.oaconvolve(held, taps.astype(np.complex64), "valid")[::DECIMATION].copy()
            samples[1 - made % 2 :: 2] *= -1
            held, made = held[DECIMATION * len(samples) :], made + len(samples)
            yield samples
        else:
            yield np.empty(0, np.complex64)
