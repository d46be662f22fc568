"""Integrated Gradients (Sundararajan, Taly and Yan, 2017), along the line from a blank signal to the input."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from amclib.explanations.question import Question

STEPS = 12
_gauss_legendre = cache(np.polynomial.legendre.leggauss)


def integrated_gradients(question: Question) -> Tensor:
    """The quadrature, corrected by the one thing that is known exactly: what the scores must sum to.

    ReLUs make the gradient jump, so the sum alone would need hundreds of steps to come within 2%. What it misses is
    shared out by each score's uncertainty. An ignored input gets none.
    """
    scores, uncertainty = quadrature(question, STEPS)
    missing = question.rise().view(-1, 1, 1, 1) - scores.sum((1, 2, 3), keepdim=True)
    return scores + missing * (uncertainty / (uncertainty.sum((1, 2, 3), keepdim=True) + 1e-35))


def quadrature(question: Question, steps: int) -> tuple[Tensor, Tensor]:
    """The uncorrected scores, and the uncertainty of each: the squares of its jumps between steps."""
    nodes, weights = (torch.from_numpy(values).to(question.inputs) for values in _gauss_legendre(steps))
    with torch.autocast(question.model.device.type, torch.bfloat16, enabled=question.model.path_in_bfloat16):
        paths = question.gradients((nodes + 1) / 2) * question.inputs
    scores = torch.tensordot(weights / 2, paths, 1)
    return scores, paths.diff(dim=0).square().sum(0) + 1e-4 * scores.square()
