"""Playing a recording into an engine, without a flowgraph."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from amclib.recordings.playback import Playback
from amclib.records.tuning import Tuning


class Target(Protocol):
    """Such as an `Engine`, or a SigMF recorder."""

    def feed(self, samples: np.ndarray) -> None: ...
    def retune(self, **changes: float) -> None: ...
    def finish(self) -> None: ...


def first_tuning(playback: Playback) -> Tuning:
    return Tuning(playback.sample_rate, playback.captures[0].frequency or 0.0)


def play(playback: Playback, *targets: Target, progress: Callable[[int], None] = lambda _: None) -> None:
    """Retunes the targets at each capture, and finishes them even after an error. `progress` gets a sample count."""
    played = 0
    try:
        for samples, capture in playback.pieces():
            for target in targets:
                if capture:
                    target.retune(**capture.tuning_changes())
                target.feed(samples)
            progress(played := played + len(samples))
    finally:
        for target in targets:
            target.finish()
