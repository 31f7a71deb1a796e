"""Shows slow work on stderr as named stages.

On a terminal a stage has a bar and a clock. Elsewhere it has a line every half minute.
"""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gpuimg import console
from gpuimg.console import printable, say

_TITLE_COLUMNS = 64
_CLOCK_COLUMNS = 8  # with the margins
_REMINDER_SECONDS = 30
_STARTED = time.monotonic()

# Shows a stage's detail and the share of it that is done, as `report` takes them.
Display = Callable[[str, float | None], None]
_displays: list[Display] = []  # that of the stage under way, if there is one


@contextmanager
def stage(title: str) -> Iterator[None]:
    """Show the block as a stage. One that begins within another is only a detail of that."""
    title = printable(title)
    if _displays:
        report(title)
        yield
        report("")
        return
    is_live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb" and not console.verbose
    line = _live_line(title) if is_live else _plain_line(title)
    with line as display:
        _displays.append(display)
        try:
            yield
        finally:
            _displays.remove(display)


def report(detail: str, done: float | None = None) -> None:
    """Show what the current stage is doing, and which share of it, from 0 to 1, is done."""
    # A slice, because another thread may end the stage between a test and a look-up.
    for display in _displays[:1]:
        display(printable(detail), done)


@contextmanager
def _plain_line(title: str) -> Iterator[Display]:
    """Print the title at the start, so that the log of a job that hangs ends with its stage.

    A long stage goes on saying what it is doing, since CI services end a job that is silent.
    """
    has_ended = threading.Event()
    state = title

    def display(detail: str, done: float | None) -> None:
        nonlocal state
        words = f"{title}: {detail}" if detail else title
        state = words if done is None else f"{words} ({done:.0%})"

    def remind() -> None:
        while not has_ended.wait(_REMINDER_SECONDS):
            say(f"[{_time_since(_STARTED)}]   {state}")

    say(f"[{_time_since(_STARTED)}] {title}")
    reminders = threading.Thread(target=remind, daemon=True)
    reminders.start()
    try:
        yield display
    finally:
        has_ended.set()
        reminders.join()


@contextmanager
def _live_line(title: str) -> Iterator[Display]:
    """Keep one line of the terminal up to date, and leave the title and the time taken behind."""
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.spinner import Spinner
    from rich.table import Column, Table
    from rich.text import Text

    started = time.monotonic()
    terminal = Console(stderr=True)
    spinner = Spinner("line")
    # One value, since rich's own thread reads it while the stage reports.
    last_report: tuple[str, float | None] = ("", None)

    def display(detail: str, done: float | None) -> None:
        nonlocal last_report
        last_report = detail, done

    def row() -> Table:
        detail, done = last_report
        words = Text.assemble(title, (f": {detail}" if detail else "", "dim"))
        table = Table.grid(
            Column(), Column(ratio=1, no_wrap=True), Column(), Column(), padding=(0, 1), expand=True
        )
        bar = ProgressBar(total=1, completed=done, width=12) if done is not None else ""
        table.add_row(spinner, words, bar, _time_since(started))
        table.width = min(terminal.width, _TITLE_COLUMNS + _CLOCK_COLUMNS)
        return table

    ending = " (stopped)"
    try:
        with Live(console=terminal, get_renderable=row, transient=True, redirect_stdout=False):
            yield display
        ending = ""
    finally:
        columns = min(terminal.width - _CLOCK_COLUMNS, _TITLE_COLUMNS)
        say(f"  {title + ending:<{columns}} {_time_since(started):>5}")


def _time_since(start: float) -> str:
    minutes, seconds = divmod(int(time.monotonic() - start), 60)
    return f"{minutes}:{seconds:02}"
