"""SigMF: a pair of files, or an archive.

The `sigmf` package's own reader maps or unpacks all of the data, so this one streams it.
"""

import json
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np
from dateutil import parser, tz
from sigmf.sigmffile import dtype_info

from amclib.errors import InputError, first_line, require_integer, require_number, require_rate
from amclib.recordings.raw import SampleType, Segments
from amclib.recordings.recording import Capture, Recording

META, DATA = ".sigmf-meta", ".sigmf-data"
MAX_META_BYTES = 256 << 20
_DATATYPE = re.compile(r"[cr](f32|f64|[iu]32|[iu]16|[iu]8)(_[lb]e)?")
Opener = Callable[[str], AbstractContextManager[IO[bytes]]]
Finder = Callable[[str], tuple[str, int]]
"""A file's name as it is really spelt, and its size."""


def open_sigmf(path: Path) -> Recording:
    try:
        if path.name.lower().endswith((META, DATA)):
            find = partial(_file_beside, path)
            return _describe(path.name[: -len(META)] + META, find, lambda name: (path.parent / name).open("rb"))
        sizes = _archive_sizes(path)
        metas = [
            name for name in sizes if name.lower().endswith(META) and not PurePosixPath(name).name.startswith("._")
        ]
        if len(metas) != 1:
            raise InputError(f"the archive holds {len(metas)} recordings. Unpack it, and name one")
        return _describe(
            metas[0], lambda name: (found := _member(sizes, name), sizes[found]), partial(_archive_member, path)
        )
    except (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError) as error:
        raise InputError(f"not a SigMF archive, or a damaged one ({first_line(error)})") from error


def _file_beside(path: Path, name: str) -> tuple[str, int]:
    name = name if (path.parent / name).is_file() else _member(os.listdir(path.parent), name)
    return name, (path.parent / name).stat().st_size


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


def _member(names: Collection[str], wanted: str) -> str:
    """The file of that name, or else of that name in another letter case."""
    found = wanted if wanted in names else next((name for name in names if name.lower() == wanted.lower()), None)
    if found is None:
        raise InputError(f"{wanted} is missing")
    return found


def _describe(meta_name: str, find: Finder, opener: Opener) -> Recording:
    meta_name, meta_bytes = find(meta_name)
    if meta_bytes > MAX_META_BYTES:
        raise InputError(f"its metadata is larger than {MAX_META_BYTES >> 20} MB")
    with opener(meta_name) as file:
        header, segments, annotations = _parse(file.read())
    datatype = str(header.get("core:datatype")).strip().lower()
    if not _DATATYPE.fullmatch(datatype):
        raise InputError(f"core:datatype is {header.get('core:datatype')!r}, which is not a SigMF type such as cf32_le")
    if header.get("core:num_channels", 1) != 1:
        raise InputError(f"it has {header['core:num_channels']} channels, and only one can be read")
    layout = dtype_info(datatype)
    sample_type = SampleType(np.dtype(layout["component_dtype"]), not layout["is_complex"])
    dataset = header.get("core:dataset")
    beside = str(PurePosixPath(meta_name).parent / PurePosixPath(str(dataset)).name)
    data_name, data_bytes = find(beside if dataset else meta_name[: -len(META)] + DATA)

    first = _whole(header, "core:offset")
    segments = sorted(segments or [{}], key=lambda segment: _whole(segment, "core:sample_start"))
    starts = [0] + [max(_whole(segment, "core:sample_start") - first, 0) for segment in segments[1:]]
    skips = [_whole(segment, "core:header_bytes") for segment in segments]
    length = max(data_bytes - sum(skips) - _whole(header, "core:trailing_bytes"), 0) // sample_type.size
    stretches = [
        (skipped + start * sample_type.size, max(min(end, length) - start, 0))
        for skipped, start, end in zip(accumulate(skips), starts, [*starts[1:], length], strict=True)
    ]
    rate = header.get("core:sample_rate")
    return Recording(
        f"SigMF {datatype}",
        length,
        Segments(partial(opener, data_name), sample_type, stretches),
        None if rate is None else require_rate("core:sample_rate", rate),
        sample_type.is_real,
        tuple(map(_capture, starts, segments)),
        tuple({**entry, "core:sample_start": _whole(entry, "core:sample_start") - first} for entry in annotations),
    )


def _parse(text: bytes) -> tuple[dict[str, Any], list[dict[str, Any]], list[dict[str, Any]]]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"its metadata is not valid JSON ({first_line(error)})") from error
    if not isinstance(document, dict) or not isinstance(document.get("global"), dict):
        raise InputError('its metadata has no "global" object')
    return document["global"], _objects(document, "captures"), _objects(document, "annotations")


def _objects(document: dict[str, Any], key: str) -> list[dict[str, Any]]:
    objects = document.get(key) or []
    if not isinstance(objects, list) or not all(isinstance(entry, dict) for entry in objects):
        raise InputError(f'"{key}" must be a list of objects')
    return objects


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
