"""Telling weak PSK signals apart. Their fourth power has lines that add up over more symbols than a window holds."""

import numpy as np
from scipy import fft

from amclib.dsp.bands import Band
from amclib.dsp.envelope import averaged, power_of
from amclib.dsp.tuner import FILL, passband

FAMILY = ("QPSK", "PI4DQPSK", "8PSK")
_SURE_LINE = 22.0  # over the mean of the bins around it: e^-22 for noise in one bin
_APART = 0.6 * FILL  # lines that are a symbol rate apart are further than this


def label_by_fourth_power(samples: np.ndarray) -> str | None:
    """QPSK has a line at its carrier. PI4DQPSK has one half a symbol rate to each side, and 8PSK has none."""
    frequencies = fft.fftfreq(2 * fft.next_fast_len(len(samples)))
    matched = np.sqrt(passband(frequencies, Band(-0.43 * FILL, 0.43 * FILL), 0.3 * FILL))
    filtered = fft.ifft(fft.fft(samples / (abs(samples).max() + 1e-30), len(frequencies)) * matched)
    power = power_of(fft.fft(np.square(np.square(filtered)))).astype(np.float64)
    near = abs(frequencies) < _APART
    power, frequencies = fft.fftshift(power)[fft.fftshift(near)], fft.fftshift(frequencies)[fft.fftshift(near)]
    ratio = power / (averaged(power, len(power) / 8) + 1e-300)
    best = int(ratio.argmax())
    if ratio[best] < _SURE_LINE:
        return None
    if ratio[abs(frequencies - frequencies[best]) > _APART].max(initial=0) > max(_SURE_LINE / 2, ratio[best] / 4):
        return "PI4DQPSK"
    return "QPSK" if abs(frequencies[best]) < _APART / 3 else None
