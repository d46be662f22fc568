"""Opening a data set by its content."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from amclib.datasets.dataset import DataSet
from amclib.datasets.journal import journal_beside, read_journal
from amclib.datasets.npz import read_npz
from amclib.datasets.pickles import read_pickle
from amclib.errors import InputError, naming
from amclib.labels import UNKNOWN
from amclib.recordings.conventions import SIGMF, read_name

_HDF5, _ZIP = b"\x89HDF", b"PK\x03\x04"
_PICKLES = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"(dp", b"}q")
_KINDS = "a RadioML pickle, HDF5, .npz, an annotated SigMF recording or a folder of those"


def frames_format(path: Path) -> str:
    """One of hdf5, npz and pickle, or empty for anything else, such as a recording."""
    if not path.is_file() or read_name(path.name).format:  # raw samples may start with any bytes
        return ""
    with path.open("rb") as file:
        start = file.read(4)
    return "hdf5" if start == _HDF5 else "npz" if start == _ZIP else "pickle" if start.startswith(_PICKLES) else ""


def open_dataset(path: str | PathLike[str]) -> DataSet:
    """Its labelled frames, with the reviewed labels that `gr-amc label` saved beside it in place of its own."""
    file = Path(path).expanduser()
    if not file.exists():
        raise InputError(f"{file}: no such file or folder")
    if file.is_dir() or read_name(file.name).format == SIGMF:
        from amclib.datasets.annotated import read_annotated

        return read_annotated(file)
    data, journal = read_frames(file), journal_beside(file)
    if saved := read_journal(journal):
        reviewed = {key: entry for key, entry in saved.items() if entry and entry.reviewed}
        entries = [reviewed.get(data.key_text(row)) for row in range(len(data))]
        names = [entry.label if entry else data.labels[own] for entry, own in zip(entries, data.classes, strict=True)]
        note = f"{sum(entry is not None for entry in entries):,} of its labels come from {journal.name}"
        data = replace(data.relabelled(names), notes=(*data.notes, note))
    if UNKNOWN not in data.labels:
        return data
    labelled = data.with_labels([label for label in data.labels if label != UNKNOWN])
    if not len(labelled):
        advice = "An .npz keeps them in `label`, and gr-amc label adds them"
        raise InputError(f"{file}: its frames have no labels. {advice}")
    return replace(labelled, notes=(*data.notes, f"{len(data) - len(labelled):,} frames have no reviewed label"))


def read_frames(file: Path) -> DataSet:
    """As the file has them. A frame without a label has `unknown`."""
    with naming(file):
        match frames_format(file):
            case "hdf5":
                from amclib.datasets.hdf5 import read_hdf5

                return read_hdf5(file)
            case "npz":
                return read_npz(file)
            case "pickle":
                return read_pickle(file)
        raise InputError(f"not a data set. That is {_KINDS}")
