"""LIME (Ribeiro, Singh and Guestrin, 2016): a linear fit of the logit to which patches were kept."""

import torch
from torch import Tensor

from amclib.explanations.target import AttributionTarget

_TRIALS = 256
_RIDGE = 1e-3


def lime(target: AttributionTarget) -> Tensor:
    patches = int(target.patch_of_sample().max()) + 1
    generator = torch.Generator().manual_seed(0)
    # Most trials stay near the input, and those further from it count for less.
    kept = (torch.rand(_TRIALS, patches, generator=generator) > 0.25).float()
    kept[0] = 1
    weights = torch.exp(-((1 - kept.mean(1, keepdim=True)) ** 2) / 0.25)

    # A group is a mean of its windows, so one pass tries each window against the untouched others.
    embeddings = target.embeddings(kept)
    pooled = embeddings[0].mean(1, keepdim=True) + (embeddings - embeddings[0]) / embeddings.shape[2]
    logits = target.logit_of(pooled)

    centred = kept - (weights * kept).sum(0) / weights.sum()
    fit = torch.linalg.solve(centred.T @ (weights * centred) + _RIDGE * torch.eye(patches), (weights * centred).T)
    return target.spread(torch.einsum("pt,tnk->nkp", fit.to(logits), logits - logits[0]))
