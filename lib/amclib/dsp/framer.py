"""Cutting a stream into rows of equal length."""

import numpy as np


class Framer:
    def __init__(self, length: int) -> None:
        self.length = length
        self._held = np.empty(length, np.complex64)
        self.held = 0
        """Samples that wait for the rest of their row."""

    def push(self, samples: np.ndarray) -> np.ndarray:
        """The rows (n, length) that these samples complete, in new memory."""
        rows = (self.held + len(samples)) // self.length
        whole = np.empty(rows * self.length, np.complex64)
        if rows:
            taken = len(whole) - self.held
            whole[: self.held], whole[self.held :] = self._held[: self.held], samples[:taken]
            samples, self.held = samples[taken:], 0
        self._held[self.held : self.held + len(samples)] = samples
        self.held += len(samples)
        return whole.reshape(rows, self.length)

    def flush(self) -> np.ndarray:
        """The unfinished row."""
        rest, self.held = self._held[: self.held].copy(), 0
        return rest
