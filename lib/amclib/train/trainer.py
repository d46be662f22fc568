"""From settings to a model file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from amclib.datasets.dataset import DataSet
from amclib.datasets.split import Split, split
from amclib.errors import InputError
from amclib.labels import LABELS
from amclib.models.architectures import ARCHITECTURES, GRAPH, OURS
from amclib.models.card import Card
from amclib.models.model import Model
from amclib.models.native import NativeModel
from amclib.models.weights import Weights, save_weights
from amclib.train import replay, transfer
from amclib.train.calibration import best_gain
from amclib.train.distributed import ProcessGroup, joined
from amclib.train.loop import OnStep, checkpoint_of
from amclib.train.neural import train_network
from amclib.train.plan import Plan
from amclib.train.recipe import Recipe
from amclib.train.synthetic import train_on_synthesiser

_MIN_CONFIDENCE = 0.4
_CALIBRATION_SAMPLES = 1 << 22
_LEAST_CALIBRATION_FRAMES = 50


def _quietly(_step: int, _steps: int, _loss: float) -> None:
    pass


@contextmanager
def _own_randomness() -> Iterator[ProcessGroup]:
    with joined() as processes, torch.random.fork_rng(devices=[]):
        yield processes


def _write(output: Path, weights: Weights) -> None:
    save_weights(output, weights)
    checkpoint_of(output).unlink(missing_ok=True)


def train_recipe(recipe: Recipe, output: Path, on_step: OnStep = _quietly, base: Model | None = None) -> None:
    """A checkpoint that the same settings left beside `output` is resumed, here and in `train`."""
    is_own = isinstance(base, NativeModel) and base.card.architecture == OURS and "rounds" in base.card.training
    if base is not None and not (is_own and base.card.labels == LABELS):
        raise InputError("only a model from the synthesiser alone can be trained further without DATA")
    start = base.weights if isinstance(base, NativeModel) else None
    with _own_randomness() as processes:
        weights = train_on_synthesiser(recipe, start, processes, checkpoint_of(output), on_step)
        if processes.leads:
            _write(output, weights)


def train(data: DataSet, plan: Plan, output: Path, on_step: OnStep = _quietly) -> DataSet:
    """Returns the frames that were held out."""
    if len(data.labels) < 2:
        raise InputError(f"{data.path}: it has only one label. To add that to a model, give --from")
    card = _card(data, plan)
    trained, held_out, record = _divided(data, plan)
    card = replace(card, training={**_provenance(trained, plan), "splits": [record]})
    with _own_randomness() as processes:
        if not plan.kind.is_classical:
            weights = train_network(trained, plan, card, processes, checkpoint_of(output), on_step)
        elif processes.leads:
            from amclib.train.classical import fit_classical

            weights = fit_classical(trained, card, plan.seed)
        if processes.leads:
            model = NativeModel(weights, torch.device("cpu"))
            _calibrate(model, held_out)
            has_embedding = card.architecture != GRAPH and not plan.kind.is_classical
            _write(
                output,
                replace(weights, memory=replay.remember(model, trained, plan.seed) if has_embedding else None),
            )
    return held_out


def add_labels(base: Model, data: DataSet, plan: Plan, output: Path, on_step: OnStep = _quietly) -> DataSet:
    """Returns the frames that were held out."""
    model = transfer.check_extensible(base)
    _check_length(data, model.window, "the model")
    trained, held_out, record = _divided(data, plan)
    with _own_randomness() as processes:
        if processes.leads:
            weights = transfer.extend(model, trained, plan.seed, on_step)
            history = dict(model.card.training)
            history["splits"] = [*history.get("splits", []), record]
            history["added"] = [*history.get("added", []), {**_provenance(trained, plan), "labels": list(data.labels)}]
            _write(output, replace(weights, card=replace(weights.card, training=history)))
    return held_out


def _check_length(data: DataSet, least: int, whose: str) -> None:
    if data.length < least:
        raise InputError(f"{data.path}: its frames have {data.length} samples, and {whose} needs {least}")


def _card(data: DataSet, plan: Plan) -> Card:
    least, usual = plan.kind.windows
    _check_length(data, plan.window or least, plan.architecture)
    is_listed = plan.architecture in ARCHITECTURES
    return Card(
        data.labels,
        "rms",
        window=plan.window or min(data.length, usual),
        input=plan.input or plan.kind.input,
        precision="bfloat16" if is_listed and not plan.is_ours and not plan.kind.is_classical else "float32",
        min_confidence=_MIN_CONFIDENCE,
        architecture=plan.architecture if is_listed else GRAPH,
    )


def _divided(data: DataSet, plan: Plan) -> tuple[DataSet, DataSet, Split]:
    data = data.in_memory_if_small()
    mask, record = split(data, plan.held_out, plan.seed)
    counts = np.bincount(data.classes[mask], minlength=len(data.labels))
    if not counts.all():
        empty = data.labels[counts.argmin()]
        raise InputError(f"{data.path}: the class {empty!r} has no frames to train on. Leave it out with --labels")
    return data.subset(mask), data.subset(~mask), record


def _provenance(trained: DataSet, plan: Plan) -> dict[str, Any]:
    return {"data": {"name": trained.path.name, "frames": len(trained)}, "as": plan.architecture, "seed": plan.seed}


def _calibrate(model: NativeModel, held_out: DataSet) -> None:
    """Scales the logits so that the confidence fits frames that were held out."""
    if len(held_out) < _LEAST_CALIBRATION_FRAMES:
        return
    count = max(_CALIBRATION_SAMPLES // held_out.length, _LEAST_CALIBRATION_FRAMES)
    rows = np.random.default_rng(0).permutation(len(held_out))[:count]
    windows, classes = held_out.length // model.window, torch.from_numpy(held_out.classes[rows]).long()
    with torch.no_grad():
        logits = model.head(model.embeddings(held_out.read(rows)[:, : windows * model.window]).mean(1), windows)
        gain = best_gain(logits, classes)
        for parameter in model.network.head.output.parameters():
            parameter *= gain
