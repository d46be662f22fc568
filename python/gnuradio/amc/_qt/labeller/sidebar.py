"""Beside the tiles: the labels with their keys, the box to type one in, and the running count."""

from PyQt5.QtCore import QStringListModel, Qt
from PyQt5.QtGui import QColor, QPixmap
from PyQt5.QtWidgets import QCompleter, QLineEdit, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from amclib.datasets.journal import MODEL, USER
from amclib.labelling.loop import MAX_LABEL_LENGTH, Loop
from amclib.labels import printable

from .. import theme

DIGITS = "1234567890"
_COLOURS = (
    "#60a5fa",
    "#fb923c",
    "#4ade80",
    "#f472b6",
    "#a78bfa",
    "#facc15",
    "#2dd4bf",
    "#f87171",
    "#a3e635",
    "#e5e9f0",
)


def colour_of(loop: Loop, label: str) -> str:
    return _COLOURS[loop.labels.index(label) % len(_COLOURS)] if label else theme.RULE


class Sidebar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.counts, self.estimate = theme.text_label("title"), theme.text_label("note")
        self.labels, self.typed, self._known = QListWidget(), QLineEdit(), QStringListModel()
        self.labels.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.labels.setSelectionMode(QListWidget.NoSelection)
        self.labels.setFrameShape(QListWidget.NoFrame)
        self.labels.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.typed.setPlaceholderText("label, or modulation | signal")
        self.typed.setMaxLength(MAX_LABEL_LENGTH)
        completer = QCompleter(self._known, self)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.typed.setCompleter(completer)
        layout = QVBoxLayout(self)
        for widget in (self.counts, self.estimate, self.typed, self.labels):
            layout.addWidget(widget)
        self.setFixedWidth(270)

    def show_state(self, loop: Loop) -> None:
        self.counts.setText(f"Model {loop.counts[MODEL]:,}\nYou {loop.counts[USER]:,}\nLeft {loop.waiting:,}")
        estimate, text = loop.estimate(), ""
        if estimate and loop.waiting:
            text = f"It got {estimate.error:.0%} of the last {estimate.audits} random ones wrong."
            text += " Ctrl+Enter accepts the rest." * loop.offers_rest
        self.estimate.setText(text)
        self._known.setStringList(list(dict.fromkeys([*loop.labels, *loop.model.labels])))
        self.labels.clear()
        for number, label in enumerate(loop.labels):
            item = QListWidgetItem(f"{DIGITS[number : number + 1] or ' '}  {printable(label)}  ({loop.sizes[label]:,})")
            swatch = QPixmap(8, 16)
            swatch.fill(QColor(colour_of(loop, label)))
            item.setData(Qt.ItemDataRole.DecorationRole, swatch)
            self.labels.addItem(item)
