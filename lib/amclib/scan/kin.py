"""Holding a track that has been examined against those that were on with it."""

from functools import reduce

import numpy as np

from amclib.dsp.bands import Band
from amclib.dsp.envelope import ripple
from amclib.scan import kinship
from amclib.scan.examiner import Examiner, Finding
from amclib.scan.tracker import Span, Track, Tracker

_TONE_RATIO = 12.0
_SPLATTER_RATIO = 12.0
_SUSPECTS = 2
_SURE = 0.95
_MOST_PARTS = 8
_LEAST_REACH = 8  # bins
_TELLING_CYCLES = 512
_FAINT_RATIO, _TWIN_RATIO = 50.0, 1000.0
_TONE_LABELS = ("OOK", "BPSK", "OFDM")
_CARRIER_LABELS = ("AM-DSB", "carrier")
_PART_LABELS = ("CPFSK", "GFSK", "FM", "AM-SSB", "PAM4", *_CARRIER_LABELS)
_SPLATTER_LABELS = ("AM-SSB", "AM-DSB", "OOK", "OFDM", "carrier", "PAM4", "BPSK")


class Kin:
    def __init__(self, tracker: Tracker, examiner: Examiner, size: int) -> None:
        self._tracker, self._examiner, self._size = tracker, examiner, size

    def other_parts(self, track: Track, span: Span, finding: Finding, label: str) -> list[Track]:
        """The tracks that make FSK, FM or fast keying of what looks like something else by itself."""
        is_sure = finding.probabilities.max() >= _SURE
        if is_sure and label not in (*_TONE_LABELS, *_PART_LABELS):
            return []
        if not track.evidence:
            track.strangers.clear()
        alike = [
            other
            for other in self._beside(track, span)
            if other.span and 1 / _TONE_RATIO < other.level / track.level < _TONE_RATIO
        ]
        suspects = [_chained(track, alike, 1)]
        if label in _TONE_LABELS or not is_sure:
            near = [o for o in alike if o.core.gap_to(track.core) < 12 * max(track.core.width, o.core.width)]
            suspects += [[o] for o in sorted(near, key=lambda other: other.core.gap_to(track.core))[:_SUSPECTS]]
            suspects.append(_chained(track, alike, max(track.core.width, _LEAST_REACH)))
        for number, parts in enumerate(suspects):
            is_new = parts not in suspects[:number] and any(part not in track.strangers for part in parts)
            if is_new and self._are_one(track, span, parts, finding, label):
                return parts
        if finding.tuner.count * finding.band.width >= _TELLING_CYCLES:
            track.strangers.update(part for parts in suspects for part in parts)
        return []

    def _are_one(self, track: Track, span: Span, parts: list[Track], finding: Finding, label: str) -> bool:
        band, *others = (part.core.in_cycles(self._size) for part in (track, *parts))
        is_pair = len(others) == 1 and 1 / 4 < others[0].width / band.width < 4
        may_be_tone = label == "OOK" or finding.probabilities.max() < _SURE
        if is_pair and may_be_tone and kinship.take_turns(finding.tuner, band, others[0]):
            return True
        whole = reduce(Band.joined, others, band)
        tests = [kinship.cancels] * (label in _CARRIER_LABELS) + [kinship.evens_out] * (ripple(finding.samples) > 0.1)
        wanted = max(2 * _TELLING_CYCLES / whole.width, _TELLING_CYCLES / 4 / band.width)
        return any(test(self._examiner.excerpt(span, self._size, wanted), band, whole) for test in tests)

    def is_splatter(self, track: Track, span: Span, finding: Finding, label: str, floor: np.ndarray) -> bool:
        """Whether it is a sidelobe, a key click or an image of a stronger signal."""
        if track.is_independent or (label not in _SPLATTER_LABELS and finding.probabilities.max() >= _SURE):
            return False
        stronger = [other for other in self._beside(track, span) if other.level > _SPLATTER_RATIO * track.level]
        band = track.core.in_cycles(self._size)
        # The envelopes of two PSK signals go together a little where they share a symbol clock.
        least = 0.3 if label in ("BPSK", "PAM4") and finding.probabilities.max() >= _SURE else 0.15
        # Sidelobes fall with the square of the distance.
        for other in sorted(stronger, key=lambda o: (o.core.centre - track.core.centre) ** 2 / o.level)[:_SUSPECTS]:
            is_click = span.on_samples <= 3 * self._size and other.level > _SPLATTER_RATIO**2 * track.level
            # A sidelobe at the level of the noise comes and goes, and is too weak to be seen to follow.
            strong, ratio = other.core.in_cycles(self._size), other.level / track.level
            is_beside = (
                ratio > _FAINT_RATIO and finding.probabilities.max() < 0.8 and strong.gap_to(band) < strong.width
            )
            is_sidelobe = is_beside or (ratio > _TWIN_RATIO and kinship.has_twin(finding.tuner, band, strong, floor))
            if is_click or is_sidelobe or kinship.follows(finding.tuner, band, strong, least):
                return True
        track.is_independent = bool(stronger) and track.evidence is not None and track.signal_id is not None
        return False

    def _beside(self, track: Track, span: Span) -> list[Track]:
        """Those that were on at the same time, at another frequency."""
        return [
            other
            for other in self._tracker.tracks
            if other is not track and other.last_seen >= span.start and not other.core.holds(track.core.centre)
        ]


def _chained(track: Track, others: list[Track], gap: float) -> list[Track]:
    """Those that it reaches in steps over at most so many empty bins, unless that is a crowded band."""
    extent, joined = track.extent, []
    for other in sorted(others, key=lambda other: other.extent.gap_to(track.extent)):
        if other.extent.gap_to(extent) <= gap:
            extent = extent.joined(other.extent)
            joined.append(other)
    return joined if len(joined) < _MOST_PARTS else []
