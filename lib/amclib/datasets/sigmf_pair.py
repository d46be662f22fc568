"""Writing a whole SigMF recording at once."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import sigmf

from amclib.files import replacing
from amclib.outputs.annotations import GENERATOR
from amclib.outputs.documents import iso_time
from amclib.outputs.sigmf_meta import Fields, MetaFile, pair_of


def write_pair(
    path: Path,
    pieces: Iterable[np.ndarray],
    rate: float,
    annotations: list[Fields],
    frequency: float = 0.0,
    time: float | None = None,
) -> int:
    """Returns the bytes written. The metadata appears last, so a recording that has it is whole."""
    meta_path, data_path = pair_of(path)
    with replacing(data_path) as partial, partial.open("wb") as file:
        size = sum(file.write(piece.astype("<c8").tobytes()) for piece in pieces)
    header = {"core:datatype": "cf32_le", "core:sample_rate": rate, "core:version": sigmf.__specification__}
    capture = {"core:sample_start": 0, "core:frequency": frequency}
    captures = [{**capture, "core:datetime": stamp} if (stamp := iso_time(time)) else capture]
    document = {"global": {**header, "core:recorder": GENERATOR}, "captures": captures, "annotations": annotations}
    meta = MetaFile(meta_path, document)
    meta.save(*meta.snapshot())
    return size + meta.size
