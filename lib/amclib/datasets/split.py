"""Holding frames out of training, and knowing the others again.

A split goes by content, so it still holds after the data are reordered, filtered, added to or saved in another format.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from amclib.datasets.dataset import DataSet
from amclib.datasets.keys import mixed

Split = dict[str, Any]
"""As a card holds it. `ranks` lists what was trained on. A large set of frames lists only a sample, by which the set is
recognised, and everything from `from_rank` up was trained on."""
_MOST_LISTED = 2000
_WITNESSES = 128
_RANK_BITS = 48


def _ranks(data: DataSet, seed: int) -> np.ndarray:
    shuffled = mixed(data.keys ^ mixed(np.array([seed], np.uint64)))
    return (shuffled >> np.uint64(64 - _RANK_BITS)).astype(np.int64)


def split(data: DataSet, share: float, seed: int) -> tuple[np.ndarray, Split]:
    """A mask of the frames to train on, which leaves out about `share`, and the split's record."""
    ranks = _ranks(data, seed)
    if data.recordings is None and len(data) > _MOST_LISTED:
        first = int(share * 2**_RANK_BITS)
        trained = ranks >= first
        return trained, {"seed": seed, "from_rank": first, "ranks": np.unique(ranks[trained])[:_WITNESSES].tolist()}
    trained = ~np.isin(ranks, _held_out_by_label(ranks, data.classes, share))
    return trained, {"seed": seed, "ranks": np.unique(ranks[trained]).tolist()}


def _held_out_by_label(ranks: np.ndarray, classes: np.ndarray, share: float) -> list[int]:
    """Some of each label's recordings or frames, but never the last that any label has."""
    labels_of: dict[int, list[int]] = {}
    pairs = np.unique(np.stack([ranks, classes], 1), axis=0)
    for rank, label in pairs.tolist():
        labels_of.setdefault(rank, []).append(label)
    left = np.bincount(pairs[:, 1])
    wanted, held = np.maximum((left * share).round(), share > 0), []
    for rank, labels in labels_of.items():
        if (wanted[labels] > 0).any() and (left[labels] > 1).all():
            held.append(rank)
            wanted[labels] -= 1
            left[labels] -= 1
    return held


def seen(data: DataSet, splits: Sequence[Split]) -> np.ndarray:
    """A mask of the frames that a model with these splits may have been trained on."""
    mask = np.zeros(len(data), bool)
    for record in splits:
        ranks = _ranks(data, record["seed"])
        listed = np.isin(ranks, record["ranks"])
        mask |= ranks >= record["from_rank"] if "from_rank" in record and listed.any() else listed
    return mask
