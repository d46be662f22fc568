"""Wireless features: amplitude, phase and frequency in chosen samples, and what an engineer would read from them.

Nothing here knows the label.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from amclib.scan.bands import occupied, smoothed

ENVELOPES = ("constant envelope", "on-off envelope", "varying envelope", "noise-like envelope")
STATES = (
    *("one steady carrier", "two phase states", "four phase states", "eight phase states"),
    *("two frequency states", "four frequency states", "a frequency sweep", "a gliding frequency"),
    "no phase or frequency states",
)
TOO_LITTLE = "too few samples to read"
_LEAST_SAMPLES = 24


@dataclass(frozen=True)
class Features:
    amplitude: np.ndarray
    phase: np.ndarray
    """Radians, with the carrier's rotation taken out where one was found."""
    frequency: np.ndarray
    """Cycles a sample."""
    envelope: str
    states: str

    @property
    def reading(self) -> str:
        return f"{self.envelope}, {self.states}" if self.states else self.envelope


def read_features(samples: np.ndarray, chosen: np.ndarray) -> Features:
    """The features of the samples for which `chosen` is true."""
    clean, half_cycle = _without_noise(samples)
    amplitude = abs(clean)[chosen]
    steps = ndimage.uniform_filter1d(clean * np.roll(clean, 1).conj(), max(1, half_cycle // 2))
    frequency = np.angle(steps) / (2 * np.pi)
    if chosen.sum() < _LEAST_SAMPLES or not amplitude.any():
        return Features(amplitude, np.angle(clean[chosen]), frequency[chosen], TOO_LITTLE, "")
    order, rotation = _phase_states(clean * chosen, half_cycle)
    # A gap scores next to nothing, but it is half of what makes a keyed envelope.
    envelope = _envelope(abs(clean)[ndimage.maximum_filter1d(chosen, 16 * half_cycle + 1)])
    if envelope == "constant envelope" and order != 1:
        states = _frequency_states(frequency, chosen, half_cycle)
    elif order == 1 and envelope == "constant envelope" and not _is_one_line(clean * chosen, rotation, chosen):
        states = _frequency_states(frequency, chosen, half_cycle)
    else:
        states = STATES[(1, 2, 4, 8).index(order)] if order else STATES[-1]
    phase = np.angle(clean * np.exp(-2j * np.pi * rotation * np.arange(len(clean))))
    return Features(amplitude, phase[chosen], frequency[chosen], envelope, states)


def _without_noise(samples: np.ndarray) -> tuple[np.ndarray, int]:
    """The samples less the noise outside their band, and how many samples one independent value lasts."""
    spectrum = fft.fftshift(fft.fft(samples.astype(np.complex128)))
    power = smoothed(abs(spectrum) ** 2, max(3, len(samples) // 64))
    band = occupied((power - 1.5 * np.quantile(power, 0.2)).clip(0), 0.99)
    distance = abs(np.arange(len(samples)) + 0.5 - band.centre) / max(band.width, len(samples) / 24)
    clean = fft.ifft(fft.ifftshift(spectrum * np.clip(4.25 - 5 * distance, 0, 1)))
    return clean, int(np.clip(len(samples) / band.width, 1, 12))


def _envelope(amplitude: np.ndarray) -> str:
    level = amplitude / np.quantile(amplitude, 0.9)
    if amplitude.std() < 0.17 * amplitude.mean():
        return "constant envelope"
    off, between, on = np.mean(level < 0.3), np.mean((level >= 0.35) & (level < 0.65)), np.mean(level >= 0.7)
    if min(off, on) > max(0.12, 1.1 * between):
        return "on-off envelope"
    # 2 for Gaussian noise, and under 1.7 for any single-carrier constellation.
    return "noise-like envelope" if np.mean(amplitude**4) > 1.8 * np.mean(amplitude**2) ** 2 else "varying envelope"


def _phase_states(samples: np.ndarray, half_cycle: int) -> tuple[int, float]:
    """M, where raising the phases to the Mth power leaves a spectral line, and the carrier's frequency. Or zeros."""
    weight, phase, length = abs(samples) ** 2, np.angle(samples), 4 * len(samples)
    for order, least_share in ((1, 0.5), (2, 0.25), (4, 0.08), (8, 0.03)):
        spectrum = abs(fft.fft(weight * np.exp(1j * order * phase), length))
        peak = int(spectrum.argmax())
        around = np.roll(spectrum, length // 2 - peak)
        beside = around[length // 2 - length // 16 : length // 2 + length // 16]
        if spectrum[peak] > max(least_share * weight.sum(), 4.5 * np.median(beside) * (order > 1)):
            # Two sets of four phases that alternate give a pair of lines, half a symbol rate to each side.
            around[length // 2 - length // 64 : length // 2 + length // 64] = 0
            twin = order == 4 and around.max() > 0.7 * spectrum[peak]
            line = fft.fftfreq(length)[peak] + twin * (int(around.argmax()) - length // 2) / length / 2
            return (8 if twin else order), line / order
    return 0, 0.0


def _is_one_line(samples: np.ndarray, rotation: float, chosen: np.ndarray) -> bool:
    return bool(abs(np.sum(samples * np.exp(-2j * np.pi * rotation * np.arange(len(samples))))) > 0.93 * abs(samples).sum())


def _frequency_states(frequency: np.ndarray, chosen: np.ndarray, half_cycle: int) -> str:
    values = frequency[chosen]
    low, high = np.quantile(values, [0.01, 0.99])
    if high - low < 0.01:
        return "one steady carrier"
    slope = (np.roll(frequency, -4 * half_cycle) - frequency)[chosen]
    if max(np.mean(slope > 0), np.mean(slope < 0)) > 0.72:
        return "a frequency sweep"
    # A state is where the frequency comes to rest.
    resting = abs(np.gradient(frequency))[chosen]
    values = values[resting <= np.quantile(resting, 0.6)]
    counts = np.histogram(values, 48, (low - 0.15 * (high - low), high + 0.15 * (high - low)))[0]
    density = ndimage.gaussian_filter1d(counts.astype(float), 1.3)
    return {2: "two frequency states", 4: "four frequency states"}.get(_count_modes(density), "a gliding frequency")


def _count_modes(density: np.ndarray) -> int:
    """Peaks with a clear dip between them."""
    modes, rising, extreme = 0, True, 0.0
    for value in [*density, 0.0]:
        if rising and value < 0.72 * extreme and extreme > 0.2 * density.max():
            modes, rising, extreme = modes + 1, False, value
        elif not rising and 0.72 * value > extreme:
            rising, extreme = True, value
        else:
            extreme = max(extreme, value) if rising else min(extreme, value)
    return modes
