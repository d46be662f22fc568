"""`amclib.explain`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from amclib.errors import InputError
from amclib.explanations.attenuation import attenuation
from amclib.explanations.methods import METHODS, choose_method
from amclib.explanations.reading import Features, read_features
from amclib.explanations.reliability import agreement, reliability, support
from amclib.explanations.segments import combined, find_segments, weighty
from amclib.explanations.target import CHANNELS, GRADIENT_SAMPLES, AttributionTarget
from amclib.labels import match_label
from amclib.models.model import MAX_GROUP_SAMPLES, Model
from amclib.models.stack import amplitude_and_phase
from amclib.threads import use_one_torch_thread


@dataclass
class Explanation:
    """Every field has one entry for each row of the input. Those that follow from the scores are made on first use."""

    scores: np.ndarray
    """(n, 2, k * window), signed."""
    samples: np.ndarray
    """(n, k * window): what the network saw, after its normalisation."""
    targets: np.ndarray
    """(n,) the index of the label whose logit is explained."""
    method: str
    channels: str
    model: Model = field(repr=False)

    @property
    def labels(self) -> list[str]:
        return [self.model.labels[target] for target in self.targets]

    @cached_property
    def sample_scores(self) -> np.ndarray:
        """(n, k * window): both channels together."""
        return combined(self.scores, self.method)

    @cached_property
    def segments(self) -> list[np.ndarray]:
        """Rows of [left, right, weight]."""
        return [find_segments(row) for row in self.sample_scores]

    @cached_property
    def weighty(self) -> np.ndarray:
        """(n, k * window): whether each sample is in a weighty segment."""
        return np.array([weighty(segments) for segments in self.segments], bool).reshape(self.samples.shape)

    @cached_property
    def features(self) -> list[Features]:
        return list(map(read_features, self.samples, self.weighty))

    @cached_property
    def reliability(self) -> np.ndarray:
        """(n,) from 0 to 1."""
        probabilities = self.model.classify(self.samples)[np.arange(len(self.targets)), self.targets]
        supports = np.array([self._support(row) for row in range(len(self.targets))])
        agreements = np.array(list(map(agreement, self.labels, self.features)))
        return reliability(probabilities * self.samples.any(1), supports, agreements)

    def _support(self, row: int) -> float:
        found = support(self.model, self.samples[row], self.weighty[row])
        return float((self.second_pass[row] if found is None else found)[self.targets[row]])

    @cached_property
    def second_pass(self) -> np.ndarray:
        """(n, labels): the probabilities once the stretches that score little have been attenuated."""
        return self.model.classify(self.samples * attenuation(self.sample_scores))


def label_index(model: Model, label: str) -> int:
    if (name := match_label(str(label), model.labels)) is None:
        raise InputError(f"the model has no label {label!r}. It has {', '.join(model.labels)}")
    return model.labels.index(name)


def check_channels(channels: str) -> str:
    if str(channels).lower() not in CHANNELS:
        raise InputError(f'channels must be "iq" or "ap", not {channels!r}')
    return channels.lower()


def explain(
    model: Model,
    iq: np.ndarray,
    method: str = "integrated_gradients",
    label: str | list[str] | None = None,
    channels: str = "iq",
) -> Explanation:
    """Scores for the logit of `label` (one, or one for each row), or of each row's likeliest label.

    `iq` is complex (n, k * window). `channels` is "iq", or "ap" for amplitude and phase.
    """
    with torch.inference_mode(False), torch.no_grad():
        method, channels = choose_method(model, method), check_channels(channels)
        planar = model.prepare(iq)[0]
        rows, length = len(planar), planar.shape[1] * model.window
        if length > MAX_GROUP_SAMPLES:
            raise InputError(f"at most {MAX_GROUP_SAMPLES} samples are explained as one decision, not {length}")
        targets = model.classify(iq).argmax(1) if label is None else _named_targets(model, label, rows)
        inputs = amplitude_and_phase(planar) if channels == "ap" else planar
        target = AttributionTarget(model, inputs, channels, torch.from_numpy(targets).to(model.device))
        scores = _in_batches(METHODS[method], target)
    samples = torch.complex(planar[:, :, 0], planar[:, :, 1]).reshape(rows, length).cpu().numpy()
    finite = scores.nan_to_num(0, 0, 0).transpose(1, 2).reshape(rows, 2, length).cpu().numpy()
    return Explanation(finite, samples, targets, method, channels, model)


def _in_batches(method: Callable[[AttributionTarget], Tensor], target: AttributionTarget) -> Tensor:
    """Whole batches go to as many threads as torch may use. Its own split of such small operations gains little."""
    inputs, scores = target.inputs, torch.empty_like(target.inputs)
    threads = torch.get_num_threads() if inputs.is_cpu else 1
    step = max(1, min(2 * GRADIENT_SAMPLES // inputs.shape[1:].numel(), -(-len(inputs) // threads)))
    batches = [slice(start, start + step) for start in range(0, len(inputs), step)]

    @torch.no_grad()
    def fill(rows: slice) -> None:
        scores[rows] = method(target.rows(rows))

    if threads == 1 or len(batches) < 2:
        for rows in batches:
            fill(rows)
    else:
        with ThreadPoolExecutor(threads, initializer=use_one_torch_thread) as pool:
            list(pool.map(fill, batches))
    return scores


def _named_targets(model: Model, label: str | list[str], rows: int) -> np.ndarray:
    names = [label] * rows if isinstance(label, str) else label
    if len(names) != rows:
        raise InputError(f"label must be one name or a list of {rows}, not of {len(names)}")
    return np.array([label_index(model, name) for name in names], np.int64)
