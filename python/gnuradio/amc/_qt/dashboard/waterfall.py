"""The spectrum and the waterfall. The wheel zooms, a drag pans, a click selects, and a double click shows it all."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt5.QtCore import QPointF, QRectF, pyqtSignal

from amclib.dashboard.state import Box, Key
from amclib.dashboard.waterfall import COLUMNS, Picture
from amclib.dsp.bands import Band
from amclib.records.report import SILENT_DB
from amclib.units import format_hertz

from .. import theme
from .boxes import Boxes

_LEAST_RANGE_DB, _STEP_DB, _TRACE_LINES = 25, 5, 8


class _FrequencyAxis(theme.RoundAxis):
    def tickStrings(self, values: list[float], _scale: float, spacing: float) -> list[str]:
        def digits(value: float) -> int:
            unit = min(int(math.log10(max(abs(value), 1)) // 3), 3) * 3
            return max(0, unit - math.floor(math.log10(spacing)))

        return [format_hertz(value, digits(value)) for value in values]


class Waterfall(pg.GraphicsLayoutWidget):
    picked = pyqtSignal(object)

    def __init__(self, history: float) -> None:
        super().__init__()
        self.setBackground(theme.BACKGROUND)
        self.ci.setSpacing(0)
        self._history, self._span, self._levels = history, Band(0, 0), (0.0, 0.0)
        self._top = theme.tidy(self.addPlot(0, 0, axisItems={"left": theme.RoundAxis("left", 22)}), movable=True)
        self._top.hideAxis("bottom")
        self._top.setMaximumHeight(96)
        self._trace = pg.PlotCurveItem(pen=theme.TRACE)
        self._top.addItem(self._trace)
        axes = {"left": theme.RoundAxis("left", 45), "bottom": _FrequencyAxis("bottom", 110)}
        self.plot = theme.tidy(self.addPlot(1, 0, axisItems=axes), movable=True)
        self.plot.invertY()
        self.plot.setYRange(0, history, padding=0)
        self._top.setXLink(self.plot)
        for plot, name in ((self._top, "dB"), (self.plot, "Seconds ago")):
            plot.getAxis("left").setLabel(name, color=theme.DIM)
            plot.getAxis("left").setWidth(56)
        colours = pg.colormap.get("viridis").getLookupTable(nPts=256, alpha=False)
        colours[0] = pg.mkColor(theme.BACKGROUND).getRgb()[:3]
        self._image, self.boxes = pg.ImageItem(axisOrder="row-major"), Boxes()
        self._image.setLookupTable(colours)
        self.plot.addItem(self._image)
        self.plot.addItem(self.boxes)
        self.scene().sigMouseClicked.connect(self._clicked)

    def show_picture(self, picture: Picture, boxes: list[Box], selected: Key | None) -> None:
        if picture.span != self._span:
            self._span = picture.span
            for plot in (self._top, self.plot):
                plot.setLimits(xMin=self._span.low, xMax=self._span.high, minXRange=self._span.width / COLUMNS * 16)
            self.plot.setXRange(*self._span, padding=0)
        power, band = self._in_sight(picture)
        low, high = self._fit_levels(power)
        # Qt drops the columns that it has no pixel for, so they were merged above. Shade 0 is for what wasn't heard.
        shades = ((power - low) * np.float32(255 / (high - low))).clip(1, 255).astype(np.uint8) * (power > -np.inf)
        self._image.setImage(shades, autoLevels=False)
        self._image.setRect(QRectF(band.low, 0, band.width, self._history))
        # Each column's latest moments, which in a sweep were at different times.
        lines = ((shades > 0).argmax(0) + np.arange(_TRACE_LINES)[:, None]).clip(0, len(power) - 1)
        trace = np.take_along_axis(power, lines, 0).max(0).clip(low - _STEP_DB)
        self._trace.setData(band.low + (np.arange(len(trace)) + 0.5) * band.width / len(trace), trace)
        self.boxes.show_boxes(boxes, picture.now, selected, QRectF(self._span.low, 0, self._span.width, self._history))

    def _in_sight(self, picture: Picture) -> tuple[np.ndarray, Band]:
        """The visible columns, at most one for each pixel."""
        column_hz = picture.span.width / COLUMNS
        left, right = ((edge - picture.span.low) / column_hz for edge in self.plot.viewRange()[0])
        merged = math.ceil(min(right - left, COLUMNS) / max(self.plot.vb.width() * self.devicePixelRatioF(), 64))
        first = int(np.clip(left, 0, COLUMNS - merged))
        last = first + max(1, min(math.ceil((right - first) / merged), (COLUMNS - first) // merged)) * merged
        power = picture.power_db[:, first:last:merged].copy()
        for shift in range(1, merged):
            np.maximum(power, picture.power_db[:, first + shift : last : merged], out=power)
        return power, Band(picture.span.low + first * column_hz, picture.span.low + last * column_hz)

    def _fit_levels(self, power: np.ndarray) -> tuple[float, float]:
        """From under the floor to the strongest signals. They move only for a real change, or the picture flickers."""
        heard = power[::7][power[::7] > SILENT_DB]
        floor, peak = np.quantile(heard, [0.1, 0.999]).tolist() if heard.size else (-100, -100)
        wanted = floor - 3, max(peak + 3, floor + _LEAST_RANGE_DB)
        if max(abs(new - old) for new, old in zip(wanted, self._levels, strict=True)) > _STEP_DB / 2:
            self._levels = wanted
            self._top.setYRange(wanted[0] - _STEP_DB, wanted[1] + _STEP_DB, padding=0)
        return self._levels

    def _clicked(self, event: Any) -> None:
        if event.double() and self._span.width:
            self.plot.setXRange(*self._span, padding=0)
        elif (key := self.boxes.key_at(QPointF(self.mapFromScene(event.scenePos())))) is not None:
            self.picked.emit(key)
