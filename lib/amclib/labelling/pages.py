"""Choosing the examples of a page."""

import numpy as np
import torch
from torch import Tensor

from amclib.labelling.proposers import PAGE, Proposer

AUDITED = 10
"""Of each page, drawn at random, so that the corrections among them measure the error on what is left."""
_CANDIDATES, _DOUBTFUL = 1500, 120


def varied(features: Tensor, rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """k-means++ seeding, which favours what is unlike those already chosen, and is not captured by outliers."""
    if len(rows) <= count:
        return rows
    points, chosen = features[rows], [0]
    distances = torch.full((len(rows),), torch.inf)
    while len(chosen) < count:
        distances = distances.minimum((points - points[chosen[-1]]).square().sum(1))
        chances = distances.double().numpy() + 1e-12
        chances[chosen] = 0
        chosen.append(int(rng.choice(len(rows), p=chances / chances.sum())))
    return rows[chosen]


def lead(scores: np.ndarray) -> np.ndarray:
    """How far the best class is ahead of the next, or of nothing at all."""
    best = np.sort(np.pad(scores, ((0, 0), (0, 2))), 1)
    return np.asarray(best[:, -1] - best[:, -2])


def informative_page(
    proposer: Proposer, waiting: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The rows, and those of them that are audited."""
    candidates = rng.choice(waiting, min(len(waiting), _CANDIDATES), replace=False)
    if not proposer.class_count:
        return varied(proposer.features, candidates, PAGE, rng), waiting[:0]
    audited, others = candidates[:AUDITED], candidates[AUDITED:]
    doubtful = others[lead(proposer.scores(others)).argsort()[:_DOUBTFUL]]
    return np.concatenate([audited, varied(proposer.features, doubtful, PAGE - AUDITED, rng)]), audited


def like_with_like(features: Tensor, rows: np.ndarray, proposals: np.ndarray) -> np.ndarray:
    """An order for the rows: by proposal, and then each beside its nearest."""
    from scipy.cluster import hierarchy

    if len(rows) < 3:
        return proposals.argsort(kind="stable")
    order: np.ndarray = hierarchy.leaves_list(hierarchy.linkage(features[rows].numpy(), "average"))
    return order[proposals[order].argsort(kind="stable")]
