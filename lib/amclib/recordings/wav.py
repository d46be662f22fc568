"""WAV: I/Q in stereo, or a receiver's audio."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from amclib.errors import InputError
from amclib.recordings.recording import CHUNK, Recording


def open_wav(path: Path) -> Recording:
    try:
        with path.open("rb") as raw, soundfile.SoundFile(raw) as file:
            rate, length, channels = file.samplerate, file.frames, file.channels
            if channels > 2:
                raise InputError(f"{path}: has {channels} channels, but audio has one and I/Q has two")
            audio_channel = 0 if channels == 1 else _audio_channel(file)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path}: not a WAV file, or a damaged one ({error.error_string})") from error

    def chunks() -> Iterator[np.ndarray]:
        with path.open("rb") as raw, soundfile.SoundFile(raw) as file:
            while len(frames := file.read(CHUNK, "float32", always_2d=True)):
                yield frames.view(np.complex64)[:, 0] if audio_channel is None else frames[:, audio_channel]

    return Recording(length, chunks, rate, is_real=audio_channel is not None)


def _audio_channel(file: soundfile.SoundFile) -> int | None:
    """Receivers often save their audio twice over, or beside a silent channel. I and Q are never so."""
    for frames in file.blocks(CHUNK, dtype="float32"):
        left, right = frames.T
        if frames.any():
            return 0 if np.array_equal(left, right) or not right.any() else None if left.any() else 1
    return None
