"""The command group. Subcommands import torch and GNU Radio only when they run, so that --help is quick."""

import logging
import os
import sys

import click

from amcapp.commands.classify import classify
from amcapp.commands.demo import demo
from amcapp.commands.doctor import doctor
from amcapp.commands.evaluate import evaluate
from amcapp.commands.explain import explain
from amcapp.commands.export import export
from amcapp.commands.history import history
from amcapp.commands.label import label
from amcapp.commands.register import register
from amcapp.commands.scan import scan
from amcapp.commands.synth import synth
from amcapp.commands.train import train
from amcapp.interrupts import INTERRUPTED
from amclib.errors import InputError, first_line

USER_MISTAKE = 2


@click.group(
    commands=[demo, scan, history, classify, explain, synth, train, evaluate, label, export, doctor, register],
    context_settings={"help_option_names": ["-h", "--help"]},
)
def cli() -> None:
    """Name the modulation of radio signals, and see why. Start with `gr-amc demo`."""


def run() -> None:
    logging.basicConfig(format="gr-amc: %(message)s")
    try:
        sys.exit(cli.main(sys.argv[1:] or ["--help"], "gr-amc", standalone_mode=False))
    except click.Abort:
        sys.exit(INTERRUPTED)
    except click.ClickException as error:
        _refuse(error.format_message())
    except InputError as error:
        _refuse(str(error))
    except OSError as error:
        _refuse(f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else str(error))
    except ImportError as error:
        is_gnuradio = (error.name or "").partition(".")[0] in ("gnuradio", "pmt")
        lacking = "GNU Radio" if is_gnuradio else f"a library ({first_line(error)})"
        _refuse(f"this command needs {lacking}, which {sys.executable} can't import. gr-amc doctor gives the fix")


def _refuse(message: str) -> None:
    click.echo(f"gr-amc: {' '.join(message.splitlines())}", err=True)
    sys.exit(USER_MISTAKE)
