"""Tells the third-party modules that a project imports from its own and the standard library's."""

import contextlib
import functools
import posixpath
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from stdlib_list import short_versions, stdlib_list

from gpuimg.project.code import ImportedName, read_code
from gpuimg.project.package_tables import known_modules
from gpuimg.project.tree import Place, Tree, UnreadableError

_MODULE_SUFFIXES = {"py": "", "pyx": "", "so": "", "proto": "_pb2"}


@dataclass(frozen=True)
class Import:
    module: str  # top-level, but google.protobuf and its like in full
    place: Place  # the first import that the code cannot do without, else the first
    optional: bool  # every import of it is in a try statement


def third_party_imports(root: Path) -> list[Import]:
    """Those of the .py files, by name. Files that cannot be read are passed over."""
    tree = Tree(root)
    names: list[ImportedName] = []
    for file in tree.files:
        if file.endswith(".py"):
            with contextlib.suppress(UnreadableError):
                names += read_code(tree, file).imports()
    chosen = {
        module: min(uses, key=lambda use: use.optional)
        for module, uses in third_party_uses(tree, names).items()
    }
    return [Import(module, use.place, use.optional) for module, use in sorted(chosen.items())]


def third_party_uses(tree: Tree, names: Iterable[ImportedName]) -> dict[str, list[ImportedName]]:
    own = _OwnModules(tree.files)
    uses: dict[str, list[ImportedName]] = {}
    for imported in names:
        parts = imported.name.split(".")
        if (
            parts[0].isidentifier()
            and parts[0] not in _standard_library()
            and not own.has(parts[0], imported.place.file)
        ):
            uses.setdefault(".".join(parts[:2]) if parts[0] == "google" else parts[0], []).append(
                imported
            )
    return uses


@functools.cache
def standard_modules(version: str) -> frozenset[str]:
    return frozenset(name.partition(".")[0] for name in stdlib_list(version))


@functools.cache
def _standard_library() -> frozenset[str]:
    return frozenset().union(*map(standard_modules, short_versions))


class _OwnModules:
    def __init__(self, files: list[str]) -> None:
        self._files = set(files)
        self._names: set[str] = set()
        for file in files:
            *folders, name = file.split("/")
            if (suffix := _MODULE_SUFFIXES.get(name.rpartition(".")[2])) is not None:
                self._names.update(folders, [name.partition(".")[0] + suffix])

    def has(self, module: str, importer: str) -> bool:
        """Projects bend sys.path, so any file of that name counts. Only one in plain reach hides a known package."""
        if module not in self._names:
            return False
        if module not in known_modules():
            return True
        folder = posixpath.dirname(importer)
        while folder and f"{folder}/__init__.py" in self._files:
            folder = posixpath.dirname(folder)
        homes = (posixpath.join(home, module) for home in ("", "src", folder))
        return any(
            file in self._files and file != importer
            for home in homes
            for file in (f"{home}.py", f"{home}/__init__.py")
        )
