"""The mean gradient of our own network over each interval of the path from a blank signal.

A gradient at one point finds each ReLU either open or shut. Between two points, the share of the way for which it is
open follows from its two inputs, so a few intervals are as exact as twice as many points.
"""

from typing import Any

import torch
from torch import Tensor

from amclib.explanations.target import AttributionTarget
from amclib.models.network import Network, features

_HEAD_POINTS = 3


class _OpenShare(torch.autograd.Function):
    """A ReLU on the intervals' ends, (intervals * windows, ...), whose slope is its mean over each interval."""

    @staticmethod
    def forward(context: Any, ends: Tensor, blank: Tensor, intervals: int) -> Tensor:
        windows = len(ends) // intervals

        def with_starts(values: Tensor, first: Tensor) -> Tensor:
            sums = torch.empty_like(values)
            torch.add(values[:windows], first, out=sums[:windows])
            torch.add(values[windows:], values[:-windows], out=sums[windows:])
            return sums

        passed = ends.relu()
        context.shares = with_starts(passed, blank.relu()).div_(with_starts(ends.abs(), blank.abs()).add_(1e-20))
        return passed

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient * context.shares, None, None


def _points(count: int, inputs: Tensor, shift: float) -> Tensor:
    """`count` even steps up to 1, less `shift` of a step, along a new first axis."""
    return ((torch.arange(1, count + 1).to(inputs) - shift) / count).view(-1, *[1] * inputs.ndim)


def mean_gradients(network: Network, target: AttributionTarget, intervals: int) -> Tensor:
    """(intervals, *inputs.shape)."""
    inputs, windows = target.inputs, target.inputs.shape[1]
    ends, middles = (_points(intervals, inputs, shift) * inputs for shift in (0, 0.5))
    image = features(target.planar(ends).flatten(0, 2)).requires_grad_()
    values, blank = image, features(torch.zeros_like(inputs[0, :1]))
    with torch.enable_grad():
        for convolution in list(network.convolutions)[::2]:
            blank = convolution(blank)
            values, blank = _OpenShare.apply(convolution(values), blank, intervals), blank.relu()
        pooled = values.mean((2, 3), dtype=torch.float32).unflatten(0, ends.shape[:3]).mean(2)
        # The head is small and may be of any kind, so it is sampled on the way back to each interval's start.
        starts = torch.cat([blank.mean((2, 3), dtype=torch.float32).expand_as(pooled[:1]), pooled[:-1]])
        between = pooled + _points(_HEAD_POINTS, pooled, 0.5) * (starts - pooled).detach()
        slopes = torch.autograd.grad(target.pick(network.head(between, windows)).sum() / _HEAD_POINTS, image)[0]
        # The features are smooth, so the middle of an interval stands for it.
        middles.requires_grad_()
        return torch.autograd.grad(features(target.planar(middles).flatten(0, 2)), middles, slopes)[0]
