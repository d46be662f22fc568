"""Deciding which pieces of a spectrum are one transmitter's: its tones, sidebands, sidelobes and ghosts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import ndimage

from amclib.dsp.bands import Band
from amclib.scan.detector import Piece
from amclib.scan.harmonics import without_harmonics
from amclib.scan.spectrogram import Block

LINE_BINS = 5.0
"""A piece no wider than this may be a single frequency, widened by the window."""
_PURE_LINE_BINS = 4.3
_LOBE_RATIO = 12.0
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


def group(pieces: list[Piece], block: Block) -> list[Sighting]:
    """The signals that the pieces make up, strongest first, without the ghosts of strong ones."""
    pieces = sorted(pieces, key=lambda piece: -piece.power)
    if len(pieces) > 1 and block.is_clipped:
        pieces = without_harmonics(pieces, block.size)
    if len(pieces) < 2:
        return [Sighting([piece]) for piece in pieces]
    owner = list(range(len(pieces)))
    links, ghosts = _links(pieces, block.size, abs(block.offset) ** 2)
    for first, second in links:
        kept, merged = sorted((owner[first], owner[second]))
        owner = [kept if number == merged else number for number in owner]
    members: dict[int, list[Piece]] = {}
    for number, piece in zip(owner, pieces, strict=True):
        members.setdefault(number, []).append(piece)
    real = {id(piece) for number, piece in enumerate(pieces) if number not in ghosts}
    sightings = _with_skirts([Sighting(parts) for parts in members.values()], block.mean)
    return sorted((s for s in sightings if id(s.pieces[0]) in real), key=lambda s: -s.whole.power)


def _cosines(rows: np.ndarray) -> np.ndarray:
    unit = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300)
    return _products(unit, unit)


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of each row with each. In torch, which keeps to the worker's one thread where numpy would start more."""
    products: np.ndarray = (torch.from_numpy(first).double() @ torch.from_numpy(second).double().T).numpy()
    return products


def _correlations(profiles: np.ndarray) -> np.ndarray:
    return _cosines(profiles - profiles.mean(1, keepdims=True))


def _significant(frames: int) -> float:
    """A correlation that independent signals hardly ever reach over so many frames."""
    return max(0.6, float(np.tanh(4.5 / np.sqrt(max(frames - 3, 1)))))


def _links(pieces: list[Piece], size: int, offset_power: float) -> tuple[list[tuple[int, int]], set[int]]:
    """Pairs that belong together, and the pieces that a stronger one causes in the receiver."""
    low, high, power = (np.array(column) for column in zip(*((*p.core, p.power) for p in pieces), strict=True))
    width, centre = high - low, (low + high) / 2
    profiles = np.array([piece.profile for piece in pieces])
    alike = _correlations(profiles)
    # Row i against column j, where j is the weaker.
    weaker = np.triu(np.ones_like(alike, bool), 1)
    gap = np.maximum.outer(low, low) - np.minimum.outer(high, high)
    ratio, wider = np.divide.outer(power, power), np.maximum.outer(width, width)
    is_line = width <= LINE_BINS
    together = alike > _significant(len(pieces[0].profile))

    near = gap <= np.minimum(12 * wider, size / 4)
    close = (gap <= wider) | (np.logical_or.outer(is_line, is_line) & (gap <= size / 8))
    linked = weaker & together & close
    # A quick test for all pairs picks those that are worth the slow one.
    on = profiles[:, 1:] + profiles[:, :-1] > 0.1 * profiles.max(1, keepdims=True)
    opposed = (_cosines(np.sign(np.diff(profiles)) * on) < -0.35) | (_cosines(profiles) < 0.5)
    for i, j in np.argwhere(weaker & near & opposed & ~linked & (ratio < _GHOST_RATIO)):
        linked[i, j] = _take_turns(pieces[i], pieces[j])
    is_steady = profiles.var(1) < 0.1 * power**2 + 3 * power * np.array([piece.noise for piece in pieces])
    is_pure = is_steady & (width <= _PURE_LINE_BINS)
    links = [(int(i), int(j)) for i, j in np.argwhere(linked)] + _sidebands(centre, is_pure, power, size)

    mirrored = (abs(np.add.outer(centre, centre) - size - 1) <= 1.5) & (width[None] <= 1.5 * width[:, None])
    # What was taken for the DC spike may be the carrier between two equal sidebands.
    sidebands = weaker & mirrored & (ratio < 1.25) & (4 * power <= 1.2 * offset_power) & (gap <= size / 6)
    links += [(int(i), int(j)) for i, j in np.argwhere(sidebands)]
    loud = ndimage.maximum_filter1d(profiles > 0.02 * profiles.max(1, keepdims=True), 3)
    meanwhile = _products(loud, profiles) > 0.9 * profiles.sum(1)
    follows = together | (meanwhile & (loud.mean(1, keepdims=True) < 0.9) & (ratio > _IMAGE_RATIO / 3))
    caused = weaker & ((follows & (ratio > _GHOST_RATIO)) | (mirrored & (ratio > _IMAGE_RATIO)))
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


def _sidebands(centre: np.ndarray, is_pure: np.ndarray, power: np.ndarray, size: int) -> list[tuple[int, int]]:
    """A steady tone turns AM or FM into evenly spaced lines, and gives them no changes to compare."""
    order = np.argsort(centre).tolist()
    combs: list[list[int]] = []
    for left, middle, right in zip(order, order[1:], order[2:], strict=False):
        below, above = centre[middle] - centre[left], centre[right] - centre[middle]
        if is_pure[[left, middle, right]].all() and abs(below - above) <= 1 and above <= size / 12:
            if combs and combs[-1][-1] == middle:
                combs[-1].append(right)
            else:
                combs.append([left, middle, right])
    # The carriers of a band plan are evenly spaced too, but their levels don't mirror each other.
    return [(comb[0], line) for comb in combs if _is_mirrored(power[comb]) for line in comb[1:]]


def _is_mirrored(power: np.ndarray) -> bool:
    """Whether the lines to each side of some line are alike, and are most of the lines."""
    for middle in range(1, len(power) - 1):
        reach = min(middle, len(power) - 1 - middle)
        lower, upper = power[middle - reach : middle][::-1], power[middle + 1 :][:reach]
        if abs(lower - upper).sum() < 0.1 * (lower + upper).sum() and 2 * reach + 1 > len(power) / 2:
            return True
    return False


def _with_skirts(sightings: list[Sighting], spectrum: np.ndarray) -> list[Sighting]:
    """Joins to each signal its sidelobes, and what lies between its parts, such as the carrier between sidebands."""
    kept: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda s: s.whole.core.low):
        while kept and _belong_together(kept[-1].whole, sighting.whole, spectrum):
            sighting = Sighting(sorted(kept.pop().pieces + sighting.pieces, key=lambda piece: -piece.power))
        kept.append(sighting)
    return kept


def _belong_together(lower: Piece, upper: Piece, spectrum: np.ndarray) -> bool:
    strong, weak = (lower, upper) if lower.power > upper.power else (upper, lower)
    touching = upper.bins.start - lower.bins.stop <= max(3, weak.core.width / 2)
    is_lobe = weak.power * _LOBE_RATIO < strong.power and weak.core.width <= 1.2 * strong.core.width + 3
    # OFDM leaves its middle carrier empty.
    alike = weak.power > 0.7 * strong.power and abs(weak.core.width / strong.core.width - 1) < 0.05
    are_halves = alike and lower.core.gap_to(upper.core) < 0.055 * strong.core.width
    return (
        (touching and is_lobe and not _is_lopsided(strong, weak, spectrum))
        or are_halves
        or lower.core.holds(upper.core.centre)
    )


def _is_lopsided(strong: Piece, weak: Piece, spectrum: np.ndarray) -> bool:
    """Sidelobes come in pairs, so a hill with nothing opposite it is a neighbour."""
    bins = np.arange(int(weak.core.low), int(np.ceil(weak.core.high)))
    opposite = (round(2 * strong.core.centre) - 1 - bins) % len(spectrum)
    return weak.power * _IMAGE_RATIO < strong.power and bool((spectrum[bins] > 5 * spectrum[opposite]).mean() > 0.5)
