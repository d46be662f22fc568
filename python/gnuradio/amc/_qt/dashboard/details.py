"""The selected signal: its probabilities, and its attribution map with the segments and their reading."""

import numpy as np
import pyqtgraph as pg
from PyQt5.QtCore import QPointF, QRectF, Qt
from PyQt5.QtGui import QColor, QPainter, QPainterPath, QPolygonF
from PyQt5.QtWidgets import QGraphicsPathItem, QGridLayout, QSizePolicy, QVBoxLayout, QWidget

from amclib.dashboard.map_view import Sketch
from amclib.dashboard.state import Entry
from amclib.records.report import Report
from amclib.units import format_hertz

from .. import theme

_BARS, _MOST_POINTS, _LEAST_PLOT = 4, 1024, 90
_METHODS = {"integrated_gradients": "Integrated Gradients", "deeplift": "DeepLIFT", "lime": "LIME", "shap": "SHAP"}


class _Probabilities(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.likeliest: list[tuple[str, float]] = []
        self._pitch = self.fontMetrics().height() + 6
        self.setFixedHeight(_BARS * self._pitch)

    def show_report(self, report: Report | None) -> None:
        pairs = zip(report.labels, np.nan_to_num(report.probabilities).tolist(), strict=True) if report else ()
        self.likeliest = sorted(pairs, key=lambda pair: -pair[1])[:_BARS]
        self.update()

    def paintEvent(self, _event: object) -> None:
        metrics, middle = self.fontMetrics(), Qt.AlignmentFlag.AlignVCenter
        widest = max(metrics.horizontalAdvance(name) for name in ["PI4DQPSK", *dict(self.likeliest)])
        left, right = min(widest, self.width() // 2) + 10, self.width() - metrics.horizontalAdvance(" 100.0%")
        with QPainter(self) as painter:
            for row, (name, probability) in enumerate(self.likeliest):
                line = QRectF(0, row * self._pitch, self.width(), self._pitch)
                bar = QRectF(left, line.top() + 4, right - left, self._pitch - 8)
                painter.fillRect(bar, QColor(theme.PANEL))
                bar.setWidth(bar.width() * min(max(probability, 0), 1))
                painter.fillRect(bar, QColor(theme.DIM if row else theme.SELECTED))
                painter.drawText(line, middle, metrics.elidedText(name, Qt.TextElideMode.ElideRight, left - 5))
                painter.drawText(line, int(middle) | int(Qt.AlignmentFlag.AlignRight), f"{probability:.1%}")


class _Constellation(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.points, self._scores = np.empty(0, complex), np.empty(0)

    def show_points(self, points: np.ndarray, scores: np.ndarray) -> None:
        self.points, self._scores = points[:_MOST_POINTS], scores[:_MOST_POINTS]
        self.update()

    def paintEvent(self, _event: object) -> None:
        side = min(self.width(), self.height())
        pixels = self.points * (side / 2 - 4) / (abs(self.points).max(initial=0) or 1)
        usual = abs(self._scores).sum() / max(len(self._scores), 1)
        strong = abs(self._scores) > usual
        with QPainter(self) as painter:
            painter.translate(self.width() / 2, side / 2)
            painter.fillRect(QRectF(-side / 2, -side / 2, side, side), QColor(theme.PANEL))
            for colour, chosen in (
                (theme.DIM, ~strong),
                (theme.AGAINST, strong & (self._scores < 0)),
                (theme.FOR, strong & (self._scores > 0)),
            ):
                painter.setPen(pg.mkPen(colour, width=2))
                painter.drawPoints(QPolygonF([QPointF(z.real, -z.imag) for z in pixels[chosen].tolist()]))


class _ShadedPlot(pg.PlotWidget):
    """Curves over the weighty segments."""

    def __init__(self, *curves: pg.PlotCurveItem) -> None:
        super().__init__(background=theme.BACKGROUND, axisItems={"bottom": theme.RoundAxis("bottom", 55)})
        plot = theme.tidy(self.getPlotItem())
        plot.hideAxis("left")
        self.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Ignored)
        self.curves, self._shade = curves, QGraphicsPathItem()
        self._shade.setBrush(pg.mkBrush(255, 209, 102, 40))
        self._shade.setPen(pg.mkPen(None))
        for item in (self._shade, *curves):
            plot.addItem(item)

    def frame(self, weighty: np.ndarray, area: QRectF) -> None:
        path = QPainterPath()
        for left, right in weighty.tolist():
            path.addRect(QRectF(left, area.top(), right - left, area.height()) & area)
        self._shade.setPath(path)
        self.getPlotItem().setRange(area, padding=0.01)


class _Map(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.reading, self.verdict = theme.text_label(), theme.text_label()
        self.reading.setStyleSheet(f"color: {theme.SELECTED}; font-weight: bold")
        self._legend = theme.text_label("note")
        self._bars = pg.ImageItem(axisOrder="row-major")
        shades = [(*QColor(colour).getRgb()[:3], 190) for colour in (theme.FOR, theme.AGAINST)]
        self._bars.setLookupTable(np.array([(0, 0, 0, 0), *shades], np.uint8))
        self.scores = _ShadedPlot(pg.PlotCurveItem(pen=pg.mkPen(theme.TEXT, width=2)))
        self.scores.addItem(self._bars)
        self.scores.curves[0].setZValue(1)
        self.samples = _ShadedPlot(*(pg.PlotCurveItem(pen=pen, antialias=True) for pen in (theme.TEXT, theme.TRACE)))
        self.constellation = _Constellation()
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        wide: list[QWidget] = [self.reading, self.verdict, self._legend, self.scores]
        narrow: dict[str, QWidget] = {"I and Q, close up": self.samples, "Constellation": self.constellation}
        for row, widget in enumerate(wide):
            layout.addWidget(widget, row, 0, 1, 2)
        for column, (name, plot) in enumerate(narrow.items()):
            layout.addWidget(theme.text_label("note", name), 4, column)
            layout.addWidget(plot, 5, column)
            layout.setColumnStretch(column, 1)
        for row, share in ((3, 5), (5, 4)):
            layout.setRowStretch(row, share)
            layout.setRowMinimumHeight(row, _LEAST_PLOT)

    def show_sketch(self, sketch: Sketch) -> None:
        self.reading.setText(sketch.reading[:1].upper() + sketch.reading[1:])
        self.verdict.setText(f"Reliability {sketch.reliability:.2f}, by {_METHODS.get(sketch.method, sketch.method)}")
        self._legend.setText(f"Scores for {sketch.label} (orange) and against (blue). The weighty segments are shaded")
        # Qt fills a curve of many steps slowly, and scales a small image at once.
        low = min(float(sketch.bars.min()), -0.1)
        heights, area = np.linspace(low, 1, 128)[:, None], QRectF(0, low, int(sketch.edges[-1]), 1 - low)
        shades = ((heights >= 0) & (heights < sketch.bars)) + 2 * ((heights < 0) & (heights > sketch.bars))
        self._bars.setImage(shades.astype(np.uint8), levels=(0, 3))
        self._bars.setRect(area)
        levels = sketch.segments[:, 2].clip(low, 1).repeat(2)
        self.scores.curves[0].setData(sketch.segments[:, :2].ravel(), levels, connect="pairs")
        self.scores.frame(sketch.weighty, area)
        samples, first = sketch.close_samples, sketch.close_up.start
        for curve, values in zip(self.samples.curves, (samples.real, samples.imag), strict=True):
            curve.setData(first + np.arange(len(samples)), values)
        reach = 1.1 * float(abs(samples).max(initial=0)) or 1
        self.samples.frame(sketch.weighty, QRectF(first, -reach, len(samples), 2 * reach))
        self.constellation.show_points(*sketch.constellation)


class Details(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.subtitle = theme.text_label("title"), theme.text_label()
        self.probabilities, self.map = _Probabilities(), _Map()
        self._no_map = theme.text_label(
            "note", "No map yet. Maps come on the attribution port, to each signal in turn."
        )
        self._no_map.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._report: Report | None = None
        self._sketch: Sketch | None = None
        layout = QVBoxLayout(self)
        layout.setContentsMargins(14, 10, 14, 10)
        for widget in (self.title, self.subtitle, theme.text_label("note", "Latest probabilities"), self.probabilities):
            layout.addWidget(widget)
        layout.addSpacing(10)
        layout.addWidget(self.map, 1)
        layout.addWidget(self._no_map, 1)
        self.show_signal(None, None, None)

    def show_signal(self, entry: Entry | None, report: Report | None, sketch: Sketch | None) -> None:
        self.title.setText(f"{entry.label} at {format_hertz(entry.center_frequency)}" if entry else "No signal yet")
        self.subtitle.setText(entry.measurements if entry else "")
        self.subtitle.setVisible(bool(self.subtitle.text()))
        if report is not self._report:
            self.probabilities.show_report(report)
        if sketch is not None and sketch is not self._sketch:
            self.map.show_sketch(sketch)
        self._report, self._sketch = report, sketch
        self.map.setVisible(sketch is not None)
        self._no_map.setVisible(sketch is None)
