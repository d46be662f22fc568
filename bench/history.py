"""A simulated month of a busy band in the station's log: its size, the cost of a save, and the time of `history`.

python bench/history.py [--days 30] [--keep FILE]

The real writer gets one report for each emitter that is on in a quarter of an hour, since more would only change the
numbers in its row. The station sweeps 20 steps, and is restarted every day. Times are also given as ratios to Python's
start with numpy and click, which no version of the command can beat.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from amclib.records.tuning import Tuning
from amclib.station.database import BIN_SECONDS, bin_of, open_log
from amclib.station.writer import LogWriter

sys.path.append(str(Path(__file__).parent.parent / "tests/support"))

import records

DAY, LOW, STEP, STEPS = 86400, 430e6, 1e6, 20
STATIONS, SENSORS, VOICE_CHANNELS, VISITORS_A_DAY = 50, 150, 100, 60
DWELL = BIN_SECONDS / STEPS


def simulate(path: Path, days: int) -> list[float]:
    """Returns the processor time of each save."""
    rng, costs, residents = np.random.default_rng(0), [], STATIONS + SENSORS + VOICE_CHANNELS
    channels = LOW + 4e3 * (0.5 + rng.permutation(round(STEPS * STEP / 4e3)))
    labels = ["QPSK"] * STATIONS + ["OOK"] * SENSORS + ["FM"] * VOICE_CHANNELS + ["GFSK"] * VISITORS_A_DAY
    for day in range(days):
        start = bin_of(time.time()) - (days - day) * DAY
        frequencies = np.r_[channels[:residents], rng.choice(channels[residents:], VISITORS_A_DAY, replace=False)]
        with open_log(path, writable=True) as db:
            writer = LogWriter(db, [], "radio", start, 0.25)
            for second in range(0, DAY, BIN_SECONDS):
                is_talking = rng.random(VOICE_CHANNELS) < 0.1 + 0.6 * np.sin(np.pi * second / DAY) ** 4
                voice, visitors = is_talking * rng.uniform(0, 0.4, VOICE_CHANNELS), rng.random(VISITORS_A_DAY) < 0.03
                duty = np.r_[np.ones(STATIONS), np.full(SENSORS, 1e-3), voice, 0.01 * visitors]
                for number in np.flatnonzero(duty).tolist():
                    names = labels[number], "noise"
                    report = records.report(
                        second, second + DWELL * duty[number], number + 1, frequencies[number], names
                    )
                    writer.add([replace(report, bandwidth=3e3, symbol_rate=2400.0)])
                for step in range(STEPS):
                    tuning, first = Tuning(STEP, LOW + (step + 0.5) * STEP), round((second + step * DWELL) * STEP)
                    before = time.process_time()
                    writer.add_listening(tuning, first, first + round(DWELL * STEP) - 1)
                    costs += [time.process_time() - before] * (step == 0)
    return costs


def seconds_of(*command: object) -> tuple[float, int]:
    """The median of five runs, and the lines that it prints."""
    times = []
    for _ in range(5):
        before = time.perf_counter()
        done = subprocess.run(list(map(str, command)), capture_output=True, check=True)
        times.append(time.perf_counter() - before)
    return float(np.median(times)), done.stdout.count(b"\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--keep", type=Path, help="write the log here, or use the one that is there")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = args.keep or Path(folder, "band.db")
        if not path.exists():
            print(f"A save takes {1e3 * np.median(simulate(path, args.days)):.0f} ms of processor time")
        with open_log(path) as db:
            emitters, rows = (
                db.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in ("emitters", "activity")
            )
        print(f"{path.stat().st_size / 1e6:.1f} MB for {emitters:,} emitters and {rows:,} rows of activity")
        baseline, _ = seconds_of(sys.executable, "-c", "import numpy, click")
        page = ["-o", Path(folder, "band.html"), "--overwrite"]
        for options in ([], ["--json"], ["--since", "24h"], ["--since", "24h", "--new"], page):
            seconds, lines = seconds_of(Path(sys.executable).with_name("gr-amc"), "history", path, *options)
            name = " ".join(map(str, options[:1] if options is page else options))
            print(f"history {name:18}{lines:6} lines {seconds:6.2f} s, {seconds / baseline:5.1f} times the baseline")


if __name__ == "__main__":
    main()
