"""A station's activity over time."""

import sqlite3
from datetime import datetime
from itertools import pairwise

import numpy as np
from matplotlib import colormaps, colors, dates, figure

from amclib.figures.pages import Section
from amclib.station.database import BIN_SECONDS, Rows, bin_of, duty_cycles
from amclib.units import format_hertz

_MOST_ROWS, _MOST_COLUMNS = 100, 360


def activity_section(db: sqlite3.Connection, rows: Rows, since: float) -> Section:
    rows = sorted(sorted(rows, key=lambda row: -row["airtime"])[:_MOST_ROWS], key=lambda row: -row["center_frequency"])
    first, last = bin_of(max(min(r["first_seen"] for r in rows), since)), bin_of(max(r["last_seen"] for r in rows))
    step = bin_of((last - first) / _MOST_COLUMNS) + BIN_SECONDS
    edges = range(first, last + step + 1, step)
    percent = 100 * np.stack([duty_cycles(db, rows, period) for period in pairwise(edges)], 1)

    def draw(part: figure.SubFigure) -> None:
        axes, times = part.subplots(), dates.date2num([datetime.fromtimestamp(edge) for edge in edges])
        shades, scale = colormaps["viridis_r"].with_extremes(under="white", bad="0.85"), colors.LogNorm(0.01, 100)
        shown = np.where(percent, percent.clip(0.01), 1e-9)  # the shortest burst shows, and only silence is white
        mesh = axes.pcolormesh(times, np.arange(len(rows) + 1) - 0.5, shown, cmap=shades, norm=scale)
        axes.set_yticks(range(len(rows)), [f"{r['label'][:24]}  {format_hertz(r['center_frequency'])}" for r in rows])
        axes.hlines(np.arange(1, len(rows)) - 0.5, times[0], times[-1], "white")
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator())
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
        part.colorbar(mesh, label="Airtime, % of the time listened", format="%g", location="top", aspect=80, pad=0.01)

    note = f"The {len(rows)} busiest emitters, in steps of {step // 60} minutes. White is silence, grey not scanned."
    return Section("Activity", [note], draw, 1.8 + 0.16 * len(rows))
