"""The whole dashboard, which repaints itself from a timer."""

import time

from PyQt5.QtCore import Qt, QTimer
from PyQt5.QtWidgets import QApplication, QHBoxLayout, QScrollArea, QSplitter, QVBoxLayout, QWidget

from amclib.dashboard.state import DashboardState, Key
from amclib.errors import InputError
from amclib.outputs.losses import Losses

from .. import theme
from .details import Details
from .table import Table
from .waterfall import Waterfall

_FASTEST_MS, _SLOWEST_MS = 80, 1000
_SHARE_OF_A_CORE = 0.08
"""Painting holds Python's lock, which the blocks need too, so a slow frame puts off the next."""


class Panel(QWidget):
    def __init__(self, watch: DashboardState, name: str) -> None:
        if not isinstance(QApplication.instance(), QApplication):  # a widget without one aborts the process
            raise InputError("the dashboard needs a QApplication. In GRC, set Generate Options to QT GUI")
        super().__init__()
        self._watch, self._shown_version = watch, -1
        self.selected: Key | None = None
        self.losses: Losses | None = None
        self.waterfall, self.table, self.details = Waterfall(watch.history), Table(), Details()
        self.status = theme.text_label("note")
        self._arrange(name)
        self.waterfall.picked.connect(self.select)
        self.table.picked.connect(self.select)
        self.waterfall.plot.sigXRangeChanged.connect(self._make_stale)
        self.waterfall.plot.vb.sigResized.connect(self._make_stale)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._tick)
        self._timer.start(_FASTEST_MS)

    def _arrange(self, name: str) -> None:
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setStyleSheet(theme.STYLE)
        self.setWindowTitle(name or "gr-amc")
        self.setMinimumSize(760, 480)
        side = QScrollArea()
        side.setWidgetResizable(True)
        side.setFrameShape(QScrollArea.NoFrame)
        side.setMinimumWidth(300)
        side.setWidget(self.details)
        left, both = QSplitter(Qt.Orientation.Vertical), QSplitter()
        for splitter, parts in ((left, (self.waterfall, self.table)), (both, (left, side))):
            for part in parts:
                splitter.addWidget(part)
            splitter.setHandleWidth(1)
        left.setSizes([6600, 3400])
        both.setSizes([7000, 3000])
        self.waterfall.hide()  # a classifier has no spectrum
        self.status.setAlignment(Qt.AlignmentFlag.AlignRight)
        heading, layout = QHBoxLayout(), QVBoxLayout(self)
        heading.setContentsMargins(12, 8, 14, 2)
        heading.addWidget(theme.text_label(text=name), 1)
        heading.addWidget(self.status, 1)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(heading)
        layout.addWidget(both, 1)

    def select(self, key: Key) -> None:
        self.selected = key
        self.refresh()

    def refresh(self) -> None:
        self._shown_version, snapshot = self._watch.version, self._watch.snapshot()
        entry = next((entry for entry in snapshot.entries if entry.key == self.selected), None)
        entry = entry or max(snapshot.entries, key=lambda entry: entry.energy, default=None)
        self.selected = entry.key if entry else None
        self.table.show_entries(snapshot.entries, self.selected)
        self.details.show_signal(entry, *(self._watch.details(entry.key) if entry else (None, None)))
        words = [f"{len(snapshot.entries)} signal" + "s" * (len(snapshot.entries) != 1)]
        if snapshot.picture is not None:
            self.waterfall.show()
            self.waterfall.show_picture(snapshot.picture, snapshot.boxes, self.selected)
            words.append(f"{snapshot.picture.now:.1f} s")
        if self.losses is not None and self.losses.total:
            words.append(f"{self.losses.total} messages lost")
        self.status.setText(", ".join(words))

    def _make_stale(self) -> None:
        self._shown_version = -1

    def _tick(self) -> None:
        if self.isVisible() and not self.window().isMinimized() and self._watch.version != self._shown_version:
            start = time.thread_time()
            self.refresh()
            self.repaint()
            pause_ms = round(1000 * (time.thread_time() - start) / _SHARE_OF_A_CORE)
            self._timer.start(min(max(pause_ms, _FASTEST_MS), _SLOWEST_MS))
