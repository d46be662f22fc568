"""How often the measurements are right on random bursts, and what they cost against an FFT of the same samples."""

import argparse
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import fft

from amclib.measure import measure

sys.path.append(str(Path(__file__).parent.parent / "tests/support"))
from bursts import KINDS, received

TIMED_SAMPLES = 4096


def seconds(function, *arguments) -> float:
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--snr", type=float, default=15)
    parser.add_argument("--bursts", type=int, default=40, help="of each kind")
    parser.add_argument("--symbols", type=int, nargs=2, default=(500, 3000), help="the fewest and the most in a burst")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    errors, costs, baseline = defaultdict(list), defaultdict(list), []
    for kind in args.kinds:
        for number in range(args.bursts):
            rng = np.random.default_rng([args.seed, list(KINDS).index(kind), number])
            count = int(np.exp(rng.uniform(*np.log(args.symbols))))
            (family, samples, *rest), truth = received(kind, rng, count, args.snr)
            found = measure(family, samples, *rest)
            costs[family].append(seconds(measure, family, samples[:TIMED_SAMPLES], *rest))
            baseline.append(seconds(fft.fft, samples, TIMED_SAMPLES))
            for key, value in truth.items():
                for row in (kind, "all"):
                    errors[row, key].append(abs(found.get(key, np.nan) / value - 1))
    print(f"{'':40}within 2%   left out   wrong by over 10%")
    for row, key in sorted(errors, key=lambda pair: pair[0] == "all"):
        off = np.array(errors[row, key])
        print(
            f"{row:21}{key:19}{np.mean(off <= 0.02):9.1%}{np.isnan(off).mean():11.1%}{sum(off > 0.1):8} of {len(off)}"
        )
    for family, cost in costs.items():
        median = np.median(cost)
        print(f"{family}: {median * 1e3:.2f} ms for {TIMED_SAMPLES} samples, {median / np.median(baseline):.0f} FFTs")


if __name__ == "__main__":
    main()
