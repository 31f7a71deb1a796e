"""Prints messages on stderr, so that stdout holds only results, and formats text for terminals."""

import re
import shutil
import sys
import textwrap
from typing import TextIO

from gpuimg.addresses import hosts_only

verbose = False  # set by --verbose

_CONTROL_SEQUENCE = re.compile(
    r"\x1b\[[0-9;]*m"  # a colour
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f"  # a control character, other than a tab or a new line
    r"\u202a-\u202e\u2066-\u2069]"  # a change in the direction of the text
)


def say(message: str) -> None:
    """Print a message for the user on stderr."""
    print(wrap_for_terminal(message, sys.stderr), file=sys.stderr, flush=True)


def say_detail(message: str) -> None:
    """Print a message only with --verbose.

    People paste these lines into bug reports, so each address is cut down to its host.
    """
    if verbose and message.strip():
        print(printable(hosts_only(message.rstrip())), file=sys.stderr, flush=True)


def wrap_for_terminal(text: str, stream: TextIO) -> str:
    """Wrap the text's long lines to the width of the terminal, if the stream is one."""
    if not stream.isatty():
        return text
    # Python 3.10 gives 0 for a terminal with no size.
    width = shutil.get_terminal_size().columns or 80
    return "\n".join(_wrap_line(line, width) for line in text.split("\n"))


def _wrap_line(line: str, width: int) -> str:
    """Break a line between words, but never within a `command` that one would copy."""
    if len(line) <= width:
        return line
    # A table's row goes on under its last column, and other text a little further in than it began.
    first_columns = re.match(r" *\S.{0,20}  (?=\S)", line)
    own_indent = len(line) - len(line.lstrip(" "))
    indent = first_columns.end() if first_columns else own_indent + 2
    unbreakable = re.sub(r"`[^`]*`", lambda command: command[0].replace(" ", "\0"), line)
    lines = textwrap.wrap(
        unbreakable,
        width,
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(lines).replace("\0", " ")


def printable(text: str) -> str:
    """Remove what would let text from an image or a log steer the terminal."""
    # Python holds the bytes of a name that is not UTF-8 as characters that cannot be written.
    escaped = text.encode(errors="backslashreplace").decode()
    return _CONTROL_SEQUENCE.sub("", escaped)


def human_duration(seconds: float) -> str:
    """Format a duration in seconds or, from two minutes up, in minutes."""
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.0f} minutes"


def human_size(size: float) -> str:
    """Format a number of bytes in MB or GB."""
    return f"{size / 1e9:.2f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def last_lines(output: str, count: int) -> str:
    """Return the last lines of a program's output that are not blank, shortened and printable."""
    lines = [line[:300] for line in output.splitlines() if line.strip()]
    return printable("\n".join(lines[-count:]))
