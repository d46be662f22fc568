"""The scanner's engine, on each kind of band that has its own rule."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

import signals
from amclib.dsp.bands import Band
from amclib.dsp.tuner import Tuner, fast_length
from amclib.records.tuning import Tuning
from amclib.scan.channeliser import Channeliser
from amclib.scan.scanner import BandScanner
from amclib.scan.spectrogram import Block, History
from amclib.synth.scenes import Scene
from scanning import RATE, found, scan
from signals import burst, noisy, shifted

COUNT = 400_000


def test_a_burst_is_measured(model):
    iq = noisy(burst(0.1 * shifted(signals.psk(100_000, sps=40), 0.2), 150_000, COUNT), 25)
    reports = scan(model, iq)
    assert found(reports) == ["QPSK"]
    assert abs(reports[0].start_offset - 150_000) < 1024 and abs(reports[-1].end_offset - 250_000) < 1024
    for report in reports:
        assert report.relative_frequency == pytest.approx(200e3, abs=1e3)
        assert report.bandwidth == pytest.approx(1.17 * RATE / 40, rel=0.1)
        assert report.pwr_db == pytest.approx(-20, abs=0.7)
        assert report.snr_db == pytest.approx(5 + 10 * np.log10(40 / 1.17), abs=1.5)


@pytest.mark.parametrize("length", [COUNT, 16 * 24_576 + 5])
def test_reports_tile_a_steady_signal_to_its_last_sample(model, length):
    reports = scan(model, noisy(shifted(signals.psk(length, sps=20), -0.1)), report_interval=0.1)
    assert found(reports) == ["QPSK"] and 4 <= len(reports) <= 6
    assert [r.start_offset for r in reports] == [0] + [r.end_offset for r in reports[:-1]]
    assert reports[-1].end_offset == length and all(len(r.samples) >= 32 * 128 for r in reports[:-1])


@pytest.mark.parametrize(
    "iq",
    [
        signals.noise(COUNT) + 3,
        signals.lowpassed(signals.noise(COUNT), 0.3),
        noisy(shifted(signals.lowpassed(signals.noise(COUNT), 0.06), -0.3), 60),
        np.zeros(COUNT),
        np.full(COUNT, np.nan),
        signals.noise(100),
    ],
    ids=["dc spike", "wide passband", "narrow passband", "zeros", "nan", "tiny"],
)
def test_an_empty_band_gives_no_report(model, iq):
    assert scan(model, iq) == []


@pytest.mark.parametrize(
    ("label", "wave"),
    [
        ("OOK", signals.ook(200_000, 100)),
        ("OOK", shifted(signals.ook(300_000, 4000), 0.1)),
        ("CPFSK", shifted(signals.fsk(200_000, 20, 200), 0.2)),
        ("AM-DSB", shifted(signals.am(200_000, 0.02), -0.2)),
        ("BPSK", shifted(signals.psk(64 * 30, 2, 30), 0.3)),
        ("OFDM", shifted(signals.lowpassed(signals.ofdm(200_000, 512), 0.06), 0.25)),
    ],
    ids=["keyed at the centre", "slow keying", "wide shift", "sidebands", "64 symbols", "ofdm"],
)
def test_a_burst_beside_a_dc_spike_is_one_signal(model, label, wave):
    assert found(scan(model, noisy(burst(wave, 60_000, COUNT) + 0.1, 15))) == [label]


def test_clipped_keying_is_named_by_its_pulses(model):
    overdriven = 4 * noisy(burst(shifted(signals.ook(200_000, 600), 0.02), 60_000, COUNT), 45)
    reports = scan(model, overdriven.view(np.float32).clip(-1, 1).view(np.complex64))
    assert max(reports, key=lambda r: r.energy).label == "OOK"


def test_a_burst_inside_a_narrow_passband_is_found(model):
    iq = signals.lowpassed(noisy(burst(signals.psk(100_000, 2, 20), 200_000, COUNT), 10), 0.06)
    reports = scan(model, noisy(iq, 70, seed=3))
    assert found(reports) == ["BPSK"] and reports[0].start_offset > 195_000


def test_a_signal_that_fills_the_band_is_found(model):
    assert found(scan(model, noisy(signals.ofdm(COUNT), 25))) == ["OFDM"]


def test_one_narrow_ofdm_signal_does_not_make_the_band_ofdm(model):
    narrow = signals.lowpassed(signals.ofdm(COUNT, 1024), 0.03)
    iq = shifted(narrow, 0.3) + shifted(signals.psk(COUNT, sps=30), -0.3) + shifted(signals.psk(COUNT, 2, 30), 0.1)
    assert found(scan(model, noisy(iq, -3))) == ["QPSK", "BPSK", "OFDM"]


def test_a_weak_signal_beside_a_strong_one_is_named(model):
    iq = shifted(signals.psk(COUNT, sps=30), 0.1) + 0.01 * shifted(signals.psk(COUNT, 2, 30, seed=2), 0.18)
    assert found(scan(model, noisy(iq, 45))) == ["QPSK", "BPSK"]


def test_a_keyed_signal_keeps_its_id_across_gaps(model):
    packet = burst(shifted(signals.fsk(20_000, 2, 50), 0.2), 60_000, 200_000)
    reports = scan(model, noisy(np.tile(packet, 4), 15))
    assert found(reports) == ["CPFSK"] and sum(r.end_offset - r.start_offset for r in reports) < 90_000


def test_bad_samples_do_not_end_a_signal(model):
    iq = noisy(shifted(signals.psk(COUNT, sps=20), 0.2), 10)
    iq[[1000, 200_000, 300_000]] = np.nan, np.inf, 1e38
    reports = scan(model, iq)
    assert found(reports) == ["QPSK"] and all(np.isfinite([r.pwr_db, r.snr_db]).all() for r in reports)


@pytest.mark.parametrize("seed", [0, 1])
def test_the_busy_band_is_named(model, seed):
    scene = Scene("band", 20, seed)
    reports = scan(model, np.concatenate([scene.next_piece() for _ in range(64)]), 2.4e6)
    right = 0
    for emitter in scene.emitters:
        own = [r for r in reports if abs(r.relative_frequency / 2.4e6 - emitter.frequency) < 0.04]
        right += max(own, key=lambda r: r.energy).label == emitter.label
    assert right >= 7 and len({r.signal_id for r in reports}) <= 10


@settings(max_examples=8)
@given(cuts=st.lists(st.integers(0, 120_000), max_size=6).map(sorted))
def test_pieces_give_the_reports_of_the_whole(model, cuts):
    iq = noisy(burst(shifted(signals.psk(60_000, sps=10), 0.2), 30_000, 120_000))
    whole, pieces = ([(r.label, r.confidence, r.end_offset) for r in scan(model, iq, cuts=c)] for c in ((), cuts))
    assert whole == pieces != []


@settings(max_examples=60)
@given(seed=st.integers(0, 2**32), rate=st.sampled_from([8e3, 48e3, 1e6, 20e6]))
def test_any_band_gives_sound_reports(model, seed, rate):
    rng = np.random.default_rng(seed)
    length = int(2 ** rng.uniform(5, 17.5))
    iq = signals.noise(length, seed) * rng.choice([0, 1e-4, 0.1])
    for _ in range(rng.integers(5)):
        count = int(length ** rng.uniform(0.3, 1))
        wave = [np.ones(count), signals.fsk(count, 5, 40), signals.noise(count), signals.am(count)][rng.integers(4)]
        iq = iq + burst(
            shifted(wave, rng.choice([0, 0.5, rng.uniform(-0.5, 0.5)])), rng.integers(length - count + 1), length
        )
    ends = {}
    for report in scan(model, iq, rate, report_interval=rng.choice([0.001, 0.25])):
        assert ends.get(report.signal_id, 0) <= report.start_offset < report.end_offset <= length
        assert np.isfinite([report.pwr_db, report.snr_db, report.confidence]).all() and report.bandwidth > 0
        assert abs(report.relative_frequency) <= 0.51 * rate and report.probabilities.sum() == pytest.approx(
            1, abs=1e-3
        )
        ends[report.signal_id] = report.end_offset


def test_kept_signals_join_into_what_was_sent(model):
    sent = signals.psk(COUNT, sps=40)
    reports = scan(model, noisy(shifted(sent, 0.2), 40), attributes={"keep_signals": True}, report_interval=0.05)
    ((rate, centre),) = {(r.signal_rate, r.signal_frequency) for r in reports}
    joined = np.concatenate([r.signal for r in reports])
    assert len(reports) > 5 and rate == RATE / 8 and centre == pytest.approx(200e3, abs=1e3)
    assert abs(joined - shifted(sent, 0.2 - centre / RATE)[::8])[50:-50].max() < 0.03


def test_a_waterfall_tiles_the_stream(model):
    rows = []
    scan(model, noisy(shifted(np.ones(COUNT), 0.25)), attributes={"on_spectrum": rows.append})
    assert [row.start_offset for row in rows] + [COUNT] == [0] + [row.end_offset for row in rows]
    assert len(rows) in (10, 11) and {row.power_db.argmax() / len(row.power_db) for row in rows} == {0.75}
    assert np.sum(10 ** (rows[3].power_db / 10)) == pytest.approx(1.01, abs=0.01)


def test_another_model_takes_a_signal_over(model):
    reports, other, iq = [], copy.copy(model), noisy(shifted(signals.psk(COUNT, sps=20), 0.2))
    other.window = 256
    engine = BandScanner(model, Tuning(RATE), reports.extend, report_interval=0.1)
    engine.feed(iq[:200_000])
    engine.set_model(other)
    engine.feed(iq[200_000:])
    engine.finish()
    assert [r.start_offset for r in reports] + [COUNT] == [0] + [r.end_offset for r in reports]
    assert all(r.model is (other if r.end_offset > 200_000 else model) for r in reports)


@given(st.floats(-0.4, 0.4), st.floats(0.01, 0.15))
def test_the_tuner_centres_a_band_and_fills_about_a_quarter(centre, width):
    tone = shifted(np.ones(8192), centre + width / 2).astype(np.complex64)
    tuned = Tuner(tone, 8192).tune(Band(centre - width / 2, centre + width / 2), Band(-0.5, 0.5))
    frequencies, spectrum = signal.periodogram(tuned, detrend=False, return_onesided=False)
    assert 0.09 < frequencies[spectrum.argmax()] < 0.145 and np.median(abs(tuned)) == pytest.approx(1, abs=0.05)


@settings(max_examples=12)
@given(st.floats(-0.49, 0.49), st.floats(-3.5, -1), st.integers(0, 300), st.integers(70_000, 150_000))
def test_a_channel_equals_what_one_long_fft_gives(centre, log_width, skipped, count):
    iq, history, origin, start = signals.noise(200_000), History(), 77, 77 + 128 * skipped
    history.add(Block.of(iq, origin, 256, iq[:0]), 0)
    band, room = Band(centre - 10**log_width / 2, centre + 10**log_width / 2), Band(-0.5, 0.5)
    direct = Tuner(history.cut(start, start + count, fast_length(count)), count).tune(band, room)
    shared = Channeliser(history, origin).tuner(start, count).tune(band, room)
    assert abs(np.vdot(direct, shared)) == pytest.approx(np.vdot(direct, direct).real, rel=0.02)
    assert np.linalg.norm(shared) == pytest.approx(np.linalg.norm(direct), rel=0.02)
