"""What an attribution method is asked: one logit of each group, as a function of its two channels."""

from contextlib import nullcontext
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from amclib.backpressure import give_way
from amclib.models.model import Model

CHANNELS = {"iq": ("I", "Q"), "ap": ("amplitude", "phase")}
PATCHES = 16
"""LIME and SHAP blank each channel of a window in this many patches."""
GRADIENT_SAMPLES = 1 << 14
"""Samples in one forward and backward pass."""


@dataclass(frozen=True)
class AttributionTarget:
    model: Model
    inputs: Tensor
    """Normalised groups (n, windows, 2, window), in `channels`. The baseline is all zeros."""
    channels: str
    targets: Tensor
    """(n,) the label whose logit is explained."""

    def rows(self, index: slice | Tensor) -> "AttributionTarget":
        return replace(self, inputs=self.inputs[index], targets=self.targets[index])

    def planar(self, inputs: Tensor) -> Tensor:
        if self.channels == "iq":
            return inputs
        amplitude, phase = inputs.unbind(-2)
        return torch.stack([amplitude * phase.cos(), amplitude * phase.sin()], -2)

    def pick(self, logits: Tensor) -> Tensor:
        """(..., n, labels) to (..., n)."""
        return logits.gather(-1, self.targets[:, None].expand(*logits.shape[:-1], 1))[..., 0]

    def logit(self, inputs: Tensor) -> Tensor:
        """(variants, n, windows, 2, window) to (variants, n)."""
        return self.pick(self.model.logits(self.planar(inputs.flatten(0, 1))).unflatten(0, inputs.shape[:2]))

    def rise(self) -> Tensor:
        """(n,) the logit, less that of a blank input. Complete scores sum to this."""
        with torch.no_grad():
            blank = self.model.logits(torch.zeros_like(self.inputs[:1]))[0, self.targets]
            return self.logit(self.inputs[None])[0] - blank

    def gradients(self, scales: Tensor) -> Tensor:
        """(scales, *inputs.shape): the logit's gradient at the inputs times each scale."""
        gradients = []
        for part in scales.split(max(1, 2 * GRADIENT_SAMPLES // self.inputs.numel())):
            give_way()
            points = (part.view(-1, 1, 1, 1, 1) * self.inputs).requires_grad_()
            # cuDNN's recurrent layers have no gradient outside training.
            with torch.enable_grad(), torch.backends.cudnn.flags(enabled=False) if points.is_cuda else nullcontext():
                gradients.append(torch.autograd.grad(self.logit(points).sum(), points)[0])
        return torch.cat(gradients)

    def patch_of_sample(self) -> Tensor:
        """(2, window): the patch that each value of a window is in."""
        window, count = self.model.window, min(PATCHES, self.model.window)
        return (torch.arange(window) * count // window + torch.tensor([[0], [count]])).to(self.inputs.device)

    def embeddings(self, kept: Tensor) -> Tensor:
        """(masks, n, windows, embedding), with only the `kept` (masks, patches) of every window left in it."""
        embeddings = []
        for part in kept.to(self.inputs).split(max(1, 4 * GRADIENT_SAMPLES // self.inputs.numel())):
            give_way()
            masked = part[:, self.patch_of_sample()][:, None, None] * self.inputs
            embeddings.append(self.model.fast_embed(self.planar(masked.flatten(0, 2))).unflatten(0, masked.shape[:3]))
        return torch.cat(embeddings)

    def logit_of(self, pooled: Tensor) -> Tensor:
        """Candidates for a group's mean embedding, (masks, n, windows, embedding), to (masks, n, windows)."""
        return self.pick(self.model.head(pooled, self.inputs.shape[1]).transpose(1, 2)).transpose(1, 2)

    def spread(self, patch_scores: Tensor) -> Tensor:
        """(n, windows, patches) shared evenly among each patch's samples."""
        patch = self.patch_of_sample()
        return (patch_scores / patch.flatten().bincount())[..., patch]
