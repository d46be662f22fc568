from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import signals
from amclib.dsp.resampler import Resampler
from amclib.runtime.follower import Follower
from records import report

RATE, OUT = 1e6, 10_000
NOISE = signals.noise(3000)


def resampled(pieces, ratio):
    resampler = Resampler()
    return np.concatenate([*(resampler.add(piece, ratio) for piece in pieces), resampler.flush()])


@given(st.lists(st.integers(0, 3000), max_size=6).map(sorted), st.floats(0.02, 9))
def test_resampled_pieces_equal_the_whole(cuts, ratio):
    whole, pieces = resampled([NOISE], ratio), resampled(np.split(NOISE, cuts), ratio)
    assert abs(len(pieces) - 3000 * ratio) <= 0.5 + 1e-6
    np.testing.assert_allclose(pieces[: len(whole)], whole[: len(pieces)], atol=0.01)


@given(st.floats(0.05, 5), st.floats(-0.4, 0.4), st.floats(0.5, 0.99))
def test_a_tone_passes_in_time_or_is_stopped(ratio, inside, outside):
    lower = min(ratio, 1)
    found = resampled([np.exp(2j * np.pi * inside * lower * np.arange(4000))], ratio)
    error = found - np.exp(2j * np.pi * inside * lower / ratio * np.arange(len(found)))
    assert abs(error[len(found) // 4 : -len(found) // 4]).max() < 3e-3
    if ratio < 0.5:
        found = resampled([np.exp(2j * np.pi * outside * ratio * np.arange(4000))], ratio)
        assert abs(found[len(found) // 4 : -len(found) // 4]).max() < 1e-3


def piece(start, end, signal_id=1, rate=12_500, zero=0.0, tone=0.0, **keys):
    """Of a tone `tone` Hz above the emitter's centre, whose amplitude is its id."""
    seconds = np.arange(round(start * rate), round(end * rate)) / rate
    made = report(0, 1, signal_id=signal_id)
    signal = (signal_id * np.exp(2j * np.pi * (tone - zero) * seconds)).astype(np.complex64)
    tuned = {"signal": signal, "signal_rate": rate, "signal_frequency": made.center_frequency + zero}
    offsets = {
        "start_offset": round(start * RATE),
        "end_offset": round(end * RATE),
        "signal_offset": round(start * RATE),
    }
    return replace(made, sample_rate=RATE, **tuned, **offsets, **keys)


def followed(pieces, labels=(), systems=()):
    follower = Follower(OUT, labels, systems, None)
    return np.concatenate([*map(follower.add, pieces), follower.finish()])


def runs(stream):
    """The emitter heard in each tenth of a second."""
    return "".join(str(round(abs(sample))) for sample in stream[500::1000])


def test_the_stream_runs_on_through_a_change_of_rate_and_centre():
    pieces = [piece(0, 0.2, tone=700), piece(0.2, 0.4, rate=31_250, zero=1234.5, tone=700), piece(0.4, 0.6, tone=700)]
    error = abs(followed(pieces) - np.exp(2j * np.pi * 700 * np.arange(6000) / OUT))[50:-50]
    assert np.median(error) < 1e-3 and error.max() < 0.25 and (error > 0.01).sum() < 30


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        ([piece(0, 0.2), piece(0.1, 0.3, 2), piece(0.2, 0.4), piece(0.3, 0.4, 2)], "1111"),
        ([piece(0, 0.2), piece(0.3, 0.5, 2), piece(0.7, 0.9)], "11011"),
        ([piece(0, 0.2), piece(0.1, 0.3, 2), piece(0.3, 0.5, 2)], "11222"),
        ([piece(0, 0.2), piece(0.5, 0.7, 2), piece(60, 60.1), piece(90, 90.1, 3)], "110220103"),
    ],
    ids=["two at once", "a short pause", "one outlasts it", "one after another"],
)
def test_it_stays_with_an_emitter_until_that_ends(pieces, expected):
    assert runs(followed(pieces)) == expected


def test_a_system_that_is_named_late_is_followed_from_its_start():
    pieces = [piece(0, 0.2), piece(0, 0.2, 2), piece(0.2, 0.4), piece(0.2, 0.4, 2, system="Wi-Fi"), piece(0.4, 0.5, 2)]
    assert runs(followed(pieces, systems="wifi, DMR")) == "22222"


def test_a_new_choice_leaves_an_emitter_that_no_longer_fits():
    follower = Follower(OUT, (), (), None)
    first = [follower.add(each) for each in (piece(0, 0.2), piece(0, 0.2, 2, label="FM"))]
    follower.choose(labels=["FM"])
    later = [follower.add(each) for each in (piece(0.2, 0.4), piece(0.2, 0.4, 2, label="FM"))]
    assert runs(np.concatenate([*first, *later, follower.finish()])) == "1122"
