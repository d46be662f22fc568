"""A report on labelled frames: what the model attends to in each class, and right beside wrong in one."""

from collections import Counter
from functools import partial

import numpy as np
from matplotlib.figure import SubFigure

from amclib.datasets.dataset import DataSet
from amclib.errors import InputError
from amclib.evaluation.scores import counterparts, score, unseen
from amclib.explanations.api import Explanation
from amclib.figures import panels
from amclib.figures.case import Investigator
from amclib.figures.pages import Section
from amclib.labels import UNKNOWN, match_label

_SAMPLES_PER_CLASS = 1 << 14
_FRAMES_PER_CLASS = 5000
_EXAMPLES = 3
_AMPLITUDES = np.linspace(0, 2.25, 10)
_PHASE_STEPS = np.array([0, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, np.pi])


def dataset_sections(investigator: Investigator, data: DataSet, label: str) -> list[Section]:
    model = investigator.model
    data = unseen(data, [model])
    data = data.subset(data.sample(_FRAMES_PER_CLASS, 0))
    scores, length = score(model, data), data.length // model.window * model.window
    matches = counterparts(data.labels, model)
    data = data.subset(np.array([match is not None for match in matches])[data.classes])
    answers = np.where(scores.is_unknown, UNKNOWN, np.array(model.labels)[scores.likeliest])
    known = {name: match for name, match in zip(data.labels, matches, strict=True) if match and name in scores.recall()}
    rng = np.random.default_rng(0)
    rows = {name: rng.permutation(np.flatnonzero(data.classes == data.labels.index(name))) for name in known}
    recall = {name: float(np.mean(answers[rows[name]] == known[name])) for name in known}
    chosen = match_label(label, list(known)) if label else min(known, key=lambda name: abs(recall[name] - 0.5))
    if chosen is None:
        raise InputError(f"--label must be one that the data and the model share: {', '.join(known)}")

    explained = {
        name: investigator.explain(
            data.read(rows[name][: max(_SAMPLES_PER_CLASS // length, 8)])[:, :length], known[name]
        )
        for name in known
    }
    notes = [
        f"{name}: {recall[name]:.0%} of {len(rows[name])} frames right. "
        f"Commonest reading: {_commonest_reading(explained[name])}."
        for name in known
    ]
    if scores.lacking:
        notes.append(f"Left out, since the model lacks them: {', '.join(scores.lacking)}.")
    notes.append(
        "Red cells get more of the true label's positive score than their share of the samples, and blue less."
    )
    overview = Section(
        "What the model attends to in each class",
        notes,
        partial(_attention, explained=explained),
        1.2 + 0.3 * len(known),
    )

    right = answers[rows[chosen]] == known[chosen]
    sides = [rows[chosen][mask][:_EXAMPLES] for mask in (right, ~right)]
    captions = [
        [answers[n] + ("" if np.isnan(data.snr_db[n]) else f" at {data.snr_db[n]:g} dB") for n in side]
        for side in sides
    ]
    mistakes = Counter(answers[rows[chosen]][~right].tolist()).most_common(4)
    summary = (
        "Taken for " + ", ".join(f"{name} {count} times" for name, count in mistakes) + "."
        if mistakes
        else "None was wrong."
    )
    draw = partial(
        _side_by_side, sides=[investigator.explain(data.read(side)[:, :length]) for side in sides], captions=captions
    )
    return [
        overview,
        Section(
            f"{chosen}: right and wrong decisions", [f"{summary} The scores are for the likeliest label."], draw, 6.5
        ),
    ]


def _commonest_reading(found: Explanation) -> str:
    return Counter(features.reading for features in found.features).most_common(1)[0][0]


def _lift(values: np.ndarray, weights: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For each bin of `values`, its share of the weight over its share of the samples."""
    values = values.clip(None, edges[-1])
    counts, held = np.histogram(values, edges)[0], np.histogram(values, edges, weights=weights)[0]
    return np.where(counts > values.size / 200, held / np.maximum(counts, 1) / (weights.mean() + 1e-30), np.nan)


def _attention(figure: SubFigure, explained: dict[str, Explanation]) -> None:
    measures = [
        (
            "By amplitude (RMS = 1)",
            _AMPLITUDES,
            lambda x: abs(x) / (np.mean(abs(x) ** 2, 1, keepdims=True) ** 0.5 + 1e-30),
        ),
        (
            "By phase step to the next sample (radians)",
            _PHASE_STEPS,
            lambda x: abs(np.angle(np.roll(x, -1, 1) * x.conj())),
        ),
    ]
    for axes, (title, edges, measure) in zip(figure.subplots(1, 2), measures, strict=True):
        lifts = [_lift(measure(found.samples), found.sample_scores.clip(0), edges) for found in explained.values()]
        image = axes.imshow(lifts, "coolwarm", vmin=0, vmax=2, aspect="auto")
        axes.set_xticks(np.arange(len(edges)) - 0.5, [f"{edge:.3g}" for edge in edges])
        axes.set_yticks(range(len(explained)), list(explained))
        axes.set_title(title)
    figure.colorbar(image, ax=axes, label="times its share")


def _side_by_side(figure: SubFigure, sides: list[Explanation], captions: list[list[str]]) -> None:
    grid = figure.add_gridspec(2 * _EXAMPLES, 4, width_ratios=[2.4, 1, 2.4, 1], height_ratios=[2, 1] * _EXAMPLES)
    for column, (found, texts, verdict) in enumerate(zip(sides, captions, ("Right", "Wrong"), strict=True)):
        for row, text in enumerate(texts):
            axes = figure.add_subplot(grid[2 * row, 2 * column])
            panels.signal(axes, found, row)
            axes.set(
                title=f"{verdict}: {text}, reliability {found.reliability[row]:.2f}\n{found.features[row].reading}",
                xticks=[],
            )
            panels.scores(figure.add_subplot(grid[2 * row + 1, 2 * column]), found, row)
            panels.constellation(figure.add_subplot(grid[2 * row : 2 * row + 2, 2 * column + 1]), found, row)
