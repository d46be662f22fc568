"""One decision, with everything that a report says about it."""

from dataclasses import dataclass

import numpy as np

from amclib.explanations.api import Explanation, check_channels, explain, label_index
from amclib.explanations.methods import choose_method
from amclib.explanations.reading import read_features
from amclib.explanations.segments import find_segments, weighty
from amclib.models.model import Model


@dataclass(frozen=True)
class Case:
    explanation: Explanation
    """Of one row."""
    probabilities: np.ndarray
    rival: str
    """The likeliest label but the explained one."""
    contrast: np.ndarray
    """Each sample's score for the explained label, less its score for the rival."""

    @property
    def label(self) -> str:
        return self.explanation.labels[0]

    def probability(self, label: str) -> float:
        return float(self.probabilities[self.explanation.model.labels.index(label)])

    def findings(self) -> list[str]:
        found = self.explanation
        second = found.second_pass[0]
        return [
            f"The weighty segments cover {found.weighty.mean():.0%} of the samples. "
            f"They read: {found.features[0].reading}.",
            f"Reliability {found.reliability[0]:.2f}. With the weak stretches attenuated, the likeliest label is "
            f"{found.model.labels[second.argmax()]} at {second.max():.0%}.",
            self._why_not(),
        ]

    def _why_not(self) -> str:
        text = (
            f"{self.label} has {self.probability(self.label):.1%} and {self.rival} {self.probability(self.rival):.1%}."
        )
        segments, sides = find_segments(self.contrast), []
        for sign, name in ((1, self.label), (-1, self.rival)):
            leaning = segments * [1, 1, sign]
            if leaning[:, 2].max() > 0:
                chosen = weighty(leaning)
                sides.append((name, chosen.mean(), read_features(self.explanation.samples[0], chosen).reading))
            else:
                text += f" No segment speaks for {name}."
        if len(sides) == 2 and sides[0][2] == sides[1][2]:
            shares = " and ".join(f"the {share:.0%} for {name}" for name, share, _ in sides)
            text += f" Of the samples that speak most for either, {shares} read alike."
        else:
            for name, share, reading in sides:
                text += f" The {share:.0%} of the samples that speak most for {name} read: {reading}."
        signed = self.explanation.method != "saliency"
        if signed and self.contrast.sum() < 0 < self.probability(self.label) - self.probability(self.rival):
            text += f" Scores count from a blank signal, which leans to {self.label} even more than this one."
        return text


class Investigator:
    def __init__(self, model: Model, method: str, channels: str) -> None:
        self.model, self._method, self._channels = model, choose_method(model, method), check_channels(channels)

    def explain(self, iq: np.ndarray, label: str | list[str] | None = None) -> Explanation:
        return explain(self.model, iq, self._method, label, self._channels)

    def case(self, samples: np.ndarray, probabilities: np.ndarray, label: str = "") -> Case:
        target = label_index(self.model, label) if label else int(probabilities.argmax())
        rival = self.model.labels[next(n for n in np.argsort(-probabilities) if n != target)]
        ours, theirs = (self.explain(samples[None], name) for name in (self.model.labels[target], rival))
        return Case(ours, probabilities, rival, ours.sample_scores[0] - theirs.sample_scores[0])
