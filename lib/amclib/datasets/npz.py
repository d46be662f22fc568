"""A data set in NumPy's .npz: `iq`, `label`, and perhaps `snr`."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from amclib.errors import InputError, first_line

MAX_BYTES = 4 << 30


@dataclass(frozen=True)
class Frames:
    iq: np.ndarray
    """Complex (n, length)."""
    labels: np.ndarray
    snr_db: np.ndarray | None


def read_npz(path: Path, min_snr_db: float | None = None) -> Frames:
    """`iq` is complex (n, length), or real (n, 2, length) or (n, length, 2)."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise InputError(f"it unpacks to more than {MAX_BYTES >> 30} GB")
        with np.load(path, allow_pickle=False) as file:
            arrays = {key.lower(): file[key] for key in file.files if key.lower() in ("iq", "label", "snr")}
        return _frames(arrays, min_snr_db)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: not an .npz of plain arrays, or a damaged one ({first_line(error)})") from error


def _frames(arrays: dict[str, np.ndarray], min_snr_db: float | None) -> Frames:
    for key in ["iq", "label"] + ["snr"] * (min_snr_db is not None):
        if key not in arrays:
            raise InputError(f"it has no array called {key}")
    iq, labels, snr_db = arrays["iq"], arrays["label"], arrays.get("snr")
    if iq.dtype.kind in "fi" and iq.ndim == 3 and 2 in iq.shape[1:]:
        pairs = iq.transpose(0, 2, 1) if iq.shape[1] == 2 else iq
        iq = np.ascontiguousarray(pairs, np.float32).view(np.complex64)[..., 0]
    if iq.dtype.kind != "c" or iq.ndim != 2:
        raise InputError(f"iq must be (n, 2, length), or complex (n, length), not {iq.dtype} {iq.shape}")
    if labels.dtype.kind not in "US" or labels.size != len(iq) or (snr_db is not None and snr_db.size != len(iq)):
        raise InputError(f"label must hold a name, and snr a number, for each of the {len(iq)} frames")
    labels = np.char.decode(labels.ravel(), "utf-8") if labels.dtype.kind == "S" else labels.ravel()
    snr_db = None if snr_db is None else snr_db.ravel().astype(float)
    kept = np.ones(len(iq), bool) if min_snr_db is None or snr_db is None else snr_db >= min_snr_db
    if not kept.any():
        raise InputError("it holds no frames" + ("" if min_snr_db is None else f" at {min_snr_db:g} dB or more"))
    return Frames(iq[kept], labels[kept], None if snr_db is None else snr_db[kept])
