"""Builds source packages in a container with the image's Python, to learn what they need to build and to run."""

import base64
import re
import tarfile
import textwrap
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import tomli
from msgspec import Struct
from msgspec.structs import replace

from gpuimg.cache.answers import remembered
from gpuimg.console import say
from gpuimg.errors import NothingFitsError
from gpuimg.locking.fetch import cached_path, fetch
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import Lock, Package, Packages, fingerprint
from gpuimg.progress import report
from gpuimg.project.inside import last_lines, run_task
from gpuimg.project.locking.metadata import UnusableError
from gpuimg.project.locking.package_facts import TENSORFLOW, in_role, twin_name
from gpuimg.project.locking.system_packages import SystemPackages
from gpuimg.project.package_tables import known_modules

if TYPE_CHECKING:
    from gpuimg.image.builder import Builder

_MOST_ATTEMPTS = 8
_NO_NETWORK = re.compile(
    r"urlopen error|name resolution|service not known|Network is unreachable|not resolve host"
)
_COMPILER = re.compile(r"(?<![\w.])(gcc|g\+\+|cc|c\+\+|compiler)(?!\w)")


class BuildSystem(Struct, rename="kebab"):
    """As in pyproject.toml. The defaults are for packages with only a setup.py."""

    requires: tuple[str, ...] = ("setuptools>=40.8", "wheel")
    build_backend: str = "setuptools.build_meta:__legacy__"
    backend_path: tuple[str, ...] = ()


class Built(Struct):
    metadata: str
    tools: Packages
    needs_compiler: bool


class _Attempt(Struct):
    metadata: str = ""
    requires: tuple[str, ...] = ()
    log: str = ""
    has_compiler: bool = False


@dataclass
class SourceBuilder:
    lock: Lock  # the stack's
    indexes: Indexes
    builder: Callable[[], "Builder"]
    system: SystemPackages
    resolve_tools: Callable[[Sequence[str]], Packages]
    online: frozenset[str]  # the packages whose builds have the network
    circumstances: object  # all else that the outcome depends on

    def build(self, package: Package) -> Built:
        source = [package.sha256, package.subdirectory, package.name in self.online]
        key = fingerprint([source, self.lock, self.system.specs, self.circumstances])
        return remembered(f"built-{key}", Built, lambda: self._build(package))

    def _build(self, package: Package) -> Built:
        """Starts with the least, and adds what each failure shows to be missing."""
        report(f"building {package.file}")
        fetch([package], self.indexes)
        build_system = _build_system(package)
        requires, with_system, with_compiler = list(build_system.requires), False, False
        for _ in range(_MOST_ATTEMPTS):
            try:
                tools = self.resolve_tools(requires)
            except NothingFitsError as error:
                raise UnusableError("its build requirements cannot be met", str(error)) from error
            system = self.system.solve(with_compiler=with_compiler) if with_system else ()
            attempt = self._attempt(package, build_system, requires, tools, system)
            if attempt.metadata:
                return Built(attempt.metadata, tools, with_compiler)
            if _NO_NETWORK.search(attempt.log) and package.name not in self.online:
                raise _needs_network(package, attempt.log)
            if more := [
                it for it in (*attempt.requires, *_undeclared(attempt.log)) if it not in requires
            ]:
                requires += more
            elif not (
                attempt.has_compiler or self.system.has_compiler or with_compiler
            ) and _COMPILER.search(attempt.log):
                with_system = with_compiler = True
            elif self.system.specs and not with_system:
                with_system = True
            else:
                break
        say(
            f"{package.file} does not build:\n{textwrap.indent(last_lines(attempt.log, 4), '    ')}"
        )
        raise UnusableError("it does not build from source", last_lines(attempt.log, 25))

    def _attempt(
        self,
        package: Package,
        build_system: BuildSystem,
        requires: Sequence[str],
        tools: Packages,
        system: Packages,
    ) -> _Attempt:
        fetch(tools, self.indexes)
        options = {
            "files": {
                it.file: base64.b64encode(cached_path(it).read_bytes()).decode()
                for it in (package, *tools)
            },
            "source": package.file,
            "subdirectory": package.subdirectory,
            "backend": build_system.build_backend,
            "paths": build_system.backend_path,
            "known": requires,
        }
        online = package.name in self.online
        return run_task(
            self.builder().engine, self._image(system), "build", options, _Attempt, online=online
        )

    def _image(self, system: Packages) -> str:
        """The stack's image less CUDA and TensorFlow, which take minutes to unpack."""
        builder, layers = self.builder(), self.system.add_to(self.lock.layers, system)
        installers = tuple(
            package for package in layers.tensorflow if package.name in in_role("installer")
        )
        lock = self.lock.with_only(replace(layers, cuda=(), tensorflow=installers))
        return builder.build(builder.complete(lock)).id


def _needs_network(package: Package, log: str) -> NothingFitsError:
    """Another release is no answer: it would want the network too, or lack what this one downloads."""
    return NothingFitsError(
        f"{package.name} {package.version} downloads something as it builds, and builds have no network:\n"
        f"{textwrap.indent(last_lines(log, 2), '    ')}\n"
        f"To allow it for this package alone, add `network: [{package.name}]` to gpuimg.yaml, and give --trust once. "
        "What it downloads is not locked."
    )


def _undeclared(log: str) -> list[str]:
    """The packages of modules that setup.py imports without saying so, where the table knows them."""
    rows = (
        known_modules().get(module, {}) for module in re.findall(r"No module named '(\w+)'", log)
    )
    names = (name for row in rows for name in row.get("packages", "").split()[:1])
    return [name for name in names if twin_name(name) != TENSORFLOW]


def _build_system(package: Package) -> BuildSystem:
    wanted = re.compile(
        rf"[^/]+/{re.escape(Path(package.subdirectory or '', 'pyproject.toml').as_posix())}"
    )
    try:
        content = _member(cached_path(package), wanted)
        return msgspec.convert(tomli.loads(content.decode()).get("build-system", {}), BuildSystem)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, ValueError) as error:
        raise UnusableError(
            f"{package.file} or its pyproject.toml cannot be read", str(error)
        ) from error


def _member(path: Path, wanted: re.Pattern[str]) -> bytes:
    """Read in memory: nothing of the archive is unpacked on this machine."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as zipped:
            return next(map(zipped.read, filter(wanted.fullmatch, zipped.namelist())), b"")
    with tarfile.open(path) as archive:
        files = (
            archive.extractfile(member)
            for member in archive
            if member.isfile() and wanted.fullmatch(member.name)
        )
        return next((file.read() for file in files if file), b"")
