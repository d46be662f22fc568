"""Speed through the blocks, the library and the command, as ratios to a baseline in the same run. Best of three."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from gnuradio import amc, blocks, gr

from amclib.synth.draw import Draw
from amclib.synth.modulators import modulate
from amclib.synth.scenes import Scene
from baselines import ReferenceBlock, save_reference

RATE = 20e6
BOTH = ("class", "attribution")


def scene(modulation: str) -> np.ndarray:
    source = Scene(modulation, 20, seed=5)
    return np.concatenate([source.next_piece() for _ in range(64)])


def crowded_band(signals: int = 100, length: int = 1 << 22) -> np.ndarray:
    draw, width = Draw(0), length // 128
    spectrum = torch.fft.fft(draw.noise(length)[0])
    for slot in range(14, 14 + signals):
        wave = modulate(draw.pick(["BPSK", "QPSK", "GFSK", "4FSK", "FM"]), draw, width)[0]
        spectrum[slot * width : (slot + 1) * width] += torch.fft.fftshift(torch.fft.fft(wave)) * 128 * 0.4
    return torch.fft.ifft(torch.fft.ifftshift(spectrum)).numpy()


def seconds(job: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def flowgraph_rate(make_block: Callable[[], gr.basic_block], iq: np.ndarray, count: int, ports: tuple = BOTH) -> float:
    rates = []
    for _ in range(3):
        top, block, stores = gr.top_block(), make_block(), [blocks.message_debug() for _ in ports]
        top.connect(blocks.vector_source_c(iq, True), blocks.head(gr.sizeof_gr_complex, count), block)
        for port, store in zip(ports, stores, strict=True):
            top.msg_connect(block, port, store, "store")
        start = time.perf_counter()
        top.run()
        rates.append(count / (time.perf_counter() - start))
        assert all(store.num_messages() for store in stores)
    return max(rates)


def textbook_rate(iq: np.ndarray) -> float:
    return flowgraph_rate(partial(ReferenceBlock, 1, 1), iq, 1 << 19, ("class",))


def command(*arguments: object) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [Path(sys.executable).with_name("gr-amc"), *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def time_blocks(folder: Path) -> None:
    channel, band, reference = scene("QPSK"), scene("band"), save_reference(folder)
    textbook = textbook_rate(channel)
    batched = max(flowgraph_rate(partial(ReferenceBlock, 128, n), channel, 1 << 22, ("class",)) for n in (1, 2))

    def show(name: str, rate: float) -> None:
        print(
            f"{name:44}{rate / 1e6:6.1f} MS/s {rate / textbook:6.1f}x textbook {rate / batched:5.1f}x batched",
            flush=True,
        )

    show("reference CNN, frame by frame", textbook)
    show("reference CNN, batched", batched)
    show("classifier", flowgraph_rate(partial(amc.classifier, RATE), channel, 1 << 26))
    show("classifier, windows=1", flowgraph_rate(partial(amc.classifier, RATE, windows=1), channel, 1 << 23))
    show(
        "classifier, the reference CNN as a user's",
        flowgraph_rate(partial(amc.classifier, RATE, model=reference), channel, 1 << 23),
    )
    show("scanner, 8 signals at 20 MS/s", flowgraph_rate(partial(amc.scanner, RATE), band, 1 << 26))
    show("scanner, 8 signals at 2.4 MS/s", flowgraph_rate(partial(amc.scanner, 2.4e6), band, 1 << 24))
    show("scanner, 100 signals at 20 MS/s", flowgraph_rate(partial(amc.scanner, RATE), crowded_band(), 1 << 24))


def time_commands(folder: Path) -> None:
    print(f"--help {min(command('--help')[0] for _ in range(3)):.2f} s")
    samples = (scene("band").view(np.float32) * 128).clip(-127, 127).astype(np.int8)
    textbook, path = textbook_rate(scene("QPSK")), folder / "band.cs8"
    for megabytes in (1, 200, 2000):
        with path.open("wb") as file:
            for start in range(0, megabytes * 10**6, len(samples)):
                samples[: megabytes * 10**6 - start].tofile(file)
        for arguments in (["scan"], ["classify"], ["classify", "--json"]):
            took, memory = command(*arguments, path, "--rate", RATE)
            rate = megabytes * 1e6 / 2 / took
            title = f"{' '.join(arguments):16}{megabytes:5} MB"
            print(f"{title} {took:6.1f} s {rate / textbook:5.1f}x textbook {memory:5.0f} MB", flush=True)


def main() -> None:
    parts = {"blocks": time_blocks, "commands": time_commands}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    with tempfile.TemporaryDirectory() as folder:
        parts[parser.parse_args().part](Path(folder))


if __name__ == "__main__":
    main()
