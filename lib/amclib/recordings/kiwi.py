"""KiwiSDR's I/Q WAV: short `data` chunks of 16-bit samples, each after a `kiwi` chunk with its GPS time."""

import struct
from pathlib import Path
from typing import IO

from amclib.errors import InputError
from amclib.recordings.raw import RAW_TYPES, Segments
from amclib.recordings.recording import Capture, Recording
from amclib.recordings.riff import chunks

_WEEK_SECONDS = 7 * 86_400


def is_kiwi(file: IO[bytes]) -> bool:
    return next((name for name, _, _ in chunks(file) if name in (b"kiwi", b"data")), b"") == b"kiwi"


def open_kiwi(path: Path) -> Recording:
    """The samples come over a network, so a jump in the GPS time marks a gap."""
    sample_type, size = RAW_TYPES["cs16"], path.stat().st_size
    rate, stamp, expected, total = 0, 0.0, 0.0, 0
    stretches: list[tuple[int, int]] = []
    captures = [Capture()]
    with path.open("rb") as file:
        for name, start, length in chunks(file, most=size):
            head = file.read(16).ljust(16, b"\0")
            if name == b"fmt ":
                channels, rate, bits = struct.unpack("<2xHI6xH", head)
                if (channels, bits) != (2, 16):
                    raise InputError(f"it has {channels} channels of {bits} bits, where a KiwiSDR writes 2 of 16")
            elif name == b"kiwi":
                seconds, nanoseconds = struct.unpack_from("<2xII", head)
                stamp = seconds + 1e-9 * nanoseconds
            elif name == b"data" and rate:
                count = min(length, size - start) // sample_type.size
                lost = round(((stamp - expected + _WEEK_SECONDS / 2) % _WEEK_SECONDS - _WEEK_SECONDS / 2) * rate)
                if stamp and expected and lost > count / 2:
                    captures.append(Capture(total, lost_samples=lost))
                # The first chunk's stamp is stale, and a receiver without GPS sends 0.
                expected = stamp + count / rate if stamp and stretches else 0.0
                stretches.append((start, count))
                total += count
            elif not name.strip().isalnum():  # such as the zeros that a power cut leaves
                break
    samples = Segments(lambda: path.open("rb"), sample_type, stretches)
    return Recording("KiwiSDR WAV of I/Q", total, samples, rate, captures=tuple(captures))
