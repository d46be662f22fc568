"""Blocks that name the modulation of radio signals.

GNU Radio Companion imports this whenever it checks a flowgraph, so torch is imported only when a block is made.
"""

from .classifier import classifier as classifier
from .collector import collector as collector
from .dashboard import dashboard as dashboard
from .label_select import label_select as label_select
from .open_source import open_source as open_source
from .pdu_classifier import pdu_classifier as pdu_classifier
from .recording_source import recording_source as recording_source
from .scanner import scanner as scanner
from .sigmf_sink import sigmf_sink as sigmf_sink
from .signal_follower import signal_follower as signal_follower
from .tagger import tagger as tagger
from .test_source import test_source as test_source
from .zmq_sink import zmq_sink as zmq_sink
