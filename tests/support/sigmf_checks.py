"""Reading what we wrote as other programs do."""

import json
from pathlib import Path

import numpy as np
from sigmf import sigmffile


def validated(stem):
    """The metadata and the samples, which the sigmf package must accept."""
    recording = sigmffile.fromfile(f"{stem}.sigmf-meta")
    recording.validate()
    document = json.loads(Path(f"{stem}.sigmf-meta").read_text())
    for each in document["annotations"]:
        if each.get("core:generator") == "gr-amc":  # inspectrum draws no other
            assert each["core:sample_count"] > 0 and each["core:freq_lower_edge"] < each["core:freq_upper_edge"]
            assert each["core:sample_start"] + each["core:sample_count"] <= recording.sample_count
    return document, np.fromfile(f"{stem}.sigmf-data", np.complex64)


def labels(document):
    return [each.get("core:label") for each in document["annotations"]]


def save(stem, iq, annotations=(), rate=1e6, frequency=1e8):
    header = {"core:datatype": "cf32_le", "core:sample_rate": rate, "core:version": "1.0.0", "core:author": "Zoë"}
    captures = [{"core:sample_start": 0, "core:frequency": frequency}]
    document = {"global": header, "captures": captures, "annotations": list(annotations)}
    Path(f"{stem}.sigmf-meta").write_text(json.dumps(document))
    iq.tofile(f"{stem}.sigmf-data")
