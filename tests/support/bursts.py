"""Random bursts with known parameters, made without our synthesiser."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import fft, ndimage

from tuning import occupied_band, tuned, with_noise

RATE = 1e6
Rng = np.random.Generator
Burst = tuple[np.ndarray, dict[str, float]]
"""Samples, and the true values."""


def held(levels: np.ndarray, sps: float) -> np.ndarray:
    """Square pulses of a fractional length."""
    area, ends = np.cumsum(np.append(0, levels)) * sps, np.arange(len(levels) + 1) * sps
    return np.diff(np.interp(np.arange(int(ends[-1])), ends, area))


def shaped(levels: np.ndarray, sps: float, roll_off: float, root: bool = True) -> np.ndarray:
    square = held(levels, sps)
    frequency = abs(fft.fftfreq(len(square))) * sps
    response = np.cos(np.pi / 2 * np.clip((frequency - (1 - roll_off) / 2) / roll_off, 0, 1)) ** (2 - root)
    return fft.ifft(fft.fft(square) * response * (frequency < 0.9) / np.sinc(np.minimum(frequency, 0.9)))


def bits(rng: Rng, count: int) -> np.ndarray:
    """Random, after a preamble of up to half of them."""
    values, preamble = rng.integers(0, 2, count), int(count * rng.choice([0, 0.1, 0.5]))
    values[:preamble] = np.arange(preamble) % 2
    return values


def linear(points: np.ndarray, rng: Rng, count: int, square: bool = False) -> Burst:
    sps, symbols = rng.uniform(20, 60) if square else rng.uniform(4, 40), rng.choice(points, count)
    return held(symbols, sps) if square else shaped(symbols, sps, rng.uniform(0.2, 0.5)), {"symbol_rate": RATE / sps}


def fsk(rng: Rng, count: int, indices: tuple[float, float], gaussian: bool = False, tones: int = 2) -> Burst:
    index = np.exp(rng.uniform(*np.log(indices)))
    sps = rng.uniform(5, 20) * (1 + index * (tones - 1))
    if tones == 2:
        levels = held(bits(rng, count) - 0.5, sps)
    else:
        levels = shaped(rng.integers(0, tones, count) - (tones - 1) / 2, sps, 0.2, rng.random() < 0.5).real
    if gaussian:
        levels = ndimage.gaussian_filter1d(levels, sps * np.sqrt(np.log(2)) / (2 * np.pi * rng.uniform(0.3, 0.7)))
    truth = {"symbol_rate": RATE / sps, "fsk_shift": index * (tones - 1) * RATE / sps}
    return np.exp(2j * np.pi * index / sps * np.cumsum(levels)), truth


def ook(rng: Rng, count: int, zero: list[int], one: list[int]) -> Burst:
    sps = rng.uniform(20, 100)
    chips = np.concatenate([one if bit else zero for bit in bits(rng, max(count // 4, 64))])
    return held(chips, sps), {"symbol_rate": RATE / sps, "short_pulse": sps / RATE}


def repeated_bytes(rng: Rng, count: int) -> Burst:
    """BPSK that idles on one byte, whose spectrum is a comb."""
    sps, byte = rng.uniform(4, 40), [-1, 1, -1, *rng.choice([-1, 1], 5)]
    symbols = np.r_[np.resize(byte, int(count * rng.choice([0.5, 1]))), rng.choice([-1, 1], count)][:count]
    return shaped(symbols, sps, rng.uniform(0.3, 1)), {"symbol_rate": RATE / sps}


def offset_qpsk(rng: Rng, count: int) -> Burst:
    sps, roll_off = 2 * int(rng.integers(2, 10)), rng.uniform(0.35, 1)
    i, q = (shaped(rng.choice([-1, 1], count), sps, roll_off).real for _ in range(2))
    return i + 1j * np.roll(q, sps // 2), {"symbol_rate": RATE / sps}


def teleprinter(rng: Rng, count: int) -> Burst:
    """A start bit, five data bits and one and a half stop bits."""
    index = rng.uniform(2, 12)
    sps = 6 * (1 + index)
    halves = np.concatenate([[0, 0, *np.repeat(rng.integers(0, 2, 5), 2), 1, 1, 1] for _ in range(count // 7)])
    wave = np.exp(2j * np.pi * index / sps * np.cumsum(held(halves - 0.5, sps / 2)))
    return wave, {"symbol_rate": RATE / sps, "fsk_shift": index * RATE / sps}


def tones(rng: Rng, count: int, orders: list[int]) -> Burst:
    order = int(rng.choice(orders))
    index = rng.uniform(1, 3) if order == 4 else rng.choice([1, 1, 2])
    sps = rng.uniform(3, 5) * order * index
    wave = np.exp(2j * np.pi * index / sps * np.cumsum(held(rng.integers(0, order, count // 4) - order / 2, sps)))
    spacing = {"fsk_shift": 3 * index * RATE / sps} if order == 4 else {"tone_spacing": index * RATE / sps}
    return wave, {"symbol_rate": RATE / sps, **spacing}


def ofdm(rng: Rng, count: int) -> Burst:
    size = int(rng.choice([64, 128, 256, 512]))
    prefix, used = size // int(rng.choice([4, 8, 16])), np.r_[-size // 3 : size // 3]
    grid = np.zeros((count // 16, size), complex)
    grid[:, used] = 1j ** rng.integers(0, 4, (len(grid), len(used)))
    return fft.ifft(grid)[:, np.r_[-prefix:size]].ravel(), {
        "subcarrier_spacing": RATE / size,
        "cyclic_prefix": prefix / RATE,
    }


def chirps(rng: Rng, count: int) -> Burst:
    width, chips = rng.uniform(0.1, 0.3), 2 ** int(rng.integers(6, 12))
    length, starts = int(chips / width), rng.random(24) * rng.integers(0, 2)
    sweep = (np.add.outer(starts, np.arange(length) / length) % 1 - 0.5).ravel() * rng.choice([-width, width])
    return np.exp(2j * np.pi * np.cumsum(sweep)), {"chirp_width": width * RATE, "chirp_duration": length / RATE}


def rings(*radii_and_counts: tuple[float, int]) -> np.ndarray:
    return np.concatenate([r * np.exp(2j * np.pi * (np.arange(n) + 0.5) / n) for r, n in radii_and_counts])


def square_grid(side: int) -> np.ndarray:
    return np.add.outer(np.linspace(-1, 1, side), 1j * np.linspace(-1, 1, side)).ravel()


KINDS: dict[str, tuple[str, Callable[[Rng, int], Burst]]] = {
    "BPSK": ("linear", partial(linear, np.array([-1, 1]))),
    "BPSK, square": ("linear", partial(linear, np.array([-1, 1]), square=True)),
    "BPSK, idling": ("linear", repeated_bytes),
    "QPSK": ("linear", partial(linear, square_grid(2))),
    "OQPSK": ("linear", offset_qpsk),
    "8PSK": ("linear", partial(linear, rings((1, 8)))),
    "QAM16": ("linear", partial(linear, square_grid(4))),
    "QAM64": ("linear", partial(linear, square_grid(8))),
    "APSK32": ("linear", partial(linear, rings((1, 4), (2.84, 12), (5.27, 16)))),
    "FSK": ("fsk2", partial(fsk, indices=(0.5, 2))),
    "FSK, wide": ("fsk2", partial(fsk, indices=(2, 20))),
    "FSK, teleprinter": ("fsk2", teleprinter),
    "GFSK": ("fsk2", partial(fsk, indices=(0.5, 1.5), gaussian=True)),
    "GMSK": ("fsk2", partial(fsk, indices=(0.5, 0.5), gaussian=True)),
    "4FSK": ("fsk4", partial(fsk, indices=(0.25, 0.5), tones=4)),
    "4FSK, wide": ("fsk4", partial(tones, orders=[4])),
    "MFSK": ("mfsk", partial(tones, orders=[8, 16, 32])),
    "OOK": ("ook", partial(ook, zero=[0], one=[1])),
    "OOK, Manchester": ("ook", partial(ook, zero=[0, 1], one=[1, 0])),
    "OOK, pulse width": ("ook", partial(ook, zero=[1, 0, 0], one=[1, 1, 0])),
    "OOK, pulse position": ("ook", partial(ook, zero=[1, 0, 0], one=[1, 0, 0, 0, 0])),
    "OFDM": ("ofdm", ofdm),
    "chirp": ("chirp", chirps),
}
"""Each kind's family, and what makes a burst of about so many symbols."""


def received(kind: str, rng: Rng, count: int, snr_db: float) -> tuple[tuple, dict[str, float]]:
    """The arguments of `measure` for a burst between silences and a little off centre, and the true values."""
    family, make = KINDS[kind]
    wave, truth = make(rng, count)
    centre, width = occupied_band(wave)
    noisy = with_noise(np.pad(wave, int(200 / width)), width, snr_db, rng)
    samples, rate = tuned(noisy, RATE, (centre + rng.uniform(-0.1, 0.1) * width) * RATE, width * RATE)
    return (family, samples[: 65536 if family in ("ofdm", "chirp") else 16384], rate, width * RATE), truth
