"""gr-amc classify."""

from functools import partial
from typing import Any

import click

from amcapp import options


@click.command()
@options.recording
@options.radio
@click.option("--windows", default=32, show_default=True, help="Windows of 128 samples in one decision.")
@options.model
@options.json
def classify(windows: int, model: str, device: str, **settings: Any) -> None:
    """Name the modulation of one channel that is already tuned.

    The signal in SOURCE must be centred, with 2 to 16 samples a symbol. For anything else, use scan.
    """
    from gnuradio import amc

    from amcapp.listening import listen
    from amcapp.summary import Summary

    listen(partial(amc.classifier, windows=windows, model=model, device=device), Summary.channel_table, **settings)
