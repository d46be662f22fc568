"""A model of our architecture, such as the shipped one."""

import torch
from torch import Tensor, nn

from amclib.models import int8, torchscript
from amclib.models.card import Card
from amclib.models.model import Model, has_fast_bfloat16
from amclib.models.network import STAGES, Network


class _FloatEmbedding(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, planar: Tensor) -> Tensor:
        return self.network.embed(planar)


class OwnModel(Model):
    def __init__(self, network: Network, card: Card, device: torch.device) -> None:
        super().__init__(card, device)
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.path_in_bfloat16 = has_fast_bfloat16(device)
        limits = card.calibration.get("activation_limits", [])
        fastest: nn.Module = _FloatEmbedding(network)
        if device.type == "cpu" and int8.is_available() and len(limits) == len(STAGES):
            fastest, self.precision = int8.Int8Embedding(network, limits), "int8"
        self._compiled = torchscript.trace(fastest, torch.zeros(2, 2, self.window, device=device))

    def normalise(self, planar: Tensor, power: Tensor) -> Tensor:
        # One gain for the whole group, or the gaps of a keyed signal would be raised to its level.
        return planar.mul_(power.clamp(min=1e-30).rsqrt().view(-1, 1, 1, 1))

    def embed(self, planar: Tensor) -> Tensor:
        embedding: Tensor = self.network.embed(planar)
        return embedding

    def fast_embed(self, planar: Tensor) -> Tensor:
        return torchscript.run(self._compiled, planar)

    def head(self, embedding: Tensor, windows: int) -> Tensor:
        logits: Tensor = self.network.head(embedding, windows)
        return logits
