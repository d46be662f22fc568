"""The receiver's DC spike: a constant in the samples, and a little wander around it."""

import numpy as np

from amclib.scan.spectrogram import Block

_REACH = 3  # bins to each side: the window's main lobe, and the wander
_LEAST_FRAMES = 4
_KEYED = 0.7
_MOST_WANDER = 30.0  # times the noise, until a classification shows that more is only a carrier


class Spike:
    """The constant is taken out of each block's spectrogram, so that what overlaps it keeps its shape."""

    def __init__(self, first: Block) -> None:
        self.bins = slice(first.size // 2 - _REACH, first.size // 2 + _REACH + 1)
        self._offset = 0j
        self._is_signal = False
        self.remove(first)
        beside = min(first.mean[[self.bins.start - 1, self.bins.stop]].min(), 3 * np.median(first.mean))
        self.wander = np.minimum(self._steady(first), _MOST_WANDER * beside + abs(self._offset) ** 2 / 100)
        """Power in each of `bins`."""

    def remove(self, block: Block) -> None:
        means = block.frame_means
        if len(means) >= _LEAST_FRAMES and not self._is_signal and not _is_keyed(means):
            # Frames count for less while something else is on nearby.
            nearby = block.power[:, self.bins][:, [0, 1, -2, -1]].mean(1, dtype=np.float64)
            spread = nearby + np.square(abs(means - np.median(means.real) - 1j * np.median(means.imag)))
            weights = 1 / (spread + np.median(spread) / 2 + 1e-60)
            offset = complex(np.sum(weights * means) / weights.sum())
            self._offset = offset if abs(offset) ** 2 * weights.sum() > 2 else 0j
        block.remove_offset(self._offset)

    def update(self, block: Block, busy: np.ndarray) -> None:
        self._is_signal &= bool(busy[block.size // 2])
        self.wander = np.minimum(self._steady(block), self.wander * np.where(busy[self.bins], 1, 1.1))

    def accept(self, block: Block) -> None:
        """What looked like a signal at the centre is the spike, which has grown."""
        self.wander, self._is_signal = self._steady(block), False

    def reject(self) -> float:
        """The spike is a station's carrier, for as long as that is on. Returns the power that was hidden."""
        hidden = abs(self._offset) ** 2 + float(self.wander.sum())
        self._offset, self.wander, self._is_signal = 0j, np.zeros_like(self.wander), True
        return hidden

    def _steady(self, block: Block) -> np.ndarray:
        """What is always there at the centre. Something keyed is not, and a signal that is wide is no spike."""
        level: np.ndarray = np.minimum(block.mean[self.bins], 2 * block.rows[:, self.bins].min(0))
        beside = block.mean[[self.bins.start - 1, self.bins.stop]].max()
        return level if level[_REACH] > 2 * beside else np.zeros_like(level)


def _is_keyed(means: np.ndarray) -> bool:
    """Whether they vary along one line, as those of a carrier exactly at the centre do when it is modulated."""
    changes = means - means.mean()
    power = np.sort(np.square(abs(changes)))
    if power[-len(power) // 6 :].sum() > 0.75 * power.sum():  # something brief, beside a constant
        return False
    return bool(abs(np.square(changes).sum()) > max(_KEYED, 2.5 / len(means) ** 0.5) * power.sum())
