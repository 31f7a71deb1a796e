"""Lists and reads the files of a repository, without ever leaving it."""

import functools
import io
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gpuimg.edge import is_within_edge, real_path
from gpuimg.errors import InputError

MAX_BYTES = 2_000_000
MAX_NOTEBOOK_BYTES = 50_000_000  # they hold their output
MAX_LIST_LINES = 10_000  # of a list of packages
DATASET_ENTRIES = 500
CODE_SUFFIXES = (".py", ".ipynb", ".pyx")

_NEVER_SOURCE = {"__pycache__", "__MACOSX", "node_modules", "site-packages", "dist-packages"}
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}


class Place(NamedTuple):
    file: str  # from the root, with forward slashes
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class UnreadableError(InputError):
    def __init__(self, place: Place, cause: str) -> None:
        super().__init__(f"{place}: {cause}")
        self.place, self.cause = place, cause


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    @functools.cached_property
    def files(self) -> list[str]:
        """Shallowest first. Hidden folders, installed environments and datasets are left out."""
        return sorted(self._walk(), key=lambda file: (file.count("/"), file))

    def inside(self, path: str) -> str | None:
        """Where a path leads after links and `..`, from the root. None if that is outside, or in .git."""
        if "\0" in path or not is_within_edge(self.root / path, self.root):
            return None
        return real_path(self.root / path).relative_to(self.root).as_posix()

    def read(self, file: str, *, max_lines: int | None = None) -> str:
        place, path = Place(file, 1), self.root / file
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
        text = io.TextIOWrapper(
            io.BytesIO(data), json.detect_encoding(data), errors="replace"
        ).read()
        if max_lines and text.count("\n") > max_lines:
            raise UnreadableError(
                place, f"it is longer than the limit of {max_lines:,} lines. Check the file."
            )
        return text

    def _walk(self) -> Iterator[str]:
        for folder, subfolders, names in os.walk(self.root):
            path = Path(folder)
            if path != self.root and _is_foreign(path, subfolders, names):
                subfolders.clear()
                continue
            subfolders[:] = [name for name in subfolders if _may_hold_source(name)]
            prefix = "" if path == self.root else f"{path.relative_to(self.root).as_posix()}/"
            yield from (
                prefix + name for name in names if name.isprintable() and not name.startswith("._")
            )


def is_notebook(file: str) -> bool:
    return file.lower().endswith(".ipynb")


def _may_hold_source(folder: str) -> bool:
    return folder not in _NEVER_SOURCE and folder[0] != "." and folder.isprintable()


def _is_foreign(folder: Path, subfolders: list[str], names: list[str]) -> bool:
    """An installed environment, or a dataset: a crowd of entries with no code among them or in a sample of them."""
    if not _ENVIRONMENT_MARKS.isdisjoint([*subfolders, *names]):
        return True
    if len(subfolders) + len(names) < DATASET_ENTRIES or _has_code(names):
        return False
    samples = (
        next(os.walk(folder / name), None)
        for name in sorted(subfolders)[:5]
        if not (folder / name).is_symlink()
    )
    return not any(sample and _has_code(sample[2]) for sample in samples)


def _has_code(names: list[str]) -> bool:
    return any(name.lower().endswith(CODE_SUFFIXES) for name in names)
