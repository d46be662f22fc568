import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import air
import signals
from amclib.dsp.symbol_clock import symbol_centres
from amclib.measure.by_label import measure
from amclib.measure.clipping import is_clipped
from amclib.records.report import MEASUREMENTS
from amclib.scan.phases import label_by_fourth_power
from scanning import RATE, scan
from signals import noisy, shifted

SENT = {
    "QPSK": (signals.psk(40_000, 4, 23), {"symbol_rate": RATE / 23}),
    "square BPSK": (np.repeat(2 * air.bits(1000) - 1, 47), {"symbol_rate": RATE / 47}),
    "MSK": (air.fsk(air.bits(1500), 26, 0.5), {"symbol_rate": RATE / 26, "fsk_shift": 0.5 * RATE / 26}),
    "GFSK": (air.fsk(air.bits(1500, 0.1), 26, 1, 0.5), {"symbol_rate": RATE / 26, "fsk_shift": RATE / 26}),
    "FSK preamble": (air.fsk(air.bits(200, 1), 208, 10), {"symbol_rate": RATE / 208, "fsk_shift": 10 * RATE / 208}),
    "4FSK": (air.fsk4(2000, 21), {"symbol_rate": RATE / 21, "fsk_shift": 0.81 * RATE / 21}),
    "wide 4FSK": (air.fsk4(1500, 60, 0.8), {"symbol_rate": RATE / 60, "fsk_shift": 2.4 * RATE / 60}),
    "pulse width": (
        air.keyed(air.bits(64), 350, (1, 0, 0, 0), (1, 1, 1, 0)),
        {"symbol_rate": RATE / 350, "short_pulse": 350e-6, "long_pulse": 1050e-6}
        | {"short_gap": 350e-6, "long_gap": 1050e-6},
    ),
    "square wave": (air.keyed(air.bits(40), 300, (1, 0), (1, 0)), {"short_pulse": 300e-6, "short_gap": 300e-6}),
    "FM": (air.stereo_broadcast(62_500, RATE), {}),
}


@pytest.mark.parametrize("kind", SENT)
def test_a_report_gives_what_a_decoder_needs_and_no_more(model, kind):
    wave, expected = SENT[kind]
    report = max(scan(model, noisy(np.pad(shifted(wave, -0.2), 30_000), 8)), key=lambda report: report.energy)
    assert {key: value for key in MEASUREMENTS if (value := getattr(report, key))} == pytest.approx(expected, rel=0.02)


@given(st.sampled_from(["OOK", "CPFSK", "4FSK", "QPSK"]), st.integers(0, 9000), st.integers(0, 1000))
def test_noise_is_given_no_measurement(label, count, seed):
    noise = signals.lowpassed(signals.noise(count + 300, seed), 0.15)[300:].astype(np.complex64)
    assert measure(label, noise, 1.0, 0.25, 0.2) == {}


@given(st.integers(64, 5000), st.floats(0.01, 0.3))
def test_symbol_centres_lie_within_the_samples(count, rate):
    centres = symbol_centres(abs(signals.noise(count)), rate)
    assert ((centres >= 0) & (centres <= count - 1)).all()


@pytest.mark.parametrize(("gain", "clipped"), [(0.3, False), (0.95, False), (1.3, True), (4, True)])
def test_clipping_is_told_from_a_strong_signal(gain, clipped):
    assert is_clipped(air.eight_bits(gain * noisy(shifted(signals.fsk(20_000), 0.113), 35))) == clipped


@pytest.mark.parametrize(("order", "turn", "label"), [(4, 0, "QPSK"), (4, 1 / 8, "PI4DQPSK"), (8, 0, None)])
def test_the_fourth_power_tells_weak_psk_apart(order, turn, label):
    points = np.exp(2j * np.pi * (np.random.default_rng(0).integers(0, order, 4000) / order + turn * np.arange(4000)))
    wave = signals.unit(signals.lowpassed(np.repeat(points, 5), 0.125))
    assert label_by_fourth_power(noisy(wave, -1)) == label
