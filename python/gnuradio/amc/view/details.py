"""The selected signal: its probabilities, and its attribution map with the segments and their reading."""

import numpy as np
import pyqtgraph as pg
from PyQt5.QtCore import QRectF, Qt
from PyQt5.QtGui import QColor, QPainter, QPainterPath
from PyQt5.QtWidgets import QGraphicsPathItem, QVBoxLayout, QWidget

from amclib.stream.detached import labels_of
from amclib.stream.report import Report
from amclib.units import format_hertz
from amclib.watch.sketch import Sketch
from amclib.watch.watch import Entry

from . import theme

_BARS = 5
_METHODS = {"integrated_gradients": "Integrated Gradients", "deeplift": "DeepLIFT", "lime": "LIME", "shap": "SHAP"}


class _Probabilities(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.likeliest: list[tuple[str, float]] = []
        self._pitch = self.fontMetrics().height() + 6
        self.setFixedHeight(_BARS * self._pitch)

    def show_report(self, report: Report | None) -> None:
        pairs = zip(labels_of(report), np.nan_to_num(report.probabilities).tolist(), strict=True) if report else ()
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


class _ShadedPlot(pg.PlotWidget):
    """Curves over the weighty segments."""

    def __init__(self, *curves: pg.PlotCurveItem) -> None:
        super().__init__(background=theme.BACKGROUND, axisItems={"bottom": theme.RoundAxis("bottom", 55)})
        plot = theme.tidy(self.getPlotItem())
        plot.hideAxis("left")
        self.setMinimumHeight(70)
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
        self._bars.setLookupTable(
            np.array([(0, 0, 0, 0), *(QColor(colour).getRgb() for colour in (theme.FOR, theme.AGAINST))], np.uint8)
        )
        self.scores = _ShadedPlot(pg.PlotCurveItem(pen=theme.TEXT))
        self.scores.addItem(self._bars)
        self.scores.curves[0].setZValue(1)
        self.samples = _ShadedPlot(*(pg.PlotCurveItem(pen=pen, antialias=True) for pen in (theme.TEXT, theme.TRACE)))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        close_up = theme.text_label("note", "I and Q around the heaviest segment")
        for widget in (self.reading, self.verdict, self._legend, self.scores, close_up, self.samples):
            layout.addWidget(widget, int(isinstance(widget, _ShadedPlot)))

    def show_sketch(self, sketch: Sketch) -> None:
        self.reading.setText(sketch.reading[:1].upper() + sketch.reading[1:])
        self.verdict.setText(f"Reliability {sketch.reliability:.2f}, by {_METHODS.get(sketch.method, sketch.method)}")
        self._legend.setText(f"Scores for {sketch.label} (orange) and against (blue), with the weighty segments shaded")
        # Qt fills a curve of many steps slowly, and scales a small image at once.
        low = min(float(sketch.bars.min()), -0.1)
        heights, area = np.linspace(low, 1, 128)[:, None], QRectF(0, low, int(sketch.edges[-1]), 1 - low)
        shades = ((heights >= 0) & (heights < sketch.bars)) + 2 * ((heights < 0) & (heights > sketch.bars))
        self._bars.setImage(shades.astype(np.uint8), levels=(0, 3))
        self._bars.setRect(area)
        self.scores.curves[0].setData(sketch.segments[:, :2].ravel(), sketch.segments[:, 2].clip(low, 1).repeat(2))
        self.scores.frame(sketch.weighty, area)
        samples, first = np.nan_to_num(sketch.samples), sketch.close_up.start
        for curve, values in zip(self.samples.curves, (samples.real, samples.imag), strict=True):
            curve.setData(first + np.arange(len(samples)), values)
        reach = 1.1 * float(abs(samples).max(initial=0)) or 1
        self.samples.frame(sketch.weighty, QRectF(first, -reach, len(samples), 2 * reach))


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
        self.setMinimumWidth(300)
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
