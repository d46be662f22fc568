"""RadioML 2016: a pickle of {(modulation, snr): frames}. A pickle can run code, so only arrays may be built."""

import pickle
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from amclib.datasets.dataset import DataSet, as_complex, as_text, frame_length, new_dataset
from amclib.errors import InputError, refusing

MAX_BYTES = 8 << 30


def _plain_dtype(code: str, *_flags: object) -> np.dtype:
    dtype = np.dtype(code, copy=True)
    if dtype.kind not in "fiucSU":
        raise InputError(f"the pickle holds an array of {dtype}, and only numbers are allowed")
    return dtype


def _scalar(dtype: np.dtype, data: str | bytes) -> Any:
    return np.frombuffer(_bytes(data) if isinstance(data, str) else data, dtype)[0].item()


def _bytes(text: str = "", _encoding: str = "") -> bytes:
    return text.encode("latin1")


# Safe replacements for the callables in numpy's pickles. The real ndarray() can build objects from raw memory.
_ALLOWED = {
    ("numpy.core.multiarray", "_reconstruct"): lambda *_: np.empty(0),
    ("numpy.core.multiarray", "scalar"): _scalar,
    ("numpy.core.numeric", "_frombuffer"): lambda data, dtype, shape, order: np.frombuffer(data, dtype).reshape(
        shape, order=order
    ),
    ("numpy", "ndarray"): None,
    ("numpy", "dtype"): _plain_dtype,
    ("_codecs", "encode"): _bytes,
    ("__builtin__", "bytes"): _bytes,
}


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        key = module.replace("numpy._core", "numpy.core"), name
        if key not in _ALLOWED:
            raise InputError(f"the pickle asks for {module}.{name}, and only arrays are allowed. Nothing was run")
        return _ALLOWED[key]


def read_pickle(path: Path) -> DataSet:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is larger than {MAX_BYTES >> 30} GB. Use HDF5, which is read in pieces")
    with path.open("rb") as file, refusing("the pickle is cut short or damaged", Exception):  # pickle raises many kinds
        document = _ArrayUnpickler(file, encoding="latin1").load()
    if not isinstance(document, dict) or not all(map(_is_entry, document.items())):
        raise InputError("the pickle must be a dictionary from (modulation, SNR) to an array of frames")
    entries = sorted(((as_text(name), snr, iq) for (name, snr), iq in document.items()), key=lambda entry: entry[:2])
    lengths = {frame_length(iq.shape, iq.dtype, f"({name}, {snr})") for name, snr, iq in entries if iq.size}
    if len(lengths) > 1:
        raise InputError(f"its frames differ in length: {sorted(lengths)}")
    counts = [len(iq) if iq.size else 0 for *_, iq in entries]
    owners, firsts = np.repeat(np.arange(len(entries)), counts), np.cumsum([0, *counts])

    def fetch(numbers: np.ndarray) -> np.ndarray:
        runs = np.split(numbers, np.flatnonzero(np.diff(owners[numbers])) + 1)
        return np.concatenate([as_complex(entries[owners[run[0]]][2][run - firsts[owners[run[0]]]]) for run in runs])

    snr_db = np.array([snr for _, snr, _ in entries], float)[owners]
    return new_dataset(path, [name for name, *_ in entries], owners, snr_db, max(lengths, default=0), fetch)


def _is_entry(item: tuple[object, object]) -> bool:
    key, value = item
    is_key = isinstance(key, tuple) and len(key) == 2 and isinstance(key[0], str | bytes) and isinstance(key[1], Real)
    return is_key and isinstance(value, np.ndarray)
