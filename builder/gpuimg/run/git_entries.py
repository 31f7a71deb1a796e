"""Finds the .git folders and files of a project, and sets aside those that its code has planted.

git takes commands from the settings in such a folder, so a planted one would run them at the user's next `git status`.
"""

import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gpuimg.console import printable, say
from gpuimg.edge import GIT
from gpuimg.project.tree import DATASET_ENTRIES

_QUICK_DEPTH = 3


def near_git_entries(folder: Path, depth: int = _QUICK_DEPTH) -> Iterator[Path]:
    """Quick enough for each `gpuimg run`, since it looks only a few folders deep, and into no dataset."""
    if os.path.lexists(folder / GIT):
        yield folder / GIT
    entries = []
    with suppress(OSError), os.scandir(folder) as listing:
        entries = list(itertools.islice(listing, DATASET_ENTRIES if depth else 0))
    if len(entries) < DATASET_ENTRIES:
        for entry in entries:
            if entry.name != GIT and entry.is_dir(follow_symlinks=False):
                yield from near_git_entries(Path(entry.path), depth - 1)


def all_git_entries(folder: Path) -> Iterator[Path]:
    for parent, subfolders, _ in os.walk(folder):
        if os.path.lexists(Path(parent, GIT)):
            yield Path(parent, GIT)
        subfolders[:] = [name for name in subfolders if name != GIT]


@contextmanager
def setting_aside_planted(folder: Path) -> Iterator[list[Path]]:
    """Gives the entries that are there now. Any other that is there after the block gets another name."""
    entries = list(all_git_entries(folder))
    known = set(map(_identity, entries))
    try:
        yield entries
    finally:
        for entry in list(all_git_entries(folder)):
            if _identity(entry) not in known:
                aside = entry.rename(entry.with_name(f"git-set-aside-{os.urandom(3).hex()}"))
                say(
                    printable(
                        f"The project's code made {entry}, whose settings git would obey. It is now {aside}."
                    )
                )


def _identity(entry: Path) -> tuple[Path, Path] | int:
    """A folder or file is mounted over, so it may move but is never replaced. A link could be."""
    return (entry, entry.readlink()) if entry.is_symlink() else entry.lstat().st_ino
