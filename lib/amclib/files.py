"""Writing files without losing what was there: refusing to overwrite, and replacing atomically."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from amclib.errors import InputError


class ChangedMeanwhile(OSError):
    """Another program wrote the file while its replacement was being made."""


def refuse_to_replace(paths: Iterable[Path], overwrite: bool) -> None:
    """Raises InputError unless each file may be written. Call it before the work that makes them."""
    for path in paths:
        if not path.parent.is_dir():
            raise InputError(f"{path}: there is no folder {path.parent}")
        if path.is_dir():
            raise InputError(f"{path} is a folder")
        if os.path.lexists(path) and not overwrite:
            raise InputError(f"{path} exists. Choose another name, or allow overwriting (--overwrite)")
        if not os.access(target := path if path.exists() else path.parent, os.W_OK):
            raise InputError(f"{target} is read-only")


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: can't be made a folder ({error.strerror})") from error
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder}: the folder is read-only")


@contextmanager
def replacing(path: Path, expected: bytes | None = None) -> Iterator[Path]:
    """Gives a temporary path to write, and renames it to `path` once the block succeeds.

    The file keeps its permissions and its symbolic links. If it no longer holds the `expected` bytes, it stays as it
    is, and ChangedMeanwhile is raised.
    """
    path = path.resolve() if path.is_file() else path
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        if path.is_file():
            _create_like(partial, path)
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        if expected is not None and path.read_bytes() != expected:
            raise ChangedMeanwhile("another program keeps changing it")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _create_like(new: Path, old: Path) -> None:
    """Only root may give a file to another user, and some file systems have no permissions at all."""
    status = old.stat()
    new.touch(0o600)
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)
    with suppress(OSError):
        shutil.copystat(old, new)  # also the access control list
