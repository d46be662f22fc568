"""The blocks' logger. GNU Radio's own writes to standard output, where a program's results go."""

import logging

log = logging.getLogger("gnuradio.amc")
