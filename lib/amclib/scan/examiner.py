"""Classifying one span of a signal: choose samples, measure the band, and try scales until the model is sure."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from amclib.measurements.clipping import is_clipped
from amclib.models.model import Model
from amclib.scan.bands import Band, occupied
from amclib.scan.prefix import prefix_lags
from amclib.scan.second_looks import has_gaps, keying_band, other_scales, suppressed_carrier_band
from amclib.scan.spectrogram import History
from amclib.scan.tracker import Span
from amclib.scan.tuner import FILL, Tuner, fast_length

LEAST_WINDOWS = 32
MOST_WINDOWS = 64
_CHEAP_EXCERPT = 1 << 16
_LONGEST_EXCERPT = 1 << 21
_PREFIX_CYCLES = 1 << 15  # bandwidth times duration that shows a prefix of a sixteenth
_PREFIX_ODDS = 100.0
_LINE_CYCLES = 8
_SURE = 0.9
_EMPTY_LABELS = ("noise", "carrier")  # what any signal looks like at a wrong enough scale


@dataclass
class Finding:
    probabilities: np.ndarray
    samples: np.ndarray
    band: Band
    """Holds 99% of the power, in cycles a sample."""
    tuned: np.ndarray
    """The whole excerpt, of which `samples` are some windows."""
    tuned_rate: float
    """As a share of the input's."""
    clipped: bool = False
    needs_more: bool = False
    """It looks like OFDM, but the span is too short to show that it isn't filtered noise."""


class Examiner:
    def __init__(self, model: Model, history: History) -> None:
        self._model, self._history = model, history
        self.first_report_cycles = 1.25 * LEAST_WINDOWS * model.window * FILL

    def examine(self, span: Span, floor: np.ndarray, room: Band) -> Finding:
        """`room` is the band, in cycles a sample, that no other signal is in."""
        size = len(floor)
        core = occupied(span.energy)
        # The window widens a signal by about two bins.
        cycles_per_sample = max(core.width - 2, 0.5) / size * span.on_samples / (span.end - span.start)
        least = self.first_report_cycles / cycles_per_sample
        # More is better where it is cheap, and slow keying needs enough to hold several pulses.
        is_keyed = span.on_samples < 0.9 * (span.end - span.start)
        tuner = self._excerpt(span, size, max(least, _CHEAP_EXCERPT if is_keyed else min(2 * least, _CHEAP_EXCERPT)))
        margin = 1 + core.width / 10
        around = Band(max(core.low - margin, span.extent.low), min(core.high + margin, span.extent.high))
        band, middle = tuner.occupied(around.in_cycles(size), floor, (0.99, 0.85))
        reach = occupied(span.energy, 0.9995).in_cycles(size)

        best = self._look(tuner, band, room)
        if not self._says(best, "OOK", _SURE) and (self._merit(best) < _SURE or has_gaps(best.samples)):
            best = self._confirmed("OOK", tuner, keying_band(tuner, band), room) or best
        if not any(self._says(best, label, _SURE) for label in ("BPSK", "OOK")):
            best = self._confirmed("BPSK", tuner, suppressed_carrier_band(tuner, band, middle), room) or best
        for other in other_scales(band, middle, reach):
            if self._merit(best) >= _SURE:
                break
            candidate = self._look(tuner, other, room)
            best = candidate if self._merit(candidate) > self._merit(best) + 0.1 else best
        self._settle_ofdm(best, span, size, band)
        # A slow sweep or a pause in speech can leave the excerpt narrower than the span.
        return replace(best, band=core.in_cycles(size) if core.width > 12 else band, clipped=is_clipped(tuner.samples))

    def repeats_throughout(self, span: Span, size: int) -> bool:
        """Whether one cyclic prefix shows in each half of the span's band, as no narrower signal's would."""
        band, tuner = span.extent.in_cycles(size), self._excerpt(span, size, 3 * _PREFIX_CYCLES)
        density = tuner.density(band)[1]
        halves = density[: len(density) // 2 * 2].reshape(2, len(density) // 2)
        return bool(set.intersection(*(set(prefix_lags(half).tolist()) for half in halves)))

    def _excerpt(self, span: Span, size: int, wanted: float) -> Tuner:
        """The stretch of the span, about `wanted` samples long, that holds the most of its energy."""
        start = max(min(span.start, span.end - size), self._history.start)
        length = fast_length(int(min(wanted, _LONGEST_EXCERPT)))
        if span.end - start > length:
            energy = np.zeros((span.end - start) // size + 1)
            for first, profile in span.profiles:
                frames = (first - start) // size + np.arange(len(profile))
                inside = (frames >= 0) & (frames < len(energy))
                energy[frames[inside]] = profile[inside]
            total, frames_wanted = np.concatenate([[0], energy.cumsum()]), length // size
            start = min(
                start + size * int((total[frames_wanted:] - total[:-frames_wanted]).argmax()), span.end - length
            )
        count = min(span.end - start, length)
        return Tuner(self._history.cut(start, start + count, fast_length(count)), count)

    def _look(self, tuner: Tuner, band: Band, room: Band) -> Finding:
        window = self._model.window
        # Zooming in on a narrow signal stops where too few windows would be left.
        # A bare line has no scale of its own, and close up its drift and the noise around it look like modulation.
        is_line = band.width * tuner.count < _LINE_CYCLES
        least_windows = LEAST_WINDOWS if is_line or tuner.count >= _LONGEST_EXCERPT else 4
        half_width = max(band.width, min(1.2 * least_windows * window * FILL / tuner.count, 1)) / 2
        seen = Band(band.centre - half_width, band.centre + half_width)
        tuned = tuner.tune(seen, room)
        padded = tuned if len(tuned) >= window else np.pad(tuned, (0, window - len(tuned)))
        samples = _busy_windows(padded[: len(padded) // window * window].reshape(-1, window)).reshape(-1)
        return Finding(self._model.classify(samples[None])[0], samples, band, tuned, tuner.rate_for(seen))

    def _confirmed(self, label: str, tuner: Tuner, band: Band | None, room: Band) -> Finding | None:
        """A look at a band that was chosen on a guess at the label. It counts only if it bears the guess out."""
        finding = band and self._look(tuner, band, room)
        return finding if finding and self._says(finding, label, 0.5) else None

    def _says(self, finding: Finding, label: str, confidence: float) -> bool:
        return self._label(finding) == label and bool(finding.probabilities.max() >= confidence)

    def _label(self, finding: Finding) -> str:
        return self._model.labels[int(finding.probabilities.argmax())]

    def _merit(self, finding: Finding) -> float:
        confidence = float(finding.probabilities.max())
        if {"CPFSK", "GFSK"} <= set(self._model.labels) and self._label(finding) in ("CPFSK", "GFSK"):
            confidence = sum(float(finding.probabilities[self._model.labels.index(x)]) for x in ("CPFSK", "GFSK"))
        return confidence * (0.82 if self._label(finding) in _EMPTY_LABELS else 1)

    def _settle_ofdm(self, finding: Finding, span: Span, size: int, band: Band) -> None:
        """Where the samples are noise-like, the cyclic prefix decides whether they are OFDM."""
        labels, label = self._model.labels, self._label(finding)
        if not {"OFDM", "noise"} <= set(labels):
            return
        doubtful = label.startswith("QAM") or self._merit(finding) < 0.6
        if label not in ("OFDM", "noise") and not (doubtful and _is_gaussian(finding.samples)):
            return
        probabilities, ofdm, noise = finding.probabilities, labels.index("OFDM"), labels.index("noise")
        for cycles in (_PREFIX_CYCLES / 8, _PREFIX_CYCLES):
            tuner = self._excerpt(span, size, cycles / band.width)
            if len(prefix_lags(tuner.density(band)[1])):
                probabilities[ofdm] = _PREFIX_ODDS * (probabilities[ofdm] + probabilities[noise])
                probabilities /= probabilities.sum()
                return
        if tuner.count * band.width >= self.first_report_cycles:
            probabilities[noise] += probabilities[ofdm] * (1 - 1 / _PREFIX_ODDS)
            probabilities[ofdm] /= _PREFIX_ODDS
        else:
            finding.needs_more = label == "OFDM"


def _is_gaussian(samples: np.ndarray) -> bool:
    """The mean of |x|^4 is twice the squared power for noise, and at most 1.7 times for QAM."""
    power = np.square(abs(samples), dtype=np.float64)
    return bool(np.mean(power**2) > 1.8 * np.mean(power) ** 2)


def _busy_windows(windows: np.ndarray) -> np.ndarray:
    """At most `MOST_WINDOWS`, without those that lie deep in the gaps between packets."""
    power = np.square(abs(windows)).mean(1)
    typical = np.sort(power)[np.searchsorted(np.sort(power).cumsum(), power.sum() / 4).clip(max=len(power) - 1)]
    busy = np.flatnonzero(ndimage.maximum_filter1d(power, 3) >= typical / 6)
    chosen: np.ndarray = windows[busy[np.linspace(0, len(busy) - 1, min(len(busy), MOST_WINDOWS)).round().astype(int)]]
    return chosen
