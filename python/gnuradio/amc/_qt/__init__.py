"""The Qt windows: the dashboard and the labeller."""

import os

os.environ.setdefault("PYQTGRAPH_QT_LIB", "PyQt5")  # GNU Radio's. pyqtgraph would prefer Qt 6.

import pyqtgraph

# At exit it would walk every object of the process, which with torch loaded is slow and prints torch's warnings.
pyqtgraph.setConfigOption("exitCleanup", False)
