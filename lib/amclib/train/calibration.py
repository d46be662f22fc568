"""Fitting the confidence to examples that weren't trained on."""

from scipy.optimize import minimize_scalar
from torch import Tensor, nn


def best_gain(logits: Tensor, classes: Tensor) -> float:
    """What to multiply the logits by. That changes no likeliest label."""

    def loss(gain: float) -> float:
        # Smoothing keeps a set without a single mistake from asking for infinite confidence.
        return float(nn.functional.cross_entropy(logits * gain, classes, label_smoothing=1 / len(classes)))

    return float(minimize_scalar(loss, bounds=(0.01, 4), method="bounded").x)
