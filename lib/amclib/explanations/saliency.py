"""Gradient saliency: the slope of the logit at the input."""

from torch import Tensor

from amclib.explanations.target import AttributionTarget


def saliency(target: AttributionTarget) -> Tensor:
    return target.gradients(target.inputs.new_ones(1))[0]
