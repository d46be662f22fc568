"""SigMF: a pair of files, or an archive.

The `sigmf` package's own reader maps or unpacks all of the data, so this one streams it.
"""

import json
import lzma
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np
from dateutil import parser, tz
from sigmf.sigmffile import dtype_info

from amclib.errors import InputError, first_line, require_integer, require_number, require_rate
from amclib.recordings.recording import Capture, Recording, read_values

META, DATA = ".sigmf-meta", ".sigmf-data"
ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
MAX_META_BYTES = 256 << 20
_DATATYPE = re.compile(r"[cr](f32|f64|[iu]32|[iu]16|[iu]8)(_[lb]e)?")
Opener = Callable[[str], AbstractContextManager[IO[bytes]]]


def open_sigmf(path: Path) -> Recording:
    try:
        if path.name.lower().endswith((META, DATA)):
            stem = path.name[: -len(META)]
            sizes = {file.name: file.stat().st_size for file in path.parent.iterdir() if file.is_file()}
            return _describe(_member(sizes, stem + META), sizes, lambda name: (path.parent / name).open("rb"))
        sizes = _archive_sizes(path)
        metas = [
            name for name in sizes if name.lower().endswith(META) and not PurePosixPath(name).name.startswith("._")
        ]
        if len(metas) != 1:
            raise InputError(f"the archive holds {len(metas)} recordings. Unpack it, and name one")
        return _describe(metas[0], sizes, lambda name: _archive_member(path, name))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, EOFError) as error:
        raise InputError(f"{path}: not a SigMF archive, or a damaged one ({first_line(error)})") from error


def _archive_sizes(path: Path) -> dict[str, int]:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zipped:
            return {entry.filename: entry.file_size for entry in zipped.infolist()}
    with tarfile.open(path) as archive:
        return {member.name: member.size for member in archive if member.isfile()}


@contextmanager
def _archive_member(path: Path, name: str) -> Iterator[IO[bytes]]:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zipped:
            yield zipped.open(name)
    else:
        with tarfile.open(path) as archive:
            member = archive.extractfile(name)
            assert member is not None
            yield member


def _member(sizes: dict[str, int], wanted: str) -> str:
    """The file of that name, or else of that name in another letter case."""
    found = wanted if wanted in sizes else next((name for name in sizes if name.lower() == wanted.lower()), None)
    if found is None:
        raise InputError(f"{wanted} is missing")
    return found


def _describe(meta_name: str, sizes: dict[str, int], opener: Opener) -> Recording:
    if sizes[meta_name] > MAX_META_BYTES:
        raise InputError(f"its metadata is larger than {MAX_META_BYTES >> 20} MB")
    with opener(meta_name) as file:
        header, segments = _parse(file.read())
    datatype = str(header.get("core:datatype")).strip().lower()
    if not _DATATYPE.fullmatch(datatype):
        raise InputError(f"core:datatype is {header.get('core:datatype')!r}, which is not a SigMF type such as cf32_le")
    if header.get("core:num_channels", 1) != 1:
        raise InputError(f"it has {header['core:num_channels']} channels, and only one can be read")
    layout = dtype_info(datatype)
    component, is_real, size = np.dtype(layout["component_dtype"]), not layout["is_complex"], layout["sample_size"]
    dataset = header.get("core:dataset")
    beside = str(PurePosixPath(meta_name).parent / PurePosixPath(str(dataset)).name)
    data_name = _member(sizes, beside if dataset else meta_name[: -len(META)] + DATA)

    first = _whole(header, "core:offset")
    segments = sorted(segments or [{}], key=lambda segment: _whole(segment, "core:sample_start"))
    starts = [0] + [max(_whole(segment, "core:sample_start") - first, 0) for segment in segments[1:]]
    skips = [_whole(segment, "core:header_bytes") for segment in segments]
    length = max(sizes[data_name] - sum(skips) - _whole(header, "core:trailing_bytes"), 0) // size

    def chunks() -> Iterator[np.ndarray]:
        with opener(data_name) as data:
            for skip, start, end in zip(skips, starts, [*starts[1:], length], strict=True):
                data.seek(skip, 1)
                yield from read_values(data, component, is_real, min(end, length) - start)

    rate = header.get("core:sample_rate")
    captures = tuple(map(_capture, starts, segments))
    return Recording(
        length, chunks, None if rate is None else require_rate("core:sample_rate", rate), is_real, captures
    )


def _parse(text: bytes) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"its metadata is not valid JSON ({first_line(error)})") from error
    if not isinstance(document, dict) or not isinstance(document.get("global"), dict):
        raise InputError('its metadata has no "global" object')
    segments = document.get("captures") or []
    if not isinstance(segments, list) or not all(isinstance(segment, dict) for segment in segments):
        raise InputError('"captures" must be a list of objects')
    return document["global"], segments


def _whole(fields: dict[str, Any], key: str) -> int:
    value = fields.get(key) or 0
    return require_integer(key, int(value) if isinstance(value, float) and value.is_integer() else value, 0, 2**63)


def _capture(start: int, segment: dict[str, Any]) -> Capture:
    frequency, stamp = segment.get("core:frequency"), segment.get("core:datetime")
    try:
        moment = parser.isoparse(stamp) if stamp else None
    except (ValueError, TypeError) as error:
        raise InputError(f"core:datetime is {stamp!r}, which is not ISO 8601") from error
    # SigMF's times are in UTC, also where the Z was left off.
    time = moment.replace(tzinfo=moment.tzinfo or tz.UTC).timestamp() if moment else None
    return Capture(start, None if frequency is None else require_number("core:frequency", frequency), time)
