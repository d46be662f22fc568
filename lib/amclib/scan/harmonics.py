"""What an overdriven receiver adds to a strong signal."""

import numpy as np

from amclib.scan.detector import Piece

_ORDERS = np.array([-3, 5, -7, 9, -11, 13, -15, 17])
"""Clipping I and Q alike makes these multiples of the signal's frequency, each at most 1/order as strong."""


def without_harmonics(pieces: list[Piece], size: int) -> list[Piece]:
    """`pieces` come strongest first."""
    kept: list[Piece] = []
    for piece in pieces:
        sources = [source for source in kept if source.power > pieces[0].power / 10]
        if not any(_is_harmonic(piece, source, size) for source in sources):
            kept.append(piece)
    return kept


def _is_harmonic(piece: Piece, source: Piece, size: int) -> bool:
    zero = size / 2 + 0.5
    distances = abs((_ORDERS * (source.core.centre - zero) - (piece.core.centre - zero) + size / 2) % size - size / 2)
    # A peak is known to half a bin, and the window has widened it by two.
    reaches = abs(_ORDERS) * max(source.core.width - 2, 1) / 2 + 2
    return bool(((distances < reaches) & (piece.power * _ORDERS**2 < 2.5 * source.power)).any())
