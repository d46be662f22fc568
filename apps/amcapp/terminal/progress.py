"""What a terminal shows while a command works."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress import Progress


@contextmanager
def progress_bar(title: str, total: int | None, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """On standard error. Yields a function that sets the completed amount."""
    console = Console(stderr=True)
    if not (shown and console.is_terminal):  # before rich 14.3, even a disabled bar prints an empty line
        yield lambda _: None
        return
    with Progress(console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done: bar.update(task, completed=done)


@contextmanager
def live_table(console: Console, make_table: Callable[[int], RenderableType]) -> Iterator[Callable[[], None]]:
    """Yields a function that redraws the table. `make_table` takes the number of rows that fit."""
    if not console.is_terminal:
        yield lambda: None
        return
    with Live(
        console=console, transient=True, auto_refresh=False, redirect_stdout=False, redirect_stderr=False
    ) as live:
        yield lambda: live.update(make_table(max(console.height - 3, 1)), refresh=True)
