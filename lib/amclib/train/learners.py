"""Networks with their losses."""

import torch
from torch import Tensor, nn

from amclib.models.model import has_fast_bfloat16
from amclib.models.network import CALIBRATED_WINDOWS, Network
from amclib.models.stack import Stack


class Learner(nn.Module):
    """Takes normalised groups (n, windows, 2, window) and their target probabilities."""

    def __init__(self, network: Network | Stack, in_bfloat16: bool = True) -> None:
        super().__init__()
        self.network, self._in_bfloat16 = network, in_bfloat16

    def forward(self, groups: Tensor, targets: Tensor) -> Tensor:
        enabled = self._in_bfloat16 and has_fast_bfloat16(groups.device)
        with torch.autocast(groups.device.type, torch.bfloat16, enabled=enabled):
            embeddings = self.network.embed(groups.flatten(0, 1))
        return self.loss(embeddings.unflatten(0, groups.shape[:2]), targets)

    def loss(self, embeddings: Tensor, targets: Tensor) -> Tensor:
        """The whole group's loss, and that of its parts, which gives many more labels for the same convolutions."""
        windows, loss = embeddings.shape[1], embeddings.new_zeros(())
        for size, weight in {1: 0.3, min(windows, 4): 0.4, windows: 1.0}.items():
            logits = self.network.head(embeddings.flatten(0, 1).unflatten(0, (-1, size)).mean(1), size)
            loss = loss + weight * nn.functional.cross_entropy(logits, targets.repeat_interleave(windows // size, 0))
        return loss


class PoolingLearner(Learner):
    """A block pools more windows than a short frame has, so this also pools neighbours in the batch with one label."""

    def loss(self, embeddings: Tensor, targets: Tensor) -> Tensor:
        loss, windows, classes = super().loss(embeddings, targets), embeddings.shape[1], targets.argmax(1)
        for frames in (4, 16):
            if frames * windows <= CALIBRATED_WINDOWS and frames <= len(classes):
                alike = (classes.unfold(0, frames, 2).diff() == 0).all(1)
                pooled = embeddings.mean(1).unfold(0, frames, 2)[alike].mean(2)
                logits = self.network.head(pooled, frames * windows)
                wanted = targets[: 2 * len(alike) : 2][alike]
                loss = loss + 0.3 * nn.functional.cross_entropy(logits, wanted, reduction="sum") / len(classes)
        return loss
