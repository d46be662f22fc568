"""The processes that train one model: this one alone, or all that torchrun started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import distributed, nn


@dataclass(frozen=True)
class ProcessGroup:
    rank: int
    size: int
    device: torch.device

    @property
    def leads(self) -> bool:
        """Only the leader reads checkpoints and writes files, so machines need no shared disk."""
        return self.rank == 0

    def leaders(self, value: Any) -> Any:
        """The leader's `value`, in every process."""
        box = [value]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def averaging(self, module: nn.Module) -> nn.Module:
        """`module`, with its gradients averaged over the processes."""
        return nn.parallel.DistributedDataParallel(module, find_unused_parameters=True) if self.size > 1 else module


@contextmanager
def joined() -> Iterator[ProcessGroup]:
    has_gpu = torch.cuda.is_available()
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))) if has_gpu else torch.device("cpu")
    if not distributed.is_available() or not distributed.is_torchelastic_launched():
        yield ProcessGroup(0, 1, device)
        return
    if has_gpu:
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if has_gpu else "gloo")
    try:
        yield ProcessGroup(distributed.get_rank(), distributed.get_world_size(), device)
    finally:
        distributed.destroy_process_group()
