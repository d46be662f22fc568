"""How well the scanner measures symbol rate, shift and pulse width, on random bursts made without our synthesiser."""

import argparse
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import fft, ndimage

import amclib
from amclib.models.model import Model
from amclib.records.report import Report
from amclib.records.tuning import Tuning
from amclib.scan.scanner import BandScanner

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
    sps = np.exp(rng.uniform(np.log(20), np.log(500)))
    chips = np.concatenate([one if bit else zero for bit in bits(rng, max(count // 4, 64))])
    return held(chips, sps), {"symbol_rate": RATE / sps, "short_pulse": sps / RATE}


def square_grid(side: int) -> np.ndarray:
    return np.add.outer(np.linspace(-1, 1, side), 1j * np.linspace(-1, 1, side)).ravel()


KINDS: dict[str, Callable[[Rng, int], Burst]] = {
    "BPSK": partial(linear, np.array([-1, 1])),
    "BPSK, square": partial(linear, np.array([-1, 1]), square=True),
    "QPSK": partial(linear, square_grid(2)),
    "8PSK": partial(linear, np.exp(2j * np.pi * np.arange(8) / 8)),
    "QAM16": partial(linear, square_grid(4)),
    "QAM64": partial(linear, square_grid(8)),
    "FSK": partial(fsk, indices=(0.5, 2)),
    "FSK, wide": partial(fsk, indices=(2, 20)),
    "GFSK": partial(fsk, indices=(0.5, 1.5), gaussian=True),
    "4FSK": partial(fsk, indices=(0.25, 0.5), tones=4),
    "OOK": partial(ook, zero=[0], one=[1]),
    "OOK, Manchester": partial(ook, zero=[0, 1], one=[1, 0]),
    "OOK, pulse width": partial(ook, zero=[1, 0, 0], one=[1, 1, 0]),
    "OOK, pulse position": partial(ook, zero=[1, 0, 0], one=[1, 0, 0, 0, 0]),
}


def received(wave: np.ndarray, rng: Rng, snr_db: float) -> np.ndarray:
    """Off centre and between silences, with `snr_db` in the band that holds 99% of its power."""
    below = np.cumsum(abs(fft.fftshift(fft.fft(wave))) ** 2)
    bandwidth = np.diff(np.searchsorted(below / below[-1], [0.005, 0.995]))[0] / len(wave)
    wave = wave * np.sqrt(10 ** (snr_db / 10) * bandwidth / np.mean(abs(wave) ** 2))
    iq = np.pad(wave * np.exp(2j * np.pi * rng.uniform(-0.2, 0.2) * np.arange(len(wave))), rng.integers(25_000, 50_000))
    return (iq + rng.normal(0, 0.5**0.5, 2 * len(iq)).view(complex)).astype(np.complex64) * np.float32(0.01)


def scan(model: Model, iq: np.ndarray) -> list[Report]:
    reports: list[Report] = []
    scanner = BandScanner(model, Tuning(RATE), reports.extend)
    scanner.feed(iq)
    scanner.finish()
    return reports


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--snr", type=float, default=15)
    parser.add_argument("--bursts", type=int, default=40, help="of each kind")
    parser.add_argument("--symbols", type=int, nargs=2, default=(500, 3000), help="the fewest and the most in a burst")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--seed", type=int, default=0)
    args, model = parser.parse_args(), amclib.load_model()
    close: defaultdict[tuple[str, str], list[bool]] = defaultdict(list)
    wrong: defaultdict[tuple[str, str], list[bool]] = defaultdict(list)
    for kind in args.kinds:
        for number in range(args.bursts):
            rng = np.random.default_rng([args.seed, list(KINDS).index(kind), number])
            wave, truth = KINDS[kind](rng, int(np.exp(rng.uniform(*np.log(args.symbols)))))
            reports = scan(model, received(wave, rng, args.snr))
            for key, value in truth.items():
                ratios = [given / value for report in reports if (given := getattr(report, key))]
                for row in (kind, "all"):
                    close[row, key].append(bool(ratios) and abs(np.median(ratios) - 1) <= 0.02)
                    wrong[row, key] += [abs(ratio - 1) > 0.1 for ratio in ratios]
    print(f"{'':34}bursts within 2%   values wrong by over 10%")
    for row, key in sorted(close, key=lambda pair: pair[0] == "all"):
        print(f"{row:21}{key:13}{np.mean(close[row, key]):16.1%}{sum(wrong[row, key]):19} of {len(wrong[row, key])}")


if __name__ == "__main__":
    main()
