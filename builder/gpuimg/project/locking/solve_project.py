"""Adds a project's layers to its stack's lock."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from gpuimg.console import say, without_secrets
from gpuimg.locking.indexes import Indexes, in_parallel
from gpuimg.locking.lock import Change, Layers, Lock, Package, Packages, ProjectPart, version_for
from gpuimg.locking.sources import is_private
from gpuimg.locking.store import tool_packages
from gpuimg.matrix.tables import System
from gpuimg.progress import stage
from gpuimg.project.config import PROJECT_FILE
from gpuimg.project.inputs import Inputs
from gpuimg.project.locking.addresses import source_of
from gpuimg.project.locking.catalog import Catalog, Release
from gpuimg.project.locking.direct import fetch_direct
from gpuimg.project.locking.environment import Environment, base_environment, locked_environment
from gpuimg.project.locking.era import Era, date_of
from gpuimg.project.locking.metadata import (
    Metadata,
    UnusableError,
    parse_metadata,
    parse_requirements,
    wheel_metadata,
)
from gpuimg.project.locking.package_facts import TENSORFLOW, TENSORFLOW_STAYS, companions, in_role
from gpuimg.project.locking.provider import PROJECT, Provider, Terms, unusable
from gpuimg.project.locking.resolver import Solution, resolve
from gpuimg.project.locking.source_packages import SourceBuilder
from gpuimg.project.locking.system_packages import COMPILERS, SystemPackages
from gpuimg.project.requirements import Entry

if TYPE_CHECKING:
    from gpuimg.image.builder import Builder

_LENIENT_PIP = SpecifierSet(
    "<24.1"
)  # later ones refuse the metadata of many old releases, such as gym 0.21
_FROM_CONDA = (
    "it names the folder in which conda built it, so an index's package of that name is taken"
)
_STANDS_IN = "tf-keras takes its place"


def solve_project(
    lock: Lock, inputs: Inputs, table: System, indexes: Indexes, builder: Callable[[], "Builder"]
) -> Lock:
    """The builder, and so an engine, is asked for only for an NGC base or a source package."""
    with stage("Locking the project's packages"):
        if lock.stack.recipe:
            environment = locked_environment(lock, indexes)
        else:
            lock = builder().complete(lock)
            environment = base_environment(lock, builder().engine)
        return _ProjectSolver(lock, inputs, environment, table, indexes, builder).solve()


class _ProjectSolver:
    def __init__(
        self,
        lock: Lock,
        inputs: Inputs,
        environment: Environment,
        table: System,
        indexes: Indexes,
        builder: Callable[[], "Builder"],
    ) -> None:
        self._lock, self._inputs, self._environment = lock, inputs, environment
        self._indexes = indexes
        self._known: dict[Package, Metadata] = {}
        self._entries = [entry for entry in inputs.entries if environment.applies(entry.marker)]
        hashed = [
            entry
            for entry in self._entries
            if entry.checked_hashes and not (entry.url or entry.path)
        ]
        catalog = Catalog(
            indexes,
            inputs.declared,
            python=environment.python,
            glibc=environment.glibc,
            hashed=hashed,
        )
        self._environment = environment = dataclasses.replace(
            environment, private=self._private_names()
        )
        pins, ignored = self._pins(), frozenset(map(environment.name_for, inputs.ignored))
        bounded = environment.guarded_from(pins).holding(
            ignored, "gpuimg.yaml ignores it, so the stack's stays"
        )
        self._roots = [(Requirement(TENSORFLOW), "the stack")]
        if inputs.settings.compat and "tf-keras" in companions(lock.stack.series):
            # TensorFlow still needs Keras 3 to be installed, although nothing imports it.
            bounded = dataclasses.replace(
                bounded.holding(["keras"], _STANDS_IN), stand_ins={"keras": "tf-keras"}
            )
            self._roots.append((Requirement("tf-keras"), f"`compat` in {PROJECT_FILE}"))
        era = Era(inputs.settings.date or date_of(lock.stack))
        ignored, own = (
            ignored.difference(environment.installed),
            inputs.own_packages.difference(environment.installed),
        )
        self._terms = Terms(catalog, bounded, era, self._read, pins, ignored=ignored, own=own)
        self._direct: dict[
            str, Release
        ] = {}  # the releases that come from an address, as far as they are fetched
        self._numpy, protobuf = self._first_choice("numpy"), self._first_choice("protobuf")
        era = era.on(environment.python, self._numpy.version if self._numpy else None, indexes)
        self._terms = dataclasses.replace(self._terms, era=era)
        self._system = SystemPackages(
            inputs.settings.system, table, indexes.settings, environment.glibc, era.date
        )
        self._system.fit_to("cuda", Version(lock.stack.cuda))
        if protobuf:
            self._system.fit_to("protobuf", protobuf.version)
        sources = [repr(inputs.declared), repr(indexes.settings.others), sorted(own)]
        addressed = sorted(str(entry) for entry in self._entries if entry.url or entry.path)
        circumstances = [era, str(pins.get("numpy")), str(_LENIENT_PIP), sources, addressed]
        self._sources = SourceBuilder(
            lock, indexes, builder, self._system, self._resolve_tools, inputs.online, circumstances
        )

    def solve(self) -> Lock:
        self._system.solve(with_compiler=False)  # a misspelt name fails before the slow part
        entries, changes = self._sort_entries()
        roots = [
            (Requirement(_unbounded(entry)), str(entry.place))
            for entry in entries
            if not entry.constraint
        ]
        solution = resolve(
            dataclasses.replace(self._terms, direct=self._direct), self._roots + roots
        )
        changes += [*_changes_to(entries, solution), *solution.changes_to_dependencies()]
        explained = {(change.name, change.reason) for change in changes}
        changes += [
            change
            for change in solution.fallbacks()
            if (change.name, change.reason) not in explained
        ]
        if "protobuf" in solution.releases:
            self._system.fit_to("protobuf", solution.releases["protobuf"].version)
        layers = self._layers(
            [release.package() for release in solution.releases.values() if release.package]
        )
        changes += _unmet_hashes(entries, layers)
        settings = self._inputs.settings
        part = ProjectPart(
            inputs=self._inputs.fingerprint,
            date=self._terms.era.date,
            compat=settings.compat,
            changes=tuple(dict.fromkeys([*changes, *self._system.changes()])),
            unlocked_apt=settings.apt,
            unlocked_hook=self._inputs.hook,
        )
        version = max(
            2, version_for(self._lock.stack)
        )  # version 1 fingerprinted the inputs otherwise
        if not self._inputs.declared.uses_main_index or any(map(_needs_version_3, layers.packages)):
            version = 3
        return replace(self._lock, version=version, layers=layers, project=part)

    def _layers(self, packages: Sequence[Package]) -> Layers:
        built = {
            package: self._sources.build(package)
            for package in packages
            if not package.file.endswith(".whl")
        }
        compiled = [package for package, outcome in built.items() if outcome.needs_compiler]
        if compiled:
            say(
                f"Adding {' and '.join(COMPILERS)} to the image, for {', '.join(it.name for it in compiled)}"
            )

        def with_its_build(package: Package) -> Package:
            if package not in built:
                return package
            tools = tuple(tool.file for tool in built[package].tools)
            return replace(
                package, built_with=tools, built_online=package.name in self._inputs.online
            )

        tools = {tool for outcome in built.values() for tool in outcome.tools}
        if packages and self._pip and self._pip.package:
            tools.add(self._pip.package())
        return replace(
            self._system.add_to(
                self._lock.layers, self._system.solve(with_compiler=bool(compiled))
            ),
            utilities=tool_packages("utilities") if self._lock.stack.base == "scratch" else (),
            build=tuple(sorted(tools, key=lambda tool: tool.file)),
            project=tuple(map(with_its_build, packages)),
        )

    def _first_choice(self, name: str) -> Release | None:
        """Of one of the stack's packages, as far as the project's own pins tell."""
        if name not in self._environment.installed:
            return None
        if name not in self._terms.pins and name not in self._environment.private:
            return Release(name, self._environment.installed[name].version)
        provider = Provider(self._terms)
        provider.waived.add((PROJECT, name))
        return next(provider.ordered(name, []), None)

    def _private_names(self) -> frozenset[str]:
        """Of those that the project asks for itself. The rest of the stack stays as it was tested."""
        inputs = self._inputs
        asked = {
            entry.name for entry in self._entries if entry.name and not (entry.url or entry.path)
        }
        held = inputs.ignored | ({"keras"} if inputs.settings.compat else set())
        names = sorted(
            filter(
                self._environment.gives_way_to_private, {*asked, *inputs.declared.by_package} - held
            )
        )
        answers = in_parallel(lambda name: is_private(name, inputs.declared, self._indexes), names)
        return frozenset(itertools.compress(names, answers))

    def _pins(self) -> dict[str, SpecifierSet]:
        pins: dict[str, SpecifierSet] = {}
        # The version of an empty package, such as sklearn 0.0, says nothing of the one that it stands for.
        empty = in_role("renamed").keys() - self._environment.private
        for entry in self._entries:
            if entry.name and entry.specifier and entry.name not in empty:
                name = self._environment.name_for(entry.name)
                pins[name] = pins.get(name, SpecifierSet()) & entry.specifier
        return pins

    def _sort_entries(self) -> tuple[list[Entry], list[Change]]:
        """Those to resolve, each with a name, and what is left out. It fetches those that come from an address."""
        entries: list[Entry] = []
        changes: list[Change] = []
        # Wheels first, since a source package may need one to be built.
        for entry in sorted(
            self._entries, key=lambda entry: ".whl" not in (entry.url or entry.path or "")
        ):
            name = self._environment.name_for(entry.name) if entry.name else None
            if name and entry.from_conda and name not in self._environment.installed:
                changes.append(_left_out(name, f"{name} @ file:...", _FROM_CONDA, entry.place))
            if (
                (entry.url or entry.is_archive)
                and name != TENSORFLOW
                and entry.name not in self._inputs.ignored
            ):
                release = self._fetch(entry)
                name, entry = (
                    self._environment.name_for(release.name),
                    dataclasses.replace(entry, name=release.name),
                )
                if name != TENSORFLOW:
                    self._direct[name] = dataclasses.replace(release, name=name)
            if name == TENSORFLOW and (entry.url or entry.path):
                changes.append(_left_out(TENSORFLOW, str(entry), TENSORFLOW_STAYS, entry.place))
            elif entry.path and not entry.is_archive:
                reason = (
                    "the project's own files stay out of the image; see `install` in gpuimg.yaml"
                )
                changes.append(_left_out(entry.name or entry.path, str(entry), reason, entry.place))
            elif entry.name:
                entries.append(entry)
        return entries, changes

    def _fetch(self, entry: Entry) -> Release:
        unread = fetch_direct(
            entry, source_of(entry, self._inputs), self._terms.era.date, self._indexes
        )
        try:
            metadata = self._metadata(unread)
            name, version = (
                canonicalize_name(metadata.name, validate=True),
                Version(metadata.version),
            )
        except UnusableError as error:
            raise unusable(f"{without_secrets(str(entry))} ({entry.place})", error) from error
        except ValueError as error:
            raise unusable(
                str(entry.place), UnusableError(f"its metadata is not valid ({error})")
            ) from error
        package = replace(unread, name=name, version=str(version))
        return Release(name, version, lambda: package, is_source=not package.file.endswith(".whl"))

    def _read(self, release: Release) -> Metadata:
        assert release.package is not None
        return self._metadata(release.package())

    def _metadata(self, package: Package) -> Metadata:
        if package not in self._known:
            if package.file.endswith(".whl"):
                self._known[package] = wheel_metadata(package, self._indexes)
            else:
                self._known[package] = parse_metadata(self._sources.build(package).metadata)
        return self._known[package]

    def _resolve_tools(self, requires: Sequence[str]) -> Packages:
        """The wheels of an environment that builds one source package, with a pip that knows every wheel's tag."""
        empty = Environment(self._environment.python, self._environment.glibc, {})
        requirements = [it for it in parse_requirements(requires) if empty.applies(it.marker)]
        terms = Terms(
            self._terms.catalog,
            empty,
            self._terms.era,
            self._read,
            self._tool_pins,
            wheels_only=True,
        )
        # A tool is a wheel. Where the project has one only as source code, the build goes without it.
        wheels = {name: release for name, release in self._direct.items() if not release.is_source}
        addressed = {
            *self._direct,
            *(entry.name for entry in self._entries if entry.name and (entry.url or entry.path)),
        }
        own = self._terms.own | addressed.difference(wheels, self._environment.installed)
        terms = dataclasses.replace(terms, direct=wheels, own=own)
        solution = resolve(
            terms, [(it, "a build requirement") for it in (*requirements, Requirement("pip"))]
        )
        releases = sorted(solution.releases.values(), key=lambda release: release.name != "pip")
        return tuple(release.package() for release in releases if release.package)

    @functools.cached_property
    def _tool_pins(self) -> dict[str, SpecifierSet]:
        """Extensions are compiled against the NumPy that they will run with."""
        return {
            release.name: SpecifierSet(f"=={release.version}")
            for release in (self._pip, self._numpy)
            if release
        }

    @functools.cached_property
    def _pip(self) -> Release | None:
        """What installs the project's packages."""
        releases = self._terms.catalog.releases("pip")
        return next(
            (it for it in releases if it.package and not it.yanked and it.version in _LENIENT_PIP),
            None,
        )


def _needs_version_3(package: Package) -> bool:
    return package.index == "links" or (
        package.index == "url" and str(package.origin).startswith("file:")
    )


def _unbounded(entry: Entry) -> str:
    return f"{entry.name}[{','.join(entry.extras)}]"


def _changes_to(entries: Sequence[Entry], solution: Solution) -> Iterator[Change]:
    for entry in entries:
        assert entry.name is not None
        asked = f"{entry.name}{entry.specifier}"
        if change := solution.change(entry.name, entry.specifier, asked, str(entry.place)):
            yield change


def _unmet_hashes(entries: Sequence[Entry], layers: Layers) -> Iterator[Change]:
    locked = {canonicalize_name(it.name): it for it in (*layers.tensorflow, *layers.project)}
    for entry in entries:
        package = locked.get(canonicalize_name(entry.name or ""))
        if entry.hashes and package and package.sha256 not in entry.checked_hashes:
            if not entry.checked_hashes:
                reason = "only a SHA-256 beside an exact version is checked"
            else:
                reason = f"{package.file} is taken, and locked by its own hash"
            yield _left_out(package.name, f"--hash of {entry.name}", reason, entry.place)


def _left_out(name: str, asked: str, reason: str, place: object) -> Change:
    return Change(name=name, asked=without_secrets(asked), reason=reason, place=str(place))
