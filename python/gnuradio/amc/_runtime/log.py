"""The blocks' logger. GNU Radio's own writes to standard output, where a program's results go."""

import logging
from collections.abc import Sequence

from amclib.labels import UNKNOWN, match_label

log = logging.getLogger("gnuradio.amc")


def warn_of_unknown_labels(block: str, wanted: Sequence[str], known: Sequence[str]) -> None:
    """A block that only reads PDUs learns the model's labels from the first of them."""
    if unknown := [label for label in wanted if match_label(label, [*known, UNKNOWN]) is None]:
        log.warning("%s: the model has no label %s. It has %s", block, ", ".join(unknown), ", ".join(known))
