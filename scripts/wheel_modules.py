"""Works out the modules of a TensorFlow release, and the names in them, by reading its wheels."""

import ast
import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from gpuimg.locking.pages import IndexFile
from real_packages import INDEXES

BLOCK = 1 << 20
# Where tf.keras is loaded from, the newest layout first.
KERAS_HOMES = (
    "keras._tf_keras.keras",
    "keras.api._v{major}.keras",
    "tensorflow.python.keras.api._v{major}.keras",
    "tensorflow._api.v{major}.keras",
)
_DEFINITION = re.compile(r"^(?:def |class )(\w+)|^ {0,2}(\w+) = ", re.MULTILINE)
_IMPORT = re.compile(r"^ {0,4}(from [\w. ]+ import (?:\([^)]*\)|(?:.*\\\n)*.*))", re.MULTILINE)


Members = dict[
    str, str | None
]  # each name in a module, with the module that it stands for if it does


class RemoteFile(io.RawIOBase):
    """Reads in large blocks: a request for each of a wheel's thousands of small files would take hours."""

    def __init__(self, url: str) -> None:
        self._url, self._position = url, 0
        self._blocks: dict[int, bytes] = {}
        self._size = int(self._get(0, 1).headers["Content-Range"].rpartition("/")[2])

    def _get(self, start: int, length: int) -> Any:
        answer = INDEXES.session.get(
            self._url, headers={"Range": f"bytes={start}-{start + length - 1}"}, timeout=600
        )
        answer.raise_for_status()
        return answer

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        end = self._size if size < 0 else min(self._position + size, self._size)
        parts = []
        while self._position < end:
            index, offset = divmod(self._position, BLOCK)
            if index not in self._blocks:
                self._blocks[index] = self._get(index * BLOCK, BLOCK).content
            parts.append(self._blocks[index][offset : offset + end - self._position])
            self._position += len(parts[-1])
        return b"".join(parts)


class Release:
    def __init__(self, major: int, wheels: list[IndexFile]) -> None:
        self.major = major
        self.sources: dict[str, str] = {}
        self._has_estimator_package = False
        for wheel in wheels:
            self._read(wheel)
        self.paths = {
            re.sub(r"(/__init__)?\.py$", "", path).replace("/", "."): path for path in self.sources
        }
        for folder in {
            path.rpartition("/")[0] for path in self.sources
        }:  # some packages have no __init__.py
            self.sources.setdefault(
                self.paths.setdefault(folder.replace("/", "."), f"{folder}/__init__.py"), ""
            )
        self._submodules: dict[str, Members] = {}
        for module in self.paths:
            parent, _, name = module.rpartition(".")
            self._submodules.setdefault(parent, {})[name] = module
        self._documented = {
            name for source in self.sources.values() for name in re.findall(r"@@(\w+)", source)
        }
        self._members: dict[str, Members] = {}
        self._hidden: dict[str, set[str]] = {}  # from `import *`

    def _read(self, wheel: IndexFile) -> None:
        with zipfile.ZipFile(RemoteFile(wheel.url)) as archive:
            for name in archive.namelist():
                path = re.sub(r"^.*\.data/purelib/", "", name)
                if name.endswith("/METADATA") and re.search(
                    rb"Dist: tensorflow.estimator", archive.read(name)
                ):
                    self._has_estimator_package = True
                # tensorflow_core holds the real modules of 1.15 to 2.1, and tensorflow only a loader for them.
                if path.endswith(".py") and (
                    path.startswith("tensorflow_core") or path not in self.sources
                ):
                    text = (
                        archive.read(name)
                        .decode(errors="replace")
                        .replace("tensorflow_core", "tensorflow")
                    )
                    self.sources[path.replace("tensorflow_core/", "tensorflow/")] = text

    def source(self, module: str) -> str:
        return self.sources[self.paths[module]]

    def members(self, module: str) -> Members:
        if module not in self._members:
            members = self._members[module] = dict(self._submodules.get(module, {}))
            for function, variable in _DEFINITION.findall(self.source(module)):
                members.setdefault(function or variable, None)
            for home, name, alias in self._imports(module):
                offered = self.members(home) if home in self.paths else {}
                if name != "*":
                    # A generated module imports others under `if TYPE_CHECKING` that have the names of its own.
                    is_kept = "._api." in module and members.get(alias)
                    members[alias] = is_kept or offered.get(name) or members.get(alias)
                    continue
                for key in offered.keys() - self._hidden.get(home, set()):
                    if key[0] != "_":
                        members[key] = members.get(key) or offered[key]
            self._seal(module, members)
            if re.fullmatch(r"tensorflow(\._api\.v\d\.compat\.v\d)?", module):
                self._add_late_names(module, members)
        return self._members[module]

    def _seal(self, module: str, members: Members) -> None:
        """Early releases delete every name that no docstring marks with @@ and no list of exceptions holds."""
        source = self.source(module)
        if re.search(r"^remove_undocumented\(", source, re.MULTILINE):
            kept = self._documented | set(re.findall(r"""["'](\w+)["']""", source))
            self._hidden[module] = members.keys() - kept
            for name in self._hidden[module] - self._submodules.get(module, {}).keys():
                del members[name]

    def _add_late_names(self, module: str, members: Members) -> None:
        """Those that a top module assigns or loads lazily."""
        major = self.major if module == "tensorflow" else int(module[-1])
        homes = (home.format(major=major) for home in KERAS_HOMES)
        if keras := next((home for home in homes if home in self.paths), None):
            members["keras"] = keras
        if self._has_estimator_package:
            members["estimator"] = None
        elif self.major == 2:
            members.pop("estimator", None)
        if major == 2:
            members.pop("contrib", None)
            for name in ("losses", "metrics", "optimizers", "initializers"):
                members[name] = self.members(keras).get(name) if keras else None
            if summary := members.get("summary"):  # TensorBoard adds these
                self.members(summary).update(
                    dict.fromkeys(["audio", "histogram", "image", "scalar", "text"])
                )
        elif app := members.get("app"):
            self.members(app).setdefault("flags", None)
        if (
            major == 1 and "keras.api._v1.keras" in self.paths
        ):  # Keras 2 has taken them over, and Keras 3 has not
            members["layers"] = None
            self.members(members["nn"] or "")["rnn_cell"] = None

    def _imports(self, module: str) -> Iterator[tuple[str, str, str]]:
        package = self.paths[module].split("/")[:-1]
        for text in _IMPORT.findall(self.source(module)):
            try:
                statement = ast.parse(text).body[0]
            except (SyntaxError, ValueError):
                continue  # prose in a docstring
            assert isinstance(statement, ast.ImportFrom)
            parents = package[: len(package) + 1 - statement.level] if statement.level else []
            home = ".".join([*parents, *filter(None, [statement.module])])
            yield from ((home, name.name, name.asname or name.name) for name in statement.names)

    def has(self, name: str) -> bool:
        """What lies within anything but a module cannot be read, and counts as there."""
        module: str | None = "tensorflow"
        for part in name.split("."):
            if module is None:
                return True
            if part not in self.members(module):
                return False
            module = self.members(module)[part]
        return True
