"""NumPy's .npz: `iq`, and perhaps `label`, `signal` and `snr`."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from amclib.datasets.dataset import DataSet, as_complex, as_text, frame_length, new_dataset
from amclib.errors import InputError, refusing
from amclib.labels import join_pair

MAX_BYTES = 8 << 30
_DAMAGE = (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error)


def read_npz(path: Path) -> DataSet:
    with refusing("not an .npz of plain arrays, or a damaged one", *_DAMAGE):
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise InputError(f"it unpacks to more than {MAX_BYTES >> 30} GB. Use HDF5, which is read in pieces")
        with np.load(path, allow_pickle=False) as file:
            arrays = {key.lower(): file[key] for key in file.files if key.lower() in ("iq", "label", "snr", "signal")}
    if "iq" not in arrays:
        raise InputError("it has no array called iq")
    iq, snr_db = arrays["iq"], arrays.get("snr")
    length = frame_length(iq.shape, iq.dtype, "iq")
    if snr_db is not None and (snr_db.size != len(iq) or snr_db.dtype.kind not in "fiu"):
        raise InputError(f"snr must hold a number for each of the {len(iq)} frames, not {snr_db.dtype} {snr_db.shape}")
    names = _names(arrays.get("label", np.full(len(iq), "")), "label", len(iq), 2)
    if "signal" in arrays:
        names = np.concatenate([names[:, :1], _names(arrays["signal"], "signal", len(iq), 1)], 1)
    distinct, classes = np.unique(names, axis=0, return_inverse=True)
    labels = [join_pair(*row) for row in distinct.tolist()]
    snr_db = None if snr_db is None else snr_db.ravel()
    return new_dataset(path, labels, classes.ravel(), snr_db, length, lambda numbers: as_complex(iq[numbers]))


def _names(array: np.ndarray, key: str, frames: int, most_columns: int) -> np.ndarray:
    if array.dtype.kind not in "USiu" or array.shape[:1] != (frames,) or array.size > frames * most_columns:
        raise InputError(f"{key} must hold a name for each of the {frames} frames, not {array.dtype} {array.shape}")
    distinct, order = np.unique(array.ravel(), return_inverse=True)
    return np.array([as_text(name) for name in distinct.tolist()], str)[order].reshape(frames, -1 if frames else 1)
