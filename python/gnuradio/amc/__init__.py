"""Blocks that name the modulation of radio signals.

GNU Radio Companion imports this whenever it checks a flowgraph, so torch is imported only when a block is made.
"""

from .classifier import classifier
from .dashboard import dashboard
from .recording_source import recording_source
from .scanner import scanner
from .sources import open_source
from .test_source import test_source

__all__ = ["classifier", "dashboard", "open_source", "recording_source", "scanner", "test_source"]
