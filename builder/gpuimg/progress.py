"""Shows slow work on stderr as named stages: on a terminal with a bar and a clock, and elsewhere as a line each."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gpuimg import console
from gpuimg.console import printable, say

_TITLE_COLUMNS = 64
_STARTED = time.monotonic()

Display = Callable[[str, float | None], None]
_displays: list[Display] = []  # that of the stage under way, if there is one


@contextmanager
def stage(title: str) -> Iterator[None]:
    """One that begins within another is only a detail of that."""
    title = printable(title)
    if _displays:
        report(title)
        yield
        report("")
        return
    is_live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb" and not console.verbose
    with _live_line(title) if is_live else _plain_line(title) as display:
        _displays.append(display)
        try:
            yield
        finally:
            _displays.remove(display)


def report(detail: str, done: float | None = None) -> None:
    """What the stage is doing now, and which share of it is done."""
    for display in _displays[:1]:
        display(printable(detail), done)


@contextmanager
def _plain_line(title: str) -> Iterator[Display]:
    """At the start, so that the log of a job that hangs ends with the stage that it hangs in."""
    say(f"[{_clock(time.monotonic() - _STARTED)}] {title}")
    yield lambda detail, done: None


@contextmanager
def _live_line(title: str) -> Iterator[Display]:
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.spinner import Spinner
    from rich.table import Column, Table
    from rich.text import Text

    started, spinner = time.monotonic(), Spinner("line")
    state: list[tuple[str, float | None]] = [("", None)]

    def row() -> Table:
        detail, done = state[0]
        words = Text.assemble(title, (f": {detail}" if detail else "", "dim"))
        table = Table.grid(
            Column(), Column(ratio=1, no_wrap=True), Column(), Column(), padding=(0, 1), expand=True
        )
        bar = ProgressBar(total=1, completed=done, width=12) if done is not None else ""
        table.add_row(spinner, words, bar, _clock(time.monotonic() - started))
        table.width = min(terminal.width, _TITLE_COLUMNS + 8)
        return table

    def display(detail: str, done: float | None) -> None:
        state[0] = detail, done

    terminal, ending = Console(stderr=True), " (stopped)"
    try:
        with Live(console=terminal, get_renderable=row, transient=True, redirect_stdout=False):
            yield display
        ending = ""
    finally:
        columns = min(terminal.width - 8, _TITLE_COLUMNS)
        say(f"  {title + ending:<{columns}} {_clock(time.monotonic() - started):>5}")


def _clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"
