"""Wireless features: amplitude, phase and frequency in chosen samples, and what an engineer would read from them.

Nothing here knows the label.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from amclib.dsp.bands import occupied, smoothed
from amclib.explanations.symbols import Symbols, find_symbols, has_several_levels
from amclib.explanations.tones import count_tones

ENVELOPES = ("constant envelope", "on-off envelope", "varying envelope", "noise-like envelope")
STATES = (
    *("one steady carrier", "two phase states", "four phase states", "eight phase states"),
    *("two frequency states", "four frequency states", "a frequency sweep", "a gliding frequency"),
    "no phase or frequency states",
)
LEVELLED = {2: "two phase states at several amplitudes", 4: "a square grid of amplitude and phase states"}
TOO_LITTLE = "too few samples to read"
UNCOUNTED = "too few symbols to count states"
_LEAST_SAMPLES = 24
_ENOUGH_SYMBOLS = 32


@dataclass(frozen=True)
class Features:
    amplitude: np.ndarray
    phase: np.ndarray
    """Radians, with the carrier's rotation taken out where one was found."""
    frequency: np.ndarray
    """Cycles a sample."""
    rotation: float
    """The carrier's frequency, or zero."""
    envelope: str
    states: str
    symbols: Symbols | None
    """Of all the samples, where the chosen ones have phase states and a symbol clock shows."""

    @property
    def reading(self) -> str:
        return f"{self.envelope}, {self.states}" if self.states else self.envelope

    def constellation(self, samples: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points and their scores: the symbols, or else every sample with the carrier's rotation taken out."""
        if self.symbols is None:
            return _turned_back(samples, self.rotation), scores
        instants, points = self.symbols
        return points, ndimage.uniform_filter1d(scores, max(1, round(np.diff(instants).mean())))[instants]


def read_features(samples: np.ndarray, chosen: np.ndarray, rotation: float | None = None) -> Features:
    """The features of the samples for which `chosen` is true. `rotation` overrides the one that is found in them."""
    clean, half_cycle, novelty = _without_noise(samples)
    steps = ndimage.uniform_filter1d(clean * np.roll(clean, 1).conj(), max(1, round(0.8 * half_cycle)))
    amplitude, frequency = abs(clean), np.angle(steps) / (2 * np.pi)
    envelope, states, found, symbols = TOO_LITTLE, "", 0.0, None
    if chosen.sum() >= _LEAST_SAMPLES and np.quantile(amplitude[chosen], 0.9) > 0:
        independent = chosen.sum() / half_cycle
        order, found, share = _phase_states(clean * chosen, max(chosen.sum() * novelty, 1))
        # A gap scores next to nothing, but it is half of what makes a keyed envelope.
        surroundings = ndimage.maximum_filter1d(chosen, 16 * half_cycle + 1) if order != 2 else chosen & False
        envelope = _envelope(amplitude[chosen], amplitude[surroundings])
        if envelope == "constant envelope" and (order not in (1, 2) or share < 0.8):
            states = _frequency_states(frequency, chosen, independent)
        elif order and (order <= 2 or envelope != "noise-like envelope"):
            states = STATES[(1, 2, 4, 8).index(order)]
            symbols = find_symbols(_turned_back(clean, found), 1 / half_cycle, novelty, order) if order > 1 else None
            if symbols and order in LEVELLED and has_several_levels(symbols, chosen, order):
                states = LEVELLED[order]
        else:
            states = STATES[-1] if independent >= _ENOUGH_SYMBOLS else UNCOUNTED
    rotation = found if rotation is None else rotation
    phase = np.angle(_turned_back(clean, rotation))
    return Features(amplitude[chosen], phase[chosen], frequency[chosen], rotation, envelope, states, symbols)


def _turned_back(samples: np.ndarray, rotation: float) -> np.ndarray:
    turned: np.ndarray = samples * np.exp(-2j * np.pi * rotation * np.arange(len(samples)))
    return turned


def _without_noise(samples: np.ndarray) -> tuple[np.ndarray, int, float]:
    """The samples less the noise outside their band, how many samples their fastest change lasts, and the share of them
    that are independent. That is the power's equivalent width, which faint skirts and noise don't swell."""
    spectrum = fft.fftshift(fft.fft(samples.astype(np.complex128)))
    power = smoothed(abs(spectrum) ** 2, max(3, len(samples) // 64))
    band = occupied((power - 1.5 * np.quantile(power, 0.2)).clip(0), 0.995)
    distance = abs(np.arange(len(samples)) + 0.5 - band.centre) / max(band.width, len(samples) / 24)
    clean = fft.ifft(fft.ifftshift(spectrum * np.clip(5.5 - 5 * distance, 0, 1)))
    return clean, int(np.clip(len(samples) / band.width, 1, 12)), power.mean() ** 2 / (np.mean(power**2) + 1e-300)


def _envelope(amplitude: np.ndarray, with_surroundings: np.ndarray) -> str:
    level = with_surroundings / np.quantile(amplitude, 0.9)
    off, between, on = np.sum(level < 0.3), np.sum((level >= 0.35) & (level < 0.65)), np.sum(level >= 0.7)
    if min(off, on) > max(0.15 * len(level), 1.1 * between):
        return "on-off envelope"
    if amplitude.std() < 0.19 * amplitude.mean():
        return "constant envelope"
    # 2 for Gaussian noise, and under 1.7 for any single-carrier constellation.
    return "noise-like envelope" if np.mean(amplitude**4) > 1.8 * np.mean(amplitude**2) ** 2 else "varying envelope"


def _phase_states(samples: np.ndarray, independent: float) -> tuple[int, float, float]:
    """The least power of the phases that leaves a spectral line, the carrier's frequency, and the line's share."""
    weight, phase, length = abs(samples) ** 2, np.angle(samples), 4 * len(samples)
    by_chance = min(np.sqrt(1.3 * (np.log(independent) + 3.5) / independent), 0.97)
    for order, least_share in ((1, 0.5), (2, 0.25), (4, 0.08), (8, 0.03)):
        spectrum = abs(fft.fft(weight * np.exp(1j * order * phase), length))
        peak = int(spectrum.argmax())
        around = np.roll(spectrum, length // 2 - peak)
        beside = around[length // 2 - length // 16 : length // 2 + length // 16]
        if spectrum[peak] > max(max(least_share, by_chance) * weight.sum(), 4.5 * np.median(beside) * (order > 1)):
            # Two sets of four phases that alternate give a pair of lines, half a symbol rate to each side.
            around[length // 2 - length // 64 : length // 2 + length // 64] = 0
            twin = order == 4 and around.max() > 0.7 * spectrum[peak]
            line = fft.fftfreq(length)[peak] + twin * (int(around.argmax()) - length // 2) / length / 2
            return (8 if twin else order), line / order, spectrum[peak] / weight.sum()
    return 0, 0.0, 0.0


def _frequency_states(frequency: np.ndarray, chosen: np.ndarray, independent: float) -> str:
    values = frequency[chosen]
    low, high = np.quantile(values, [0.01, 0.99])
    if high - low < 0.01:
        return "one steady carrier"
    if independent < _ENOUGH_SYMBOLS / 2:
        return UNCOUNTED
    slow = ndimage.uniform_filter1d(frequency, 9)
    rising = [np.mean((np.roll(slow, -lag) > slow)[chosen]) for lag in (8, 16, 32, 64)]
    if max(abs(share - 0.5) for share in rising) > 0.25 + independent**-0.5:
        return "a frequency sweep"
    return {2: "two frequency states", 4: "four frequency states"}.get(
        count_tones(frequency, chosen), "a gliding frequency"
    )
