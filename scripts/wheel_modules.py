"""Works out the modules of a TensorFlow release, and the names in them, by reading its wheels."""

import ast
import io
import re
import zipfile
from collections.abc import Iterator
from typing import NamedTuple

import requests

from gpuimg.locking.pages import IndexFile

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


# Each name in a module, with the module that it stands for, or None if it is no module.
Members = dict[str, str | None]


class FromImport(NamedTuple):
    """Holds one name of a statement `from MODULE import NAME as ALIAS`."""

    module: str
    name: str
    alias: str


class RemoteFile(io.RawIOBase):
    """Reads a file on a server in large blocks.

    A request for each of a wheel's thousands of small files would take hours.
    """

    def __init__(self, url: str, session: requests.Session) -> None:
        self._url = url
        self._session = session
        self._position = 0
        self._blocks: dict[int, bytes] = {}
        self._size = int(self._get(0, 1).headers["Content-Range"].rpartition("/")[2])

    def _get(self, start: int, length: int) -> requests.Response:
        headers = {"Range": f"bytes={start}-{start + length - 1}"}
        answer = self._session.get(self._url, headers=headers, timeout=600)
        answer.raise_for_status()
        return answer

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        self._position = origins[whence] + offset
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


class WheelModules:
    """Knows the modules in one release's wheels, and the names in each, without running any."""

    def __init__(self, major: int, wheels: list[IndexFile], session: requests.Session) -> None:
        self.major = major
        self.sources: dict[str, str] = {}  # by path
        self._has_estimator_package = False
        for wheel in wheels:
            self._read(RemoteFile(wheel.url, session))
        self.paths = {_module_name(path): path for path in self.sources}  # by module
        # Some packages have no __init__.py, and get an empty one.
        for folder in {path.rpartition("/")[0] for path in self.sources}:
            path = self.paths.setdefault(folder.replace("/", "."), f"{folder}/__init__.py")
            self.sources.setdefault(path, "")
        self._submodules: dict[str, Members] = {}
        for module in self.paths:
            parent, _, name = module.rpartition(".")
            self._submodules.setdefault(parent, {})[name] = module
        self._documented: set[str] = set()
        for source in self.sources.values():
            self._documented.update(re.findall(r"@@(\w+)", source))
        self._members: dict[str, Members] = {}
        self._hidden: dict[str, set[str]] = {}  # from `import *`

    def _read(self, wheel: RemoteFile) -> None:
        """Keep the wheel's Python files, under the paths by which they are imported."""
        with zipfile.ZipFile(wheel) as archive:
            for name in archive.namelist():
                is_metadata = name.endswith("/METADATA")
                if is_metadata and re.search(rb"Dist: tensorflow.estimator", archive.read(name)):
                    self._has_estimator_package = True
                path = re.sub(r"^.*\.data/purelib/", "", name)
                # tensorflow_core holds the real modules of 1.15 to 2.1, and tensorflow only a
                # loader for them.
                is_overruled = path in self.sources and not path.startswith("tensorflow_core")
                if not path.endswith(".py") or is_overruled:
                    continue
                text = archive.read(name).decode(errors="replace")
                path = path.replace("tensorflow_core/", "tensorflow/")
                self.sources[path] = text.replace("tensorflow_core", "tensorflow")

    def source(self, module: str) -> str:
        """Return a module's code."""
        return self.sources[self.paths[module]]

    def members(self, module: str) -> Members:
        """Return the names that a module has once it is imported."""
        if module in self._members:
            return self._members[module]
        members = dict(self._submodules.get(module, {}))
        self._members[module] = members  # already now, because imports may be circular
        for function, variable in _DEFINITION.findall(self.source(module)):
            members.setdefault(function or variable, None)
        for statement in self._imports(module):
            self._add_imported(module, statement, members)
        self._remove_undocumented(module, members)
        if re.fullmatch(r"tensorflow(\._api\.v\d\.compat\.v\d)?", module):
            self._add_late_names(module, members)
        return members

    def _add_imported(self, module: str, statement: FromImport, members: Members) -> None:
        """Add the names that one import gives the module."""
        offered = self.members(statement.module) if statement.module in self.paths else {}
        if statement.name == "*":
            for name in offered.keys() - self._hidden.get(statement.module, set()):
                if not name.startswith("_"):
                    members[name] = members.get(name) or offered[name]
            return
        earlier = members.get(statement.alias)
        # Under `if TYPE_CHECKING`, a generated module imports others with the names of its own.
        if earlier and "._api." in module:
            return
        members[statement.alias] = offered.get(statement.name) or earlier

    def _remove_undocumented(self, module: str, members: Members) -> None:
        """Remove what early releases delete: each name that has no @@ and is in no list to keep."""
        source = self.source(module)
        if re.search(r"^remove_undocumented\(", source, re.MULTILINE):
            kept = self._documented | set(re.findall(r"""["'](\w+)["']""", source))
            self._hidden[module] = members.keys() - kept
            for name in self._hidden[module] - self._submodules.get(module, {}).keys():
                del members[name]

    def _add_late_names(self, module: str, members: Members) -> None:
        """Add the names that `tensorflow` or a `compat` module assigns or loads lazily."""
        major = self.major if module == "tensorflow" else int(module[-1])
        homes = (home.format(major=major) for home in KERAS_HOMES)
        keras = next((home for home in homes if home in self.paths), None)
        if keras:
            members["keras"] = keras
        if self._has_estimator_package:
            members["estimator"] = None
        elif self.major == 2:
            members.pop("estimator", None)
        if major == 2:
            members.pop("contrib", None)
            for name in ("losses", "metrics", "optimizers", "initializers"):
                members[name] = self.members(keras).get(name) if keras else None
            if summary := members.get("summary"):
                from_tensorboard = ["audio", "histogram", "image", "scalar", "text"]
                self.members(summary).update(dict.fromkeys(from_tensorboard))
        elif app := members.get("app"):
            self.members(app).setdefault("flags", None)
        # Keras 2 has taken these over, and Keras 3 has not.
        if major == 1 and "keras.api._v1.keras" in self.paths:
            members["layers"] = None
            self.members(members["nn"] or "")["rnn_cell"] = None

    def _imports(self, module: str) -> Iterator[FromImport]:
        """Yield what the module imports with `from`, with relative imports made absolute."""
        package = self.paths[module].split("/")[:-1]
        for text in _IMPORT.findall(self.source(module)):
            try:
                statement = ast.parse(text).body[0]
            except (SyntaxError, ValueError):
                continue  # prose in a docstring
            assert isinstance(statement, ast.ImportFrom)
            parts = package[: len(package) + 1 - statement.level] if statement.level else []
            if statement.module:
                parts.append(statement.module)
            for name in statement.names:
                yield FromImport(".".join(parts), name.name, name.asname or name.name)

    def has(self, name: str) -> bool:
        """Tell whether `tf.NAME` exists.

        What lies within anything but a module cannot be read, and counts as there.
        """
        module: str | None = "tensorflow"
        for part in name.split("."):
            if module is None:
                return True
            if part not in self.members(module):
                return False
            module = self.members(module)[part]
        return True


def _module_name(path: str) -> str:
    return re.sub(r"(/__init__)?\.py$", "", path).replace("/", ".")
