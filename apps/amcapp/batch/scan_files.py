"""gr-amc scan on many files."""

import logging
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import click

from amcapp.batch import pools
from amcapp.batch.file_scan import Listener, Outcome, Task, scan_file
from amcapp.outputs.results import Results, tell_collected
from amcapp.terminal.progress import progress_bar
from amcapp.terminal.tables import Cells, SignalSummary, emitter_rows, plain, tabulate
from amclib.errors import InputError
from amclib.outputs.summary import Row, summary_row, write_summary
from amclib.scan.emitters import Emitter
from amclib.threads import usable_cores

log = logging.getLogger("amcapp")
_CRASHED = Outcome(error="the process that scanned it died")
_ROWS_AT_ONCE = 500


def scan_files(files: list[Path], task: Task, jobs: int | None, scheduler: str | None) -> None:
    """Results come in the order of `files`. A bad one is named, the rest go on, and the exit status is then 2."""
    _check(task, scheduler)
    failures, has_losses, has_begun = 0, False, False
    rows: list[Cells] = []
    summary: list[Row] = []
    with Results(task.writing) as results:
        if task.writing.sigmf:
            task.writing.sigmf.mkdir(exist_ok=True)
        outcomes = results.enter_context(closing(_outcomes(files, task, jobs, scheduler, results)))
        try:
            shown = results.wants_table or not results.console.is_terminal
            with progress_bar("Scanning", len(files), shown) as advance:
                for number, (file, outcome) in enumerate(zip(files, outcomes, strict=True)):
                    if not has_begun:
                        results.begin()
                        has_begun = True
                    name = click.format_filename(file)
                    _tell(file, outcome)
                    failures, has_losses = failures + bool(outcome.error), has_losses or outcome.has_losses
                    results.add(outcome.reports, name)
                    emitters = _emitters(name, outcome) if results.wants_table or task.writing.summary else []
                    rows += [{"File": plain(name), **row} for row in emitter_rows(emitters) if results.wants_table]
                    summary += [summary_row(emitter, name) for emitter in emitters]
                    advance(number + 1)
        except KeyboardInterrupt:
            results.hurry()
            raise
        finally:
            if task.writing.summary and has_begun:
                write_summary(task.writing.summary, summary)
            for first in range(0, len(rows), _ROWS_AT_ONCE):
                results.console.print(tabulate(rows[first : first + _ROWS_AT_ONCE]))
    if failures:
        raise InputError(f"{failures} of {len(files)} files couldn't be scanned")
    if has_losses or any(losses.total for losses in results.file_losses):
        raise click.exceptions.Exit(1)


def _check(task: Task, scheduler: str | None) -> None:
    task.reading.for_recording()
    task.writing.check(task.reading)
    if task.writing.gui or task.reading.live:
        raise InputError(f"--{'gui' if task.writing.gui else 'live'} takes one source, on this machine")
    if scheduler and task.writing.collect:
        raise InputError("--collect compares all the signals in one process, so it can't use --scheduler")


def _outcomes(
    files: list[Path], task: Task, jobs: int | None, scheduler: str | None, results: Results
) -> Generator[Outcome, None, None]:
    listener: Listener | None = None
    if task.writing.collect:
        from amclib.labelling.collection import Collection

        collection = Collection(task.writing.collect)
        results.callback(tell_collected, collection)
        results.callback(collection.losses.flush)
        jobs, listener = 1, collection.add
    if scheduler:  # its workers run in other folders
        folders = {name: path.absolute() for name in ("sigmf", "extract") if (path := getattr(task.writing, name))}
        model = task.model and str(Path(task.model).expanduser().absolute())
        task = replace(task, model=model, writing=replace(task.writing, **folders))
        files = [file.absolute() for file in files]
    work = [partial(scan_file, task, *named, listener) for named in zip(files, _output_names(files), strict=True)]
    processes = min(jobs or usable_cores(), len(files))
    if scheduler:
        yield from pools.on_cluster(work, scheduler, _CRASHED)
    elif processes > 1:
        yield from pools.on_processes(work, processes, _CRASHED)
    else:
        yield from (job() for job in work)


def _output_names(files: list[Path]) -> Iterator[str]:
    """Different even on a file system that ignores letter case."""
    numbers: dict[str, Iterator[int]] = {}
    for file in files:
        name = file.stem
        while name.casefold() in numbers:
            name = f"{file.stem}-{next(numbers[file.stem.casefold()])}"
        numbers[name.casefold()] = count(2)
        yield name


def _tell(file: Path, outcome: Outcome) -> None:
    for note in outcome.notes:
        log.warning("%s", note)
    if outcome.has_losses:
        log.warning("%s: its outputs are incomplete", file)
    if outcome.error:
        log.error("%s", outcome.error if f"{file}" in outcome.error else f"{file}: {outcome.error}")


def _emitters(name: str, outcome: Outcome) -> list[Emitter]:
    summary = SignalSummary()
    summary.add(outcome.reports)
    if summary.dropped:
        log.warning("%s: %d earlier rows are left out. --json gives every report", name, summary.dropped)
    if not (outcome.reports or outcome.error):
        log.warning("%s: no signals found", name)
    return summary.rows()
