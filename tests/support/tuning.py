"""What the scanner's tuner hands to its later stages, made in plain numpy from a signal whose band is known."""

import numpy as np
from scipy import fft


def occupied_band(wave):
    """The centre and width, in cycles per sample, of 99% of the power."""
    below = np.cumsum(abs(fft.fftshift(fft.fft(wave, size := fft.next_fast_len(len(wave))))) ** 2)
    low, high = np.searchsorted(below / below[-1], [0.005, 0.995]) / size - 0.5
    return (low + high) / 2, high - low


def with_noise(wave, width, snr_db, rng):
    """`snr_db` holds within `width` cycles per sample, while the signal is on."""
    power = abs(wave) ** 2
    level = power[power > 0.02 * power.max()].mean() / width / 10 ** (snr_db / 10)
    return (wave + rng.standard_normal(2 * len(wave), np.float32).view(np.complex64) * np.sqrt(level / 2)).astype("c8")


def tuned(samples, rate, centre, bandwidth):
    """Centred, filtered to 1.5 times `bandwidth`, and at three times it. Gives the samples and their rate."""
    size = fft.next_fast_len(len(samples))
    new_size = fft.next_fast_len(int(np.ceil(3 * bandwidth / rate * size)))
    bins = np.rint(fft.fftfreq(new_size) * new_size).astype(int)
    gain = np.sin(np.pi / 2 * np.clip(8 - 10 * abs(bins) * rate / size / bandwidth, 0, 1), dtype=np.float32) ** 2
    bins += round(centre / rate * size)
    kept = fft.fft(samples, size).take(bins, mode="wrap") * gain * (abs(bins) < size / 2)
    return fft.ifft(kept)[: len(samples) * new_size // size].astype(np.complex64), rate * new_size / size
