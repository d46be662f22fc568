"""amc.recording_source."""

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
    for samples, capture in playback.pieces():
        values = {}
        if capture:
            values = {
                tags.RX_RATE: pmt.from_double(playback.sample_rate),
                tags.RX_FREQ: pmt.from_double(capture.frequency),
            }
            if capture.time is not None and capture.time >= 0:
                values[tags.RX_TIME] = tags.time_value(capture.time)
        yield samples, [(0, key, value) for key, value in values.items()]
