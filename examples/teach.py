#!/usr/bin/env python3
"""Scan a band with a signal that the model doesn't know, collect it, and take up the model that gr-amc label writes.

python teach.py
gr-amc label collected -o taught.safetensors    (in another terminal, in the same folder)
"""

import time
from pathlib import Path

import pmt
from gnuradio import amc, blocks, gr

RATE, MODEL = 1e6, Path("taught.safetensors")


class Board(gr.basic_block):
    """The latest label in each 100 kHz."""

    def __init__(self) -> None:
        super().__init__("board", None, None)
        self.labels: dict[int, str] = {}
        self.message_port_register_in(pmt.intern("in"))
        self.set_msg_handler(pmt.intern("in"), self.handle)

    def handle(self, pdu: object) -> None:
        report = pmt.to_python(pmt.car(pdu))
        self.labels = self.labels | {100 * round(report["relative_frequency"] / 1e5): report["label"]}


def main() -> None:
    top, board = gr.top_block(), Board()
    source, throttle = amc.test_source(RATE, "strange-band"), blocks.throttle(gr.sizeof_gr_complex, RATE)
    scanner, collector = amc.scanner(RATE, center_freq=433.92e6), amc.collector("collected")
    top.connect(source, throttle, scanner)
    top.msg_connect(scanner, "class", board, "in")
    top.msg_connect(scanner, "signal", collector, "signal")
    top.start()
    loaded = 0.0
    try:
        while True:
            time.sleep(2)
            if MODEL.exists() and MODEL.stat().st_mtime != loaded:
                loaded = MODEL.stat().st_mtime
                scanner.set_model(str(MODEL))
            answers = "  ".join(f"{place:+} kHz {label}" for place, label in sorted(board.labels.items()))
            print(f"{collector.collection.saved} collected.  {answers}", flush=True)
    except KeyboardInterrupt:
        top.stop()
        top.wait()


if __name__ == "__main__":
    main()
