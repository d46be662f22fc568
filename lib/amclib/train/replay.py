"""Embeddings to learn a head from: of a user's examples, and of what a model knows already."""

import numpy as np
import torch
from torch import Tensor

from amclib.datasets.dataset import DataSet
from amclib.models.model import Model
from amclib.models.native import NativeModel
from amclib.models.network import CALIBRATED_WINDOWS, pooled_length
from amclib.models.weights import Memory
from amclib.synth import channel, waves
from amclib.synth.draw import Draw, turn
from amclib.synth.pool import LENGTH, OUTLIER, Pool

REMEMBERED = 128
"""Embeddings of each label that a model file keeps."""
_SIZES = (1, 2, 4, 8, 16, 32)
_MOST_FRAMES = 1500  # of each label
_SAMPLES_PER_LABEL, _SAMPLES_IN_ALL = 1 << 22, 1 << 25
_POOL_ROWS, _BATCH_ROWS, _BATCHES = 1500, 32, 80
_OUTLIER_WEIGHT = 0.3  # a new label is often one of the waveforms that the model learnt to doubt
_COPIES = 8


def joined(parts: list[Memory]) -> Memory:
    return Memory(*map(torch.cat, zip(*parts, strict=True)))


def _groups(embeddings: Tensor, classes: Tensor) -> Memory:
    """From (n, windows, size), a stretch of each usual length that fits."""
    windows, parts = embeddings.shape[1], []
    for size in (size for size in _SIZES if size <= windows):
        first = int(torch.randint(windows - size + 1, ()))
        parts.append(Memory(embeddings[:, first : first + size].mean(1), torch.full_like(classes, size), classes))
    return joined(parts)


def _pooled_across(memory: Memory) -> Memory:
    """With the larger groups that a block makes and short frames lack, as means of frames with one label."""
    parts = [memory]
    for label in memory.classes.unique().tolist():
        own = memory.classes == label
        largest = int(memory.windows[own].max())
        rows = memory.embeddings[own & (memory.windows == largest)].float()
        for size in (size for size in _SIZES if size > largest):
            # A few frames, some counted several times, since a real group is of one signal and not of many.
            shares = torch.rand(len(rows), min(size // largest + 1, 6), 1).pow(3) + 1e-6
            means = (rows[torch.randint(len(rows), shares.shape[:2])] * shares).sum(1) / shares.sum(1)
            parts.append(Memory(means, torch.full((len(rows),), size), torch.full((len(rows),), label)))
    return joined(parts)


def _disturbed(iq: Tensor, draw: Draw) -> Tensor:
    """Frames as another reception might give them: a little off in rate and frequency, and noisier."""
    length = iq.shape[1]
    stretched = round(length * draw.shared_log_uniform(0.9, 1.1))
    bins = (torch.fft.fftfreq(min(length, stretched)) * min(length, stretched)).round().long()
    spectrum = iq.new_zeros(len(iq), stretched)
    spectrum[:, bins] = torch.fft.fft(iq)[:, bins]
    places = (torch.arange(length) + draw.shared.randrange(min(length // 8, 128))) % stretched
    iq = waves.unit_power(torch.fft.ifft(spectrum)[:, places])
    iq = iq * turn(draw.normal() * 0.004 * torch.arange(length) + draw.uniform(0, 1))
    return channel.add_noise(iq, draw, draw.uniform(10, 40))


def examples(model: Model, data: DataSet, numbers: Tensor, seed: int) -> Memory:
    """`numbers` gives the class that each of the data's labels becomes."""
    length = pooled_length(data.length, model.window)
    budget, source, parts = min(_SAMPLES_PER_LABEL, _SAMPLES_IN_ALL // len(data.labels)), Draw(seed), []
    chosen = data.sample(min(_MOST_FRAMES, max(budget // length, 8)), seed)
    for label, number in enumerate(numbers.tolist()):
        iq = torch.from_numpy(data.read(chosen[data.classes[chosen] == label])[:, :length])
        iq = waves.unit_peak(iq)
        for copy in range(int(np.clip(budget // iq.numel(), 1, 24))):
            draw = source.fork(len(iq))
            varied = _disturbed(iq, draw) if copy % 3 else iq * draw.phasor()
            parts.append(_groups(model.embeddings(varied.numpy()), torch.full((len(iq),), number)))
    return _pooled_across(joined(parts))


def old_knowledge(model: NativeModel, seed: int) -> tuple[Memory, Tensor]:
    """Embeddings that cover the model's labels without its training data, and how much each counts."""
    parts, weights = [], []
    if model.card.is_from_synthesiser:
        pool, length = Pool(seed, _POOL_ROWS), min(CALIBRATED_WINDOWS * model.window, LENGTH)
        for _ in range(_BATCHES):
            iq, classes = pool.batch(_BATCH_ROWS, length)
            parts.append(_groups(model.embeddings(iq.numpy()), classes))
        classes = torch.cat([part.classes for part in parts])
        weights.append(torch.where(classes == OUTLIER, _OUTLIER_WEIGHT, 1) / classes.bincount()[classes])
    if model.weights.memory is not None:
        parts.append(_pooled_across(_interpolated(model.weights.memory)))
        weights.append(1 / parts[-1].classes.bincount()[parts[-1].classes])
    return joined(parts), torch.cat(weights)


def _interpolated(memory: Memory) -> Memory:
    """With points between and a little beyond those of one label, which fill out so small a sample."""
    embeddings, order = memory.embeddings.float(), memory.classes.argsort(stable=True)
    counts = memory.classes.bincount()
    firsts, parts = counts.cumsum(0) - counts, [memory._replace(embeddings=embeddings)]
    for _ in range(_COPIES):
        others = order[firsts[memory.classes] + (torch.rand(len(order)) * counts[memory.classes]).long()]
        moved = embeddings.lerp(embeddings[others], torch.rand(len(order), 1) * 0.7 - 0.25)
        parts.append(memory._replace(embeddings=moved))
    return joined(parts)


def sample_of(memory: Memory) -> Memory:
    """What a model file keeps."""
    order = torch.randperm(len(memory.classes))
    rows = torch.cat([order[memory.classes[order] == label][:REMEMBERED] for label in memory.classes.unique()])
    return Memory(memory.embeddings[rows].half(), memory.windows[rows], memory.classes[rows])


def remember(model: Model, data: DataSet, seed: int) -> Memory:
    rows = data.sample(REMEMBERED, seed)
    length = pooled_length(data.length, model.window)
    parts = [
        _groups(model.embeddings(data.read(part)[:, :length]), torch.from_numpy(data.classes[part]).long())
        for part in np.array_split(rows, -(-len(rows) // REMEMBERED))
    ]
    return sample_of(joined(parts))
