"""Writing SigMF: a whole recording at once, or a metadata file that grows and is whole at every moment."""

import json
from collections.abc import Hashable, Iterable
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import sigmf

from amclib.errors import InputError
from amclib.files import replacing
from amclib.outputs.documents import iso_time
from amclib.recordings.sigmf_files import DATA, META

GENERATOR = "gr-amc"
EXTENSION = {"name": "amc", "version": "1.0.0", "optional": True}
SAMPLE = np.dtype("<c8")
Fields = dict[str, Any]


def pair_of(path: Path) -> tuple[Path, Path]:
    """The metadata and the data of the recording that `path` names, with any of SigMF's extensions or with none."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the recording, as in {path / 'site'}")
    stem = path.stem if path.suffix.lower() in (META, DATA, ".sigmf") else path.name
    return path.with_name(stem + META), path.with_name(stem + DATA)


def new_header(sample_rate: float) -> Fields:
    header = {"core:datatype": "cf32_le", "core:sample_rate": sample_rate, "core:version": sigmf.__specification__}
    return {**header, "core:recorder": GENERATOR}


def new_capture(sample_start: int, frequency: float, time: float | None = None) -> Fields:
    capture, stamp = {"core:sample_start": sample_start, "core:frequency": frequency}, iso_time(time)
    return {**capture, "core:datetime": stamp} if stamp else capture


def write_meta(path: Path, header: Fields, captures: Iterable[Fields], annotations: Iterable[Fields]) -> None:
    """Sorts the annotations, and declares our `amc:` keys."""
    meta = MetaFile(path, {"global": header, "captures": captures, "annotations": annotations})
    meta.save(*meta.snapshot())


def write_recording(
    path: Path, samples: np.ndarray, header: Fields, captures: Iterable[Fields], annotations: Iterable[Fields]
) -> Path:
    """Returns the metadata's path. That file comes last, so an interruption leaves no recording with a part missing."""
    meta_path, data_path = pair_of(path)
    with replacing(data_path) as partial:
        np.asarray(samples, SAMPLE).tofile(partial)
    write_meta(meta_path, header, captures, annotations)
    return meta_path


def _line(fields: Fields) -> bytes:
    return b"\n    " + json.dumps(fields).encode()


class MetaFile:
    """Each entry is kept as its line of text, so that saving thousands of them takes milliseconds."""

    def __init__(self, path: Path, document: Fields) -> None:
        self.path, self.size = path, 0
        header = dict(document["global"])
        extensions = header.get("core:extensions") or []
        if EXTENSION["name"] not in (extension.get("name") for extension in extensions):
            header["core:extensions"] = [*extensions, EXTENSION]
        others = {key: value for key, value in document.items() if key not in ("global", "captures", "annotations")}
        self._head = json.dumps({"global": header, **others}, indent=2).removesuffix("\n}").encode()
        self._captures = [_line(capture) for capture in document.get("captures") or []]
        self._annotations: dict[Hashable, tuple[int, bytes]] = {}
        self._earlier: set[bytes] = set()
        for number, annotation in enumerate(document.get("annotations") or []):
            self.annotate(("earlier", number), annotation)
        self._earlier = {line for _, line in self._annotations.values()}
        self.changed = True

    def add_capture(self, fields: Fields) -> None:
        self._captures.append(_line(fields))
        self.changed = True

    def annotate(self, key: Hashable, fields: Fields) -> None:
        """Replaces the annotation with this key. One that the file had from an earlier scan isn't added again."""
        self._annotations.pop(key, None)
        if (line := _line(fields)) not in self._earlier:
            self._annotations[key] = fields.get("core:sample_start") or 0, line
        self.changed = True

    def snapshot(self) -> tuple[list[bytes], list[bytes]]:
        self.changed = False
        return list(self._captures), [line for _, line in sorted(self._annotations.values(), key=itemgetter(0))]

    def save(self, captures: list[bytes], annotations: list[bytes]) -> None:
        """Takes a `snapshot`, so that the slow part needs no lock."""
        with replacing(self.path) as partial, partial.open("wb") as file:
            file.write(self._head)
            for name, lines in (("captures", captures), ("annotations", annotations)):
                file.write(f',\n  "{name}": ['.encode())
                file.writelines(b"," * bool(number) + line for number, line in enumerate(lines))
                file.write(b"\n  ]")
            file.write(b"\n}\n")
            self.size = file.tell()
