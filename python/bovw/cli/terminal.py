"""What commands show: progress, log lines and warnings on stderr, results on stdout."""

import json
import logging
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from bovw import progress


def say(message: object) -> None:
    """Write one line to stderr."""
    print(" ".join(line.strip() for line in str(message).splitlines()), file=sys.stderr)


def print_json(result: Any) -> None:
    """Write `result`, which may hold NumPy arrays and numbers, to stdout."""
    print(json.dumps(result, indent=2, allow_nan=False, default=lambda value: value.tolist()))


def print_table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """Write aligned columns to stdout. Cells are plain text, never markup."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    cells = [[Text(str(cell)) for cell in row] for row in rows]
    titles = header or [""] * max(map(len, cells), default=0)
    columns = [Column(Text(title), overflow="fold") for title in titles]
    table = Table(*columns, box=None, pad_edge=False, show_header=bool(header))
    for row in cells:
        table.add_row(*row)
    # In a pipe, a row stays on one line however long it is.
    console = Console(width=None if sys.stdout.isatty() else 100_000)
    with console.capture() as captured:
        console.print(table)
    for line in captured.get().splitlines():
        print(line.rstrip())


@contextmanager
def running(threads: int | None = None, quiet: bool = False) -> Iterator[None]:
    """The setting of a command's work: its threads, its progress bars and its messages."""
    import bovw

    with ExitStack() as stack:
        stack.enter_context(bovw.threads(threads))
        stack.enter_context(_messages(logging.WARNING if quiet else logging.INFO))
        if not quiet:
            stack.enter_context(progress.listen(_Bars() if sys.stderr.isatty() else _Announcer()))
        yield


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


@contextmanager
def _messages(level: int) -> Iterator[None]:
    logger, handler = logging.getLogger("bovw"), _Lines()
    previous_level = logger.level
    shown: set[str] = set()

    def show_once(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            say(f"warning: {message}")

    logger.addHandler(handler)
    logger.setLevel(level)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = show_once
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)


class _Announcer:
    """A line per step, for a log file or a pipe. A step that repeats at once is named once."""

    def __init__(self) -> None:
        self.last = ""

    @contextmanager
    def __call__(self, name: str, total: int | None) -> Iterator[progress.Advance]:
        if name != self.last:
            say(f"{name}...")
        self.last = name
        yield lambda units: None


class _Bars:
    """A bar per running step. The display exists only while one runs, so results print plainly."""

    def __init__(self) -> None:
        from rich import progress as columns
        from rich.console import Console

        self.display = columns.Progress(
            columns.TextColumn("{task.description}", markup=False),
            columns.BarColumn(),
            columns.MofNCompleteColumn(),
            columns.TimeElapsedColumn(),
            columns.TimeRemainingColumn(),
            console=Console(stderr=True, soft_wrap=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )

    @contextmanager
    def __call__(self, name: str, total: int | None) -> Iterator[progress.Advance]:
        task = self.display.add_task(name, total=total)
        self.display.start()
        try:
            yield lambda units: self.display.advance(task, units)
        finally:
            self.display.remove_task(task)
            if not self.display.tasks:
                self.display.stop()
