"""Holding a track that has been examined against those that were on with it."""

from amclib.scan import kinship
from amclib.scan.examiner import Finding
from amclib.scan.tracker import Span, Track, Tracker

_TONE_RATIO = 12.0
_SPLATTER_RATIO = 12.0
_SUSPECTS = 2
_SURE = 0.95
_SPLATTER_LABELS = ("AM-SSB", "AM-DSB", "OOK", "OFDM", "carrier", "PAM4")


class Kin:
    def __init__(self, tracker: Tracker, size: int) -> None:
        self._tracker, self._size = tracker, size

    def other_tone(self, track: Track, span: Span, finding: Finding, label: str) -> Track | None:
        """The track that makes FSK of what looks like on-off keying."""
        if label != "OOK" and finding.probabilities.max() >= _SURE:
            return None
        alike = [
            other
            for other in self._beside(track, span)
            if other.span
            and 1 / _TONE_RATIO < other.level / track.level < _TONE_RATIO
            and 1 / 4 < other.core.width / track.core.width < 4
            and other.core.gap_to(track.core) < 12 * max(track.core.width, other.core.width)
        ]
        band = track.core.in_cycles(self._size)
        suspects = sorted(alike, key=lambda other: other.core.gap_to(track.core))[:_SUSPECTS]
        return next(
            (o for o in suspects if kinship.take_turns(finding.tuner, band, o.core.in_cycles(self._size))), None
        )

    def is_splatter(self, track: Track, span: Span, finding: Finding, label: str) -> bool:
        """Whether it is a sidelobe, a key click or an image of a stronger signal."""
        if track.is_independent or (label not in _SPLATTER_LABELS and finding.probabilities.max() >= _SURE):
            return False
        stronger = [other for other in self._beside(track, span) if other.level > _SPLATTER_RATIO * track.level]
        band = track.core.in_cycles(self._size)
        # Sidelobes fall with the square of the distance.
        for other in sorted(stronger, key=lambda o: (o.core.centre - track.core.centre) ** 2 / o.level)[:_SUSPECTS]:
            is_click = span.on_samples <= 3 * self._size and other.level > _SPLATTER_RATIO**2 * track.level
            if is_click or kinship.follows(finding.tuner, band, other.core.in_cycles(self._size)):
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
