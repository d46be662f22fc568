"""gr-amc demo."""

from typing import TYPE_CHECKING

import click

from amcapp import options
from amclib.units import format_hertz

if TYPE_CHECKING:
    from rich.table import Table

    from amcapp.summary import Row
    from amclib.synth.scenes import Emitter

RATE, CENTRE = 2.4e6, 433.92e6
_SLOT = 0.05 * RATE


@click.command()
@click.option("--seconds", default=6.0, show_default=True, type=click.FloatRange(0.1, 1e6), help="How long it runs.")
@click.option("--seed", default=0, show_default=True, help="Another seed is another band.")
@click.option("--snr", default=20.0, show_default=True, metavar="DB", help="The weakest signal's SNR.")
@options.model
def demo(seconds: float, seed: int, snr: float, model: str, device: str) -> None:
    """Scan a built-in busy band, with the truth beside each answer."""
    from gnuradio import amc, blocks, gr
    from rich.console import Console
    from rich.live import Live

    from amcapp import flowgraph
    from amcapp.summary import Summary

    with flowgraph.private_stdout() as results:
        source, summary = amc.test_source(RATE, "band", snr, seconds, seed), Summary()
        scanner = amc.scanner(RATE, center_freq=CENTRE, model=model, device=device)
        scanner.add_listener(summary.add)
        console = Console(file=results)
        console.print(
            f"Scanning a simulated band of {format_hertz(RATE, 1)} at {format_hertz(CENTRE, 2)} for {seconds:g} s\n"
        )
        with Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False) as live:
            chain = [source, blocks.throttle(gr.sizeof_gr_complex, RATE), scanner]
            flowgraph.run(chain, lambda: live.update(_scored(summary.rows(), source.scene.emitters), refresh=True))
        console.print(_scored(summary.rows(), source.scene.emitters))
        console.print(
            "\nNext: gr-amc scan RECORDING, or gr-amc scan soapy:driver=rtlsdr --freq 433.92M", highlight=False
        )


def _scored(rows: "list[Row]", emitters: "list[Emitter]") -> "Table":
    from rich.text import Text

    from amcapp.summary import new_table

    table, named = new_table("Frequency", "Bandwidth", "SNR", "Label", "Confidence", "Truth"), set()
    for row in rows:
        near = [e for e in emitters if abs(CENTRE + e.frequency * RATE - row.mean("center_frequency")) < _SLOT]
        truth = near[0].label if near else "nothing"
        named |= {truth} & {row.label}
        table.add_row(*row.measures(), *row.answer(), Text(truth, "green" if truth == row.label else "red"))
    table.caption = f"{len(named)} of {len(emitters)} signals named correctly"
    return table
