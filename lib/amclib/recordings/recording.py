"""What every file format is read into."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

CHUNK = 1 << 17


@dataclass(frozen=True)
class Capture:
    """From the file's sample `start` on, the radio was tuned so."""

    start: int = 0
    frequency: float | None = None
    time: float | None = None


@dataclass(frozen=True)
class Recording:
    length: int
    chunks: Callable[[], Iterator[np.ndarray]]
    """Reads the file from its start: complex64, or float32 when it `is_real`."""
    sample_rate: float | None = None
    is_real: bool = False
    captures: tuple[Capture, ...] = (Capture(),)


def read_values(file: IO[bytes], component: np.dtype, is_real: bool, count: int) -> Iterator[np.ndarray]:
    """Up to `count` samples from the file's position, with integers scaled to -1..1."""
    components = 1 if is_real else 2
    size = components * component.itemsize
    while count > 0 and (data := file.read(min(count, CHUNK) * size)):
        values = np.frombuffer(data, component, len(data) // size * components)
        with np.errstate(over="ignore", invalid="ignore"):
            floats = values.astype(np.float32, copy=False)
        if component.kind in "iu":
            half = 2.0 ** (8 * component.itemsize - 1)
            if component.kind == "u":
                floats -= np.float32(half - 0.5)
            floats *= np.float32(1 / half)
        count -= CHUNK
        yield floats if is_real else floats.view(np.complex64)
