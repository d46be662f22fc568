"""Line codes and modulators from which the radio systems' test signals are put together."""

import numpy as np
from scipy import fft, ndimage


def bits_of(value, count):
    """Highest bit first."""
    return np.array([value >> n & 1 for n in reversed(range(count))])


def lowest_first(values, size=8):
    return np.concatenate([bits_of(int(value), size)[::-1] for value in values])


def nrzi(bits):
    """A 0 changes the level."""
    return np.cumsum(1 - np.asarray(bits)) % 2


def manchester(bits, one=(1, 0)):
    return np.where(np.asarray(bits)[:, None], one, one[::-1]).ravel()


def four_levels(bits):
    return np.array([1, 3, -1, -3])[2 * bits[::2] + bits[1::2]]


def crc(bits, polynomial, size, register=0):
    """The remainder, highest bit first."""
    for bit in bits:
        register = (register << 1 ^ (polynomial if register >> size - 1 & 1 != bit else 0)) & (1 << size) - 1
    return bits_of(register, size)


def hdlc(payload):
    """With its check sequence, a 0 after each five 1s, and a flag at each end."""
    bits = lowest_first(payload)
    text = "".join(map(str, [*bits, *1 - crc(bits, 0x1021, 16, 0xFFFF)]))
    return np.array(list("01111110" + text.replace("11111", "111110") + "01111110"), int)


def held(levels, sps):
    return np.asarray(levels, float)[(np.arange(int(len(levels) * sps)) / sps).astype(int)]


def turned(hertz, rate):
    return np.exp(2j * np.pi * np.cumsum(hertz) / rate)


def fsk(bits, baud, shift, rate, bandwidth_time=None):
    levels = held(bits, rate / baud) - 0.5
    if bandwidth_time:
        levels = ndimage.gaussian_filter1d(levels, 0.1325 * rate / baud / bandwidth_time)
    return turned(shift * levels, rate)


def pulses(symbols, sps, roll_off, root=True):
    """Raised-cosine pulses, or their root."""
    train = np.zeros(fft.next_fast_len((len(symbols) + 8) * sps), complex)
    train[: len(symbols) * sps : sps] = symbols
    slope = (abs(fft.fftfreq(len(train))) * sps - (1 - roll_off) / 2) / roll_off
    return sps * fft.ifft(fft.fft(train) * np.cos(np.pi / 2 * slope.clip(0, 1)) ** (2 - root))[: len(symbols) * sps]


def fsk4(bits, baud, outer_hz, rate=48_000):
    return turned(pulses(four_levels(bits), rate // baud, 0.2).real * outer_hz / 3, rate)


def dqpsk(bits, sps, roll_off):
    return pulses(np.exp(0.25j * np.pi * np.cumsum(four_levels(bits))), sps, roll_off)


def framed(rng, words, length, start=0):
    """For each word, a frame of `length` random bits with the word at `start`."""
    frames = rng.integers(0, 2, (len(words), length))
    for frame, word in zip(frames, words, strict=True):
        frame[start : start + len(word)] = word
    return frames.ravel()


def qpsk(rng, *shape):
    return 1j ** rng.integers(0, 4, shape) * np.exp(0.25j * np.pi)


def ofdm(grid, size, prefixes):
    """`grid` is (symbols, subcarriers) around the centre. The prefixes' lengths repeat."""
    bins = np.zeros((len(grid), size), complex)
    bins[:, np.arange(grid.shape[1]) - grid.shape[1] // 2] = grid
    bodies = fft.ifft(bins) * size / np.sqrt(grid.shape[1])
    return np.concatenate([body[np.r_[-prefixes[n % len(prefixes)] : size]] for n, body in enumerate(bodies)])


def zadoff_chu(root, length):
    return np.exp(-1j * np.pi * root * np.arange(length) * np.arange(1, length + 1) / length)
