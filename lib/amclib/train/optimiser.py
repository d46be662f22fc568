"""Muon for the kernels that are named, and AdamW for the other parameters, on one schedule."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from amclib.train.muon import Muon

_TRAINED_PACE = 0.1


class Optimiser:
    def __init__(
        self,
        network: nn.Module,
        peak_rate: float,
        steps: int,
        kernels: Sequence[nn.Parameter] = (),
        trained: Sequence[nn.Parameter] = (),
    ) -> None:
        """What is `trained` already moves more slowly than the rest."""
        self._network, self._peak_rate, self.steps = network, peak_rate, steps
        others = [p for p in network.parameters() if p.requires_grad and all(p is not k for k in kernels)]
        groups = [
            {"params": [p for p in others if any(p is t for t in trained) == is_trained], "pace": pace}
            for is_trained, pace in ((False, 1.0), (True, _TRAINED_PACE))
        ]
        self._parts: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(groups, weight_decay=0.0 if kernels else 0.02, betas=(0.9, 0.99), fused=True)
        ]
        if kernels:
            self._parts.append(Muon(kernels, weight_decay=0.03))

    def step(self, number: int) -> None:
        """Apply and clear the gradients. The rate warms up, holds, and falls to zero over the last 70%."""
        rate = self._peak_rate * min((number + 1) / min(100, self.steps / 8), (1 - number / self.steps) / 0.7, 1)
        nn.utils.clip_grad_norm_(self._network.parameters(), 2.0)
        for part in self._parts:
            for group in part.param_groups:
                group["lr"] = rate * group.get("pace", 1)
            part.step()
        self._network.zero_grad()

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)
