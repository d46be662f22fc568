"""Signals with the habits of real transmitters, and what real receivers do to them."""

import numpy as np
from scipy import fft, ndimage, signal

from signals import unit


def turned(frequency):
    return np.exp(2j * np.pi * np.cumsum(frequency))


def bits(count, preamble=0.0, ones=0.5, seed=1):
    values = np.random.default_rng(seed).random(count) < ones
    values[: int(count * preamble)] = np.arange(int(count * preamble)) % 2
    return values.astype(int)


def fsk(levels, sps, index, bandwidth_time=None):
    frequency = np.repeat(levels - 0.5, sps)
    if bandwidth_time:
        frequency = ndimage.gaussian_filter1d(frequency, 0.1325 * sps / bandwidth_time)
    return turned(frequency * index / sps)


def fsk4(symbols, sps=10, index=0.27, seed=1):
    """As DMR and P25 send it, through a raised cosine with a roll-off of 0.2."""
    train = np.zeros(symbols * sps)
    train[::sps] = np.random.default_rng(seed).integers(0, 4, symbols) - 1.5
    response = np.cos(np.pi / 2 * np.clip((fft.rfftfreq(len(train)) * sps - 0.4) / 0.2, 0, 1)) ** 2
    return turned(fft.irfft(fft.rfft(train) * response, len(train)) * index)


def keyed(levels, sps, zero=(1, 0, 0), one=(1, 1, 0)):
    return np.repeat(np.concatenate([one if level else zero for level in levels]), sps) + 0j


def from_a_cheap_oscillator(envelope, sps):
    """Each pulse overshoots, and is pulled off its frequency as it goes on."""
    settled = signal.lfilter([2 / sps], [1, 2 / sps - 1], envelope.real)
    return envelope * (1.5 - 0.5 * settled) * turned(2 * settled / sps)


def speech(count, pitch=0.012):
    """Voiced sound with a gliding pitch and a syllable's swell, peaking at 1."""
    time = np.arange(count)
    buzz = np.cumsum(pitch * (1 + 0.2 * np.sin(time / 700))) % 1 - 0.5
    sound = signal.sosfilt(signal.butter(4, [0.04, 0.35], "band", output="sos"), buzz) * (1.5 + np.sin(time / 400))
    return np.clip(0.35 * unit(sound), -1, 1)


def stereo_broadcast(count, rate):
    """Sum, a pilot at 19 kHz and the difference around 38 kHz, with a deviation of 75 kHz."""
    left, right = (signal.resample(speech(round(count * 32e3 / rate), pitch), count) for pitch in (0.01, 0.017))
    pilot = 2 * np.pi * 19e3 / rate * np.arange(count)
    multiplex = 0.45 * (left + right) + 0.09 * np.sin(pilot) + 0.45 * (left - right) * np.sin(2 * pilot)
    return turned(multiplex * 75e3 / rate)


def lora(symbols, spreading=7, oversampling=8):
    """Eight plain chirps, and then chirps that each start at their symbol's frequency."""
    starts = np.r_[np.zeros(8), np.random.default_rng(1).integers(0, 2**spreading, symbols) / 2**spreading]
    ramp = np.arange(oversampling << spreading) / (oversampling << spreading)
    return turned((np.add.outer(starts, ramp) % 1 - 0.5).ravel() / oversampling)


def wifi(packets, symbols, gap, seed=1):
    """Each packet opens with two training fields, whose lines are much of a short one."""
    rng, carriers = np.random.default_rng(seed), np.r_[-26:0, 1:27]

    def symbol(values):
        grid = np.zeros(64, complex)
        grid[carriers] = values
        return unit(np.fft.ifft(grid))

    short, long = (symbol(used * rng.choice([-1, 1], 52)) for used in (carriers % 4 == 0, 1))
    parts = []
    for _ in range(packets):
        parts += [short[32:], short, short, long[32:], long, long]
        parts += [symbol(1j ** rng.integers(0, 4, 52))[np.r_[48:64, :64]] for _ in range(symbols)]
        parts += [np.zeros(rng.integers(gap, 2 * gap))]
    return np.concatenate(parts)


def eight_bits(iq):
    pairs = iq.astype(np.complex64).view(np.float32)
    return (np.round(pairs.clip(-1, 1) * 127) / 127).view(np.complex64)


def tilted(iq, decibels):
    """Through a filter whose gain falls by so much over the band."""
    return fft.ifft(fft.fft(iq) * 10 ** (-decibels * fft.fftfreq(len(iq)) / 20))
