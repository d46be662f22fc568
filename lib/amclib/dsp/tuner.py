"""Shifting, filtering and resampling, all from one FFT of an excerpt."""

import numpy as np
import torch

from amclib.dsp.bands import Band, occupied, smoothed

FILL = 0.25
"""The share of the new band that a signal is given."""
_TRANSITION = 0.05  # of the new band


def fast_length(least: int) -> int:
    """The next length whose FFT is quick. There are few of them, so the FFT's plans are reused."""
    octave = 1 << max(least - 1, 8).bit_length()
    return next(length for length in (octave * 5 // 8, octave * 6 // 8, octave) if length >= least)


def passband(frequencies: np.ndarray, kept: Band, slope: float) -> np.ndarray:
    """A filter's gain, with raised-cosine edges `slope` wide."""
    inside = np.minimum(frequencies - kept.low, kept.high - frequencies)
    gain: np.ndarray = np.square(np.sin(np.pi / 2 * np.clip(inside / slope + 0.5, 0, 1).astype(np.float32)))
    return gain


class Tuner:
    def __init__(self, padded: np.ndarray, count: int, start: int = 0) -> None:
        """`padded` is `count` samples, from the stream's sample `start`, followed by zeros."""
        self._spectrum = torch.fft.fft(torch.from_numpy(padded)).numpy()
        self.start, self.count, self._length = start, count, len(padded)

    def _bins(self, band: Band) -> np.ndarray:
        low, high = max(band.low, -0.5), min(band.high, 0.5)
        first = min(round(low * self._length), self._length // 2 - 1)
        return np.arange(first, max(round(high * self._length), first + 1))

    def _values(self, bins: np.ndarray) -> np.ndarray:
        values: np.ndarray = self._spectrum[bins]
        return values

    def density(self, band: Band) -> tuple[np.ndarray, np.ndarray]:
        """The frequencies in a band, and the power per cycle a sample at each."""
        bins = self._bins(band)
        return bins / self._length, np.square(abs(self._values(bins)), dtype=np.float64) / self.count

    def occupied(self, within: Band, floor: np.ndarray, shares: tuple[float, ...]) -> list[Band]:
        """For each share, the band that holds that much of the power above `floor`, the detector's noise floor."""
        frequencies, density = self.density(within)
        step = max(1, len(density) // 256)
        density = density[: len(density) // step * step].reshape(-1, step).mean(1)
        centres = frequencies[step // 2 :: step][: len(density)]
        noise = np.interp(centres, np.arange(len(floor)) / len(floor) - 0.5, floor * len(floor))
        # Noise that is left over far from the signal would count as its outermost percent.
        clear = smoothed(density / noise, 5) > 1.1 + 3 / np.sqrt(5 * step * self.count / self._length)
        excess = (density - noise) * clear
        bands = [occupied(excess, share) for share in shares]
        origin, spacing = frequencies[0] - 0.5 / self._length, step / self._length
        return [Band(origin + band.low * spacing, origin + band.high * spacing) for band in bands]

    def peak(self, band: Band) -> float:
        frequencies, density = self.density(band)
        return float(frequencies[smoothed(density, 9).argmax()])

    def rate_for(self, band: Band) -> float:
        """That `tune` gives, as a share of the input's."""
        return fast_length(round(0.9 * band.width / FILL * self._length)) / self._length

    def tune(self, band: Band, room: Band) -> np.ndarray:
        """The excerpt with `band` centred and filling `FILL`. Half as much again is kept on each side, in `room`."""
        kept = Band(
            max(band.low - band.width / 2, min(room.low, band.low)),
            min(band.high + band.width / 2, max(room.high, band.high)),
        )
        return self.tune_at(kept, band, band.centre)

    def tune_at(self, kept: Band, scale: Band, centre: float | None = None) -> np.ndarray:
        """Only `kept`, at the rate that suits a band as wide as `scale`."""
        length, centre = round(self.rate_for(scale) * self._length), kept.centre if centre is None else centre
        slope = _TRANSITION * length / self._length
        bins = self._bins(Band(kept.low - slope / 2, kept.high + slope / 2))
        gain = passband(bins / self._length, kept, slope) / np.float32(self._length)
        shifted = np.zeros(length, np.complex64)
        shifted[(bins - round(centre * self._length)) % length] = self._values(bins) * gain
        samples: np.ndarray = torch.fft.ifft(torch.from_numpy(shifted), norm="forward").numpy()
        return samples[: self.count * length // self._length]
