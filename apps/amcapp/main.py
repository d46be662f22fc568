"""The entry point. It imports little, so that Ctrl-C is handled from the start."""

import sys

from amcapp.interrupts import INTERRUPTED, defer_ctrl_c_during_imports


def main() -> None:
    try:
        defer_ctrl_c_during_imports()
        from amcapp.cli import run

        run()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
