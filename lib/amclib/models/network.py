"""Our network: fixed features, convolutions over each window, a mean over the windows, and a dense head."""

from typing import Any

import torch
from torch import Tensor, nn

from amclib.models.summary import Summary

FEATURES = 8
FEATURE_LIMIT = 4.0
"""Features are clipped to this, which is also the range that int8 covers."""
LONG_LAG = 4
# (channels, kernel, stride)
STAGES = ((64, 9, 4), (64, 3, 2), (96, 3, 2), (128, 5, 2), (128, 1, 1))
HIDDEN = 256
CALIBRATED_WINDOWS = 32
"""The largest group in training. The head treats a larger one as this size, so it errs towards doubt."""


def raw_features(planar: Tensor) -> Tensor:
    """(windows, 2, window) to (windows, window - LONG_LAG, FEATURES), since the first samples have no predecessor.

    The features are I, Q, amplitude, power, and the phase steps over one sample and over `LONG_LAG`. The steps use
    x / sqrt(|x|^2 + 0.1), not an angle. That fades smoothly to zero with the signal, so Integrated Gradients has a
    slope to follow from a blank input.
    """
    i, q = planar.unbind(1)
    power = torch.addcmul(i * i, q, q)
    soft = (power + 0.1).rsqrt() * 1.8
    u, v = i * soft, q * soft
    planes = [plane[:, LONG_LAG:] for plane in (i, q, power * soft, 0.5 * power)]
    u1, v1 = u[:, LONG_LAG:], v[:, LONG_LAG:]
    for lag in (1, LONG_LAG):
        u0, v0 = u[:, LONG_LAG - lag : -lag], v[:, LONG_LAG - lag : -lag]
        planes += [(u1 * u0).addcmul_(v1, v0), (v1 * u0).addcmul_(u1, v0, value=-1)]
    return torch.stack(planes, -1)


def as_image(channels_last: Tensor) -> Tensor:
    return channels_last.unsqueeze(1).permute(0, 3, 1, 2)


def features(planar: Tensor) -> Tensor:
    return as_image(nn.functional.hardtanh(raw_features(planar), -FEATURE_LIMIT, FEATURE_LIMIT))


def pooled_length(length: int, window: int) -> int:
    """The samples at the start of a frame that make one group, of no more windows than in training."""
    return min(length // window, CALIBRATED_WINDOWS) * window


def group_spread(windows: int) -> float:
    """How far the mean of this many windows scatters, relative to one."""
    return float(min(windows, CALIBRATED_WINDOWS) ** -0.5)


class Head(nn.Module):
    """Logits from a group's mean embedding. It is told the group's size, so its confidence fits any size."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(STAGES[-1][0], HIDDEN)
        self.doubt = nn.Parameter(torch.zeros(HIDDEN))
        self.sharpness = nn.Parameter(torch.zeros(()))
        self.output = nn.Linear(HIDDEN, classes)

    def forward(self, embedding: Tensor, windows: int) -> Tensor:
        spread = group_spread(windows)
        hidden = (self.hidden(embedding) + spread * self.doubt).relu()
        return self.output(hidden) * (self.sharpness * (1 - spread)).exp()

    @torch.no_grad()
    def centre(self) -> None:
        """Takes out what all logits share. It changes no probability, but would swamp the explanation of one logit."""
        for parameter in self.output.parameters():
            parameter.sub_(parameter.mean(0))


class Network(nn.Module):
    """With `batch_norm` it is the form that trains; `fold_batch_norms` gives the form that is saved and run."""

    def __init__(self, classes: int, batch_norm: bool = False, summary: bool = False) -> None:
        super().__init__()
        self.batch_norm = batch_norm
        layers: list[nn.Module] = []
        inputs = FEATURES
        for outputs, kernel, stride in STAGES:
            # Conv2d in channels-last order is several times as fast as Conv1d.
            layers += [nn.Conv2d(inputs, outputs, (1, kernel), (1, stride), (0, kernel // 2), bias=not batch_norm)]
            layers += [nn.BatchNorm2d(outputs, momentum=0.02)] * batch_norm + [nn.ReLU(inplace=True)]
            inputs = outputs
        self.convolutions = nn.Sequential(*layers)
        self.summary = Summary(inputs) if summary else None
        self.head: Any = Head(classes)

    def embed(self, planar: Tensor) -> Tensor:
        """(windows, 2, window) to (windows, embedding)."""
        embedding: Tensor = self.convolutions(features(planar)).mean((2, 3), dtype=torch.float32)
        if self.summary is None:
            return embedding
        # Convolutions soon learn a small set's noise by heart, so the summary must often answer without them.
        embedding = nn.functional.dropout1d(embedding, 0.5, self.training) + self.summary(planar)
        return embedding

    def fold_batch_norms(self) -> "Network":
        folded = Network(self.head.output.out_features)
        folded.summary, folded.head = self.summary, self.head
        self.eval()
        for stage in range(len(STAGES)):
            convolution: Any = self.convolutions[3 * stage]
            norm: Any = self.convolutions[3 * stage + 1]
            folded.convolutions[2 * stage] = nn.utils.fuse_conv_bn_eval(convolution, norm)
        return folded.eval()
