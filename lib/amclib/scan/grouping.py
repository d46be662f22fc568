"""Deciding which pieces of a spectrum are one transmitter's: its tones, sidebands, sidelobes and ghosts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from amclib.scan.bands import Band
from amclib.scan.detector import Piece

LINE_BINS = 5.0
"""A piece no wider than this may be a single frequency, widened by the window."""
_GHOST_RATIO = 30.0
_IMAGE_RATIO = 300.0


@dataclass
class Sighting:
    """One signal in one block."""

    pieces: list[Piece]
    """The strongest comes first."""

    @cached_property
    def whole(self) -> Piece:
        if len(self.pieces) == 1:
            return self.pieces[0]
        power = sum(piece.power for piece in self.pieces)
        main = [piece for piece in self.pieces if piece.power > power / 200] or self.pieces
        return Piece(
            slice(min(piece.bins.start for piece in self.pieces), max(piece.bins.stop for piece in self.pieces)),
            Band(min(piece.core.low for piece in main), max(piece.core.high for piece in main)),
            self.pieces[0].peak,
            power,
            np.sum([piece.profile for piece in main], axis=0),
            sum(piece.noise for piece in main),
        )


def group(pieces: list[Piece], size: int) -> list[Sighting]:
    """The signals that the pieces make up, without the ghosts of strong ones."""
    pieces = sorted(pieces, key=lambda piece: -piece.power)
    if not pieces:
        return []
    alike = _correlations(np.array([piece.profile for piece in pieces]))
    owner = list(range(len(pieces)))
    links, ghosts = _links(pieces, alike, size)
    for first, second in links:
        kept, merged = sorted((owner[first], owner[second]))
        owner = [kept if number == merged else number for number in owner]
    members: dict[int, list[Piece]] = {}
    for number, piece in zip(owner, pieces, strict=True):
        if number not in ghosts:
            members.setdefault(number, []).append(piece)
    return _nested([Sighting(parts) for parts in members.values()])


def _correlations(profiles: np.ndarray) -> np.ndarray:
    centred = profiles - profiles.mean(1, keepdims=True)
    unit = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-300)
    correlations: np.ndarray = np.einsum("if,jf->ij", unit, unit)
    return correlations


def _significant(frames: int) -> float:
    """A correlation that independent signals hardly ever reach over so many frames."""
    return max(0.6, float(np.tanh(4.5 / np.sqrt(max(frames - 3, 1)))))


def _links(pieces: list[Piece], alike: np.ndarray, size: int) -> tuple[list[tuple[int, int]], set[int]]:
    """Pairs that belong together, and the pieces that a stronger one causes in the receiver."""
    low, high, power = (np.array(column) for column in zip(*((*p.core, p.power) for p in pieces), strict=True))
    width, centre = high - low, (low + high) / 2
    # Row i against column j, where j is the weaker.
    weaker = np.triu(np.ones_like(alike, bool), 1)
    gap = np.maximum.outer(low, low) - np.minimum.outer(high, high)
    ratio, wider = np.divide.outer(power, power), np.maximum.outer(width, width)
    is_line = width <= LINE_BINS
    together = alike > _significant(len(pieces[0].profile))

    near = gap <= np.minimum(12 * wider, size / 4)
    close = (gap <= wider) | (np.logical_or.outer(is_line, is_line) & (gap <= size / 8))
    lobe = (gap <= np.maximum(0.5 * width[None], 3)) & (ratio > 10) & (width[None] <= 1.2 * width[:, None] + 3)
    linked = weaker & ((together & close) | lobe)
    for i, j in np.argwhere(weaker & near & ~linked & (ratio < _GHOST_RATIO) & (abs(alike) > 0.3)):
        linked[i, j] = _take_turns(pieces[i], pieces[j])
    links = [(int(i), int(j)) for i, j in np.argwhere(linked)] + _sidebands(centre, width, power, size)

    mirrored = (abs(np.add.outer(centre, centre) - size - 1) <= 1.5) & (width[None] <= 1.5 * width[:, None])
    caused = weaker & ((together & (ratio > _GHOST_RATIO)) | (mirrored & (ratio > _IMAGE_RATIO)))
    return links, set(np.flatnonzero(caused.any(0)).tolist())


def _take_turns(first: Piece, second: Piece) -> bool:
    """Whether one grows as the other shrinks while they are on, as the tones of any FSK or FM do."""
    total = first.profile + second.profile
    on = total > 0.5 * np.median(total[total >= 0.3 * total.max()]) if total.max() > 0 else total > 0
    on[1:-1] &= on[:-2] & on[2:]  # a frame with an edge in it weakens both
    if on.sum() < 4:
        return False
    # Two bursts of which one happens to follow the other also take turns, but only once.
    lead = (first.profile / first.power > second.profile / second.power)[on]
    opposed = _correlations(np.array([first.profile[on], second.profile[on]]))[0, 1] < -_significant(int(on.sum()))
    return bool(opposed and np.count_nonzero(np.diff(lead)) >= 2)


def _sidebands(centre: np.ndarray, width: np.ndarray, power: np.ndarray, size: int) -> list[tuple[int, int]]:
    """A steady tone turns AM or FM into evenly spaced lines, and gives them no changes to compare."""
    order = np.argsort(centre).tolist()
    links = []
    for left, middle, right in zip(order, order[1:], order[2:], strict=False):
        below, above = centre[middle] - centre[left], centre[right] - centre[middle]
        lines = max(width[left], width[middle], width[right]) <= LINE_BINS
        if lines and abs(below - above) <= 1 and above <= size / 12:
            # Channels of a band plan are evenly spaced too, but their levels don't mirror each other.
            mirrors = [np.flatnonzero(abs(centre + centre[side] - 2 * centre[middle]) <= 1) for side in (left, right)]
            if any(0.7 < power[mirror[0]] / power[side] < 1.4 for side, mirror in zip((left, right), mirrors, strict=True) if len(mirror)) or links and links[-1][1] == middle:
                links += [(left, middle), (middle, right)]
    return links


def _nested(sightings: list[Sighting]) -> list[Sighting]:
    """What lies between the parts of a signal, such as the carrier between sidebands, is part of it too."""
    kept: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda s: -s.whole.core.width):
        centre = sighting.whole.core.centre
        outer = next((n for n, other in enumerate(kept) if other.whole.core.holds(centre)), None)
        if outer is None:
            kept.append(sighting)
        else:
            kept[outer] = Sighting(sorted(kept[outer].pieces + sighting.pieces, key=lambda piece: -piece.power))
    return sorted(kept, key=lambda s: -s.whole.power)
