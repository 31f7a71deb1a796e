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

from gpuimg.addresses import without_secrets
from gpuimg.console import say
from gpuimg.locking.indexes import Indexes, in_parallel
from gpuimg.locking.lock import (
    Change,
    Layers,
    Lock,
    Package,
    Packages,
    ProjectPart,
    Repair,
    version_for,
)
from gpuimg.locking.package_facts import (
    TENSORFLOW,
    TENSORFLOW_STAYS,
    companions,
    packages_in_role,
)
from gpuimg.locking.sources import is_private
from gpuimg.locking.store import tool_packages
from gpuimg.matrix.tables import System
from gpuimg.progress import stage
from gpuimg.project.config import PROJECT_FILE
from gpuimg.project.inputs import Inputs
from gpuimg.project.locking.catalog import Catalog, PackageRelease
from gpuimg.project.locking.computed_requirements import computed_requirements
from gpuimg.project.locking.conda_packages import place_conda_packages
from gpuimg.project.locking.direct import fetch_direct
from gpuimg.project.locking.environment import Environment, base_environment, locked_environment
from gpuimg.project.locking.metadata import (
    Metadata,
    UnusableError,
    parse_metadata,
    parse_requirements,
    wheel_metadata,
)
from gpuimg.project.locking.provider import (
    PROJECT,
    Bound,
    Provider,
    ResolverInputs,
    cannot_use_error,
)
from gpuimg.project.locking.requirement_sources import source_of
from gpuimg.project.locking.resolution_dates import ResolutionDates, stack_date
from gpuimg.project.locking.resolver import RootRequirement, resolve
from gpuimg.project.locking.solution import Solution
from gpuimg.project.locking.source_packages import SourceBuilder
from gpuimg.project.locking.system_packages import COMPILERS, SystemPackages
from gpuimg.project.requirements import RequirementEntry, is_exact
from gpuimg.project.tree import Place, Tree

if TYPE_CHECKING:
    from gpuimg.image.builder import Builder

# Later ones refuse the metadata of many old releases, such as gym 0.21.
_LENIENT_PIP = SpecifierSet("<24.1")
_FROM_CONDA = (
    "it names the folder in which conda built it, so an index's package of that name is taken"
)
IMPORT_CHECK = "the import check"
_OWN_FILES = "the project's own files stay out of the image; see `install` in gpuimg.yaml"


def solve_project(
    lock: Lock,
    inputs: Inputs,
    table: System,
    indexes: Indexes,
    builder: Callable[[], "Builder"],
    repairs: Sequence[Repair] = (),
) -> Lock:
    """Return the stack's lock with the project's packages added.

    The builder, and so an engine, is asked for only for an NGC base, or to run a setup.py.
    """
    with stage("Locking the project's packages"):
        if lock.stack.recipe:
            environment = locked_environment(lock, indexes)
        else:
            lock = builder().complete(lock)
            environment = base_environment(lock, builder().engine)
        solver_for = functools.partial(
            _ProjectSolver, lock, inputs, environment, table, indexes, builder, repairs
        )
        solver = solver_for(())
        # What is found this late may hold pins, on which all else depends.
        further, changes = solver.further_entries()
        return (solver_for(further) if further else solver).solve(changes)


class _ProjectSolver:
    """Locks one project's Python packages, and its system packages from conda-forge."""

    def __init__(
        self,
        lock: Lock,
        inputs: Inputs,
        environment: Environment,
        table: System,
        indexes: Indexes,
        builder: Callable[[], "Builder"],
        repairs: Sequence[Repair],
        further: Sequence[RequirementEntry],
    ) -> None:
        self._lock = lock
        self._repairs = tuple(repairs)
        self._inputs = inputs
        self._indexes = indexes
        self._metadata_cache: dict[Package, Metadata] = {}
        # The releases that come from an address, as far as they are fetched.
        self._direct: dict[str, PackageRelease] = {}
        self._entries = [
            one for one in (*inputs.entries, *further) if environment.applies(one.marker)
        ]
        self._environment = dataclasses.replace(
            environment, private=self._private_names(environment)
        )
        self._uses_tf_keras = bool(inputs.settings.compat) and "tf-keras" in companions(
            lock.stack.series
        )
        self._resolver_inputs = self._first_resolver_inputs()

        # The dates and the system packages depend on these two, so they are foreseen here.
        self._numpy = self._likely_release("numpy")
        protobuf = self._likely_release("protobuf")
        numpy_version = self._numpy.version if self._numpy else None
        dates = self._resolver_inputs.dates.with_floor(environment.python, numpy_version, indexes)
        self._resolver_inputs = dataclasses.replace(self._resolver_inputs, dates=dates)
        specs = (*inputs.settings.system, *(one.name for one in repairs if one.is_system))
        self._system = SystemPackages(specs, table, indexes.settings, environment.glibc, dates.date)
        self._system.fit_to("cuda", Version(lock.stack.cuda))
        if protobuf:
            self._system.fit_to("protobuf", protobuf.version)
        self._conda = place_conda_packages(
            inputs, self._resolver_inputs.catalog, self._system, environment, numpy_version
        )

        self._source_builder = SourceBuilder(
            lock=lock,
            indexes=indexes,
            builder=builder,
            system=self._system,
            resolve_tools=self._resolve_tools,
            online=inputs.online,
            circumstances=self._build_circumstances(),
        )

    def further_entries(self) -> tuple[list[RequirementEntry], list[Change]]:
        """Return the requirements that come from `conda` or a setup.py, and what was left out."""
        changes = []
        entries = list(self._conda.entries)
        for file in self._inputs.setup_scripts:
            tree = Tree(self._inputs.folder)
            computed, left_out = computed_requirements(tree, file, self._source_builder.run_setup)
            entries += computed
            changes += left_out
        own_lines = {one.name: one for one in self._entries if one.place.file == PROJECT_FILE}
        return [one for one in entries if not _overrules(own_lines.get(one.name), one)], changes

    def solve(self, earlier_changes: Sequence[Change]) -> Lock:
        """Return the stack's lock with the project's layers, and with what had to be changed."""
        self._system.solve(with_compiler=False)  # a misspelt name fails before the slow part
        entries, changes = self._prepare_entries()
        from_conda = frozenset(map(canonicalize_name, self._conda.modules))
        resolver_inputs = dataclasses.replace(
            self._resolver_inputs, direct=self._direct, from_conda=from_conda
        )
        solution = resolve(resolver_inputs, self._roots(entries))
        repaired = {repair.name: _change_for(repair, solution) for repair in self._repairs}
        for change in _changes_to(entries, solution):
            if repair := repaired.pop(change.name, None):  # which has overruled this line
                change = replace(change, reason=repair.reason)
            changes.append(change)
        changes += repaired.values()
        changes += solution.changes_to_dependencies()
        explained = {(change.name, change.reason) for change in changes}
        for change in solution.changes_after_failed_builds():
            if (change.name, change.reason) not in explained:
                changes.append(change)

        releases = solution.releases
        if "protobuf" in releases:
            self._system.fit_to("protobuf", releases["protobuf"].version)
        layers = self._layers(
            [release.package() for release in releases.values() if release.package]
        )
        changes += _unmet_hashes(entries, layers)
        changes += (*earlier_changes, *self._conda.changes, *self._system.changes())
        settings = self._inputs.settings
        part = ProjectPart(
            inputs=self._inputs.fingerprint,
            date=resolver_inputs.dates.date,
            compat=settings.compat,
            changes=tuple(dict.fromkeys(changes)),
            unlocked_apt=settings.apt,
            unlocked_hook=self._inputs.hook,
            repairs=self._repairs,
            conda_modules=tuple(self._conda.modules),
        )
        return replace(self._lock, version=self._lock_version(layers), layers=layers, project=part)

    def _private_names(self, environment: Environment) -> frozenset[str]:
        """Return the names for which the user's sources have a package that replaces the usual one.

        Only those that the project asks for itself count. The rest of the stack stays as tested.
        """
        inputs = self._inputs
        asked = {entry.name for entry in self._entries if entry.name and not entry.has_location}
        asked.update(inputs.declared.by_package)
        asked -= inputs.ignored
        if inputs.settings.compat:
            asked.discard("keras")
        names = sorted(filter(environment.is_replaceable_by_private, asked))
        answers = in_parallel(lambda name: is_private(name, inputs.declared, self._indexes), names)
        return frozenset(itertools.compress(names, answers))

    def _first_resolver_inputs(self) -> ResolverInputs:
        """Return what resolving goes by, as yet without the floors of dates and direct releases."""
        inputs = self._inputs
        environment = self._environment
        hashed = [
            entry for entry in self._entries if entry.checked_hashes and not entry.has_location
        ]
        catalog = Catalog(
            self._indexes,
            inputs.declared,
            python=environment.python,
            glibc=environment.glibc,
            hashed=hashed,
        )
        pins = self._pins()
        ignored = frozenset(map(environment.name_for, inputs.ignored))
        limited = environment.with_floors_against(pins)
        limited = limited.with_stack_versions_of(
            ignored, "gpuimg.yaml ignores it, so the stack's stays"
        )
        if self._uses_tf_keras:
            # TensorFlow still needs Keras 3 to be installed, although nothing imports it.
            limited = limited.with_stack_versions_of(["keras"], "tf-keras takes its place")
            limited = dataclasses.replace(limited, substitutes={"keras": "tf-keras"})
        return ResolverInputs(
            catalog=catalog,
            environment=limited,
            dates=ResolutionDates(inputs.settings.date or stack_date(self._lock.stack)),
            read_metadata=self._release_metadata,
            pins=pins,
            ignored=ignored.difference(environment.installed),
            own=inputs.own_packages.difference(environment.installed),
        )

    def _pins(self) -> dict[str, SpecifierSet]:
        """Return all that the project's lines say about each package's version."""
        pins: dict[str, SpecifierSet] = {}
        # The version of an empty package, such as sklearn 0.0, says nothing of the one that it
        # stands for.
        empty = packages_in_role("renamed").keys() - self._environment.private
        for entry in self._entries:
            if entry.name and entry.specifier and entry.name not in empty:
                name = self._environment.name_for(entry.name)
                pins[name] = pins.get(name, SpecifierSet()) & entry.specifier
        for repair in self._repairs:
            if repair.version:
                pins[repair.name] = SpecifierSet(f"=={repair.version}")
        return pins

    def _likely_release(self, name: str) -> PackageRelease | None:
        """Return the release that one of the stack's packages will get, as far as the pins tell."""
        if name not in self._environment.installed:
            return None
        if name not in self._resolver_inputs.pins and name not in self._environment.private:
            return PackageRelease(name, self._environment.installed[name].version)
        provider = Provider(self._resolver_inputs)
        provider.waived.add(Bound(PROJECT, name))
        return next(provider.releases_to_try(name, []), None)

    def _build_circumstances(self) -> list[object]:
        """Return what decides a source package's build tools. It goes into the cache's keys."""
        resolver_inputs = self._resolver_inputs
        sources = [
            repr(self._inputs.declared),
            repr(self._indexes.settings.others),
            sorted(resolver_inputs.own),
        ]
        located = sorted(str(entry) for entry in self._entries if entry.has_location)
        numpy_pin = str(resolver_inputs.pins.get("numpy"))
        return [resolver_inputs.dates, numpy_pin, str(_LENIENT_PIP), sources, located]

    def _prepare_entries(self) -> tuple[list[RequirementEntry], list[Change]]:
        """Return the entries to resolve, each with a name, and the changes for those left out.

        Those that come from an address are fetched now, since only their files tell their names.
        """
        entries: list[RequirementEntry] = []
        changes: list[Change] = []
        # Wheels first, since a source package may need one to be built.
        for entry in sorted(self._entries, key=lambda entry: not _names_wheel(entry)):
            name = self._environment.name_for(entry.name) if entry.name else None
            if name and entry.from_conda and name not in self._environment.installed:
                changes.append(_left_out(name, f"{name} @ file:...", _FROM_CONDA, entry.place))
            is_direct = entry.url or entry.is_archive
            if is_direct and name != TENSORFLOW and entry.name not in self._inputs.ignored:
                release = self._fetch(entry)
                entry = dataclasses.replace(entry, name=release.name)
                name = self._environment.name_for(release.name)
                if name != TENSORFLOW:
                    self._direct[name] = dataclasses.replace(release, name=name)
            if name == TENSORFLOW and entry.has_location:
                changes.append(_left_out(TENSORFLOW, str(entry), TENSORFLOW_STAYS, entry.place))
            elif entry.path and not entry.is_archive:
                changes.append(
                    _left_out(entry.name or entry.path, str(entry), _OWN_FILES, entry.place)
                )
            elif entry.name:
                entries.append(entry)
        return entries, changes

    def _fetch(self, entry: RequirementEntry) -> PackageRelease:
        """Fetch a requirement from its address, and read its name and version from the file."""
        source = source_of(entry, self._inputs)
        unread = fetch_direct(entry, source, self._resolver_inputs.dates.date, self._indexes)
        try:
            metadata = self._metadata(unread)
            name = canonicalize_name(metadata.name, validate=True)
            version = Version(metadata.version)
        except UnusableError as error:
            what = f"{without_secrets(str(entry))} ({entry.place})"
            raise cannot_use_error(what, error) from error
        except ValueError as error:
            failure = UnusableError(f"its metadata is not valid ({error})")
            raise cannot_use_error(str(entry.place), failure) from error
        package = replace(unread, name=name, version=str(version))
        is_source = not package.file.endswith(".whl")
        return PackageRelease(name, version, lambda: package, is_source=is_source)

    def _roots(self, entries: Sequence[RequirementEntry]) -> list[RootRequirement]:
        """Return the packages to start from, with their versions left to the pins."""
        roots = [RootRequirement(Requirement(TENSORFLOW), "the stack")]
        if self._uses_tf_keras:
            roots.append(RootRequirement(Requirement("tf-keras"), f"`compat` in {PROJECT_FILE}"))
        for entry in entries:
            if not entry.constraint:
                requirement = Requirement(f"{entry.name}[{','.join(entry.extras)}]")
                roots.append(RootRequirement(requirement, str(entry.place)))
        for repair in self._repairs:
            if not repair.is_system:
                roots.append(RootRequirement(Requirement(repair.name), IMPORT_CHECK))
        return roots

    def _layers(self, packages: Sequence[Package]) -> Layers:
        """Return the stack's layers with the packages, and with all that building them takes."""
        project = []
        tools: set[Package] = set()
        compiled = []
        for package in packages:
            if not package.file.endswith(".whl"):
                build = self._source_builder.build(package)
                tools.update(build.tools)
                if build.needs_compiler:
                    compiled.append(package.name)
                package = replace(
                    package,
                    built_with=tuple(tool.file for tool in build.tools),
                    built_online=package.name in self._inputs.online,
                )
            project.append(package)
        if compiled:
            say(f"Adding {' and '.join(COMPILERS)} to the image, for {', '.join(compiled)}")
        if packages and self._pip and self._pip.package:
            tools.add(self._pip.package())
        system = self._system.solve(with_compiler=bool(compiled))
        return replace(
            self._system.add_to(self._lock.layers, system),
            utilities=tool_packages("utilities") if self._lock.stack.base == "scratch" else (),
            build=tuple(sorted(tools, key=lambda tool: tool.file)),
            project=tuple(project),
        )

    def _lock_version(self, layers: Layers) -> int:
        """Return the oldest version of the lock format that can state this project."""
        if not self._inputs.declared.uses_main_index or any(map(_needs_version_3, layers.packages)):
            return 3
        if self._repairs or self._conda.modules:
            return 3
        # Version 1 fingerprinted the inputs otherwise.
        return max(2, version_for(self._lock.stack))

    def _release_metadata(self, release: PackageRelease) -> Metadata:
        assert release.package is not None
        return self._metadata(release.package())

    def _metadata(self, package: Package) -> Metadata:
        """Return a package's metadata. A source package is built for that."""
        if package not in self._metadata_cache:
            if package.file.endswith(".whl"):
                metadata = wheel_metadata(package, self._indexes)
            else:
                metadata = parse_metadata(self._source_builder.build(package).metadata)
            self._metadata_cache[package] = metadata
        return self._metadata_cache[package]

    def _resolve_tools(self, requires: Sequence[str]) -> Packages:
        """Return the wheels that build one source package.

        The first is a pip that knows the tags of all the others.
        """
        empty = Environment(self._environment.python, self._environment.glibc, {})
        requirements = [one for one in parse_requirements(requires) if empty.applies(one.marker)]
        requirements.append(Requirement("pip"))
        # A tool is a wheel. Where the project has one only as source code, the build goes without
        # it.
        wheels = {name: release for name, release in self._direct.items() if not release.is_source}
        located = {entry.name for entry in self._entries if entry.name and entry.has_location}
        located.update(self._direct)
        only_as_source = located.difference(wheels, self._environment.installed)
        resolver_inputs = ResolverInputs(
            catalog=self._resolver_inputs.catalog,
            environment=empty,
            dates=self._resolver_inputs.dates,
            read_metadata=self._release_metadata,
            pins=self._tool_pins,
            direct=wheels,
            own=self._resolver_inputs.own | only_as_source,
            wheels_only=True,
        )
        roots = [
            RootRequirement(requirement, "a build requirement") for requirement in requirements
        ]
        solution = resolve(resolver_inputs, roots)
        releases = sorted(solution.releases.values(), key=lambda release: release.name != "pip")
        return tuple(release.package() for release in releases if release.package)

    @functools.cached_property
    def _tool_pins(self) -> dict[str, SpecifierSet]:
        """Return the pins for building: pip, and the NumPy that the extensions will run with."""
        return {
            release.name: SpecifierSet(f"=={release.version}")
            for release in (self._pip, self._numpy)
            if release
        }

    @functools.cached_property
    def _pip(self) -> PackageRelease | None:
        """Return the pip that installs the project's packages."""
        for release in self._resolver_inputs.catalog.releases("pip"):
            if release.package and not release.yanked and release.version in _LENIENT_PIP:
                return release
        return None


def _needs_version_3(package: Package) -> bool:
    """Tell whether a package is from --find-links or a local file, which older locks cannot say."""
    is_local_file = package.index == "url" and str(package.origin).startswith("file:")
    return package.index == "links" or is_local_file


def _names_wheel(entry: RequirementEntry) -> bool:
    return ".whl" in (entry.url or entry.path or "")


def _changes_to(entries: Sequence[RequirementEntry], solution: Solution) -> Iterator[Change]:
    """Yield a change for each of the project's requirements that does not hold as written."""
    for entry in entries:
        assert entry.name is not None
        asked = f"{entry.name}{entry.specifier}"
        if change := solution.change(entry.name, entry.specifier, asked, str(entry.place)):
            yield change


def _overrules(line: RequirementEntry | None, entry: RequirementEntry) -> bool:
    """Tell whether a line of `packages` takes an entry's place. One that its pin meets does not."""
    if line is None or line.has_location:
        return line is not None
    pins = [clause.version for clause in entry.specifier if is_exact(SpecifierSet(str(clause)))]
    return bool(line.specifier) and not any(line.specifier.contains(pin, True) for pin in pins)


def _change_for(repair: Repair, solution: Solution) -> Change:
    release = None if repair.is_system else solution.releases.get(repair.name)
    return Change(
        name=repair.name,
        asked=f"{repair.name}{repair.asked}",
        locked=str(release.version) if release and repair.version else "added",
        reason=f"{' with '.join(repair.failed)} fails: {repair.error}",
        place=IMPORT_CHECK,
    )


def _unmet_hashes(entries: Sequence[RequirementEntry], layers: Layers) -> Iterator[Change]:
    """Yield a change for each `--hash` that the locked file was not checked against."""
    locked = {canonicalize_name(one.name): one for one in (*layers.tensorflow, *layers.project)}
    for entry in entries:
        package = locked.get(canonicalize_name(entry.name or ""))
        if entry.hashes and package and package.sha256 not in entry.checked_hashes:
            if not entry.checked_hashes:
                reason = "only a SHA-256 beside an exact version is checked"
            else:
                reason = f"{package.file} is taken, and locked by its own hash"
            yield _left_out(package.name, f"--hash of {entry.name}", reason, entry.place)


def _left_out(name: str, asked: str, reason: str, place: Place) -> Change:
    return Change(name=name, asked=without_secrets(asked), reason=reason, place=str(place))
