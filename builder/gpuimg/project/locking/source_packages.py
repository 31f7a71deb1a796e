"""Builds source packages, to learn what they need to build and to run.

Each is built in a container that has the image's Python.
"""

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

from gpuimg.cache.answers import cached_answer
from gpuimg.console import last_lines, say
from gpuimg.errors import NothingFitsError
from gpuimg.locking.fetch import cached_path, fetch
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import Lock, Package, Packages, fingerprint
from gpuimg.locking.package_facts import TENSORFLOW, packages_in_role, twin_name
from gpuimg.progress import report
from gpuimg.project.inside import run_task
from gpuimg.project.locking.metadata import UnusableError
from gpuimg.project.locking.system_packages import SystemPackages
from gpuimg.project.package_tables import known_modules

if TYPE_CHECKING:
    from gpuimg.image.builder import Builder

_MOST_ATTEMPTS = 8  # to build one package
_NO_NETWORK = re.compile(
    r"urlopen error|name resolution|service not known|Network is unreachable|not resolve host"
)
_COMPILER = re.compile(r"(?<![\w.])(gcc|g\+\+|cc|c\+\+|compiler)(?!\w)")


class BuildSystem(Struct, rename="kebab"):
    """Holds pyproject.toml's `build-system`. The defaults are for a package with only setup.py."""

    requires: tuple[str, ...] = ("setuptools>=40.8", "wheel")
    build_backend: str = "setuptools.build_meta:__legacy__"
    backend_path: tuple[str, ...] = ()


class BuildResult(Struct):
    """Holds what a successful build has shown. It is stored in the cache."""

    metadata: str
    tools: Packages
    needs_compiler: bool


class _Attempt(Struct):
    """Holds what the `build` task reports from inside the container."""

    metadata: str = ""  # "" if the build failed
    requires: tuple[str, ...] = ()  # what the build backend asks for besides
    log: str = ""
    has_compiler: bool = False


class _Setup(Struct):
    """Holds what the `setup` task reports from inside the container."""

    requires: list[str] | None = None  # None if setup() was never called
    log: str = ""


@dataclass
class SourceBuilder:
    """Builds a project's source packages on top of its stack."""

    lock: Lock  # the stack's
    indexes: Indexes
    builder: Callable[[], "Builder"]
    system: SystemPackages
    resolve_tools: Callable[[Sequence[str]], Packages]
    online: frozenset[str]  # the packages whose builds have the network
    circumstances: object  # all else that the outcome depends on

    def build(self, package: Package) -> BuildResult:
        """Build a package, unless the cache knows the result of the same build."""
        source = [package.sha256, package.subdirectory, package.name in self.online]
        key = fingerprint([source, self.lock, self.system.specs, self.circumstances])
        return cached_answer(f"built-{key}", BuildResult, lambda: self._build(package))

    def _build(self, package: Package) -> BuildResult:
        """Try the build with the least first, and add what each failure shows to be missing."""
        report(f"building {package.file}")
        fetch([package], self.indexes)
        build_system = _build_system(package)
        requires = list(build_system.requires)
        with_system = False
        with_compiler = False
        for _ in range(_MOST_ATTEMPTS):
            try:
                tools = self.resolve_tools(requires)
            except NothingFitsError as error:
                raise UnusableError("its build requirements cannot be met", str(error)) from error
            system = self.system.solve(with_compiler=with_compiler) if with_system else ()
            attempt = self._attempt(package, build_system, requires, tools, system)
            if attempt.metadata:
                return BuildResult(attempt.metadata, tools, with_compiler)
            if _NO_NETWORK.search(attempt.log) and package.name not in self.online:
                raise _needs_network(package, attempt.log)
            asked_for = [*attempt.requires, *_undeclared(attempt.log)]
            missing = [requirement for requirement in asked_for if requirement not in requires]
            if missing:
                requires += missing
            elif not with_compiler and self._lacked_compiler(attempt):
                with_system = True
                with_compiler = True
            elif self.system.specs and not with_system:
                with_system = True
            else:
                break
        log_end = textwrap.indent(last_lines(attempt.log, 4), "    ")
        say(f"{package.file} does not build:\n{log_end}")
        raise UnusableError("it does not build from source", last_lines(attempt.log, 25))

    def run_setup(self, options: dict[str, object]) -> list[str]:
        """Return what a setup.py requires. It is run, unless the cache knows the answer."""

        def run() -> list[str]:
            answer = run_task(self.builder().engine, self._image(()), "setup", options, _Setup)
            if answer.requires is None:
                raise UnusableError(f"it ends before setup(), with {last_lines(answer.log, 1)!r}")
            return answer.requires

        return cached_answer(f"requires-{fingerprint([options, self.lock])}", list[str], run)

    def _lacked_compiler(self, attempt: _Attempt) -> bool:
        if attempt.has_compiler or self.system.has_compiler:
            return False
        return bool(_COMPILER.search(attempt.log))

    def _attempt(
        self,
        package: Package,
        build_system: BuildSystem,
        requires: Sequence[str],
        tools: Packages,
        system: Packages,
    ) -> _Attempt:
        """Run the build once in a container, with these tools and system packages."""
        fetch(tools, self.indexes)
        files = {
            one.file: base64.b64encode(cached_path(one).read_bytes()).decode()
            for one in (package, *tools)
        }
        options = {
            "files": files,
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
        """Build the stack's image less CUDA and TensorFlow, which take minutes to unpack."""
        builder = self.builder()
        layers = self.system.add_to(self.lock.layers, system)
        installers = tuple(
            package
            for package in layers.tensorflow
            if package.name in packages_in_role("installer")
        )
        lock = self.lock.with_only(replace(layers, cuda=(), tensorflow=installers))
        return builder.build(builder.complete(lock)).id


def _needs_network(package: Package, log: str) -> NothingFitsError:
    """Return the error for a package that downloads as it builds.

    Another release is no answer: it would want the network too, or lack what this one downloads.
    """
    return NothingFitsError(
        f"{package.name} {package.version} downloads something as it builds, "
        "and builds have no network:\n"
        f"{textwrap.indent(last_lines(log, 2), '    ')}\n"
        f"To allow it for this package alone, add `network: [{package.name}]` to gpuimg.yaml, "
        "and give --trust once. "
        "What it downloads is not locked."
    )


def _undeclared(log: str) -> list[str]:
    """Return the packages of the modules that setup.py failed to import, where they are known."""
    names = []
    for module in re.findall(r"No module named '(\w+)'", log):
        row = known_modules().get(module)
        packages = row["packages"].split() if row else []
        if packages and twin_name(packages[0]) != TENSORFLOW:
            names.append(packages[0])
    return names


def _build_system(package: Package) -> BuildSystem:
    """Read from a source archive how it is to be built."""
    path = Path(package.subdirectory or "", "pyproject.toml").as_posix()
    wanted = re.compile(rf"[^/]+/{re.escape(path)}")  # below the archive's one top folder
    try:
        content = _member(cached_path(package), wanted)
        return msgspec.convert(tomli.loads(content.decode()).get("build-system", {}), BuildSystem)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, ValueError) as error:
        raise UnusableError(
            f"{package.file} or its pyproject.toml cannot be read", str(error)
        ) from error


def _member(path: Path, wanted: re.Pattern[str]) -> bytes:
    """Return the first file of an archive whose name matches, or b"".

    It is read in memory: nothing of the archive is unpacked on this machine.
    """
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as zipped:
            for name in zipped.namelist():
                if wanted.fullmatch(name):
                    return zipped.read(name)
        return b""
    with tarfile.open(path) as archive:
        for member in archive:
            if member.isfile() and wanted.fullmatch(member.name):
                file = archive.extractfile(member)
                if file:
                    return file.read()
    return b""
