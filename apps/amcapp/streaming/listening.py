"""What `scan` and `classify` share: one source through one block in a flowgraph, and its reports to the outputs."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import click
from gnuradio import amc, blocks, gr

from amcapp.options.request import Reading, Writing, is_radio
from amcapp.outputs.results import Results, in_file_terms, tell_collected
from amcapp.startup import without_collection
from amcapp.streaming import flowgraph
from amcapp.terminal.progress import live_table, progress_bar
from amcapp.terminal.tables import ChannelSummary, SignalSummary
from amclib.outputs.summary import summary_row, write_summary
from amclib.records.report import Report
from amclib.runtime.job_queue import JobQueue
from amclib.units import format_hertz

if TYPE_CHECKING:
    from gnuradio.amc._radio.soapy_radio import Radio
    from gnuradio.amc.open_source import Source

log = logging.getLogger("amcapp")
Tick = Callable[[], None]
Summary = SignalSummary | ChannelSummary
SILENCE_SECONDS, LONGEST_SILENCE_SECONDS = 2.0, 10.0
_WAITING_SIGNAL_BYTES = 64 << 20


def listen(make_block: Callable[..., Any], summary: Summary, source: str, reading: Reading, writing: Writing) -> None:
    if writing.sigmf:
        from amcapp.outputs.sigmf import is_same_recording

        if is_same_recording(writing.sigmf, source):
            writing = replace(writing, sigmf=None, annotate=True)
    writing.check(reading)
    arguments = reading.for_radio() if is_radio(source) else reading.for_recording()
    live = is_radio(source) or reading.live
    with Results(writing, live) as results:
        opened = amc.open_source(source, **arguments)
        is_endless = opened.playback is None or opened.playback.recording.length is None
        view = _dashboard(source, opened, reading) if writing.gui else None
        maps = {} if view else {"explain_rate": 0}
        with without_collection():
            block = make_block(opened.samp_rate, center_freq=opened.center_freq, live=live, **maps)
        between = []
        if opened.live and reading.duration:
            between.append(blocks.head(gr.sizeof_gr_complex, max(round(reading.duration * opened.samp_rate), 1)))
        if view and not is_endless:
            between.append(flowgraph.throttle(opened.samp_rate))
        graph = flowgraph.Flowgraph(opened.block, *between, block)
        graph.on_interrupt = results.hurry
        if view:
            graph.show(view)

        def take(reports: list[Report]) -> None:
            reports = [in_file_terms(report, opened.playback) for report in reports]
            results.add(reports)
            if results.wants_table or writing.summary:
                summary.add(reports)

        block.add_listener(take)
        _save_signals(block, graph, results, writing)
        _save_sigmf(block, graph, results, writing, source, opened)
        results.begin()
        for note in opened.playback.notes if opened.playback else [_what_is_heard(opened, reading)]:
            log.warning("%s", note)
        watch = _Watchdog(opened.block) if opened.live else lambda: None
        try:
            with _display(opened, is_endless, results, summary) as draw:
                interrupted = graph.run(lambda: watch() or draw(), close_at_end=reading.duration is not None)
        finally:
            if writing.summary and isinstance(summary, SignalSummary):
                write_summary(writing.summary, [summary_row(emitter) for emitter in summary.rows()])
                if summary.dropped:
                    log.warning("%s: %d earlier rows are left out", writing.summary, summary.dropped)
            if results.wants_table:
                results.console.print(summary.table())
    if interrupted and not is_endless:
        raise click.Abort
    if block.engine.failed_spans or any(losses.total for losses in results.file_losses):
        raise click.exceptions.Exit(1)


def _what_is_heard(radio: "Source", reading: Reading) -> str:
    rate = f"at {radio.samp_rate / 1e6:g} MS/s. Ctrl-C stops it"
    if sweep := reading.sweep:
        steps = len(sweep.centres(radio.samp_rate))
        return f"sweeping {format_hertz(sweep.low)} to {format_hertz(sweep.high)} in {steps} steps {rate}"
    low, high = (format_hertz(radio.center_freq + side * radio.samp_rate) for side in (-0.5, 0.5))
    return f"listening from {low} to {high} {rate}"


def _dashboard(source: str, opened: "Source", reading: Reading) -> "amc.dashboard":
    from amcapp.streaming.window import open_dashboard

    sweep = reading.sweep
    one_pass = 1.5 * sweep.dwell * len(sweep.centres(opened.samp_rate)) if sweep else 0
    return open_dashboard(f"gr-amc: {click.format_filename(source)}", min(max(one_pass, 10), 600))


def _save_sigmf(
    block: Any, graph: flowgraph.Flowgraph, results: Results, writing: Writing, source: str, opened: "Source"
) -> None:
    if not (writing.sigmf or writing.annotate):
        return
    from gnuradio.amc.sigmf_sink import StreamWriter

    from amcapp.outputs.sigmf import open_sigmf_output
    from amclib.outputs.sigmf_recorder import Recorder
    from amclib.records.tuning import Tuning

    tuning = Tuning(opened.samp_rate, opened.center_freq)
    files = open_sigmf_output(source, opened.playback, tuning, writing.sigmf, writing.overwrite, block.live)
    if isinstance(files, Recorder):
        graph.tap(StreamWriter(files))
    block.add_listener(files.add)
    results.callback(files.close)
    results.file_losses.append(files.losses)


def _save_signals(block: Any, graph: flowgraph.Flowgraph, results: Results, writing: Writing) -> None:
    if writing.collect:
        graph.subscribe(collector := amc.collector(str(writing.collect)), "signal")
        results.callback(tell_collected, collector.collection)
    if not writing.extract:
        return
    from amclib.outputs.extraction import SIGMF, Extractor

    extractor = Extractor(writing.extract, writing.extract_as or SIGMF)
    background = JobQueue(block.live, _WAITING_SIGNAL_BYTES)
    extractor.attach(block.engine)
    block.keep_signals = True

    def save(reports: list[Report]) -> None:
        size = sum(report.signal.nbytes for report in reports if report.signal is not None)
        if reports and not background.offer(partial(extractor.add, reports), size):
            extractor.losses.add(len(reports), "pieces of signals", "the disk is too slow")

    block.add_listener(save)
    results.callback(lambda: log.warning("saved %d signals in %s", len(extractor.paths), writing.extract))
    results.callback(extractor.close)
    results.callback(background.drain)
    results.file_losses.append(extractor.losses)


def _display(opened: "Source", is_endless: bool, results: Results, summary: Summary) -> AbstractContextManager[Tick]:
    if is_endless:
        return live_table(results.console, summary.table) if results.wants_table else nullcontext(lambda: None)
    return _progress(opened, shown=results.wants_table or not results.console.is_terminal)


@contextmanager
def _progress(opened: "Source", shown: bool) -> Iterator[Tick]:
    with progress_bar("Reading", opened.playback.length if opened.playback else None, shown) as advance:
        yield lambda: advance(opened.block.samples_played)


class _Watchdog:
    """A radio that is unplugged only falls silent. Ending the command lets a service manager start it again."""

    def __init__(self, radio: "Radio") -> None:
        self._radio, self._has_warned = radio, False

    def __call__(self) -> None:
        silence = self._radio.silent_seconds
        if silence > LONGEST_SILENCE_SECONDS:
            log.error("the radio has sent nothing for %.0f s. Is it still plugged in?", silence)
            raise click.exceptions.Exit(1)
        if silence > SILENCE_SECONDS and not self._has_warned:
            log.warning("the radio has stalled")
        self._has_warned = silence > SILENCE_SECONDS
