"""Files of bare interleaved I and Q."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from amclib.recordings.recording import Recording, read_values

RAW_TYPES = {"cf32": "<f4", "cs16": "<i2", "cs8": "i1", "cu8": "u1"}


def open_raw(path: Path, sample_type: str) -> Recording:
    component = np.dtype(RAW_TYPES[sample_type])
    length = path.stat().st_size // (2 * component.itemsize)

    def chunks() -> Iterator[np.ndarray]:
        with path.open("rb") as file:
            yield from read_values(file, component, False, length)

    return Recording(length, chunks)
