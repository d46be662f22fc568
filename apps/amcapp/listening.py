"""What `scan` and `classify` share: a source, a block, and its reports as a table or as JSON lines."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TextIO

import click
from gnuradio import amc, blocks, gr
from rich.console import Console
from rich.live import Live
from rich.table import Table

from amcapp import flowgraph
from amcapp.progress import progress_bar
from amcapp.summary import MAX_ROWS, Summary
from amclib.recordings.formats import Playback
from amclib.stream.report import KEYS, Report

Tabulate = Callable[[Summary, int], Table]


def in_file_terms(report: Report, playback: Playback | None) -> Report:
    """The blocks get audio at half its rate and shifted, but a user counts the file's own samples and hertz."""
    if playback is None or playback.decimation == 1:
        return report
    return replace(
        report,
        start_offset=report.start_offset * playback.decimation,
        end_offset=min(report.end_offset * playback.decimation, playback.recording.length),
        sample_rate=report.sample_rate * playback.decimation,
        relative_frequency=None if report.relative_frequency is None else report.relative_frequency + playback.shift_hz,
    )


def json_line(report: Report, labels: list[str]) -> str:
    document = {key: value for key in KEYS if (value := getattr(report, key)) is not None}
    # Seven digits hold all that float32 has.
    rounded = (float(f"{p:.7g}") for p in report.probabilities.tolist())
    return json.dumps({**document, "probabilities": dict(zip(labels, rounded, strict=True))}) + "\n"


def listen(
    make_block: Callable[..., Any],
    tabulate: Tabulate,
    source: str,
    seconds: float | None,
    as_json: bool,
    **settings: Any,
) -> None:
    with flowgraph.private_stdout() as results:
        opened = amc.open_source(source, **settings)
        block, summary = make_block(opened.samp_rate, center_freq=opened.center_freq, live=opened.live), Summary()
        length = None if seconds is None else max(round(seconds * opened.samp_rate), 1)
        chain = [opened.block, *([blocks.head(gr.sizeof_gr_complex, length)] if length else []), block]

        def take(reports: list[Report]) -> None:
            reports = [in_file_terms(report, opened.playback) for report in reports]
            if as_json:
                results.writelines(json_line(report, block.labels) for report in reports)
                results.flush()
            else:
                summary.add(reports)

        block.add_listener(take)
        if opened.playback is None:
            interrupted = (
                flowgraph.run(chain, lambda: None) if as_json else _run_live(chain, summary, tabulate, results)
            )
        else:
            total = min(opened.playback.length, length or opened.playback.length)
            with progress_bar("Reading", total, shown=not (as_json and results.isatty())) as advance:
                interrupted = flowgraph.run(chain, lambda: advance(opened.block.samples_played))
        if not as_json:
            Console(file=results).print(tabulate(summary, MAX_ROWS))
        if interrupted and not opened.live:
            raise click.Abort


def _run_live(chain: list[gr.basic_block], summary: Summary, tabulate: Tabulate, results: TextIO) -> bool:
    console = Console(file=results)
    with Live(
        console=console, transient=True, auto_refresh=False, redirect_stdout=False, redirect_stderr=False
    ) as live:
        return flowgraph.run(chain, lambda: live.update(tabulate(summary, max(console.height - 3, 1)), refresh=True))
