"""Integrated Gradients (Sundararajan, Taly and Yan, 2017), along the line from a blank signal to the input."""

import math
from functools import cache

import torch
from torch import Tensor

from amclib.explanations.question import Question

TOLERANCE = 0.02
_FIRST_INTERVALS, _MOST_INTERVALS = 16, 256


@cache
def _fejer(intervals: int) -> tuple[Tensor, Tensor]:
    """Nodes and weights on 0..1 of Fejer's second rule.

    It is as exact as Gauss-Legendre on a network's kinked path, and twice the intervals reuse every node.
    """
    angles = torch.arange(1, intervals, dtype=torch.float64) * math.pi / intervals
    odd = torch.arange(1, intervals, 2)
    weights = 2 * angles.sin() / intervals * ((angles[:, None] * odd).sin() / odd).sum(1)
    return ((1 - angles.cos()) / 2).float(), weights.float()


def integrated_gradients(question: Question) -> Tensor:
    """Each group gets as many steps as it needs for its scores to sum to the logit's rise, within `TOLERANCE`."""
    scores, rise, device = torch.empty_like(question.inputs), question.rise(), question.inputs.device
    rows, intervals = torch.arange(len(scores), device=device), _FIRST_INTERVALS
    gradients = question.gradients(_fejer(intervals)[0].to(device))
    while True:
        scores[rows] = torch.tensordot(_fejer(intervals)[1].to(device), gradients, 1) * question.inputs[rows]
        short = (scores[rows].sum((1, 2, 3)) - rise[rows]).abs() > TOLERANCE * rise[rows].abs()
        if intervals == _MOST_INTERVALS or not short.any():
            return scores
        rows, known, intervals = rows[short], gradients[:, short], 2 * intervals
        gradients = known.new_empty(intervals - 1, *known.shape[1:])
        gradients[1::2] = known
        gradients[::2] = question.rows(rows).gradients(_fejer(intervals)[0][::2].to(device))
