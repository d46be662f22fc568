"""The labelled boxes over the waterfall."""

import pyqtgraph as pg
from PyQt5.QtCore import QPointF, QRectF, Qt
from PyQt5.QtGui import QColor, QPainter, QTransform

from amclib.dashboard.state import Box, Key
from amclib.labels import UNKNOWN

from .. import theme

_MARGIN = 3
"""Pixels around a signal, so that its box doesn't hide it."""
_MOST_ROWS_DOWN, _WIDEST_TAG = 3, 160


class Boxes(pg.GraphicsObject):
    """Painted in pixels, in one item: hundreds of items of their own would cost more than the scanner does."""

    def __init__(self) -> None:
        super().__init__()
        self._boxes: list[Box] = []
        self._now, self._area = 0.0, QRectF()
        self._selected: Key | None = None
        self.tags: list[tuple[QRectF, Box]] = []
        """Where each label was last painted, in the view's pixels."""
        self._frames: list[tuple[QRectF, Box]] = []

    def show_boxes(self, boxes: list[Box], now: float, selected: Key | None, area: QRectF) -> None:
        self.prepareGeometryChange()
        self._boxes, self._now, self._selected, self._area = boxes, now, selected, area
        self.update()

    def key_at(self, pixel: QPointF) -> Key | None:
        smallest_first = sorted(self._frames, key=lambda frame: frame[0].width())
        return next((box.key for place, box in [*self.tags, *smallest_first] if place.contains(pixel)), None)

    def boundingRect(self) -> QRectF:
        return self._area

    def paint(self, painter: QPainter, *_: object) -> None:
        to_pixels: QTransform = painter.transform()
        visible = to_pixels.mapRect(self.viewRect())
        painter.resetTransform()
        self._frames, self.tags = [], []
        plain, chosen = pg.mkPen(255, 255, 255, 170), pg.mkPen(theme.SELECTED, width=2)
        for box in self._boxes:
            place = QRectF(box.band.low, self._now - box.end, box.band.width, box.end - box.start)
            frame = to_pixels.mapRect(place).adjusted(-_MARGIN, -1, _MARGIN, 1) & visible.adjusted(-2, -2, 2, 2)
            if not frame.isEmpty():
                self._frames.append((frame, box))
                painter.setPen(chosen if box.key == self._selected else plain)
                painter.drawRect(frame)
        # An emitter's newest box carries its label. Where labels crowd, the selected and the strong come first.
        newest = {box.key: (frame, box) for frame, box in sorted(self._frames, key=lambda pair: pair[1].end)}
        for frame, box in sorted(newest.values(), key=lambda pair: (pair[1].key != self._selected, -pair[1].energy)):
            self._tag(painter, frame, box, visible)

    def _tag(self, painter: QPainter, frame: QRectF, box: Box, visible: QRectF) -> None:
        metrics = painter.fontMetrics()
        text = metrics.elidedText(box.label, Qt.TextElideMode.ElideRight, _WIDEST_TAG)
        width, height = metrics.horizontalAdvance(text) + 8, metrics.height() + 2
        left = min(max(frame.center().x() - width / 2, visible.left()), visible.right() - width)
        # Over its box where there is room. One that reaches the present is labelled at a height that doesn't jitter.
        top = frame.top() - height if frame.top() > visible.top() + 2 * height else visible.top() + 2
        for row in range(_MOST_ROWS_DOWN):
            place = QRectF(left, top + row * (height + 2), width, height)
            if not any(place.intersects(taken) for taken, _ in self.tags):
                selected = box.key == self._selected
                painter.fillRect(place, QColor(theme.SELECTED) if selected else QColor(17, 21, 28, 225))
                ink = theme.BACKGROUND if selected else theme.DIM if box.label == UNKNOWN else theme.TEXT
                painter.setPen(QColor(ink))
                painter.drawText(place, Qt.AlignmentFlag.AlignCenter, text)
                self.tags.append((place, box))
                return
