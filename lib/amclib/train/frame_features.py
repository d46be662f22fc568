"""Fixed features of a whole data set."""

from collections.abc import Callable

import torch
from torch import Tensor

from amclib.datasets.dataset import DataSet
from amclib.models.model import planar_groups, scaled_windows


def of_each_frame(data: DataSet, window: int, features: Callable[[Tensor], Tensor], normalize: str = "rms") -> Tensor:
    """`features` takes each frame's first window, scaled, as (frames, 2, window)."""
    groups = (planar_groups(torch.from_numpy(piece[:, :window]), window) for piece in data.pieces())
    return torch.cat([features(scaled_windows(group, normalize)[:, 0]) for group in groups])
