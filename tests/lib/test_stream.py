import copy
import math
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import signals
from amclib.classify.channel import ChannelClassifier
from amclib.dsp.framer import Framer
from amclib.records.tuning import Tuning
from amclib.runtime.explainer import Explainer

IQ = signals.noisy(signals.psk(20_000))
cuts = st.lists(st.integers(0, len(IQ)), max_size=8).map(sorted)


def decide(model, pieces, windows=4):
    reports = []
    engine = ChannelClassifier(model, Tuning(1e3), reports.extend, windows)
    for piece in pieces:
        engine.feed(piece)
    engine.finish()
    return reports


@given(cuts, st.integers(1, 5000))
def test_the_framer_loses_and_repeats_nothing(cuts, length):
    framer = Framer(length)
    rows = [framer.push(piece).ravel() for piece in np.split(IQ, cuts)]
    np.testing.assert_array_equal(np.concatenate([*rows, framer.flush()]), IQ)


@given(cuts=cuts, windows=st.integers(1, 40))
def test_pieces_give_the_decisions_of_the_whole(model, cuts, windows):
    whole, pieces = decide(model, [IQ], windows), decide(model, np.split(IQ, cuts), windows)
    assert [r.end_offset for r in pieces] == [*range(128 * windows, 19_968, 128 * windows), 19_968]
    np.testing.assert_allclose([r.probabilities for r in pieces], [r.probabilities for r in whole], atol=1e-4)


@pytest.mark.parametrize("window", [64, 256])
def test_a_change_of_model_loses_no_sample(model, window):
    reports, other = [], copy.copy(model)
    other.window = window
    engine = ChannelClassifier(model, Tuning(1e3), reports.extend, windows=4)
    engine.feed(IQ[:1000])
    engine.set_model(other)
    engine.feed(IQ[1000:2560])
    engine.finish()
    assert [r.model for r in reports] == [model] + [other] * (512 // window)
    np.testing.assert_array_equal(np.concatenate([r.samples for r in reports]), IQ[:2560])


def test_the_clock_runs_on_through_a_change_of_rate():
    tuning = Tuning(1000.0).changed(0, {"known_time": 50.0}).changed(2000, {"sample_rate": 100.0})
    assert tuning.time_of(2100) == 53 and Tuning(1000.0).time_of(5) is None
    assert tuning.changed(2100, {"known_time": 53.0}) is tuning
    assert tuning.changed(2100, {"known_time": 60.0}).time_of(2200) == 61


def test_a_live_classifier_sheds_whole_decisions_and_counts_them(model, monkeypatch):
    gate, reports, real = threading.Event(), [], model.decide
    monkeypatch.setattr(model, "decide", lambda groups: gate.wait() and real(groups))
    engine = ChannelClassifier(model, Tuning(1e3), reports.extend, windows=1, live=True)
    for window in IQ[: 150 * 128].reshape(-1, 128):
        engine.feed(window)
    gate.set()
    engine.finish()
    assert 0 < len(reports) < 150 and engine.shed_samples == (150 - len(reports)) * 128


@pytest.mark.parametrize(("rate", "expected"), [(0, []), (0.4, [0, 5, 10, 15]), (math.inf, list(range(20)))])
def test_maps_keep_to_their_rate_from_the_first_decision(model, rate, expected):
    maps = []
    explainer = Explainer(model, maps.append, rate, "saliency", "", "iq", live=False)
    explainer.offer(decide(model, [IQ])[:20])
    explainer.finish()
    assert [found.report.start_offset // 512 for found in maps] == expected
