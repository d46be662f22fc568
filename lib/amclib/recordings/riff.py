"""What soundfile doesn't tell of a WAV file: where its samples really end, and the tuning in its `auxi` chunk."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO

MAGICS = (b"RIFF", b"RF64")
_WRAP = 1 << 32
_MOST_CHUNKS = 1000
_ID3_BYTES = 128


@dataclass(frozen=True)
class Layout:
    data_start: int
    data_bytes: int
    length_is_wrong: bool
    frequency: float | None


def read_layout(file: IO[bytes]) -> Layout | None:
    """None unless it is a little-endian WAV file with a data chunk."""
    size = file.seek(0, 2)
    if _read(file, 0, 4) not in MAGICS:
        return None
    chunks = {}
    for name, start, length in _chunks(file, 12):  # noqa: B007
        chunks[name] = start
        if name == b"data":
            break
    else:
        return None
    if b"ds64" in chunks and length == _WRAP - 1:
        length = int.from_bytes(_read(file, chunks[b"ds64"] + 8, 8), "little")
    # The field is zero when the recorder was killed, and wraps past 4 GB.
    fitting = (n for n in range(length, size - start + 1, _WRAP) if _only_chunks_follow(file, start + n + n % 2, size))
    real_length = next(fitting, size - start)
    chunks |= {name: at for name, at, _ in _chunks(file, start + real_length + real_length % 2)}
    auxi = _read(file, chunks[b"auxi"], 36) if b"auxi" in chunks else b""
    # SDR Console writes XML there.
    frequency = int.from_bytes(auxi[32:], "little") if len(auxi) == 36 and b"<" not in auxi[:3:2] else 0
    return Layout(start, real_length, real_length != length, float(frequency) or None)


def _read(file: IO[bytes], at: int, count: int) -> bytes:
    file.seek(at)
    return file.read(count)


def _chunks(file: IO[bytes], at: int) -> Iterator[tuple[bytes, int, int]]:
    """Each chunk's name, and the start and the stated length of its contents."""
    for _ in range(_MOST_CHUNKS):
        if len(header := _read(file, at, 8)) < 8:
            return
        name, length = struct.unpack("<4sI", header)
        yield name, at + 8, length
        at += 8 + length + length % 2


def _only_chunks_follow(file: IO[bytes], at: int, size: int) -> bool:
    if at >= size or (size - at == _ID3_BYTES and _read(file, at, 3) == b"TAG"):
        return True
    return any(
        name.strip().isalnum() and start + length <= size for name, start, length in islice(_chunks(file, at), 1)
    )
