"""How often each radio system is identified, how often an impostor is taken for one, and what identifying costs."""

import argparse
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import fft

from amclib.identify import Catalogue, Signal, identify

sys.path.append(str(Path(__file__).parent.parent / "tests/support"))
from impostors import IMPOSTORS
from systems import SYSTEMS, VARIANTS
from tuning import heard


def timed(catalogue: Catalogue, signal: Signal) -> tuple[str | None, float]:
    """The system, and the CPU time without that of fetching."""
    fetching = []

    def fetch(seconds: float, bandwidth: float) -> tuple[np.ndarray, float]:
        start, tuned = time.process_time(), signal.fetch(seconds, bandwidth)
        fetching.append(time.process_time() - start)
        return tuned

    start, found = time.process_time(), identify(catalogue, replace(signal, fetch=fetch))
    return found and found.system, time.process_time() - start - sum(fetching)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--snr", type=float, default=10, help="of the systems. Impostors have 6 to 30 dB.")
    parser.add_argument("--signals", type=int, default=20, help="of each mode")
    parser.add_argument("--impostors", type=int, default=200, help="of each kind")
    parser.add_argument("--only", default="", help="kinds whose name holds this")
    parser.add_argument("--seed", type=int, default=0)
    args, catalogue, total = parser.parse_args(), Catalogue(), Counter()
    start, samples = time.process_time(), np.ones(4096, np.complex64)
    for _ in range(1000):
        fft.fft(samples)
    baseline = (time.process_time() - start) / 1000
    for kind, make in (SYSTEMS | VARIANTS | IMPOSTORS).items():
        is_impostor, answers = kind in IMPOSTORS, []
        for number in range((args.impostors if is_impostor else args.signals) * (args.only in kind)):
            rng = np.random.default_rng([args.seed, number])
            answers.append(timed(catalogue, heard(make(rng), rng, rng.uniform(6, 30) if is_impostor else args.snr)))
        if answers:
            named, cost = Counter(system for system, _ in answers if system), np.median([each for _, each in answers])
            right = 0 if is_impostor else named.pop(kind.split(",")[0], 0)
            group = "impostors" if is_impostor else "systems"
            total.update({group: len(answers), f"{group} wrong": named.total(), "systems right": right})
            print(
                f"{kind:32}{right:4} of {len(answers):4} {cost * 1e3:6.2f} ms {cost / baseline:5.0f} FFTs",
                *named.items(),
            )
    print(dict(total))


if __name__ == "__main__":
    main()
