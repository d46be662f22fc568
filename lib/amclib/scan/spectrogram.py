"""A block of the stream with its spectrogram, and the recent blocks that signals are cut from."""

from collections import deque
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import torch

from amclib.measure.clipping import is_clipped

ROW_FRAMES = 8
BLOCK_SECONDS = 0.025
HISTORY_SAMPLES = 1 << 23
_CONSTANT = np.array([-0.5, 1, -0.5]) * (2 / 3) ** 0.5  # what the window makes of a constant 1
_LARGEST_SAMPLE = 1e12  # its square, summed over a block, still fits float32


def fft_size(sample_rate: float) -> int:
    """Bins of about 2.5 kHz part the narrowest common channels."""
    return int(np.clip(2 ** np.round(np.log2(sample_rate / 2500)), 256, 2048))


def block_length(sample_rate: float, live: bool) -> int:
    """Behind a radio a shorter block reports sooner, unless it is so fast that throughput counts for more."""
    row, seconds = fft_size(sample_rate) * ROW_FRAMES, BLOCK_SECONDS / (2 if live and sample_rate < 5e6 else 1)
    return row * int(np.clip(round(seconds * sample_rate / row), 4, 32))


@cache
def _window(size: int) -> torch.Tensor:
    """Hann, scaled so that the bins sum to the mean power. The alternating sign moves zero to the middle bin."""
    hann = torch.hann_window(size)
    return (hann / (size * hann.square().sum()).sqrt() * (1 - 2 * (torch.arange(size) % 2))).repeat_interleave(2)


def _power(samples: np.ndarray, size: int, before: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The spectrogram, and the complex values of the three bins at its centre."""
    padded = samples
    if rest := len(samples) % size:
        # The last frame reaches back, since zeros after a signal would splatter it over the band.
        last = np.concatenate([np.zeros(size, np.complex64), before, samples])[-size:]
        padded = np.concatenate([samples[:-rest], last])
    parts, centres = [], []
    for frames in torch.from_numpy(padded.view(np.float32)).view(-1, 2 * size).split((1 << 15) // size):
        spectra = torch.fft.fft(torch.view_as_complex((frames * _window(size)).view(-1, size, 2)))
        parts.append((spectra * spectra.conj()).real.contiguous())
        centres.append(spectra.numpy()[:, size // 2 - 1 : size // 2 + 2].astype(np.complex128))
    return torch.cat(parts).numpy(), np.concatenate(centres)


@dataclass
class Block:
    start: int
    samples: np.ndarray
    power: np.ndarray
    """(frames, bins), from the lowest frequency up. Frames don't overlap."""
    mean: np.ndarray
    centre: np.ndarray
    offset: complex = 0j
    """The constant that has been taken out of `power` and `mean`, but not out of `samples`."""

    @classmethod
    def of(cls, samples: np.ndarray, start: int, size: int, before: np.ndarray) -> "Block":
        """Takes `samples` over, and zeroes those that aren't finite. `before` are the samples just before them."""
        with np.errstate(invalid="ignore", over="ignore"):
            power, centre = _power(samples, size, before)
            mean = power.mean(0)
            if not mean.sum() < _LARGEST_SAMPLE**2:
                samples[~(abs(samples) < _LARGEST_SAMPLE)] = 0
                power, centre = _power(samples, size, before)
                mean = power.mean(0)
        return cls(start, samples, power, mean.astype(np.float64), centre)

    def split(self, row: int) -> list["Block"]:
        """Before the offset is removed."""
        frame = row * ROW_FRAMES
        parts = zip(
            (self.start, self.start + frame * self.size),
            np.split(self.samples, [frame * self.size]),
            np.split(self.power, [frame]),
            np.split(self.centre, [frame]),
            strict=True,
        )
        return [
            Block(start, samples, power, power.mean(0, dtype=float), centre) for start, samples, power, centre in parts
        ]

    def remove_offset(self, offset: complex) -> None:
        if offset != self.offset:
            bins, self.offset = slice(self.size // 2 - 1, self.size // 2 + 2), offset
            self.power[:, bins] = power = np.square(abs(self.centre - offset * _CONSTANT))
            self.mean[bins] = power.mean(0)
            if count := len(power) // ROW_FRAMES:
                self.rows[:, bins] = power[: count * ROW_FRAMES].reshape(count, ROW_FRAMES, -1).mean(1)

    @property
    def frame_means(self) -> np.ndarray:
        means: np.ndarray = self.centre[:, 1] / _CONSTANT[1]
        return means

    @property
    def end(self) -> int:
        return self.start + len(self.samples)

    @property
    def size(self) -> int:
        return int(self.power.shape[1])

    @cached_property
    def is_clipped(self) -> bool:
        return is_clipped(self.samples)

    @cached_property
    def rows(self) -> np.ndarray:
        """Means of `ROW_FRAMES` frames, in which a short burst stands out more than in `mean`."""
        count = len(self.power) // ROW_FRAMES
        if not count:
            return self.mean[None]
        rows: np.ndarray = self.power[: count * ROW_FRAMES].reshape(count, ROW_FRAMES, -1).mean(1)
        return rows


class History:
    def __init__(self) -> None:
        self._blocks: deque[Block] = deque()

    @property
    def start(self) -> int:
        return self._blocks[0].start

    @property
    def end(self) -> int:
        return self._blocks[-1].end

    def add(self, block: Block, needed_from: int) -> None:
        self._blocks.append(block)
        while self._blocks[0].end <= min(max(needed_from, block.end - HISTORY_SAMPLES), block.start):
            self._blocks.popleft()

    def _between(self, start: int, end: int) -> list[Block]:
        return [block for block in self._blocks if block.start < end and block.end > start]

    def offset_power(self, start: int, end: int) -> float:
        return max((abs(block.offset) ** 2 for block in self._between(start, end)), default=0.0)

    def is_clipped(self, start: int, end: int) -> bool:
        return any(block.is_clipped for block in self._between(start, end)[:4])

    def cut(self, start: int, end: int, length: int, without_offset: bool = False) -> np.ndarray:
        """These samples, followed by zeros up to `length`."""
        samples = np.zeros(length, np.complex64)
        for block in self._blocks:
            first, last = max(start, block.start), min(end, block.end)
            if first < last:
                samples[first - start : last - start] = block.samples[first - block.start : last - block.start]
                if without_offset and block.offset:
                    samples[first - start : last - start] -= np.complex64(block.offset)
        return samples
