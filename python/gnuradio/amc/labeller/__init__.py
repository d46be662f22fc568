"""The window of gr-amc label."""

from .. import view  # noqa: F401 (it settles which Qt pyqtgraph uses)
