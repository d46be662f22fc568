"""Adding labels to a model from a few examples. Its network stays frozen, and a small head corrects its logits."""

import copy
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from amclib.datasets.dataset import MAX_LABELS, DataSet
from amclib.errors import InputError
from amclib.labels import match_label
from amclib.models.architectures import ARCHITECTURES
from amclib.models.extension import Extension
from amclib.models.model import Model
from amclib.models.native import NativeModel
from amclib.models.network import group_spread
from amclib.models.weights import Memory, Weights
from amclib.train import replay
from amclib.train.loop import OnStep

_STEPS, _PEAK_RATE = 1000, 6e-3
_OLD_BATCH, _NEW_BATCH = 384, 128
_NEW_WEIGHT = 2.0
"""How much each label of the data counts, against 1 for a label that the model has."""


class _Lesson(NamedTuple):
    embeddings: Tensor
    spreads: Tensor
    inherited: Tensor


def check_extensible(model: Model) -> NativeModel:
    kind = ARCHITECTURES.get(model.card.architecture)
    if not isinstance(model, NativeModel) or kind is None or kind.is_classical:
        raise InputError("labels can be added only to a .safetensors model of amc, cnn, resnet, vgg or lstm")
    if model.weights.memory is None and not model.card.is_from_synthesiser:
        raise InputError("that model keeps no memory of its labels, so they would be forgotten. Train it with gr-amc")
    return model


def extend(model: NativeModel, data: DataSet, seed: int, on_step: OnStep) -> Weights:
    """`data`'s labels are added, or where the model has them already, learnt better."""
    names = [match_label(label, model.labels) or label for label in data.labels]
    labels = list(dict.fromkeys([*model.labels, *names]))
    if len(labels) > MAX_LABELS:
        raise InputError(f"a model can have at most {MAX_LABELS} labels")
    torch.manual_seed(seed)
    taught = replay.examples(model, data, torch.tensor([labels.index(name) for name in names]), seed)
    known, known_weights = replay.old_knowledge(model, seed)
    base = copy.deepcopy(model.network).cpu()
    head = Extension(base.head, taught.embeddings.shape[1], len(labels))
    balance = len(set(names)) * _NEW_WEIGHT / len(model.labels)
    _fit(head, known, known_weights, taught, balance, on_step)
    base.head = head.requires_grad_(False)

    kept = replay.sample_of(taught)
    if model.weights.memory is not None:
        kept = replay.joined([model.weights.memory, kept])
    # The user's examples of an old label may well lie outside its territory.
    territory = model.weights.territory and model.weights.territory.without([labels.index(name) for name in names])
    return Weights(base, replace(model.card, labels=tuple(labels)), kept, territory)


def _lesson(head: Extension, memory: Memory, centre: Tensor, scale: Tensor) -> _Lesson:
    embeddings, sizes = memory.embeddings.float(), memory.windows.unique().tolist()
    order = memory.windows.argsort(stable=True).argsort()
    inherited = torch.cat([head.inner(embeddings[memory.windows == size], size) for size in sizes])[order]
    spreads = torch.tensor([group_spread(size) for size in memory.windows.tolist()])[:, None]
    return _Lesson((embeddings - centre) / scale, spreads, inherited)


def _fit(head: Extension, known: Memory, weights: Tensor, taught: Memory, balance: float, on_step: OnStep) -> None:
    centre, scale = known.embeddings.float().mean(0), known.embeddings.float().std(0)
    scale = scale + 0.1 * scale.mean()
    old, new = (_lesson(head, memory, centre, scale) for memory in (known, taught))
    added = head.output.out_features - old.inherited.shape[1]
    # On what it knew, the model is to answer as it did.
    answers = nn.functional.pad(old.inherited.softmax(1), (0, added))
    chances = weights, 1 / taught.classes.bincount()[taught.classes]
    draws = [
        torch.multinomial(chance, _STEPS * count, replacement=True).view(_STEPS, count)
        for chance, count in zip(chances, (_OLD_BATCH, _NEW_BATCH), strict=True)
    ]
    nn.init.zeros_(head.output.weight)
    nn.init.zeros_(head.output.bias)
    own = [parameter for parameter in head.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(own, _PEAK_RATE, weight_decay=0.05, fused=True)
    for step, (old_rows, new_rows) in enumerate(zip(*draws, strict=True)):
        optimiser.param_groups[0]["lr"] = _PEAK_RATE * min((step + 1) / 50, 1 - step / _STEPS)
        embeddings, spreads, inherited = (torch.cat([a[old_rows], b[new_rows]]) for a, b in zip(old, new, strict=True))
        logits = head.corrected(inherited, embeddings + 0.1 * torch.randn_like(embeddings), spreads)
        loss = nn.functional.cross_entropy(logits[:_OLD_BATCH], answers[old_rows])
        loss = loss + balance * nn.functional.cross_entropy(logits[_OLD_BATCH:], taught.classes[new_rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        on_step(step + 1, _STEPS, loss.item())
    with torch.no_grad():
        head.hidden.weight.div_(scale)
        head.hidden.bias.sub_(head.hidden.weight @ centre)
