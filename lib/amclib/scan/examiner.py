"""Classifying one span of a signal: choose samples, measure the band, and try scales until the model is sure."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import fft, ndimage

from amclib.dsp.bands import Band, runs
from amclib.dsp.envelope import power_of, ripple
from amclib.dsp.tuner import FILL, Tuner, fast_length
from amclib.labels import UNKNOWN
from amclib.measure.fsk import measure_fsk
from amclib.models.model import Model
from amclib.scan.amplitude import has_two_levels, is_bare_carrier, loses_its_carrier, occupied_width
from amclib.scan.channeliser import Channeliser
from amclib.scan.grouping import LINE_BINS
from amclib.scan.phases import FAMILY, label_by_fourth_power
from amclib.scan.prefix import prefix_lags
from amclib.scan.second_looks import (
    has_gaps,
    has_short_pulses,
    keying_band,
    other_scales,
    two_phase_band,
    without_drift,
)
from amclib.scan.spectrogram import History
from amclib.scan.tracker import Span

LEAST_WINDOWS = 32
MOST_WINDOWS = 128
_CHEAP_EXCERPT = 1 << 16
_LONGEST_EXCERPT = 1 << 21
_PREFIX_CYCLES = 1 << 15  # bandwidth times duration that shows a prefix of a sixteenth
_ODDS = 100.0  # that a test of the signal's own physics gives against the network
_PULSES = 32
_WIDEST_SOUND = 1e6  # Hz
_RUN = 4  # windows that are chosen together, for the tests that need longer than one
_SIDEBAND_REACH = 2.0  # widths of what was found, to each side
_PART = 256  # samples, few enough that the level and the frequency hold still
_LINE_CYCLES = 8
_SURE, _WORTH_A_TEST = 0.9, 1e-4
_EMPTY_LABELS = ("noise", "carrier")  # what any signal looks like at a wrong enough scale
_LIKE_LOPSIDED_BPSK = ("CPFSK", "GFSK", "4FSK", *FAMILY)
_WITH_CARRIER = ("AM-DSB", "OOK", "FM", "carrier")
_MAY_HAVE_CARRIER = (*_WITH_CARRIER, "BPSK", "PAM4", "noise")  # what those look like without it


@dataclass
class Finding:
    probabilities: np.ndarray
    samples: np.ndarray
    band: Band
    """Holds 99% of the power, in cycles a sample."""
    seen: Band
    """The band that was given `FILL`."""
    tuned: np.ndarray
    """The whole excerpt, of which `samples` are some windows."""
    tuned_rate: float
    """As a share of the input's."""
    tuner: Tuner
    main_lobe: float = 0.0
    """The width that holds 85% of the power."""
    clipped: bool = False
    needs_more: bool = False
    """It looks like OFDM, but the span is too short to show that it isn't filtered noise."""


class Examiner:
    def __init__(self, model: Model, history: History, origin: int, sample_rate: float) -> None:
        self._widest_sound = _WIDEST_SOUND / sample_rate
        self.model, self._history, self._channeliser = model, history, Channeliser(history, origin)

    @property
    def first_report_cycles(self) -> float:
        return 1.25 * LEAST_WINDOWS * self.model.window * FILL

    def examine(self, span: Span, floor: np.ndarray, room: Band) -> Finding:
        """`room` is the band, in cycles a sample, that no other signal is in."""
        size = len(floor)
        core = span.band()
        wanted, margin = self._wanted_samples(span, core, size), 1 + core.width / 10
        around = Band(max(core.low - margin, span.extent.low), min(core.high + margin, span.extent.high))
        tuner = self.excerpt(span, size, wanted)
        best = self._best_look(tuner, span, around.in_cycles(size), floor, room)
        self._settle_ofdm(best, span, size)
        if self._merit(best) < _SURE and self._label(best) not in _MAY_HAVE_CARRIER:
            best = self._with_more_windows(best, span, size, room)
            self._settle_phases(best)
        # The constant in the samples is the receiver's, unless it may be this signal's carrier.
        is_centred = abs(core.centre - size / 2 - 0.5) < 1 + 0.1 * core.width
        if is_centred and 300 * self._history.offset_power(span.start, span.end) * span.on_samples > span.on_energy:
            has_no_carrier = self._merit(best) >= _SURE and self._label(best) not in _MAY_HAVE_CARRIER
            if not has_no_carrier:
                whole = self._best_look(
                    self.excerpt(span, size, wanted, False), span, around.in_cycles(size), floor, room
                )
                suitable = ("OOK",) if self._says(best, "OOK", _SURE) else _WITH_CARRIER
                is_better = self._label(whole) in suitable and self._merit(whole) > self._merit(best) - 0.1
                best = whole if is_better else best
        # A slow sweep or a pause in speech can leave the excerpt narrower than the span.
        band = core.in_cycles(size) if core.width > 12 else best.band
        band = band.joined(best.band) if self._label(best) == "AM-DSB" else band
        return replace(best, band=band, clipped=self._is_clipped(tuner))

    def _is_clipped(self, tuner: Tuner) -> bool:
        return self._history.is_clipped(tuner.start, tuner.start + tuner.count)

    def _wanted_samples(self, span: Span, core: Band, size: int) -> float:
        length = span.end - span.start
        # The window widens a signal by about two bins.
        least = self.first_report_cycles / (max(core.width - 2, 0.5) / size * span.on_samples / length)
        if span.on_samples >= 0.9 * length:
            return max(least, min(2 * least, _CHEAP_EXCERPT))
        # More is better where it is cheap, and slow keying needs enough to hold a fair number of pulses.
        powers = span.powers(span.start, size)
        pulses = len(runs(powers > powers.max() / 4))
        return max(least, _CHEAP_EXCERPT, length * _PULSES / max(pulses, _PULSES))

    def _best_look(self, tuner: Tuner, span: Span, around: Band, floor: np.ndarray, room: Band) -> Finding:
        band, middle = tuner.occupied(around, floor, (0.99, 0.85))
        best = self._look(tuner, band, room)
        may_be_keyed = has_gaps(best.samples) or (self._merit(best) < _SURE and not _is_level(best))
        if may_be_keyed and not self._says(best, "OOK", _SURE):
            best = self._as_keying(tuner, band, room, best) or best
        if (self._merit(best) < _SURE or self._label(best) in _LIKE_LOPSIDED_BPSK) and (
            two_phase := self._as_two_phase(best, room)
        ):
            best = two_phase
        elif self._merit(best) < _SURE and not self._is_stranger(best):
            for other in other_scales(band, middle, span.band(0.9995).in_cycles(len(floor))):
                candidate = self._look(tuner, other, room)
                best = candidate if self._merit(candidate) > self._merit(best) + 0.1 else best
                if self._merit(best) >= _SURE:
                    break
        if band.width * len(floor) < LINE_BINS:
            best = self._as_carrier(best) or best
        if self._label(best) == "AM-DSB":
            best = self._settled_am(best, band, room)
            band = best.band
        if self._label(best) == "FM" and self._has_four_levels(best, middle.width):
            self._move(best.probabilities, "FM", "4FSK")
        # Noise in a receiver's passband widens a spectrum, but not what its sidebands share.
        found = two_phase_band(best.samples) if self._label(best) == "BPSK" else None
        return replace(best, band=band, main_lobe=found[1] * best.tuned_rate if found else middle.width)

    def _has_four_levels(self, best: Finding, main_lobe: float) -> bool:
        """Smoothed 4FSK with a wide shift looks like FM in a window, but has an open eye at its symbol instants."""
        labels = self.model.labels
        if "4FSK" not in labels or best.probabilities[labels.index("4FSK")] < _WORTH_A_TEST:
            return False
        return measure_fsk(best.tuned / abs(best.tuned).max(), 4, main_lobe / best.tuned_rate)[1] is not None

    def _is_stranger(self, best: Finding) -> bool:
        """A constant envelope's bandwidth gives its scale, so another would only find a label that doesn't fit."""
        has_enough = len(best.samples) >= LEAST_WINDOWS * self.model.window
        return has_enough and self.model.answers(best.probabilities[None])[0] == UNKNOWN and _is_level(best)

    def _with_more_windows(self, best: Finding, span: Span, size: int, room: Band) -> Finding:
        """Noise hides the differences between constellations from a few windows."""
        wanted = best.tuner.count * MOST_WINDOWS * self.model.window / max(len(best.tuned), 1)
        is_whole = best.tuner.count >= min(wanted, span.end - span.start, _LONGEST_EXCERPT)
        if self._label(best) == "OFDM" or (is_whole and len(best.tuned) < 1.2 * len(best.samples)):
            return best
        finding = self._look(
            best.tuner if is_whole else self.excerpt(span, size, wanted), best.seen, room, MOST_WINDOWS
        )
        self._settle_ofdm(finding, span, size)
        return replace(finding, band=best.band, main_lobe=best.main_lobe)

    def _as_keying(self, tuner: Tuner, band: Band, room: Band, best: Finding) -> Finding | None:
        keyed = keying_band(tuner, band)
        if not keyed and not has_short_pulses(best.tuned):
            return None
        finding = self._look(tuner, keyed, room) if keyed else best
        if not self._says(finding, "OOK", _SURE) and self._merit(best) < _SURE:
            # A cheap oscillator is pulled off its frequency in every pulse, which leaves only the envelope to go by.
            finding = self._classified(finding, abs(finding.samples).astype(np.complex64))
        return finding if self._says(finding, "OOK", 0.5) else None

    def _as_two_phase(self, best: Finding, room: Band) -> Finding | None:
        if not (found := two_phase_band(best.samples)):
            return None
        band = Band(*(best.seen.centre + edge * best.tuned_rate for edge in found[0]))
        is_sure = self._merit(best) >= _SURE
        if is_sure and abs(band.centre - best.band.centre) > 0.2 * best.band.width:
            return None  # that is a tone of FSK, which squares to a line too
        finding = self._look(best.tuner, band, room)
        if is_sure:
            return finding if self._says(finding, "BPSK", _SURE) else None
        # An uneven delay blurs two phases into more, but none of those would have shown a carrier when squared.
        label, probabilities = self._label(finding), finding.probabilities
        if label in (*FAMILY, "BPSK") and probabilities.max() < _SURE and "BPSK" in self.model.labels:
            for other in (name for name in self.model.labels if name in (*FAMILY, "OFDM", "noise", "QAM16", "QAM64")):
                self._move(probabilities, other, "BPSK")
        return finding if self._says(finding, "BPSK", 0.5) else None

    def _as_carrier(self, best: Finding) -> Finding | None:
        unbroken = best.tuned[: len(best.samples)]
        may_drift = self._label(best) in ("FM", "chirp", "AM-SSB") and len(unbroken) == len(best.samples)
        steady = without_drift(unbroken) if may_drift else None
        finding = None if steady is None else self._classified(best, steady)
        return finding if finding and self._label(finding) == "carrier" else None

    def _settled_am(self, best: Finding, band: Band, room: Band) -> Finding:
        if "carrier" in self.model.labels and is_bare_carrier(best.tuned):
            self._move(best.probabilities, "AM-DSB", "carrier")
            return replace(best, band=band)
        carrier, reach = best.tuner.peak(band), min(_SIDEBAND_REACH * max(band.width, best.seen.width), 0.5)
        seen = Band(carrier - reach, carrier + reach)
        kept = Band(max(seen.low, min(room.low, band.low)), min(seen.high, max(room.high, band.high)))
        scale = Band(0, reach)
        tuned, rate = best.tuner.tune_at(kept, scale, carrier), best.tuner.rate_for(scale)
        if "OOK" in self.model.labels and (has_two_levels(tuned) or loses_its_carrier(best.tuned)):
            self._move(best.probabilities, "AM-DSB", "OOK")
            return replace(best, band=band, tuned=tuned, tuned_rate=rate)
        half_width = occupied_width(tuned) * rate / 2
        return replace(best, band=band.joined(Band(carrier - half_width, carrier + half_width)))

    def _classified(self, finding: Finding, samples: np.ndarray) -> Finding:
        return replace(finding, probabilities=self.model.classify(samples[None])[0], samples=samples)

    def _move(self, probabilities: np.ndarray, ruled_out: str, instead: str) -> None:
        source, target = self.model.labels.index(ruled_out), self.model.labels.index(instead)
        probabilities[target] += probabilities[source] * (1 - 1 / _ODDS)
        probabilities[source] /= _ODDS

    def repeats_throughout(self, span: Span, size: int) -> bool:
        """Whether one cyclic prefix shows in each half of the span's band, as no narrower signal's would."""
        band, tuner = span.extent.in_cycles(size), self.excerpt(span, size, 3 * _PREFIX_CYCLES)
        density = tuner.density(band)[1]
        halves = density[: len(density) // 2 * 2].reshape(2, len(density) // 2)
        return bool(set.intersection(*(set(prefix_lags(half).tolist()) for half in halves)))

    def excerpt(self, span: Span, size: int, wanted: float, without_offset: bool = True) -> Tuner:
        """The stretch of the span, about `wanted` samples long, that holds the most of its energy."""
        start = max(min(span.start, span.end - size), self._history.start)
        length = fast_length(int(min(wanted, _LONGEST_EXCERPT)))
        if span.end - start > length:
            total, frames = np.concatenate([[0], span.powers(start, size).cumsum()]), max(length // size, 1)
            start = min(start + size * int((total[frames:] - total[:-frames]).argmax()), span.end - length)
        return self._channeliser.tuner(start, min(span.end - start, length), without_offset)

    def _look(self, tuner: Tuner, band: Band, room: Band, most_windows: int = LEAST_WINDOWS) -> Finding:
        window = self.model.window
        # Zooming in on a narrow signal stops where too few windows would be left.
        # A bare line has no scale of its own, and close up its drift and the noise around it look like modulation.
        is_line = band.width * tuner.count < _LINE_CYCLES
        least_windows = LEAST_WINDOWS if is_line or tuner.count >= _LONGEST_EXCERPT else 4
        half_width = max(band.width, min(1.2 * least_windows * window * FILL / tuner.count, 1)) / 2
        seen = Band(band.centre - half_width, band.centre + half_width)
        tuned = tuner.tune(seen, room)
        padded = tuned if len(tuned) >= window else np.pad(tuned, (0, window - len(tuned)))
        samples = _busy_windows(padded[: len(padded) // window * window].reshape(-1, window), most_windows).reshape(-1)
        return Finding(self.model.classify(samples[None])[0], samples, band, seen, tuned, tuner.rate_for(seen), tuner)

    def _says(self, finding: Finding, label: str, confidence: float) -> bool:
        return self._label(finding) == label and bool(finding.probabilities.max() >= confidence)

    def _label(self, finding: Finding) -> str:
        return self.model.labels[int(finding.probabilities.argmax())]

    def _merit(self, finding: Finding) -> float:
        confidence = float(finding.probabilities.max())
        if {"CPFSK", "GFSK"} <= set(self.model.labels) and self._label(finding) in ("CPFSK", "GFSK"):
            confidence = sum(float(finding.probabilities[self.model.labels.index(x)]) for x in ("CPFSK", "GFSK"))
        return confidence * (0.82 if self._label(finding) in _EMPTY_LABELS else 1)

    def _settle_phases(self, finding: Finding) -> None:
        is_psk = self._label(finding) in FAMILY and set(FAMILY) <= set(self.model.labels)
        if is_psk and (label := label_by_fourth_power(finding.tuned)):
            for other in (name for name in FAMILY if name != label):
                self._move(finding.probabilities, other, label)

    def _settle_ofdm(self, finding: Finding, span: Span, size: int) -> None:
        """Where the samples are noise-like, the cyclic prefix decides whether they are OFDM."""
        labels, label, band = self.model.labels, self._label(finding), finding.band
        if not {"OFDM", "noise"} <= set(labels):
            return
        is_too_wide = label == "AM-SSB" and band.width > self._widest_sound
        is_doubtful = label.startswith("QAM") or is_too_wide or self._merit(finding) < _SURE
        is_gaussian = is_doubtful and _is_gaussian(finding.samples, self._is_clipped(finding.tuner))
        if label not in ("OFDM", "noise") and not is_gaussian:
            return
        probabilities, ofdm = finding.probabilities, labels.index("OFDM")
        alike = [name in ("OFDM", "noise") or (is_gaussian and name.startswith("QAM")) for name in labels]
        alike[labels.index(label)] |= is_too_wide
        for wanted in (_PREFIX_CYCLES / 8, _PREFIX_CYCLES):
            tuner = self.excerpt(span, size, wanted / band.width)
            if len(prefix_lags(tuner.density(band)[1])):
                probabilities[ofdm] = _ODDS * probabilities[alike].sum()
                probabilities /= probabilities.sum()
                return
        cycles = tuner.count * band.width
        finding.needs_more = label == "OFDM" and cycles < self.first_report_cycles
        if cycles >= self.first_report_cycles / (1 if probabilities[ofdm] >= _SURE else 3):
            self._move(probabilities, "OFDM", "noise")


def _is_level(finding: Finding) -> bool:
    """Whether the envelope is constant over the whole excerpt."""
    return ripple(finding.tuned) < 0.15 and not has_gaps(finding.tuned)


def _is_gaussian(samples: np.ndarray, clipped: bool) -> bool:
    """The mean of |x|^4 is twice the squared power for noise, and 1.5 times for QAM. Nor has its square a line."""
    size = min(len(samples), _PART)
    parts = samples[: len(samples) // size * size].reshape(-1, size) / (abs(samples).max() + 1e-30)
    squares, power = power_of(fft.fft(parts**2)).sum(0), np.square(power_of(parts).sum(1)).sum()
    return bool(squares.sum() > (1.2 if clipped else 1.6) * power and squares.max() < 0.2 * power)


def _busy_windows(windows: np.ndarray, most: int) -> np.ndarray:
    """At most that many, without those that lie deep in the gaps between packets."""
    power = np.square(abs(windows)).mean(1)
    typical = np.sort(power)[np.searchsorted(np.sort(power).cumsum(), power.sum() / 4).clip(max=len(power) - 1)]
    busy = np.flatnonzero(ndimage.maximum_filter1d(power, 3) >= typical / 6)
    if len(busy) > most:
        firsts = np.linspace(0, len(busy) - _RUN, most // _RUN).astype(int)
        busy = busy[np.add.outer(firsts, np.arange(_RUN)).ravel()]
    chosen: np.ndarray = windows[busy]
    return chosen
