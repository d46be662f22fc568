"""Options that several subcommands take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from amclib.errors import InputError
from amclib.units import parse_hertz

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _hertz(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    try:
        return None if text is None else parse_hertz(text)
    except InputError as error:
        raise click.BadParameter(str(error)) from error


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


recording = _together(
    click.argument("source"),
    click.option("--rate", metavar="HZ", callback=_hertz, help="Sample rate, such as 2.4M. A raw file needs it."),
    click.option("--freq", metavar="HZ", callback=_hertz, help="Centre frequency, such as 433.92M."),
    click.option("--format", default="", metavar="TYPE", help="cf32, cs16, cs8, cu8 or wav, if the name doesn't say."),
)
radio = _together(
    click.option("--gain", type=float, metavar="DB", help="A radio's gain. Automatic by default."),
    click.option(
        "--seconds", type=click.FloatRange(0, 1e6, min_open=True), metavar="S", help="Stop after this much signal."
    ),
)
model = _together(
    click.option("--model", default="", metavar="FILE", help="A .safetensors, .pt or .pt2 model of your own."),
    click.option("--device", default="cpu", metavar="NAME", help="cpu or cuda."),
)
json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line, and nothing else.")


def check_output(path: Path, *suffixes: str) -> None:
    """Refuse before the work starts, not after it."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the output's name must end in {' or '.join(suffixes)}")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")
