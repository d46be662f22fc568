"""What every file format is read into."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

CHUNK = 1 << 17
ENDLESS = 1 << 62


@dataclass(frozen=True)
class Capture:
    """From the file's sample `start` on, the radio was tuned so."""

    start: int = 0
    frequency: float | None = None
    time: float | None = None
    sample_rate: float | None = None
    """Where it differs from the recording's."""


@dataclass(frozen=True)
class Recording:
    """What a file itself says and holds."""

    kind: str
    """Its format, in words."""
    length: int | None
    """None for a pipe, which can be read only once, and which gives empty chunks while it stalls."""
    reader: Callable[[int, int], Iterator[np.ndarray]]
    sample_rate: float | None = None
    is_real: bool = False
    captures: tuple[Capture, ...] = (Capture(),)
    annotations: tuple[dict[str, Any], ...] = ()
    """SigMF's, with `core:sample_start` counted from the file's first sample."""
    notes: tuple[str, ...] = ()

    def chunks(self, start: int = 0, count: int | None = None) -> Iterator[np.ndarray]:
        """Up to `count` samples from `start`: complex64, or float32 when it `is_real`. Nothing before them is read."""
        left = (ENDLESS if self.length is None else self.length) - start
        count = left if count is None else min(count, left)
        return self.reader(start, count) if count > 0 else iter(())

    def read(self, start: int, count: int) -> np.ndarray:
        return np.concatenate([np.empty(0, np.float32 if self.is_real else np.complex64), *self.chunks(start, count)])
