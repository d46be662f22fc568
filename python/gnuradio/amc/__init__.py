"""Blocks that name the modulation of radio signals.

GNU Radio Companion imports this whenever it checks a flowgraph, so torch is imported only when a block is made.
"""

from .classifier import classifier
from .collector import collector
from .dashboard import dashboard
from .open_source import open_source
from .pdu_classifier import pdu_classifier
from .recording_source import recording_source
from .scanner import scanner
from .sigmf_sink import sigmf_sink
from .test_source import test_source
from .zmq_sink import zmq_sink

__all__ = [
    "classifier",
    "collector",
    "dashboard",
    "open_source",
    "pdu_classifier",
    "recording_source",
    "scanner",
    "sigmf_sink",
    "test_source",
    "zmq_sink",
]
