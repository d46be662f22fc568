"""Reliability: whether the weighty segments bear the decision by themselves, and look as its label should."""

import numpy as np
import torch

from amclib.explanations.reading import ENVELOPES, LEVELLED, STATES, TOO_LITTLE, UNCOUNTED, Features
from amclib.models.model import Model

_CONSTANT, _KEYED, _VARYING, _NOISY = ENVELOPES
_CARRIER, _PHASES_2, _PHASES_4, _PHASES_8, _TONES_2, _TONES_4, _SWEEP, _GLIDE, _NONE = STATES
# For each label, the envelopes and the states that fit it. Others, such as a user's own, are never contradicted.
_EXPECTED = {
    "BPSK": ({_CONSTANT, _VARYING}, {_PHASES_2}),
    "PAM4": ({_VARYING, _NOISY, _KEYED}, {_PHASES_2, LEVELLED[2]}),
    "QPSK": ({_CONSTANT, _VARYING}, {_PHASES_4}),
    "QAM16": ({_VARYING}, {_PHASES_4, LEVELLED[4]}),
    "QAM64": ({_VARYING}, {_PHASES_4, LEVELLED[4]}),
    "8PSK": ({_CONSTANT, _VARYING}, {_PHASES_8, _NONE}),
    "PI4DQPSK": ({_CONSTANT, _VARYING}, {_PHASES_8}),
    "CPFSK": ({_CONSTANT}, {_TONES_2}),
    "GFSK": ({_CONSTANT}, {_TONES_2, _TONES_4}),
    "4FSK": ({_CONSTANT}, {_TONES_4, _GLIDE}),
    "FM": ({_CONSTANT}, {_GLIDE, _TONES_2}),
    "chirp": ({_CONSTANT}, {_SWEEP}),
    "carrier": ({_CONSTANT}, {_CARRIER}),
    "AM-DSB": ({_CONSTANT, _VARYING}, {_CARRIER}),
    "OOK": ({_KEYED, _NOISY}, {_CARRIER, _NONE}),
    "AM-SSB": ({_VARYING, _NOISY}, {_NONE, _CARRIER}),
    "OFDM": ({_NOISY}, {_NONE}),
    "noise": ({_NOISY}, {_NONE}),
}


def agreement(label: str, features: Features) -> float:
    """0, 1/2 or 1, as neither, one or both of the envelope and the states fit the label."""
    if label not in _EXPECTED or features.envelope == TOO_LITTLE:
        return 1.0
    envelopes, states = _EXPECTED[label]
    return ((features.envelope in envelopes) + (features.states in {*states, UNCOUNTED})) / 2


def support(model: Model, samples: np.ndarray, weighty: np.ndarray) -> np.ndarray | None:
    """Each label's probability from the weighty windows alone, in whichever half of them gives the less.

    A lucky answer rests on one spot, and a sound one is found again in both halves. None with fewer than two windows.
    """
    planar = model.prepare(samples[None])[0][0]
    shares = weighty.reshape(len(planar), -1).mean(1)
    holders = np.flatnonzero(shares >= min(0.5, shares.max()))
    if len(holders) < 2:
        return None
    with torch.inference_mode():
        halves = [model.fast_embed(planar[half]) for half in np.array_split(holders, 2)]
        return torch.minimum(*(model.head(half.mean(0), len(half)).softmax(0) for half in halves)).cpu().numpy()


def reliability(probability: np.ndarray, support: np.ndarray, agreement: np.ndarray) -> np.ndarray:
    """The label's probability, less up to 30% for want of support and up to 10% for want of agreement."""
    degree: np.ndarray = probability * (0.7 + 0.3 * np.nan_to_num(support)) * (0.9 + 0.1 * agreement)
    return degree
