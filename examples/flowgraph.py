#!/usr/bin/env python3
"""Scan a radio, a recording or the test source without a window, and print each report.

python flowgraph.py
python flowgraph.py capture.cu8 --rate 250k
python flowgraph.py soapy:driver=rtlsdr --freq 433.92M
"""

import argparse
import signal
import sys

import pmt
from gnuradio import amc, blocks, gr

from amclib.units import format_hertz, parse_hertz


class Printer(gr.basic_block):
    """Put your own program in `handle`."""

    def __init__(self) -> None:
        super().__init__("printer", None, None)
        self.message_port_register_in(pmt.intern("in"))
        self.set_msg_handler(pmt.intern("in"), self.handle)

    def handle(self, pdu: object) -> None:
        report = pmt.to_python(pmt.car(pdu))
        where = f"{format_hertz(report['center_frequency']):>13} {format_hertz(report['bandwidth'], 1):>10}"
        print(f"{where} {report['snr_db']:3.0f} dB  {report['label']} ({report['confidence']:.0%})", flush=True)


class Flowgraph(gr.top_block):
    def __init__(self, args: argparse.Namespace) -> None:
        super().__init__()
        # Python blocks must stay referenced while they run, so each is an attribute.
        if args.source:
            opened = amc.open_source(args.source, args.rate, args.freq, args.format, args.gain)
            self.source, rate, freq, live = opened.block, opened.samp_rate, opened.center_freq, opened.live
        else:
            rate, freq, live = args.rate or 2.4e6, args.freq or 0, False
            self.source = amc.test_source(rate, "band", duration=args.seconds or 2)
        self.scanner = amc.scanner(rate, center_freq=freq, model=args.model, live=live)
        self.printer = Printer()
        limit = [blocks.head(gr.sizeof_gr_complex, round(args.seconds * rate))] if args.seconds > 0 else []
        self.connect(self.source, *limit, self.scanner)
        self.msg_connect(self.scanner, "class", self.printer, "in")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", nargs="?", help="a file or soapy:driver=NAME; the test source by default")
    parser.add_argument("--rate", type=parse_hertz, help="sample rate, such as 2.4M")
    parser.add_argument("--freq", type=parse_hertz, help="centre frequency, such as 433.92M")
    parser.add_argument("--format", default="", help="cf32, cs16, cs8, cu8 or wav, if the name doesn't say")
    parser.add_argument("--gain", type=float, help="a radio's gain in dB; automatic by default")
    parser.add_argument("--seconds", type=float, default=0, help="stop after this much signal")
    parser.add_argument("--model", default="", help="a model of your own")
    try:
        top = Flowgraph(parser.parse_args())
    except (ValueError, OSError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    signal.signal(signal.SIGINT, lambda *_: top.stop())
    top.run()
    return int(any(getattr(block, "error", None) for block in (top.source, top.scanner)))


if __name__ == "__main__":
    sys.exit(main())
