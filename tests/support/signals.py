"""Textbook signals in plain numpy, independent of the synthesiser that the model was trained on."""

import numpy as np
from scipy import signal


def noise(count, seed=0):
    return (np.random.default_rng(seed).standard_normal(2 * count).view(complex) * 0.5**0.5).astype(np.complex64)


def noisy(iq, snr_db=20, seed=0):
    return (iq + noise(len(iq), seed) * 10 ** (-snr_db / 20)).astype(np.complex64)


def unit(iq):
    return iq / np.sqrt(np.mean(abs(iq) ** 2))


def shifted(iq, frequency):
    return iq * np.exp(2j * np.pi * frequency * np.arange(len(iq)))


def _symbols(count, sps, order, seed):
    return np.random.default_rng(seed).integers(0, order, count // sps + 1)


def psk(count, order=4, sps=6, seed=1):
    """Root-raised-cosine with a roll-off of 0.35, so 99% of the power is within 1.17 symbol rates."""
    points = np.exp(2j * np.pi * _symbols(count, sps, order, seed) / order)
    train = signal.upfirdn([1], points, sps)
    response = np.cos(np.pi / 2 * np.clip((abs(np.fft.fftfreq(len(train) + sps)) * sps - 0.325) / 0.35, 0, 1))
    return unit(np.fft.ifft(np.fft.fft(train, len(response)) * response)[:count])


def fsk(count, index=1.0, sps=8, seed=1):
    levels = np.repeat(2 * _symbols(count, sps, 2, seed) - 1, sps)[:count]
    return np.exp(1j * np.pi * index / sps * np.cumsum(levels))


def ook(count, sps=16, seed=1):
    return unit(np.repeat(_symbols(count, sps, 2, seed), sps)[:count] + 0j)


def am(count, tone=0.03):
    return unit(1 + 0.7 * np.sin(2 * np.pi * tone * np.arange(count)) + 0j)


def chirp(count, period=512):
    return np.exp(2j * np.pi * np.cumsum((np.arange(count) % period / period - 0.5) * 0.3))


def ofdm(count, size=64, seed=1):
    """52 carriers and a prefix of a quarter."""
    grid = np.zeros((count // size + 1, size), complex)
    grid[:, np.r_[-26:0, 1:27]] = 1j ** np.random.default_rng(seed).integers(0, 4, (len(grid), 52))
    body = np.fft.ifft(grid)
    return unit(np.hstack([body[:, -size // 4 :], body]).ravel()[:count])


def lowpassed(iq, corner):
    return signal.lfilter(signal.firwin(255, 2 * corner, window=("kaiser", 9)), 1, iq)


def burst(iq, start, total):
    return np.pad(iq, (start, total - start - len(iq)))
