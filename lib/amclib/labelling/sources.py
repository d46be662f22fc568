"""Opening anything that can be labelled."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from amclib.datasets.annotation_labels import journalled_places
from amclib.datasets.annotations import Stretch, read_stretches, sigmf_recordings, stretch_of
from amclib.datasets.dataset import DataSet
from amclib.datasets.formats import frames_format, read_frames
from amclib.datasets.journal import read_journal
from amclib.errors import InputError
from amclib.labelling.examples import Examples
from amclib.labelling.signals import Signals, as_examples
from amclib.labels import WINDOW
from amclib.models.model import Model
from amclib.outputs.annotations import Annotation, Annotations
from amclib.outputs.sigmf_meta import Fields
from amclib.recordings.formats import open_recording
from amclib.recordings.playback import Playback
from amclib.records.report import Report
from amclib.runtime.playing import first_tuning, play
from amclib.scan.scanner import BandScanner


def open_examples(
    path: Path,
    model: Model,
    journal: Path | None,
    keep: Callable[[DataSet], DataSet] = lambda data: data,
    annotate: bool = True,
    **reading: Any,
) -> Examples:
    """A data set, a folder of SigMF, or a recording, which is scanned if it has no annotations.

    `keep` filters the examples, and `reading` is for `open_recording`. `annotate` lets labels be written into SigMF.
    """
    if frames_format(path) and not reading.get("format"):
        data = keep(read_frames(path))
        if data.length < model.window:
            raise InputError(f"{path}: its frames have {data.length} samples, and the model needs {model.window}")
        return Examples(data, journal)
    are_new, stretches = False, list[Stretch]()
    if path.is_dir():
        stretches = [stretch for file in sigmf_recordings(path) for stretch in read_stretches(file)]
    else:
        playback = open_recording(path, **reading)
        if playback.length is None:
            raise InputError(f"{path}: a pipe can't be labelled. Record it first")
        saved = read_journal(journal) if journal else {}
        places = list(playback.recording.annotations) or journalled_places(saved, path.name)
        are_new, places = not places, places or _scanned(playback, model)
        try:
            stretches = [stretch_of(path, playback, fields) for fields in places]
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
    stretches = [stretch for stretch in stretches if stretch.tuned_length >= WINDOW]
    if not stretches:
        raise InputError(f"{path}: it holds no {'annotated ' * path.is_dir()}signal to label")
    return Signals(keep(as_examples(path, stretches)), stretches, journal, are_new, annotate)


def _scanned(playback: Playback, model: Model) -> list[Fields]:
    growing, found, step = Annotations(), dict[int, Annotation](), playback.decimation

    def take(reports: list[Report]) -> None:
        found.update(map(growing.add, reports))

    play(playback, BandScanner(model, first_tuning(playback), take))
    return [each.fields(each.start * step, (each.end - each.start) * step) for each in found.values()]
