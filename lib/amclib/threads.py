"""How many cores there are, and keeping torch to one of them in each of our threads."""

import os


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def use_one_torch_thread() -> None:
    """For the calling thread. Whole batches on separate threads beat torch's own split of each small operation."""
    import torch

    torch.get_num_threads()  # torch sets a thread up on first use, which would undo the next line
    torch.set_num_threads(1)
