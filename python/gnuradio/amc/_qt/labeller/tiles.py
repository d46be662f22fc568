"""A page of examples as tiles."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pyqtgraph as pg
from PyQt5.QtCore import QModelIndex, QRect, QRectF, QSize, Qt
from PyQt5.QtGui import QColor, QImage, QPainter, QPen, QResizeEvent
from PyQt5.QtWidgets import QListWidget, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from amclib.labelling import pictures
from amclib.labels import printable

from .. import theme

VIEWS = ("spectrogram", "constellation", "amplitude and frequency")
_COLUMNS, _ROWS = 6, 5
_MARGIN, _BAR = 4, 6


@dataclass
class Tile:
    samples: np.ndarray
    label: str = ""
    note: str = ""
    colour: str = theme.RULE
    images: dict[str, QImage] = field(default_factory=dict)

    def image(self, view: str) -> QImage:
        if view not in self.images:
            levels = (pictures.spectrogram if view == VIEWS[0] else pictures.constellation)(self.samples)
            pixels = np.ascontiguousarray(_colours()[(levels * 255).astype(int)])
            height, width = levels.shape
            self.images[view] = QImage(pixels.tobytes(), width, height, 3 * width, QImage.Format_RGB888).copy()
        return self.images[view]


@cache
def _colours() -> np.ndarray:
    return np.asarray(pg.colormap.get("inferno").getLookupTable(nPts=256, alpha=False))


class Tiles(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.tiles: list[Tile] = []
        self.view = VIEWS[0]
        self.setItemDelegate(_Painter(self))
        self.setFlow(QListWidget.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListWidget.Adjust)
        self.setSelectionMode(QListWidget.ExtendedSelection)
        self.setFrameShape(QListWidget.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def show_page(self, tiles: list[Tile]) -> None:
        self.clear()
        self.tiles = tiles
        self.addItems([""] * len(tiles))
        self.setCurrentRow(0)

    @property
    def selected(self) -> list[int]:
        return sorted(index.row() for index in self.selectedIndexes())

    def next_view(self) -> None:
        self.view = VIEWS[(VIEWS.index(self.view) + 1) % len(VIEWS)]

    def resizeEvent(self, event: QResizeEvent) -> None:
        # Qt wraps a row that would fit exactly.
        self.setGridSize(QSize((self.maximumViewportSize().width() - 2) // _COLUMNS, self.height() // _ROWS))
        super().resizeEvent(event)


class _Painter(QStyledItemDelegate):
    def __init__(self, grid: Tiles) -> None:
        super().__init__(grid)
        self._grid = grid

    def sizeHint(self, _option: QStyleOptionViewItem, _index: QModelIndex) -> QSize:
        return self._grid.gridSize()

    def paint(self, painter: QPainter | None, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        assert painter is not None
        tile, frame = self._grid.tiles[index.row()], option.rect.adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)
        picture = frame.adjusted(0, 0, 0, -option.fontMetrics.height() - 6)
        caption = frame.adjusted(0, picture.height(), 0, 0)
        painter.save()
        painter.fillRect(frame, QColor(theme.PANEL))
        self._draw(painter, tile, picture)
        painter.fillRect(QRect(caption.topLeft(), QSize(_BAR, caption.height())), QColor(tile.colour))
        text = caption.adjusted(_BAR + 5, 0, -4, 0)
        painter.setPen(QColor(theme.DIM))
        painter.drawText(text, Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight, tile.note)
        room = text.width() - option.fontMetrics.horizontalAdvance(tile.note + " ")
        label = option.fontMetrics.elidedText(printable(tile.label), Qt.TextElideMode.ElideMiddle, room)
        painter.setPen(QColor(theme.TEXT))
        painter.drawText(text, Qt.AlignmentFlag.AlignVCenter, label)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(QPen(QColor(theme.SELECTED), 3))
            painter.drawRect(frame)
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(QPen(QColor(theme.TEXT), 1, Qt.PenStyle.DashLine))
            painter.drawRect(frame.adjusted(3, 3, -4, -4))
        painter.restore()

    def _draw(self, painter: QPainter, tile: Tile, area: QRect) -> None:
        if self._grid.view == VIEWS[2]:
            half = area.height() / 2
            traces = zip(pictures.amplitude_and_frequency(tile.samples), (theme.TRACE, theme.FOR), strict=True)
            for number, (trace, colour) in enumerate(traces, 1):
                places = np.linspace(area.left(), area.right(), len(trace))
                painter.setPen(QColor(colour))
                painter.drawPath(pg.arrayToQPath(places, area.top() + half * (number - 0.05 - 0.9 * trace)))
            return
        target = QRectF(area)
        if self._grid.view == VIEWS[1]:
            painter.fillRect(area, QColor(*_colours()[0].tolist()))
            target.setSize(target.size().boundedTo(target.size().transposed()))
            target.moveCenter(QRectF(area).center())
        painter.setRenderHint(QPainter.SmoothPixmapTransform)
        painter.drawImage(target, tile.image(self._grid.view))
