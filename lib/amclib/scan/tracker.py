"""Following signals from block to block, and deciding when each is due for a report."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from weakref import WeakSet

import numpy as np

from amclib.dsp.bands import Band, occupied
from amclib.scan.baseband import Baseband
from amclib.scan.detector import Piece
from amclib.scan.grouping import Sighting
from amclib.scan.spectrogram import HISTORY_SAMPLES, Block

ID_SECONDS = 5.0
"""A signal that comes back within this time keeps its id."""
MAX_IDLE_TRACKS = 1024
_LEVEL_STEP = 30.0  # a change of power by more than this, with one of shape, is another transmitter


@dataclass
class Span:
    """What a signal has sent since its last report."""

    start: int
    end: int
    energy: np.ndarray
    """Above the floor, in each bin: power times samples."""
    extent: Band
    on_samples: int = 0
    on_energy: float = 0.0
    profiles: list[tuple[int, np.ndarray]] = field(default_factory=list)
    """Each block's first sample, and the signal's power in each of its frames."""

    def band(self, share: float = 0.99) -> Band:
        """The bins that hold that share of its energy."""
        low = int(self.extent.low)
        return occupied(self.energy[low : int(np.ceil(self.extent.high))], share, low)

    def powers(self, start: int, size: int) -> np.ndarray:
        """The signal's power in each frame from the sample `start` to its end."""
        powers = np.zeros((self.end - start) // size + 1)
        for first, profile in self.profiles:
            skipped = (first - start) // size
            part = profile[max(-skipped, 0) : max(len(powers) - skipped, 0)]
            powers[max(skipped, 0) :][: len(part)] = part
        return powers


@dataclass(eq=False)
class Track:
    core: Band
    peak: int
    level: float
    """Its power while it is on."""
    last_seen: int
    extent: Band
    """Where it stands above the floor, skirts included."""
    signal_id: int | None = None
    """Given with its first report, so that noise uses up none."""
    span: Span | None = None
    reported_to: int = 0
    evidence: tuple[np.ndarray, int] | None = None
    """The log probabilities of its last report and the windows behind them, while it hasn't paused since."""
    last_answer: tuple[str, np.ndarray] | None = None
    not_before: int = 0
    """The sample until which a report that was put off waits."""
    doubted_until: int = 0
    """Likewise for a first report that was doubtful, unless the signal ends."""
    is_independent: bool = False
    """It has been shown not to follow a stronger signal."""
    strangers: "WeakSet[Track]" = field(default_factory=WeakSet)
    """Neighbours that have been shown to be other transmitters, while it hasn't paused since."""
    baseband: Baseband | None = None


class Tracker:
    def __init__(self, sample_rate: float, size: int, report_interval: float) -> None:
        self.tracks: list[Track] = []
        self._rate, self._size, self._interval = sample_rate, size, report_interval * sample_rate

    def set_report_interval(self, seconds: float) -> None:
        self._interval = seconds * self._rate

    @property
    def oldest_sample(self) -> int:
        return min((track.span.start for track in self.tracks if track.span), default=sys.maxsize)

    def update(self, block: Block, floor: np.ndarray, sightings: list[Sighting]) -> None:
        recent = [t for t in self.tracks if t.span is None and block.start - t.last_seen < ID_SECONDS * self._rate]
        self.tracks = [track for track in self.tracks if track.span] + recent[-MAX_IDLE_TRACKS:]
        cores = np.array([track.core for track in self.tracks]).reshape(-1, 2)
        seen: dict[int, list[Piece]] = {}
        for sighting in sightings:
            whole = sighting.whole
            near = np.flatnonzero((cores[:, 0] < whole.core.high + 2) & (cores[:, 1] > whole.core.low - 2)).tolist()
            fits = [n for n in near if _fits(self.tracks[n], whole, accompanied=n in seen)]
            fits = fits or [n for n in seen if _is_in_skirt(self.tracks[n], whole)]
            if not fits:
                fits = [len(self.tracks)]
                self.tracks.append(Track(whole.core, whole.peak, 0.0, block.start, whole.core))
            best = max(fits, key=lambda n: (self.tracks[n].span is not None, self.tracks[n].level))
            seen.setdefault(best, []).extend(sighting.pieces)
            for number in set(fits) - set(seen):
                _absorb(self.tracks[best], self.tracks[number])
        for number, pieces in seen.items():
            self._extend(self.tracks[number], Sighting(pieces).whole, block, floor)

    def _extend(self, track: Track, seen: Piece, block: Block, floor: np.ndarray) -> None:
        active = seen.active
        frames = np.flatnonzero(active)
        start = max(block.start + int(frames[0]) * self._size, track.reported_to)
        end = min(block.start + (int(frames[-1]) + 1) * self._size, block.end)
        extent = Band(seen.bins.start, seen.bins.stop)
        if track.span is None:
            # A signal that goes on has no hole where one report hands over to the next.
            start = track.reported_to if track.evidence else start
            track.span = Span(start, end, np.zeros(self._size), extent)
        span = track.span
        span.end, span.extent = end, span.extent.joined(extent)
        span.energy[seen.bins] += (block.mean[seen.bins] - floor[seen.bins]) * (len(block.power) * self._size)
        span.on_samples += len(frames) * self._size
        span.on_energy += float(seen.profile[active].sum()) * self._size
        span.profiles = [p for p in span.profiles if p[0] > block.end - HISTORY_SAMPLES] + [(block.start, seen.profile)]
        core, track.extent = span.band(), span.extent
        # Early in a span too little has been seen to say that the signal has narrowed.
        track.core = core.joined(track.core) if span.on_samples < self._interval / 2 else core
        track.peak, track.level, track.last_seen = int(span.energy.argmax()), span.on_energy / span.on_samples, end

    def merge(self, track: Track, others: list[Track]) -> None:
        """All turn out to be one signal, which goes on as `track`."""
        core = reduce(Band.joined, (other.core for other in others), track.core)
        for part in self.tracks:
            if part is not track and (part in others or (part.span and core.holds(part.core.centre))):
                track.signal_id = track.signal_id or part.signal_id
                _take_span(track, part)
        self.tracks = [part for part in self.tracks if part is track or part.span or not core.holds(part.core.centre)]
        track.core, track.evidence = core, None
        for other in others:
            track.level, track.last_seen = track.level + other.level, max(track.last_seen, other.last_seen)
            track.extent = track.extent.joined(other.extent)

    def has_paused(self, track: Track, now: int) -> bool:
        """Whether it has been off for longer than the gaps in a packet, which are longer for narrower signals."""
        gap = np.clip(128 * self._size / track.core.width, 0.01 * self._rate, 0.25 * self._rate)
        return bool(now - track.last_seen > min(max(gap, 4 * self._size), HISTORY_SAMPLES / 4))

    def due(self, now: int, first_report_cycles: float, longest: float) -> Iterator[Track]:
        """The tracks to report on. A new one is due once its bandwidth times its time on reaches that many cycles."""
        for track in self.tracks:
            if span := track.span:
                enough = span.on_samples * max(track.core.width - 2, 1) / self._size >= first_report_cycles
                is_early = now >= track.not_before and (
                    self.has_paused(track, now) or (enough and not track.reported_to and now >= track.doubted_until)
                )
                if is_early or now - span.start >= min(self._interval, longest):
                    yield track
            elif track.evidence and self.has_paused(track, now):
                track.evidence = None


def _fits(track: Track, seen: Piece, accompanied: bool) -> bool:
    """Whether this is the track's signal. `accompanied` says that a stronger part of it has been seen in the block."""
    if not (track.core.holds(seen.peak + 0.5, 1) or seen.core.holds(track.peak + 0.5, 1)):
        return False
    level, widening = float(seen.profile.max()), seen.core.width / track.core.width
    if level > _LEVEL_STEP * track.level:
        # A packet's first few samples are weak, and wide from their edge.
        return 0.5 <= widening <= 2 or (widening < 0.5 and not track.reported_to)
    return (
        accompanied
        or level * _LEVEL_STEP > track.level
        or (0.5 <= widening <= 2 and level * _LEVEL_STEP**2 > track.level)
    )


def _is_in_skirt(track: Track, seen: Piece) -> bool:
    return track.extent.holds(seen.core.centre) and float(seen.profile.max()) * _LEVEL_STEP < track.level


def _absorb(track: Track, part: Track) -> None:
    """A new track that turns out to be a part of another signal, such as one tone of it, hands its span over."""
    if not part.reported_to and part.level * _LEVEL_STEP > track.level:
        _take_span(track, part)


def _take_span(track: Track, part: Track) -> None:
    if track.span and part.span:
        track.span.start = max(min(track.span.start, part.span.start), track.reported_to)
        track.span.end = max(track.span.end, part.span.end)
        track.span.energy += part.span.energy
        track.span.on_energy += part.span.on_energy
        track.span.extent, part.span = track.span.extent.joined(part.span.extent), None
