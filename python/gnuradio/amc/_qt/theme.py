"""Colours, and the plain parts that the widgets share."""

import math

import pyqtgraph as pg
from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QLabel, QSizePolicy

BACKGROUND, PANEL, RULE = "#11151c", "#1a202b", "#2f3948"
TEXT, DIM, SELECTED = "#e5e9f0", "#93a0b4", "#ffd166"
FOR, AGAINST, TRACE = "#fb923c", "#60a5fa", "#2dd4bf"
STYLE = f"""
QWidget {{ background: {BACKGROUND}; color: {TEXT} }}
QLabel[role=title] {{ font-size: 14pt; font-weight: bold }}
QLabel[role=note] {{ color: {DIM} }}
QSplitter::handle {{ background: {RULE} }}
QTableWidget {{ border: none; outline: none; alternate-background-color: {PANEL} }}
QTableWidget::item {{ border: none; padding: 0 8px }}
QTableWidget::item:selected {{ background: #3a3521; color: {SELECTED} }}
QHeaderView::section {{ background: {BACKGROUND}; color: {DIM}; border: none; border-bottom: 1px solid {RULE};
    padding: 4px 11px }}
QScrollBar {{ background: {PANEL}; width: 10px; height: 10px }}
QScrollBar::handle {{ background: {RULE}; border-radius: 4px; min-width: 24px; min-height: 24px }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0 }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none }}
"""


def text_label(role: str = "", text: str = "") -> QLabel:
    """Plain text, since a label's name is the user's and may look like markup."""
    label = QLabel(text)
    label.setProperty("role", role)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Preferred)
    return label


class RoundAxis(pg.AxisItem):
    """Ticks at round numbers, at least `pitch` pixels apart."""

    def __init__(self, side: str, pitch: int) -> None:
        super().__init__(side, maxTickLength=4)
        self._pitch = pitch
        self.enableAutoSIPrefix(False)

    def tickSpacing(self, low: float, high: float, pixels: float) -> list[tuple[float, float]]:
        least = abs(high - low) * self._pitch / max(pixels, self._pitch) or 1
        decade = 10 ** math.floor(math.log10(least))
        return [(next(decade * step for step in (1, 2, 5, 10, 20) if decade * step >= least), 0)]


def tidy(plot: pg.PlotItem, movable: bool = False) -> pg.PlotItem:
    plot.setMenuEnabled(False)
    plot.hideButtons()
    plot.disableAutoRange()
    plot.setMouseEnabled(movable, False)
    for side in ("left", "bottom"):
        plot.getAxis(side).setPen(RULE)
        plot.getAxis(side).setTextPen(DIM)
    return plot
