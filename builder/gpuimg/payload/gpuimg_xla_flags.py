"""Gives XLA the flags that an image needs, whatever XLA_FLAGS holds.

Python calls `install` as it starts.

XLA reads the variable from the C library when it first compiles. So only the C library's copy gets
the flags, each time that os.environ writes to it, and os.environ goes on showing what the user set.
"""

import os
import re
from typing import Any, Sequence

_NAME = "XLA_FLAGS"


def install(*needed: str) -> None:
    real_putenv, real_unsetenv = os.putenv, os.unsetenv

    def putenv(name: Any, value: Any) -> None:
        if os.fsdecode(name) == _NAME:
            value = _combined(needed, os.fsdecode(value))
        real_putenv(name, value)

    def unsetenv(name: Any) -> None:
        if os.fsdecode(name) == _NAME:
            putenv(name, "")
        else:
            real_unsetenv(name)

    # Up to Python 3.8, os.environ keeps the two functions for itself.
    for owner in (os, os.environ, os.environb):
        if hasattr(owner, "putenv"):
            vars(owner).update(putenv=putenv, unsetenv=unsetenv)
    putenv(_NAME, os.environ.get(_NAME, ""))


def _combined(needed: Sequence[str], own: str) -> str:
    """The needed flags replace any of the same name.

    They come first, since XLA stops at a word that is no flag.
    """
    if own.strip() and not own.lstrip().startswith("-"):
        # XLA takes it for the name of a file of flags.
        try:
            with open(own, "rb") as file:  # noqa: PTH123 (pathlib would slow the start of every Python)
                own = os.fsdecode(file.read())
        except OSError:
            return own  # for XLA to report
    for flag in needed:
        own = re.sub(rf"(?<!\S){flag.partition('=')[0]}(=\S*)?(?!\S)", "", own)
    return " ".join([*needed, own.strip()]).strip()
