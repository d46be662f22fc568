"""Narrow bands of the history, from FFTs that all signals share. Each then costs only by its own bandwidth."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
import torch

from amclib.dsp.bands import Band
from amclib.dsp.tuner import Tuner, fast_length, passband
from amclib.scan.spectrogram import History

_SEGMENT = 1 << 15
_OVERLAP = _SEGMENT // 16  # to each side
_HOP = _SEGMENT - 2 * _OVERLAP
_LEAST_DECIMATION, _MOST_DECIMATION = 4, 128
_CENTRE_STEP = 8  # bins. A multiple of it turns whole times in a hop, so the segments join in phase.
_FLAT = 0.5  # of a channel's band
_ZOOM_OUT = 2  # later looks are mostly wider than the first


class Channeliser:
    def __init__(self, history: History, origin: int) -> None:
        """Blocks start a whole number of frames after `origin`."""
        self._history, self._origin = history, origin
        self._spectra: dict[int, tuple[int, np.ndarray]] = {}

    def tuner(self, start: int, count: int, without_offset: bool = True) -> Tuner:
        start -= (start - self._origin) % _MOST_DECIMATION
        if without_offset and count >= 2 * _SEGMENT:
            return _ChannelTuner(self, start, count)
        return Tuner(self._history.cut(start, start + count, fast_length(count), without_offset), count, start)

    def channel(self, start: int, count: int, centre: int, decimation: int) -> np.ndarray:
        """The band around the bin `centre` of a segment, shifted to zero and decimated."""
        if decimation == 1:
            return self._history.cut(start, start + count, count, without_offset=True)
        self._spectra = {n: kept for n, kept in self._spectra.items() if kept[0] > self._history.start}
        first, skipped = divmod(start - self._origin, _HOP)
        offsets, gain = _channel_filter(_SEGMENT // decimation)
        bins = (centre + offsets) % _SEGMENT
        parts = np.array([self._spectrum(first + n)[bins] for n in range(-(-(skipped + count) // _HOP))]) * gain
        samples = torch.fft.ifft(torch.from_numpy(parts), norm="forward").numpy()
        joined: np.ndarray = samples[:, _OVERLAP // decimation : -_OVERLAP // decimation].ravel()
        return joined[skipped // decimation :][: -(-count // decimation)]

    def _spectrum(self, number: int) -> np.ndarray:
        start = self._origin + number * _HOP - _OVERLAP
        end = min(start + _SEGMENT, self._history.end)
        if number not in self._spectra or self._spectra[number][0] < end:
            samples = self._history.cut(start, end, _SEGMENT, without_offset=True)
            self._spectra[number] = end, torch.fft.fft(torch.from_numpy(samples)).numpy()
        return self._spectra[number][1]


@cache
def _channel_filter(size: int) -> tuple[np.ndarray, np.ndarray]:
    frequencies, slope = np.fft.fftfreq(size), (1 - _FLAT) / 2
    gain = passband(frequencies, Band(-0.5 + slope / 2, 0.5 - slope / 2), slope) / np.float32(_SEGMENT)
    return (frequencies * size).round().astype(int), gain


class _Zoom(NamedTuple):
    centre: int
    reach: float
    spectrum: np.ndarray


class _ChannelTuner(Tuner):
    """Works out only the parts of the excerpt's spectrum that are asked for."""

    def __init__(self, channeliser: Channeliser, start: int, count: int) -> None:
        self.start, self.count, self._length = start, count, fast_length(count)
        self._channeliser = channeliser
        self._zooms: list[_Zoom] = []

    def _values(self, bins: np.ndarray) -> np.ndarray:
        low, high = int(bins[0]), int(bins[-1])
        zoom = next((z for z in self._zooms if z.centre - z.reach <= low and high <= z.centre + z.reach), None)
        if zoom is None:
            self._zooms.append(zoom := self._zoom(Band(low / self._length, high / self._length)))
        values: np.ndarray = zoom.spectrum[bins - zoom.centre]
        return values

    def _zoom(self, band: Band) -> _Zoom:
        wanted = (_ZOOM_OUT * band.width + _CENTRE_STEP / _SEGMENT) / _FLAT
        decimation = min(2 ** math.floor(-math.log2(wanted)), _MOST_DECIMATION)
        centre, reach = round(band.centre * _SEGMENT / _CENTRE_STEP) * _CENTRE_STEP, _FLAT / 2 / decimation
        if decimation < _LEAST_DECIMATION:
            decimation, centre, reach = 1, 0, 0.5
        samples = self._channeliser.channel(self.start, self.count, centre, decimation)
        spectrum = torch.fft.fft(torch.from_numpy(samples), self._length // decimation).numpy() * np.float32(decimation)
        return _Zoom(centre * self._length // _SEGMENT, reach * self._length, spectrum)
