"""Opening a recording by its extension, as a stream of complex samples."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from amclib.errors import InputError, require_number, require_rate
from amclib.recordings import analytic
from amclib.recordings.raw import RAW_TYPES, open_raw
from amclib.recordings.recording import Capture, Recording

FORMATS = (*RAW_TYPES, "wav")
_ALIASES = {"cfile": "cf32", "fc32": "cf32", "sc16": "cs16"}


@dataclass(frozen=True)
class Playback:
    """A recording as the blocks get it. Real samples become complex ones at half the rate, around a quarter of it."""

    recording: Recording
    sample_rate: float
    decimation: int
    shift_hz: float
    captures: tuple[Capture, ...]

    @property
    def length(self) -> int:
        return -(-self.recording.length // self.decimation)

    def pieces(self) -> Iterator[tuple[np.ndarray, Capture | None]]:
        """The samples in order, each piece with the capture that starts at its first sample, if one does."""
        chunks = self.recording.chunks()
        waiting, offset = deque(self.captures), 0
        for samples in analytic.to_complex(chunks) if self.recording.is_real else chunks:
            while len(samples):
                capture = None
                while waiting and waiting[0].start <= offset:
                    capture = waiting.popleft()
                count = min(len(samples), waiting[0].start - offset) if waiting else len(samples)
                yield samples[:count], capture
                samples, offset = samples[count:], offset + count


def open_recording(
    path: str | PathLike[str], sample_rate: float | None = None, frequency: float | None = None, format: str = ""
) -> Playback:
    """`sample_rate`, `frequency` and `format` override what the file says."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"{file}: {'not a regular file' if file.exists() else 'no such file'}")
    recording = _open(file, format.lower())
    if not recording.length:
        raise InputError(f"{file}: holds no samples")
    rate = recording.sample_rate if sample_rate is None else require_rate("the sample rate", sample_rate)
    if rate is None:
        raise InputError(f"{file}: the file doesn't give its sample rate. Give it, as in --rate 2.4M")
    decimation, shift = (analytic.DECIMATION, rate / 4) if recording.is_real else (1, 0.0)
    captures, tuned = [], 0.0
    for capture in recording.captures:
        tuned = tuned if capture.frequency is None else capture.frequency
        centre = tuned if frequency is None else require_number("the frequency", frequency)
        captures.append(replace(capture, start=capture.start // decimation, frequency=centre + shift))
    return Playback(recording, rate / decimation, decimation, shift, tuple(captures))


def _open(file: Path, format: str) -> Recording:
    if format and format not in FORMATS:
        raise InputError(f"the format must be one of {', '.join(FORMATS)}, not {format!r}")
    extension = file.suffix.lower().lstrip(".")
    kind = format or _ALIASES.get(extension, extension)
    if kind in RAW_TYPES:
        return open_raw(file, kind)
    if kind == "wav":
        from amclib.recordings.wav import open_wav

        return open_wav(file)
    from amclib.recordings import sigmf_files

    if file.name.lower().endswith((sigmf_files.META, sigmf_files.DATA, *sigmf_files.ARCHIVES)):
        return sigmf_files.open_sigmf(file)
    raise InputError(f"{file}: unknown format, since the name doesn't say it. Give --format {'|'.join(FORMATS)}")
