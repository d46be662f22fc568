"""Reports as CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from amclib.outputs.appending import AppendingFile, refuse_to_replace
from amclib.outputs.documents import iso_time
from amclib.outputs.losses import Losses
from amclib.records.report import KEYS, Report
from amclib.runtime.job_queue import JobQueue

COLUMNS = ("file", "utc", *KEYS)
ENCODING = "utf-8-sig"  # without a byte order mark, Excel assumes the local code page
_FORMULA_SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_ROOM = 1 << 22


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    # A spreadsheet that parts cells at semicolons or tabs would find a new cell after one.
    text = "".join(character if character.isprintable() else " " for character in value)
    return ";".join("'" + part if part.lstrip(' "').startswith(_FORMULA_SIGNS) else part for part in text.split(";"))


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def csv_header() -> str:
    return csv_lines([COLUMNS])


def to_csv(reports: list[Report], file: str | None = None) -> str:
    return csv_lines([file, iso_time(report.start_time), *(getattr(report, key) for key in KEYS)] for report in reports)


class CsvFile:
    """One row for each report."""

    def __init__(self, path: Path, overwrite: bool = False, live: bool = False) -> None:
        refuse_to_replace([path], overwrite)
        self.losses = Losses(str(path))
        self._file, self._background = AppendingFile(path), JobQueue(live, _ROOM)
        self._file.append(csv_header().encode(ENCODING))

    def add(self, reports: list[Report], file: str | None = None) -> None:
        rows = to_csv(reports, file).encode()
        if rows and not self._background.offer(partial(self._write, rows, len(reports)), len(rows)):
            self.losses.add(len(reports), "rows", "the disk is too slow")

    def close(self) -> None:
        self._background.drain()
        self._file.close()
        self.losses.flush()

    def _write(self, rows: bytes, count: int) -> None:
        try:
            self._file.append(rows)
        except OSError as error:
            self.losses.add(count, "rows", error.strerror or str(error))
