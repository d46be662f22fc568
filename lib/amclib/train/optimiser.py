"""Muon for the convolutions and the hidden layer, AdamW for the rest, on one schedule."""

from typing import Any

import torch
from torch import nn

from amclib.models.network import Network


class Optimiser:
    def __init__(self, network: Network, peak_rate: float, steps: int) -> None:
        self._network, self._peak_rate, self._steps = network, peak_rate, steps
        self._kernels = [p for p in network.convolutions.parameters() if p.ndim > 1] + [network.head.hidden.weight]
        # Muon takes only matrices, so it gets flat views of the kernels' own memory.
        self._matrices = [nn.Parameter(kernel.detach().view(len(kernel), -1)) for kernel in self._kernels]
        others = [p for p in network.parameters() if all(p is not kernel for kernel in self._kernels)]
        self._parts = [
            torch.optim.Muon(self._matrices, weight_decay=0.03, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, weight_decay=0.0, betas=(0.9, 0.99), fused=True),
        ]

    def step(self, number: int) -> None:
        """Apply and clear the gradients. The rate warms up, holds, and falls to zero over the last 70%."""
        rate = self._peak_rate * min((number + 1) / min(100, self._steps), (1 - number / self._steps) / 0.7, 1)
        nn.utils.clip_grad_norm_(self._network.parameters(), 2.0)
        for kernel, matrix in zip(self._kernels, self._matrices, strict=True):
            assert kernel.grad is not None
            matrix.grad = kernel.grad.reshape(matrix.shape)
        for part in self._parts:
            part.param_groups[0]["lr"] = rate
            part.step()
        self._network.zero_grad()

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)
