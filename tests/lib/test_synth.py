"""The modulators against theory."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, special

from amclib import LABELS
from amclib.synth import analog, audio, channel, fsk, linear, ofdm, ook, unkeyed, waves
from amclib.synth.draw import Draw
from amclib.synth.modulators import MODULATORS, modulate
from amclib.synth.pool import Pool


def frequency_of(iq):
    return np.angle(iq[..., 1:] * iq[..., :-1].conj()) / (2 * np.pi)


def bandwidth_of(iq, share=0.99):
    below = np.fft.fftshift(signal.welch(iq, nperseg=4096, detrend=False, return_onesided=False)[1]).cumsum()
    return np.diff(np.searchsorted(below / below[-1], [(1 - share) / 2, (1 + share) / 2]))[0] / 4096


def random_symbols(label, count):
    return linear.map_symbols(label, Draw(0).integers(len(linear.CONSTELLATIONS[label]), count))


# Swami and Sadler's table of normalised fourth-order cumulants.
@pytest.mark.parametrize(
    ("label", "points", "c40", "c42"),
    [
        ("BPSK", 2, 2, -2),
        ("QPSK", 4, 1, -1),
        ("8PSK", 8, 0, -1),
        ("PI4DQPSK", 8, 0, -1),
        ("PAM4", 4, 1.36, -1.36),
        ("QAM16", 16, 0.68, -0.68),
        ("QAM64", 64, 0.619, -0.619),
    ],
)
def test_a_matched_filter_recovers_the_constellation(label, points, c40, c42):
    pulse = waves.root_raised_cosine(0.3)
    wave = waves.shape(random_symbols(label, 20_000), 100_000, pulse)
    x = waves.filtered(wave, lambda f: pulse(5 * f))[0, ::5].numpy()
    assert len({(round(p.real + 0.013, 1), round(p.imag + 0.013, 1)) for p in x.tolist()}) == points
    assert np.mean(abs(x) ** 2) == pytest.approx(1, abs=0.02)
    x /= np.mean(abs(x) ** 2) ** 0.5
    assert abs(np.mean(x**4) - 3 * np.mean(x**2) ** 2) == pytest.approx(c40, abs=0.04)
    assert np.mean(abs(x) ** 4) - abs(np.mean(x**2)) ** 2 - 2 == pytest.approx(c42, abs=0.03)


def test_pi4dqpsk_steps_by_odd_multiples_of_45_degrees():
    assert set(np.round(frequency_of(random_symbols("PI4DQPSK", 500)[0].numpy()) * 8)) == {-3, -1, 1, 3}


@given(st.floats(0.1, 1), st.floats(2, 16))
def test_a_shaped_signal_ends_at_the_roll_off(roll_off, sps):
    count = waves.symbol_count(8192, sps)
    spectrum = abs(np.fft.fft(waves.shape(random_symbols("QPSK", count), 8192, waves.root_raised_cosine(roll_off))[0]))
    edge = abs(np.fft.fftfreq(8192))[spectrum > 1e-3 * spectrum.max()].max()
    assert edge == pytest.approx((1 + roll_off) / 2 * count / 8192, rel=0.01)


@pytest.mark.parametrize(
    ("pulse", "expected"), [(None, 1.18), (waves.gaussian(0.3), 0.91), (waves.gaussian(0.5), 1.03)]
)
def test_msk_and_gmsk_have_their_published_bandwidths(pulse, expected):
    wave = fsk.fsk(Draw(0).integers(2, 30_000) * 2.0 - 1, 240_000, 0.5, pulse)[0].numpy()
    assert bandwidth_of(wave) * 8 == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(("levels", "index"), [(2, 0.5), (2, 12), (4, 0.27)])
def test_fsk_tones_lie_the_index_apart(levels, index):
    symbols = Draw(0).integers(levels, 100) * 2.0 - (levels - 1)
    tones = frequency_of(fsk.fsk(symbols, 4000, index)[0].numpy())[20::40]
    np.testing.assert_allclose(tones, symbols[0] * index / 40 / 2, atol=1e-5)


def lines(iq):
    return abs(np.fft.fft(iq[0].numpy())) / iq.shape[1]


TONE = torch.sin(2 * torch.pi * 64 * torch.arange(4096) / 4096)[None]


def test_fm_by_a_tone_has_bessel_lines_and_its_deviation():
    wave = analog.fm(TONE, 2.4 / 64)
    np.testing.assert_allclose(lines(wave)[: 5 * 64 : 64], abs(special.jv(range(5), 2.4)), atol=0.003)
    assert frequency_of(wave.numpy()).max() == pytest.approx(2.4 / 64, rel=1e-3)


def test_am_sidebands_are_half_the_depth():
    np.testing.assert_allclose(lines(analog.am(TONE, 0.6))[[0, 64, -64]], [1, 0.3, 0.3], atol=1e-4)


def test_ssb_has_one_sideband_and_no_carrier():
    np.testing.assert_allclose(lines(analog.ssb(TONE))[[0, 64, -64]], [0, 1, 0], atol=1e-4)


def test_stereo_has_its_pilot_at_19_of_53():
    spectrum = abs(np.fft.rfft(audio.stereo_multiplex(Draw(0, 8), 5300, torch.full((8, 1), 0.1)))).mean(0)
    assert 170 + spectrum[170:210].argmax() == 190


def test_a_chirp_sweeps_its_span_in_its_period():
    sweep = frequency_of(unkeyed.chirp(1000, torch.tensor([[500.0]]), 0.3)[0].numpy())
    np.testing.assert_allclose(sweep[:499], np.arange(1, 500) / 500 * 0.3 - 0.15, atol=1e-5)


def test_ofdm_demodulates_with_an_fft_and_repeats_its_prefix():
    grid = random_symbols("QAM16", 530).view(1, 10, 53)
    symbols = ofdm.ofdm(grid, 128, 32).view(10, 160).numpy()
    np.testing.assert_allclose(np.fft.fft(symbols[:, 32:])[:, np.arange(-26, 27)], grid[0], atol=1e-5)
    np.testing.assert_array_equal(symbols[:, :32], symbols[:, -32:])


def test_pulse_trains_have_their_widths():
    chips = ook.pulse_train(torch.tensor([[1, 3, 1]]), torch.tensor([[3, 1, 3]]), 12)
    assert chips[0].tolist() == [1, 0, 0, 0, 1, 1, 1, 0, 1, 0, 0, 0]
    assert waves.hold(chips, 30)[0, :4].tolist() == pytest.approx([1, 1, 0.5, 0])


@pytest.mark.parametrize("label", ["GFSK", "4FSK", "FM", "chirp", "carrier"])
def test_angle_modulations_have_a_constant_envelope(label):
    np.testing.assert_allclose(modulate(label, Draw(3, 4), 2048).abs(), 1, atol=1e-4)


@given(st.floats(-10, 40))
def test_noise_gives_the_snr_that_was_asked_for(snr_db):
    clean = modulate("QPSK", Draw(0), 50_000)
    added = (channel.add_noise(clean, Draw(1), snr_db) - clean).numpy()
    assert 10 * np.log10(np.mean(abs(clean.numpy()) ** 2) / np.mean(abs(added) ** 2)) == pytest.approx(snr_db, abs=0.1)


@given(st.sampled_from([label for label in LABELS if label != "noise"]), st.integers(0, 2**32))
def test_every_label_is_seeded_and_at_unit_power(label, seed):
    first, second = (modulate(label, Draw(seed, 2), 6144) for _ in range(2))
    assert torch.equal(first, second)
    np.testing.assert_allclose(waves.power(first), 1, rtol=1e-3)


def test_batches_are_seeded_finite_and_cover_every_label():
    (iq, classes), (again, _) = (Pool(5, 800).batch(1000, 256) for _ in range(2))
    assert set(MODULATORS) == set(LABELS) and set(classes.tolist()) == set(range(len(LABELS) + 1))
    assert torch.equal(iq, again) and torch.isfinite(iq).all()
