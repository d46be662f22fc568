"""A model whose layers we know, such as the shipped one, compiled for speed."""

import copy

import torch
from torch import Tensor, nn

from amclib.models import int8, out_of_distribution, torchscript
from amclib.models.architectures import ARCHITECTURES, OURS
from amclib.models.model import Model, has_fast_bfloat16
from amclib.models.network import STAGES, Network
from amclib.models.stack import Stack
from amclib.models.weights import Weights


class _Embedding(nn.Module):
    def __init__(self, network: Network | Stack, dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.network = network if dtype == torch.float32 else copy.deepcopy(network).to(dtype)
        self._dtype = dtype

    def forward(self, planar: Tensor) -> Tensor:
        return (
            self.network.embed(planar, self._dtype) if isinstance(self.network, Stack) else self.network.embed(planar)
        )


class NativeModel(Model):
    def __init__(self, weights: Weights, device: torch.device) -> None:
        super().__init__(weights.card, device)
        self.weights, self.network = weights, weights.network.to(device)
        self.pools_gain = self.card.architecture == OURS
        self._compiled: nn.Module = _Embedding(self.network)
        architecture = ARCHITECTURES.get(self.card.architecture)
        if architecture is None or architecture.is_classical:  # each of their operations is large, or of any shape
            return
        self.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        limits = self.card.calibration.get("activation_limits", [])
        if isinstance(self.network, Network):
            self.path_in_bfloat16 = has_fast_bfloat16(device)
            if device.type == "cpu" and int8.is_available() and len(limits) == len(STAGES):
                self._compiled, self.precision = int8.Int8Embedding(self.network, limits), "int8"
        elif self.card.precision == "bfloat16" and has_fast_bfloat16(device):
            self._compiled, self.precision = _Embedding(self.network, torch.bfloat16), "bfloat16"
        self._compiled = torchscript.trace(self._compiled, torch.ones(2, 2, self.window, device=device))
        if isinstance(self.network, Stack):
            self._compiled = torchscript.freeze(self._compiled)

    def embed(self, planar: Tensor) -> Tensor:
        embedding: Tensor = self.network.embed(planar)
        return embedding

    def fast_embed(self, planar: Tensor) -> Tensor:
        return torchscript.run(self._compiled, planar)

    def probabilities(self, embedding: Tensor, windows: int) -> Tensor:
        probabilities = super().probabilities(embedding, windows)
        if self.weights.territory is None or windows < out_of_distribution.LEAST_WINDOWS:
            return probabilities
        return self.weights.territory.doubted(probabilities.cpu(), embedding.cpu())

    def head(self, embedding: Tensor, windows: int) -> Tensor:
        logits: Tensor = self.network.head(embedding, windows)
        return logits
