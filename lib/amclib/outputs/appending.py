"""A file that only ever ends in a whole record, even on a full disk."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from amclib.errors import InputError


def refuse_to_replace(paths: list[Path], overwrite: bool) -> None:
    for path in paths:
        if not path.parent.is_dir():
            raise InputError(f"{path}: there is no folder {path.parent}")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another name, or allow overwriting (--overwrite)")


class AppendingFile:
    """Unbuffered, so that what has been appended outlives the process."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("wb", buffering=0)
        self.size = 0

    def append(self, records: bytes | np.ndarray) -> None:
        """Writes all of them, or raises OSError and leaves the file as it was."""
        whole = rest = records.data.cast("B") if isinstance(records, np.ndarray) else memoryview(records)
        try:
            while len(rest):
                rest = rest[self._file.write(rest) :]
        except OSError:
            with suppress(OSError):
                self._file.seek(self.size)
                self._file.truncate()
            raise
        self.size += len(whole)

    def close(self) -> None:
        self._file.close()
