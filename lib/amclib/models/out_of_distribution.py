"""Where each label's embeddings lie. A signal far from those of its likeliest label is like nothing in training."""

from typing import NamedTuple

import torch
from torch import Tensor

LEAST_WINDOWS = 16
"""The mean of fewer scatters too far to be judged."""
_SHRINKAGE = 0.02
_INSIDE, _MARGIN = 0.99, 1.3  # the border lies this much beyond that share of the training signals
_BORDER_WIDTH, _MOST_DOUBT = 0.3, 0.9


class Territory(NamedTuple):
    """An ellipsoid for each of a model's first labels, in the square roots of the embeddings."""

    centres: Tensor
    axes: Tensor
    """Scaled so that the border is at a distance of 1."""

    def distances(self, embeddings: Tensor, classes: Tensor) -> Tensor:
        """Squared Mahalanobis distances, and 0 for a label that has no territory."""
        distances, points = embeddings.new_zeros(len(embeddings)), embeddings.clamp(min=0).sqrt()
        for label in classes[classes < len(self.centres)].unique().tolist():
            own = classes == label
            distances[own] = ((points[own] - self.centres[label]) @ self.axes[label].float()).square().sum(1)
        return distances

    def doubted(self, probabilities: Tensor, embeddings: Tensor) -> Tensor:
        """Spread evenly beyond the border, as the network itself spreads them for a waveform without a label."""
        distances = self.distances(embeddings, probabilities.argmax(1))
        doubt = ((distances - 1) / _BORDER_WIDTH + 0.5).clamp(0, _MOST_DOUBT)[:, None]
        return probabilities * (1 - doubt) + doubt / probabilities.shape[1]

    def without(self, labels: list[int]) -> "Territory":
        axes = self.axes.clone()
        axes[[label for label in labels if label < len(axes)]] = 0
        return self._replace(axes=axes)


def survey(embeddings: Tensor, classes: Tensor, labels: int) -> Territory:
    """Two thirds give the shapes, and the rest the border."""
    points, is_kept_out = embeddings.sqrt().double(), torch.arange(len(classes)) % 3 == 0
    size = points.shape[1]
    centres, axes = torch.zeros(labels, size), torch.zeros(labels, size, size)
    for label in range(labels):
        own = points[(classes == label) & ~is_kept_out]
        if len(own) > size:
            spread = own.T.cov()
            spread += (_SHRINKAGE * spread.diag().mean() + 1e-9) * torch.eye(size)
            centres[label], axes[label] = own.mean(0), torch.linalg.cholesky(torch.linalg.inv(spread))
            axes[label] /= ((own - centres[label]) @ axes[label].double()).norm(dim=1).median()
    border = Territory(centres, axes).distances(embeddings[is_kept_out], classes[is_kept_out]).quantile(_INSIDE)
    return Territory(centres, (axes / (_MARGIN * border.clamp(min=1)).sqrt()).half())
