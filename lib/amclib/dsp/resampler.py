"""Resampling by any ratio: polyphase interpolation with a Kaiser-windowed sinc, and overlap-add of the pieces."""

import math
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_HALF_TAPS, _PHASES, _CUTOFF, _BETA = 24, 2048, 0.455, 7.0  # the first three are counted at the lower of the two rates
_PRODUCTS_AT_ONCE = 1 << 20


class Resampler:
    """Lays pieces of any sample rate on one output stream. Pieces that follow each other join without a seam.

    The response is flat to 0.4 of the lower rate, and 60 dB down from 0.5.
    """

    def __init__(self) -> None:
        self._unfinished, self._end = np.zeros(0, np.complex64), 0.0

    def add(self, samples: np.ndarray, ratio: float, gap: float = 0) -> np.ndarray:
        """The output that is complete. `ratio` is the output rate over the piece's, and `gap` is in output samples."""
        bank = _filter_bank(min(ratio, 1))
        half, start = bank.shape[1] // 2, self._end + gap
        end = start + len(samples) * ratio
        output = np.zeros(max(math.ceil(end + half * ratio), len(self._unfinished)), np.complex64)
        output[: len(self._unfinished)] = self._unfinished
        windows = sliding_window_view(np.pad(samples.astype(np.complex64), (2 * half, 2 * half + 1)), 2 * half)
        wanted = np.arange(max(math.ceil(start - half * ratio), 0), math.ceil(end + half * ratio))
        for part in np.array_split(wanted, 1 + len(wanted) * 2 * half // _PRODUCTS_AT_ONCE):
            whole, phase = np.divmod(np.round((part - start) / ratio * len(bank)).astype(int), len(bank))
            output[part] += np.einsum("nt,nt->n", windows[whole + half + 1], bank[phase])
        done = max(math.floor(end - half * ratio), 0)
        self._unfinished, self._end = output[done:], end - done
        return output[:done]

    def flush(self) -> np.ndarray:
        """The rest, up to the end of the last piece."""
        rest = self._unfinished[: max(round(self._end), 0)]
        self._unfinished, self._end = rest[:0], 0.0
        return rest


@lru_cache(8)
def _filter_bank(scale: float) -> np.ndarray:
    """One row of taps for each fraction of an input sample."""
    half, phases = math.ceil(_HALF_TAPS / scale), math.ceil(_PHASES * scale)
    lags = np.arange(1 - half, half + 1) - np.arange(phases)[:, None] / phases
    taps = np.sinc(2 * _CUTOFF * scale * lags) * np.i0(_BETA * np.sqrt(1 - (lags / half) ** 2))
    bank: np.ndarray = (taps / taps.sum(1, keepdims=True)).astype(np.complex64)
    return bank
