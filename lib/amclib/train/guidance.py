"""Attribution-guided training: groups with their weak segments turned down, as a second pass would see them."""

import torch
from torch import Tensor

from amclib.explanations.attenuation import attenuation
from amclib.models.network import Network
from amclib.models.stack import Stack


def attenuated(network: Network | Stack, groups: Tensor) -> Tensor:
    """Gradient times input stands in for Integrated Gradients, which would cost 12 passes.

    It is taken for the network's own answer. With the true label, the attenuation itself would give that away.
    """
    network.eval()
    inputs = groups.clone().requires_grad_()
    pooled = network.embed(inputs.flatten(0, 1)).unflatten(0, groups.shape[:2]).mean(1)
    gradient = torch.autograd.grad(network.head(pooled, groups.shape[1]).amax(1).sum(), inputs)[0]
    network.train()
    scores = (gradient * groups).sum(2).flatten(1).cpu().numpy()
    gains = torch.from_numpy(attenuation(scores)).to(groups).view(*groups.shape[:2], 1, -1)
    groups = groups * gains
    return groups * (2 * groups.square().mean((1, 2, 3), keepdim=True) + 1e-20).rsqrt()
