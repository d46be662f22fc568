"""Counting what is lost under strain, and saying so without flooding the log."""

import logging
import math
import threading
import time
from collections import Counter

_QUIET_SECONDS = 10.0


class Losses:
    def __init__(self, owner: str, log: logging.Logger | None = None) -> None:
        self._owner, self._log = owner, log or logging.getLogger("amclib")
        self.counts: Counter[str] = Counter()
        """By what was lost, such as "reports" or "samples"."""
        self._untold: dict[str, str] = {}
        self._told_at: dict[str, float] = {}
        self._lock = threading.Lock()

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    def add(self, count: int, what: str, why: str) -> None:
        """The first loss of a kind is logged at once, and later ones at most every ten seconds."""
        if count:
            with self._lock:
                self.counts[what] += count
                self._untold[what] = why
                if time.monotonic() - self._told_at.get(what, -math.inf) >= _QUIET_SECONDS:
                    self._tell(what)

    def flush(self) -> None:
        """Logs the counts that have grown since they were last logged."""
        with self._lock:
            for what in list(self._untold):
                self._tell(what)

    def _tell(self, what: str) -> None:
        self._told_at[what] = time.monotonic()
        self._log.warning("%s: %s. Lost %s so far: %d", self._owner, self._untold.pop(what), what, self.counts[what])
