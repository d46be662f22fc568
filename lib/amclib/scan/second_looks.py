"""Other bands to look at, for the signals whose 99% bandwidth is a poor guide to their centre or scale."""

import numpy as np
from scipy import fft

from amclib.dsp.bands import Band, occupied, runs, smoothed
from amclib.dsp.envelope import power_of, ripple
from amclib.dsp.tuner import Tuner

_LONG_PULSE = 40  # samples at the first scale, where a window would hold hardly an edge
_MOST_CYCLES = 1 << 14
_SQUARED_SAMPLES = 256  # short enough for Doppler drift not to smear the line


def _on(samples: np.ndarray) -> np.ndarray:
    amplitude = smoothed(abs(samples), 5)
    on: np.ndarray = amplitude > 0.45 * np.average(amplitude, weights=amplitude**2 + 1e-35)
    return on


def has_gaps(samples: np.ndarray) -> bool:
    return any(end - start > _LONG_PULSE // 2 for start, end in runs(~_on(samples)))


def has_short_pulses(samples: np.ndarray) -> bool:
    """Many of one level, each too short to be a packet."""
    pulses = [end - start for start, end in runs(_on(samples)) if end - start > 4]
    return len(pulses) >= 8 and max(pulses) < 5 * _LONG_PULSE and has_gaps(samples) and ripple(samples) < 0.3


def keying_band(tuner: Tuner, band: Band) -> Band | None:
    """The band that suits the pulses, if there are several long ones and they share one frequency.

    The bandwidth of slow on-off keying is set by its edges and by clipping, and says little of its pulses.
    """
    narrowed = min(band.width, _MOST_CYCLES / tuner.count) / 2
    peak = tuner.peak(band)
    seen = band if 2 * narrowed == band.width else Band(peak - narrowed, peak + narrowed)
    on = _on(tuner.tune(seen, seen))
    pulses = [end - start for start, end in runs(on) if end - start > 4]
    if len(pulses) < 3 or ((short := float(np.quantile(pulses, 0.25))) < _LONG_PULSE and seen is band):
        return None
    # A cheap oscillator wanders while it is on, so its line can be wider than its pulses make it.
    frequencies, density = tuner.density(band)
    distances = abs(frequencies - peak)
    order = distances.argsort()
    most = distances[order[np.searchsorted(density[order].cumsum(), 0.65 * density.sum())]]
    half_width = max(1.6 * len(on) / tuner.count / short, 1.5 * most)
    keyed = Band(peak - half_width, peak + half_width)
    # A packet of FSK is a long pulse too, but neither of its tones is on throughout.
    return keyed if keyed.width < band.width / 3 and _on(tuner.tune(keyed, keyed)).mean() > 0.9 * on.mean() else None


def two_phase_band(samples: np.ndarray) -> tuple[Band, float] | None:
    """The band and the main lobe's width of a two-phase signal, in cycles a sample, even a lopsided one.

    Squaring shows its carrier. Its two sidebands mirror each other, which the noise around them doesn't.
    """
    size = _SQUARED_SAMPLES
    if len(samples) < 2 * size or not (peak := abs(samples).max()) > 0:
        return None
    parts = samples[: len(samples) // size * size].reshape(-1, size) / peak
    lines, power = abs(fft.fft(parts**2, 2 * size)).sum(0), power_of(parts).sum()
    best = int(lines.argmax())
    # FSK has a line for each tone. Where one of them prevails, it still has a constant envelope.
    if lines[best] < max(0.25 * power, 1.4 * np.roll(lines, -best)[24:-24].max()) or ripple(samples) < 0.12:
        return None
    carrier = float(fft.fftfreq(2 * size)[best]) / 2
    spectra = fft.fft(parts * np.exp(-2j * np.pi * carrier * np.arange(size)).astype(np.complex64))
    if power_of(spectra[:, [-1, 0, 1]]).sum() > 0.7 * size * lines[best]:  # a carrier that isn't suppressed
        return None
    mirrored = spectra * np.roll(spectra[:, ::-1], 1, 1)
    shared = (mirrored * np.exp(-1j * np.angle(mirrored.sum(1, keepdims=True)))).real.sum(0)
    width, main_lobe = (occupied(fft.fftshift(shared), share).width / size for share in (0.94, 0.8))
    return Band(carrier - 0.6 * width, carrier + 0.6 * width), 1.1 * main_lobe


def other_scales(band: Band, middle: Band, reach: Band) -> list[Band]:
    """Closer in, for a signal with wide skirts or on a pedestal, and further out, for weak sidebands."""
    scales = []
    if band.width > 1.8 * middle.width:
        half_width = max(0.7 * middle.width, band.width / 12)
        scales.append(Band(middle.centre - half_width, middle.centre + half_width))
    if reach.width > 3 * band.width:
        scales.append(reach)
    return [*scales, Band(band.centre - 0.85 * band.width, band.centre + 0.85 * band.width)]


def without_drift(samples: np.ndarray) -> np.ndarray | None:
    """A bare carrier with its steady drift taken out. Close up, Doppler shift looks like frequency modulation."""
    times = np.linspace(-1, 1, len(samples))
    phase = np.unwrap(np.angle(smoothed(samples, 3)))
    steady = samples * np.exp(-1j * np.polyval(np.polyfit(times, phase, 2, w=abs(samples)), times)).astype(np.complex64)
    return steady if abs(steady.mean()) ** 2 > 0.85 * np.mean(abs(samples) ** 2) else None
