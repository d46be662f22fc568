"""SDRangel's own format: a 32-byte header, and then 16-bit samples, or 24-bit ones in 32."""

import struct
import zlib
from pathlib import Path

import numpy as np

from amclib.errors import InputError
from amclib.recordings.raw import RAW_TYPES, SampleType, after_header
from amclib.recordings.recording import Capture, Recording

_HEADER = struct.Struct("<IQQIII")
_TYPES = {16: RAW_TYPES["cs16"], 24: SampleType(np.dtype("<i4"), bits=24)}
_LATEST_SECONDS = 1e11  # older versions stamp seconds, and newer ones milliseconds


def open_sdriq(path: Path) -> Recording:
    with path.open("rb") as file:
        header = file.read(_HEADER.size).ljust(_HEADER.size, b"\0")
    rate, frequency, stamp, bits, _, checksum = _HEADER.unpack(header)
    if bits not in _TYPES:
        raise InputError(f"its header gives {bits} bits a component, where SDRangel writes 16 or 24")
    samples = after_header(path, _TYPES[bits], _HEADER.size)
    capture = Capture(0, float(frequency), (stamp / 1000 if stamp > _LATEST_SECONDS else float(stamp)) or None)
    damage = () if zlib.crc32(header[:-4]) == checksum else ("the header's checksum is wrong: check these values",)
    return Recording(f"{bits}-bit sdriq", samples.length, samples, rate or None, captures=(capture,), notes=damage)
