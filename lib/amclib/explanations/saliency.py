"""Gradient saliency: the slope of the logit at the input."""

from torch import Tensor

from amclib.explanations.question import Question


def saliency(question: Question) -> Tensor:
    return question.gradients(question.inputs.new_ones(1))[0]
