"""--sigmf and --annotate."""

from pathlib import Path

from amclib.errors import InputError
from amclib.outputs.sigmf_annotator import Annotator, RecordingAnnotator
from amclib.outputs.sigmf_meta import pair_of
from amclib.outputs.sigmf_recorder import Recorder
from amclib.recordings.playback import Playback
from amclib.records.tuning import Tuning


def is_same_recording(out: Path, source: str) -> bool:
    given = Path(source).expanduser()
    return given.is_file() and any(path.exists() and path.samefile(given) for path in pair_of(out))


def open_sigmf_output(
    source: str, playback: Playback | None, tuning: Tuning, out: Path | None, overwrite: bool, live: bool = False
) -> Annotator:
    """A recorder for `out`, or without one, an annotator of `source` itself."""
    if out is None:
        if playback is None or playback.recording.length is None:
            raise InputError("--annotate needs a SigMF recording. --sigmf OUT records this source")
        return RecordingAnnotator(Path(source).expanduser(), playback)
    if is_same_recording(out, source):
        raise InputError(f"{out} is the recording itself. --annotate adds annotations to it")
    return Recorder(out, tuning, overwrite, live)
