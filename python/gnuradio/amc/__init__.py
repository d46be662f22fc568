"""Blocks that name the modulation of radio signals.

GNU Radio Companion imports this whenever it checks a flowgraph, so torch is imported only when a block is made.
"""

from .classifier import classifier
from .collector import collector
from .dashboard import dashboard
from .label_select import label_select
from .open_source import open_source
from .pdu_classifier import pdu_classifier
from .recording_source import recording_source
from .scanner import scanner
from .sigmf_sink import sigmf_sink
from .signal_follower import signal_follower
from .tagger import tagger
from .test_source import test_source
from .zmq_sink import zmq_sink

__all__ = [
    "classifier",
    "collector",
    "dashboard",
    "label_select",
    "open_source",
    "pdu_classifier",
    "recording_source",
    "scanner",
    "sigmf_sink",
    "signal_follower",
    "tagger",
    "test_source",
    "zmq_sink",
]
