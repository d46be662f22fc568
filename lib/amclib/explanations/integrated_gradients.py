"""Integrated Gradients (Sundararajan, Taly and Yan, 2017), along the line from a blank signal to the input."""

import numpy as np
import torch
from torch import Tensor

from amclib.explanations.question import Question

STEPS = 12
_NODES, _WEIGHTS = (torch.from_numpy(values).float() for values in np.polynomial.legendre.leggauss(STEPS))


def integrated_gradients(question: Question) -> Tensor:
    """Gauss-Legendre quadrature, corrected by the one thing that is known exactly: what the scores must sum to.

    ReLUs make the gradient jump, so the sum alone would need hundreds of steps to come within 2%. What it misses is
    shared out by each score's uncertainty, the squares of its jumps between steps. An ignored input gets none.
    """
    with torch.autocast(question.model.device.type, torch.bfloat16, enabled=question.model.path_in_bfloat16):
        paths = question.gradients((_NODES.to(question.inputs) + 1) / 2) * question.inputs
    scores = torch.tensordot(_WEIGHTS.to(paths) / 2, paths, 1)
    uncertainty = paths.diff(dim=0).square().sum(0) + 1e-4 * scores.square()
    missing = question.rise().view(-1, 1, 1, 1) - scores.sum((1, 2, 3), keepdim=True)
    return scores + missing * (uncertainty / (uncertainty.sum((1, 2, 3), keepdim=True) + 1e-35))
