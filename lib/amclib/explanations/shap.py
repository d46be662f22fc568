"""SHAP (Lundberg and Lee, 2017): each patch's mean contribution over random orders of putting the patches back."""

import torch
from torch import Tensor

from amclib.explanations.target import AttributionTarget

_ORDER_PAIRS = 6


def shap(target: AttributionTarget) -> Tensor:
    patches, windows = int(target.patch_of_sample().max()) + 1, target.inputs.shape[1]
    generator = torch.Generator().manual_seed(0)
    # The two ends are computed exactly, so the scores sum to the logit's rise whatever precision lies between.
    blank, whole = (
        target.model.embed(target.planar(inputs.flatten(0, 1))).unflatten(0, (1, -1, windows))
        for inputs in (torch.zeros_like(target.inputs), target.inputs)
    )
    total = target.inputs.new_zeros(patches, len(target.inputs), windows)
    for _ in range(_ORDER_PAIRS):
        order, turns = torch.randperm(patches, generator=generator), torch.randperm(windows, generator=generator)
        for rank, turn in ((order, turns), (patches - 1 - order, turns.flip(0))):
            # Each window gets its next patch back in turn, and then each gets the one after.
            embeddings = torch.cat([blank, target.embeddings(rank < torch.arange(1, patches)[:, None]), whole])
            before = embeddings[:-1].mean(2, keepdim=True)
            steps = embeddings.diff(dim=0)[:, :, turn].cumsum(2) / windows
            gains = target.logit_of(torch.cat([before, before + steps], 2)).diff(dim=2)
            total += gains[rank][:, :, turn.argsort()]
    return target.spread(total.permute(1, 2, 0) / (2 * _ORDER_PAIRS))
