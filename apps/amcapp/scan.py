"""gr-amc scan."""

from functools import partial
from typing import Any

import click

from amcapp import options


@click.command()
@options.recording
@options.radio
@click.option("--interval", default=0.25, show_default=True, metavar="S", help="Seconds between a signal's reports.")
@options.model
@options.json
def scan(interval: float, model: str, device: str, **settings: Any) -> None:
    """Find the signals in a band, and name each.

    SOURCE is a recording, or a radio such as soapy:driver=rtlsdr. Ctrl-C stops a radio.
    """
    from gnuradio import amc

    from amcapp.listening import listen
    from amcapp.summary import Summary

    listen(partial(amc.scanner, report_interval=interval, model=model, device=device), Summary.signal_table, **settings)
