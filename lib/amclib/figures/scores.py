"""Scores as the sections of a report."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.figure import SubFigure

from amclib.evaluation.scores import Scores
from amclib.evaluation.summary import lacking_note, summary_rows
from amclib.figures.pages import Section

_MOST_NUMBERED_LABELS = 13


def report_sections(results: Sequence[Scores], confusion_snrs: Sequence[float]) -> list[Section]:
    rows = summary_rows(results)
    lines = [
        f"{scores.name}: " + " ".join(f"{row[0]} {row[column]}." for row in rows if row[column])
        for column, scores in enumerate(results, 1)
    ]
    labels = list(dict.fromkeys(label for scores in results for label in scores.recall()))
    sections = [
        Section("Summary", [*lines, *filter(None, map(lacking_note, results))], partial(_curves, results=results), 4.2),
        Section("Recall for each class", [], partial(_recall, results=results, labels=labels), 3.8),
    ]
    for scores in results:
        snrs = [None, *scores.nearest_snrs(confusion_snrs)]
        across = min(len(snrs), 3 if len(scores.recall()) <= _MOST_NUMBERED_LABELS else 2)
        height = min(13 / across, 6.5) * -(-len(snrs) // across)
        note = "Each row is a true label, and shows the percentage of its frames that got each likeliest label."
        draw = partial(_confusions, scores=scores, snrs=snrs, across=across)
        sections.append(Section(f"Confusions of {scores.name}", [note], draw, height))
    return sections


def _curves(figure: SubFigure, results: Sequence[Scores]) -> None:
    by_snr, calibration = figure.subplots(1, 2, width_ratios=[2, 1])
    calibration.plot([0, 1], [0, 1], color="0.8")
    lines = []
    for scores in results:
        shares = scores.accuracy_by_snr()
        lines += by_snr.plot(list(shares), list(shares.values()), marker=".")
        said, true, _ = zip(*scores.calibration(), strict=True)
        calibration.plot(said, true, marker=".", color=lines[-1].get_color())
    title = "Accuracy against SNR" if results[0].snrs else "The data give no SNR"
    by_snr.set(title=title, xlabel="SNR (dB)", ylabel="Accuracy", ylim=(0, 1.02))
    by_snr.grid(alpha=0.3)
    by_snr.legend(lines, [scores.name for scores in results], loc="lower right")
    calibration.set(title="Calibration: the diagonal is ideal", xlabel="Confidence", ylabel="Accuracy")


def _recall(figure: SubFigure, results: Sequence[Scores], labels: list[str]) -> None:
    axes, width = figure.subplots(), 0.8 / len(results)
    for number, scores in enumerate(results):
        recall = scores.recall()
        places = np.arange(len(labels)) + (number + 0.5) * width - 0.4
        axes.bar(places, [recall.get(label, np.nan) for label in labels], width)
    axes.set_xticks(range(len(labels)), labels, rotation=35, ha="right")
    axes.set(ylabel="Recall", ylim=(0, 1))


def _confusions(figure: SubFigure, scores: Scores, snrs: list[float | None], across: int) -> None:
    for number, snr in enumerate(snrs, 1):
        rows, columns, counts = scores.confusion(snr)
        axes = figure.add_subplot(-(-len(snrs) // across), across, number)
        percent = 100 * counts / np.maximum(counts.sum(1, keepdims=True), 1)
        axes.imshow(percent, "Blues", vmin=0, vmax=100, aspect="auto")
        axes.set_xticks(range(len(columns)), columns, rotation=90)
        axes.set_yticks(range(len(rows)), rows)
        axes.set_title(f"{'All SNRs' if snr is None else f'At {snr:g} dB'}, {counts.sum():,} frames")
        if len(columns) <= 2 * _MOST_NUMBERED_LABELS:
            for row, column in np.argwhere(percent >= 1):
                colour = "white" if percent[row, column] > 55 else "black"
                axes.text(column, row, f"{percent[row, column]:.0f}", ha="center", va="center", size=7, color=colour)
