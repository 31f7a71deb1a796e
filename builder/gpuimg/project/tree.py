"""Lists and reads the files of a repository, without ever leaving it."""

import functools
import io
import json
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gpuimg.errors import InputError
from gpuimg.untrusted_paths import is_safely_inside, real_path

MAX_BYTES = 2_000_000
MAX_NOTEBOOK_BYTES = 50_000_000  # they hold their output
MAX_LIST_LINES = 10_000  # of a list of packages
DATASET_ENTRIES = 500  # a folder with this many entries and no code is taken for a dataset
CODE_SUFFIXES = (".py", ".ipynb", ".pyx")

_NEVER_SOURCE = {"__pycache__", "__MACOSX", "node_modules", "site-packages", "dist-packages"}
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}


class Place(NamedTuple):
    """Names a line of a file. Line 0 stands for the whole file."""

    file: str  # from the root, with forward slashes
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Quote(NamedTuple):
    """Holds some text from a file, or a remark on it, with its place."""

    place: Place
    text: str


class UnreadableError(InputError):
    """Says why a project's file, or one line of it, cannot be used."""

    def __init__(self, place: Place, cause: str) -> None:
        super().__init__(f"{place}: {cause}")
        self.place, self.cause = place, cause


class Tree:
    """Gives access to the files of one repository, by their paths from its root."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    @functools.cached_property
    def files(self) -> list[str]:
        """Return the files, shallowest first.

        Hidden folders, installed environments and datasets are left out.
        """
        return sorted(self._walk(), key=lambda file: (file.count("/"), file))

    def inside(self, path: str) -> str | None:
        """Return where a path leads after links and `..`, from the root.

        Return None if that is outside the repository, or in .git.
        """
        # On Windows, merely looking at //host/share would log in to that host.
        if "\0" in path or (self.root / path).drive.lower() != self.root.drive.lower():
            return None
        real = real_path(self.root / path)
        if not is_safely_inside(real, self.root):
            return None
        return real.relative_to(self.root).as_posix()

    def read(self, file: str, *, max_lines: int | None = None) -> str:
        """Return a file's text. Refuse one that is outside the repository or too large."""
        place = Place(file, 1)
        path = self.root / file
        if self.inside(file) is None:
            raise UnreadableError(
                place, "it lies outside the project, so it is not read. Copy it into the project."
            )
        limit = MAX_NOTEBOOK_BYTES if is_notebook(file) else MAX_BYTES
        try:
            if not path.is_file():
                raise UnreadableError(
                    place, "there is no such file. Check the name and its letter case."
                )
            if path.stat().st_size > limit:
                raise UnreadableError(
                    place, f"it is larger than the limit of {limit:,} bytes. Split it."
                )
            data = path.read_bytes()
        except OSError as error:
            raise UnreadableError(place, f"{error.strerror}. Check its permissions.") from error
        # json tells UTF-8 from UTF-16 and UTF-32, and the wrapper turns every line end into \n.
        encoding = json.detect_encoding(data)
        text = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace").read()
        if max_lines and text.count("\n") > max_lines:
            raise UnreadableError(
                place, f"it is longer than the limit of {max_lines:,} lines. Check the file."
            )
        return text

    def _walk(self) -> Iterator[str]:
        for folder, subfolders, names in os.walk(self.root):
            path = Path(folder)
            prefix = ""
            if path != self.root:
                if _is_environment(subfolders, names) or _is_dataset(path, subfolders, names):
                    subfolders.clear()
                    continue
                prefix = f"{path.relative_to(self.root).as_posix()}/"
            subfolders[:] = [name for name in subfolders if _may_hold_source(name)]
            for name in names:
                # macOS keeps a file's attributes in ._NAME.
                if name.isprintable() and not name.startswith("._"):
                    yield prefix + name


def is_notebook(file: str) -> bool:
    """Tell by its name whether a file is a Jupyter notebook."""
    return file.lower().endswith(".ipynb")


def path_beside(file: str, relative: str) -> str:
    """Return the path from the root of what a file names relative to its own folder."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), relative))


def _may_hold_source(folder: str) -> bool:
    return folder not in _NEVER_SOURCE and folder[0] != "." and folder.isprintable()


def _is_environment(subfolders: list[str], names: list[str]) -> bool:
    """Tell whether a folder with these entries is a virtual or conda environment."""
    return not _ENVIRONMENT_MARKS.isdisjoint([*subfolders, *names])


def _is_dataset(folder: Path, subfolders: list[str], names: list[str]) -> bool:
    """Tell whether a folder has many entries, and no code among them or in a few subfolders."""
    if len(subfolders) + len(names) < DATASET_ENTRIES or _has_code(names):
        return False
    for name in sorted(subfolders)[:5]:
        if (folder / name).is_symlink():
            continue
        _, _, files = next(os.walk(folder / name), ("", [], []))
        if _has_code(files):
            return False
    return True


def _has_code(names: list[str]) -> bool:
    return any(name.lower().endswith(CODE_SUFFIXES) for name in names)
