"""A signal's own stream: tuned and decimated so that the pieces of consecutive reports join without a seam."""

import math
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from amclib.dsp.bands import Band
from amclib.dsp.tuner import FILL, fast_length, passband
from amclib.records.report import Report
from amclib.scan.spectrogram import History

_SLOPE = 0.1  # of the new band
_FILTER_REACH = 48  # new samples to each side, beyond which the filter's response is under -70 dB
_MOST_DECIMATION = 1 << 12


@dataclass
class Baseband:
    """Frequencies are in cycles a sample of the input."""

    centre: float
    kept: Band
    decimation: int
    made_to: int = 0
    """The input sample that the next new one stands for."""

    @classmethod
    def around(cls, band: Band, room: Band, least_rate: float) -> "Baseband":
        """`band` fills at most `FILL` of the new rate, which is a power of two under the input's."""
        wanted = min(max(band.width / FILL, least_rate, 1 / _MOST_DECIMATION), 1)
        decimation = 2 ** math.floor(-math.log2(wanted) + 1e-9)
        reach = min(max(1.5 * band.width, least_rate / 4), (0.5 - _SLOPE / 2) / decimation)
        low, high = (
            max(band.centre - reach, min(room.low, band.low)),
            min(band.centre + reach, max(room.high, band.high)),
        )
        return cls(band.centre, Band(min(low, band.low), max(high, band.high)), decimation)

    def suits(self, band: Band) -> bool:
        return self.kept.holds(band.low, band.width / 20) and self.kept.holds(band.high, band.width / 20)

    @property
    def reach(self) -> int:
        return _FILTER_REACH * self.decimation

    def make(self, history: History, start: int, end: int) -> tuple[int, np.ndarray]:
        """The input sample of the first, and the new samples from `start` to `end` that haven't been made yet."""
        step, reach = self.decimation, self.reach
        start = -(-max(start, self.made_to, history.start) // step) * step
        count = max(-(-(min(end, history.end) - start) // step), 0)
        self.made_to = start + count * step
        length = fast_length(count + 2 * _FILTER_REACH)
        padded = history.cut(start - reach, self.made_to + reach, length * step)
        spectrum, middle = torch.fft.fft(torch.from_numpy(padded)).numpy(), round(self.centre * len(padded))
        bins = middle + np.fft.fftfreq(length, 1 / length).round().astype(int)
        gain = passband(bins / len(padded), self.kept, _SLOPE / step) * (abs(bins) <= len(padded) // 2)
        shifted = torch.fft.ifft(torch.from_numpy(spectrum[bins % len(padded)] * gain / np.float32(step))).numpy()
        # The FFT shifts by whole bins and counts phase from its own first sample. This makes up for both.
        since = reach + step * np.arange(count)
        turns = self.centre * (start - reach) % 1 + (self.centre - middle / len(padded)) * since
        return start, shifted[_FILTER_REACH:][:count] * np.exp(-2j * np.pi * turns).astype(np.complex64)


class SignalQueue:
    """Holds reports back, in order, until the samples that their signals and filters need have been fed."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._waiting: deque[tuple[Report, Baseband | None, int]] = deque()

    @property
    def oldest_sample(self) -> int:
        return min((report.start_offset for report, _, _ in self._waiting), default=sys.maxsize)

    def add(self, report: Report, baseband: Baseband | None, margin: int) -> None:
        self._waiting.append((report, baseband, margin))

    def ready(self, stream_ends: bool) -> Iterator[Report]:
        while self._waiting:
            report, baseband, margin = self._waiting[0]
            if baseband:
                start, end = report.start_offset - margin, report.end_offset + margin
                if end + baseband.reach > self._history.end and not stream_ends:
                    return
                report.signal_offset, report.signal = baseband.make(self._history, start, end)
                report.signal_rate = report.sample_rate / baseband.decimation
                tuned_to = report.center_frequency - (report.relative_frequency or 0)
                report.signal_frequency = tuned_to + baseband.centre * report.sample_rate
            yield self._waiting.popleft()[0]
