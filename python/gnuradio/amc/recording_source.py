from collections.abc import Iterator

from amclib.recordings.formats import open_recording
from amclib.recordings.playback import Playback

from ._pmt import tags
from ._pmt.file_meta import read_header
from ._runtime.chunk_source import Chunk, ChunkSource


class recording_source(ChunkSource):
    """Plays a recording once, with `rx_rate`, `rx_freq` and `rx_time` tags. The arguments override what it says.

    `path` may be `-` for standard input. `start` and `duration` are in seconds. `audio` says whether a stereo WAV file
    is audio or I/Q. `channel` picks one of several, from 0. `playback.notes` tells what was inferred.
    """

    def __init__(
        self,
        path: str,
        samp_rate: float | None = None,
        center_freq: float | None = None,
        format: str = "",
        start: float = 0,
        duration: float | None = None,
        swap_iq: bool = False,
        audio: bool | None = None,
        channel: int | None = None,
    ) -> None:
        playback = open_recording(
            path, samp_rate, center_freq, format, start, duration, swap_iq, audio, read_header, channel
        )
        super().__init__("amc_recording_source", _tagged(playback))
        self.playback = playback


def _tagged(playback: Playback) -> Iterator[Chunk]:
    for samples, capture in playback.pieces():
        changes = capture.tuning_changes() if capture else {}
        yield samples, [(0, key, value) for key, value in tags.tuning_tags(changes)]
