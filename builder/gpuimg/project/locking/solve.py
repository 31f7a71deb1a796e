"""Adds a project's layers to its stack's lock."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from gpuimg.console import say, without_logins
from gpuimg.image.build import Builder
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import Change, Lock, Package, Packages, ProjectPart
from gpuimg.matrix.tables import System
from gpuimg.project.inputs import Inputs
from gpuimg.project.locking.catalog import Catalog, Release
from gpuimg.project.locking.date import choose_date
from gpuimg.project.locking.direct import fetch_direct
from gpuimg.project.locking.environment import Environment, base_environment, locked_environment
from gpuimg.project.locking.facts import TENSORFLOW, TENSORFLOW_STAYS, in_role
from gpuimg.project.locking.metadata import Metadata, UnusableError, parse_metadata, parse_requirements, wheel_metadata
from gpuimg.project.locking.ordering import by_era
from gpuimg.project.locking.provider import Provider, Terms, unusable
from gpuimg.project.locking.resolver import Solution, resolve
from gpuimg.project.locking.source_packages import SourceBuilder
from gpuimg.project.locking.system_packages import COMPILERS, SystemPackages
from gpuimg.project.requirements import Entry


def solve_project(lock: Lock, inputs: Inputs, table: System, indexes: Indexes, builder: Callable[[], Builder]) -> Lock:
    """The builder, and so an engine, is asked for only for an NGC base or a source package."""
    say(f"Locking the project on {lock.stack.name}")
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
        builder: Callable[[], Builder],
    ) -> None:
        self._lock, self._inputs, self._environment, self._table = lock, inputs, environment, table
        self._indexes = indexes
        self._entries = [entry for entry in inputs.entries if environment.applies(entry.marker)]
        catalog = Catalog(indexes, inputs.indexes, python=environment.python, glibc=environment.glibc)
        date = choose_date(inputs.settings.date, lock.stack, environment, indexes)
        pins = self._pins()
        ignored = frozenset(map(environment.name_for, inputs.ignored))
        bounded = environment.guarded_from(pins).holding(ignored)
        self._terms = Terms(catalog, bounded, date, self._read, pins, ignored=ignored.difference(environment.installed))
        self._system = SystemPackages(inputs.settings.system, table, indexes.settings, environment.glibc)
        circumstances = [
            date,
            str(pins.get("numpy")),
            table.date,
            list(map(without_logins, inputs.indexes)),
        ]
        self._sources = SourceBuilder(lock, indexes, builder, self._system, self._resolve_tools, circumstances)

    def solve(self) -> Lock:
        self._system.solve(with_compiler=False)  # a misspelt name fails before the slow part
        entries, direct, changes = self._sort_entries()
        roots = [(Requirement(TENSORFLOW), "the stack")]
        roots += [(Requirement(_unbounded(entry)), str(entry.place)) for entry in entries if not entry.constraint]
        solution = resolve(dataclasses.replace(self._terms, direct=direct), roots)
        changes += [*_changes_to(entries, solution), *solution.changes_to_dependencies()]

        packages = [release.package() for release in solution.releases.values() if release.package]
        built = {package: self._sources.build(package) for package in packages if not package.file.endswith(".whl")}
        compiled = [package for package, outcome in built.items() if outcome.needs_compiler]
        if compiled:
            say(f"Adding {' and '.join(COMPILERS)} to the image, for {', '.join(it.name for it in compiled)}")
        layers = replace(
            self._system.add_to(self._lock.layers, self._system.solve(with_compiler=bool(compiled))),
            build=tuple(sorted({tool for it in built.values() for tool in it.tools}, key=lambda tool: tool.file)),
            project=tuple(
                replace(package, built_with=tuple(tool.file for tool in built[package].tools))
                if package in built
                else package
                for package in packages
            ),
        )
        part = ProjectPart(
            inputs=self._inputs.fingerprint,
            date=self._terms.date,
            changes=tuple(dict.fromkeys(changes)),
            unlocked_apt=self._inputs.settings.apt,
            unlocked_hook=self._inputs.hook,
        )
        return replace(self._lock, layers=layers, project=part)

    def _pins(self) -> dict[str, SpecifierSet]:
        pins: dict[str, SpecifierSet] = {}
        for entry in self._entries:
            # The version of an empty package, such as sklearn 0.0, says nothing of the one that it stands for.
            if entry.name and entry.specifier and entry.name not in in_role("renamed"):
                name = self._environment.name_for(entry.name)
                pins[name] = pins.get(name, SpecifierSet()) & entry.specifier
        return pins

    def _sort_entries(self) -> tuple[list[Entry], dict[str, Release], list[Change]]:
        """Those to resolve, each with a name; the releases that come from an address; and what is left out."""
        entries: list[Entry] = []
        direct: dict[str, Release] = {}
        changes = [
            _left_out("--find-links", f"--find-links {page.url}", "a lock takes packages from indexes", page.place)
            for page in self._inputs.link_pages
        ]
        for entry in self._entries:
            name = self._environment.name_for(entry.name) if entry.name else None
            if entry.url and name != TENSORFLOW and entry.name not in self._inputs.ignored:
                release = self._fetch(entry)
                name, entry = self._environment.name_for(release.name), dataclasses.replace(entry, name=release.name)
                direct |= {} if name == TENSORFLOW else {name: dataclasses.replace(release, name=name)}
            if name == TENSORFLOW and (entry.url or entry.path):
                changes.append(_left_out(TENSORFLOW, str(entry), TENSORFLOW_STAYS, entry.place))
            elif entry.path:
                reason = "the project's own files stay out of the image; see `install` in gpuimg.yaml"
                changes.append(_left_out(entry.name or entry.path, str(entry), reason, entry.place))
            else:
                entries.append(entry)
        return entries, direct, changes

    def _fetch(self, entry: Entry) -> Release:
        unread = fetch_direct(entry, self._terms.date, self._indexes)
        try:
            metadata = self._metadata(unread)
            name, version = canonicalize_name(metadata.name, validate=True), Version(metadata.version)
        except UnusableError as error:
            raise unusable(f"{without_logins(str(entry))} ({entry.place})", error) from error
        except ValueError as error:
            raise unusable(str(entry.place), UnusableError(f"its metadata is not valid ({error})")) from error
        package = replace(unread, name=name, version=str(version))
        return Release(name, version, lambda: package, is_source=not package.file.endswith(".whl"))

    def _read(self, release: Release) -> Metadata:
        assert release.package is not None
        return self._metadata(release.package())

    def _metadata(self, package: Package) -> Metadata:
        if package.file.endswith(".whl"):
            return wheel_metadata(package, self._indexes)
        return parse_metadata(self._sources.build(package).metadata)

    def _resolve_tools(self, requires: Sequence[str]) -> Packages:
        """The wheels of an environment that builds one source package, with a pip that knows every wheel's tag."""
        empty = Environment(self._environment.python, self._environment.glibc, {})
        requirements = [it for it in parse_requirements(requires) if empty.applies(it.marker)]
        terms = Terms(self._terms.catalog, empty, self._terms.date, self._read, self._tool_pins, wheels_only=True)
        solution = resolve(terms, [(it, "a build requirement") for it in (*requirements, Requirement("pip"))])
        releases = sorted(solution.releases.values(), key=lambda release: release.name != "pip")
        return tuple(release.package() for release in releases if release.package)

    @functools.cached_property
    def _tool_pins(self) -> dict[str, SpecifierSet]:
        """Extensions are compiled against the NumPy that they will run with."""
        pips = [release for release in self._terms.catalog.releases("pip") if release.package and not release.yanked]
        releases = [*by_era(pips, self._table.date)[:1], *Provider(self._terms).ordered("numpy", [])[:1]]
        return {release.name: SpecifierSet(f"=={release.version}") for release in releases}


def _unbounded(entry: Entry) -> str:
    return f"{entry.name}[{','.join(entry.extras)}]"


def _changes_to(entries: Sequence[Entry], solution: Solution) -> Iterator[Change]:
    for entry in entries:
        assert entry.name is not None
        asked = f"{entry.name}{entry.specifier}"
        if change := solution.change(entry.name, entry.specifier, asked, str(entry.place)):
            yield change


def _left_out(name: str, asked: str, reason: str, place: object) -> Change:
    return Change(name=name, asked=without_logins(asked), reason=reason, place=str(place))
