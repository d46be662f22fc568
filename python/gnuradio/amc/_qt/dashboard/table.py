"""The table of emitters."""

from collections.abc import Callable

from PyQt5.QtCore import QSignalBlocker, Qt, pyqtSignal
from PyQt5.QtWidgets import QTableWidget, QTableWidgetItem

from amclib.dashboard.state import Entry, Key
from amclib.units import format_hertz

# Each column's heading, a text as wide as it usually gets, and its text.
_COLUMNS: list[tuple[str, str, Callable[[Entry], str]]] = [
    ("Frequency", "433.920 MHz", lambda e: format_hertz(e.center_frequency)),
    ("Bandwidth", "200.0 kHz", lambda e: "" if e.bandwidth is None else format_hertz(e.bandwidth, 1)),
    ("SNR", "100 dB", lambda e: "" if e.snr_db is None else f"{e.snr_db:.0f} dB"),
    ("Label", "PI4DQPSK", lambda e: e.label),
    ("Confidence", "", lambda e: f"{e.confidence:.0%}"),
    ("Count", "", lambda e: "" if e.count is None else str(e.count)),
    ("Period", "10.00 s", lambda e: "" if e.period is None else f"{e.period:.4g} s"),
    ("Seen (s)", "0.0 to 10.0", lambda e: f"{e.first_seen:.1f} to {e.last_seen:.1f}"),
    ("Measurements", "", lambda e: e.measurements),
]
_WORDS = ("Label", "Measurements")
_PADDING = 24


def _alignment(heading: str) -> int:
    side = Qt.AlignmentFlag.AlignLeft if heading in _WORDS else Qt.AlignmentFlag.AlignRight
    return int(side) | int(Qt.AlignmentFlag.AlignVCenter)


class Table(QTableWidget):
    picked = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__(0, len(_COLUMNS))
        self._entries: list[Entry] = []
        for column, (heading, usual, _) in enumerate(_COLUMNS):
            item = QTableWidgetItem(heading)
            item.setTextAlignment(_alignment(heading))
            self.setHorizontalHeaderItem(column, item)
            self.setColumnWidth(column, max(self._width(heading), self._width(usual)))
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setHighlightSections(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.setSelectionBehavior(QTableWidget.SelectRows)
        self.setSelectionMode(QTableWidget.SingleSelection)
        self.setEditTriggers(QTableWidget.NoEditTriggers)
        self.setAlternatingRowColors(True)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.itemSelectionChanged.connect(self._chosen)

    def show_entries(self, entries: list[Entry], selected: Key | None) -> None:
        before, self._entries = self._entries, entries
        with QSignalBlocker(self):
            self.setRowCount(len(entries))
            for row, entry in enumerate(entries):
                if row >= len(before) or entry != before[row]:
                    self._fill(row, entry)
            row = next((row for row, entry in enumerate(entries) if entry.key == selected), -1)
            if row != self.currentRow():
                self.setCurrentCell(row, 0)

    def _width(self, text: str) -> int:
        return self.fontMetrics().horizontalAdvance(text) + _PADDING

    def _fill(self, row: int, entry: Entry) -> None:
        for column, (heading, _, text_of) in enumerate(_COLUMNS):
            if (item := self.item(row, column)) is None:
                self.setItem(row, column, item := QTableWidgetItem())
                item.setTextAlignment(_alignment(heading))
            if (text := text_of(entry)) != item.text():
                item.setText(text)
                # The last column takes what is left. The side panel gives its whole text.
                if column < len(_COLUMNS) - 1 and self.columnWidth(column) < (needed := min(self._width(text), 400)):
                    self.setColumnWidth(column, needed)

    def _chosen(self) -> None:
        if rows := self.selectionModel().selectedRows():
            self.picked.emit(self._entries[rows[0].row()].key)
