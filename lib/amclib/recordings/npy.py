"""NumPy's `.npy`: complex samples, real ones, or I and Q as two rows or columns."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from amclib.errors import InputError, refusing
from amclib.recordings.raw import SampleType
from amclib.recordings.recording import CHUNK, Recording, choose_channel

MAGIC = b"\x93NUMPY"


def open_npy(path: Path, audio: bool | None, channel: int | None) -> Recording:
    """Time runs along the longer axis. Two real channels are I and Q, unless they are `audio`."""
    with refusing("not an array of numbers, or a damaged one", ValueError, EOFError):
        array = np.atleast_2d(np.lib.format.open_memmap(path, "r").squeeze())
    if array.ndim > 2 or array.dtype.kind not in "cfiu":
        raise InputError(f"it holds {array.dtype} of shape {array.shape}, where samples are numbers on one or two axes")
    array = array.T if array.shape[0] < array.shape[1] or not array.size else array
    is_pair = array.dtype.kind != "c" and array.shape[1] == 2 and not audio
    channels = 1 if is_pair else array.shape[1]
    columns = array if is_pair else array[:, choose_channel(channel, channels)]
    # 64 bits is NumPy's default integer, and no converter's full scale.
    component = np.dtype(float) if array.dtype.kind in "iu" and array.itemsize == 8 else array.real.dtype
    stored = array.dtype if array.dtype.kind == "c" else component
    sample_type = SampleType(component, is_real=not is_pair and array.dtype.kind != "c")

    def reader(start: int, count: int) -> Iterator[np.ndarray]:
        for first in range(start, start + count, CHUNK):
            yield sample_type.decode(columns[first : min(first + CHUNK, start + count)].astype(stored).tobytes())

    return Recording(f"NumPy {array.dtype.name}", len(array), reader, is_real=sample_type.is_real, channels=channels)
