"""Finds the .git folders and files of a project, and renames any that its code has made.

git takes commands from the settings in such a folder, so one that a container left would run them
on the host at the user's next `git status`.
"""

import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gpuimg.console import printable, say
from gpuimg.untrusted_paths import GIT

_QUICK_DEPTH = 3
_QUICK_ENTRIES = 500  # a folder with so many is taken for a dataset


def shallow_git_entries(folder: Path, depth: int = _QUICK_DEPTH) -> Iterator[Path]:
    """Yield each .git that is only a few folders deep, and in no dataset.

    Unlike a whole search, this is quick enough for each `gpuimg run`.
    """
    if os.path.lexists(folder / GIT):
        yield folder / GIT
    if depth == 0:
        return
    entries = []
    with suppress(OSError), os.scandir(folder) as listing:
        entries = list(itertools.islice(listing, _QUICK_ENTRIES))
    if len(entries) == _QUICK_ENTRIES:
        return
    for entry in entries:
        if entry.name != GIT and entry.is_dir(follow_symlinks=False):
            yield from shallow_git_entries(Path(entry.path), depth - 1)


@contextmanager
def renaming_new_git_entries(folder: Path) -> Iterator[list[Path]]:
    """Yield every .git that is in the folder now, and afterwards rename any other."""
    entries = _all_git_entries(folder)
    known = {_identity(entry) for entry in entries}
    try:
        yield entries
    finally:
        for entry in _all_git_entries(folder):
            if _identity(entry) not in known:
                _rename(entry)


def _all_git_entries(folder: Path) -> list[Path]:
    entries = []
    for parent, subfolders, _ in os.walk(folder):
        if os.path.lexists(Path(parent, GIT)):
            entries.append(Path(parent, GIT))
        subfolders[:] = [name for name in subfolders if name != GIT]
    return entries


def _identity(entry: Path) -> tuple[Path, Path] | int:
    """Return what tells this .git from one that has taken its place.

    A folder or file is mounted over, so it may move but is never replaced. A link could be.
    """
    if entry.is_symlink():
        return entry, entry.readlink()
    return entry.lstat().st_ino


def _rename(entry: Path) -> None:
    renamed = entry.rename(entry.with_name(f"git-set-aside-{os.urandom(3).hex()}"))
    message = (
        f"The project's code made {entry}, whose settings git would obey. It is now {renamed}."
    )
    say(printable(message))
