"""Reports gathered into the rows of a table."""

import threading
from collections import defaultdict
from dataclasses import dataclass, field

from rich.table import Table
from rich.text import Text

from amclib.labels import UNKNOWN
from amclib.stream.report import Report, decibels
from amclib.units import format_hertz

MAX_ROWS = 2000


@dataclass
class Row:
    """Each report counts by its energy, so a packet outweighs the splinters around it."""

    first_seen: float
    last_seen: float = 0.0
    samples: int = 0
    energy: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    sums: defaultdict[tuple[str, str], float] = field(default_factory=lambda: defaultdict(float))

    def add(self, report: Report) -> None:
        length, energy = report.end_offset - report.start_offset, report.energy
        self.last_seen, self.samples = report.end_offset / report.sample_rate, self.samples + length
        self.energy[report.label] += energy
        for key in ("confidence", "center_frequency", "bandwidth", "snr_db"):
            self.sums[report.label, key] += energy * (getattr(report, key) or 0)

    @property
    def label(self) -> str:
        return max(self.energy, key=self.energy.__getitem__)

    def mean(self, key: str) -> float:
        return self.sums[self.label, key] / self.energy[self.label]

    @property
    def confidence(self) -> float:
        """Reports with another label count against it."""
        return self.sums[self.label, "confidence"] / sum(self.energy.values())

    def answer(self) -> list[Text | str]:
        # A label is a user's text, never markup.
        printable = "".join(character if character.isprintable() else " " for character in self.label)
        return [Text(printable, "dim" if self.label == UNKNOWN else "bold"), f"{self.confidence:.0%}"]

    def measures(self) -> list[str]:
        return [
            format_hertz(self.mean("center_frequency")),
            format_hertz(self.mean("bandwidth"), 1),
            f"{self.mean('snr_db'):.0f} dB",
        ]


def new_table(*headings: str) -> Table:
    table = Table(box=None, header_style="underline")
    for heading in headings:
        table.add_column(heading, justify="left" if heading in ("Label", "Truth") else "right", overflow="fold")
    return table


class Summary:
    """One row for each signal of a scanner, or for each label and tuning of a classifier."""

    def __init__(self) -> None:
        self._rows: dict[object, Row] = {}
        self._dropped = 0
        self._lock = threading.Lock()

    def add(self, reports: list[Report]) -> None:
        with self._lock:
            for report in reports:
                key = report.signal_id or (report.label, report.center_frequency)
                row = self._rows.pop(key, None) or Row(report.start_offset / report.sample_rate)
                row.add(report)
                self._rows[key] = row
                if len(self._rows) > MAX_ROWS:
                    del self._rows[next(iter(self._rows))]
                    self._dropped += 1

    def rows(self, most: int = MAX_ROWS) -> list[Row]:
        """The most recently seen, by frequency."""
        with self._lock:
            return sorted(
                list(self._rows.values())[-most:], key=lambda row: (row.mean("center_frequency"), -row.samples)
            )

    def signal_table(self, most: int = MAX_ROWS) -> Table:
        table = new_table("Frequency", "Bandwidth", "SNR", "Label", "Confidence", "Seen (s)")
        for row in self.rows(most):
            table.add_row(*row.measures(), *row.answer(), f"{row.first_seen:.2f}-{row.last_seen:.2f}")
        return self._captioned(table, "No signals found.")

    def channel_table(self, most: int = MAX_ROWS) -> Table:
        table, rows = new_table("Frequency", "Label", "Confidence", "Share", "Power", "Seen (s)"), self.rows(most)
        total = sum(row.samples for row in rows)
        for row in rows:
            share, power = f"{row.samples / total:.1%}", f"{decibels(sum(row.energy.values()) / row.samples):.0f} dB"
            seen = f"{row.first_seen:.2f}-{row.last_seen:.2f}"
            table.add_row(format_hertz(row.mean("center_frequency")), *row.answer(), share, power, seen)
        return self._captioned(table, "Not one whole window of samples.")

    def _captioned(self, table: Table, if_empty: str) -> Table:
        if not table.row_count:
            table.caption = if_empty
        elif self._dropped:
            table.caption = f"{self._dropped} earlier rows are left out. --json gives every report."
        return table
