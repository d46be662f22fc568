"""amc.recording_source."""

from collections import deque
from collections.abc import Iterator

import pmt

from amclib.recordings.formats import Playback, open_recording

from . import tags
from .chunk_source import Chunk, ChunkSource


class recording_source(ChunkSource):
    """Plays a recording once, with `rx_rate`, `rx_freq` and `rx_time` tags. The arguments override what it says."""

    def __init__(
        self, path: str, samp_rate: float | None = None, center_freq: float | None = None, format: str = ""
    ) -> None:
        playback = open_recording(path, samp_rate, center_freq, format)
        super().__init__("amc_recording_source", _tagged(playback))
        self.playback = playback


def _tagged(playback: Playback) -> Iterator[Chunk]:
    waiting = deque([(0, tags.RX_RATE, pmt.from_double(playback.sample_rate))])
    for capture in playback.captures:
        waiting.append((capture.start, tags.RX_FREQ, pmt.from_double(capture.frequency)))
        if capture.time is not None and capture.time >= 0:
            waiting.append((capture.start, tags.RX_TIME, tags.time_value(capture.time)))
    start = 0
    for samples in playback.chunks():
        due = []
        while waiting and waiting[0][0] < start + len(samples):
            offset, key, value = waiting.popleft()
            due.append((offset - start, key, value))
        yield samples, due
        start += len(samples)
