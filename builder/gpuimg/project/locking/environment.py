"""Describes what a stack's image holds before the project's packages, and what that rules out."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain

from msgspec import Struct
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from gpuimg.engine.protocol import Engine
from gpuimg.locking.indexes import Indexes, in_parallel
from gpuimg.locking.lock import Lock, Package
from gpuimg.locking.package_facts import (
    NO_RELEASE,
    TENSORFLOW,
    TENSORFLOW_STAYS,
    companions,
    packages_in_role,
    twin_name,
)
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.values import series_of
from gpuimg.project.inside import run_task
from gpuimg.project.locking.metadata import parse_requirements, wheel_metadata
from gpuimg.project.requirements import LINUX


@dataclass(frozen=True)
class Installed:
    """Describes a package that the stack has installed."""

    version: Version
    requires: tuple[Requirement, ...] = ()


@dataclass(frozen=True)
class Limit:
    """Holds a bound on a package that no requirement can move."""

    name: str
    specifier: SpecifierSet
    reason: str


@dataclass(frozen=True)
class Environment:
    """Describes the Python and the packages on top of which a project is locked."""

    python: str
    glibc: str
    installed: Mapping[str, Installed]  # TensorFlow as "tensorflow", whatever its package is called
    limits: tuple[Limit, ...] = ()
    # For each of these packages, the one that an import of it gives in its place.
    substitutes: Mapping[str, str] = field(default_factory=dict)
    # The user's sources have their own packages of these names, so no other may serve for them.
    private: frozenset[str] = frozenset()

    def name_for(self, name: str) -> str:
        """Return the package that meets a requirement of this name here."""
        name = canonicalize_name(name)
        if name in self.private:
            return name
        name = packages_in_role("renamed").get(name, name)
        if name in self.installed:
            return name
        for installed_name in self.installed:
            if twin_name(installed_name) == twin_name(name):
                return installed_name
        return name

    def is_replaceable_by_private(self, name: str) -> bool:
        """Tell whether a private package of this name would replace what serves for it now.

        That is the stack's copy, or the package that the name is known to stand for.
        """
        if name not in self.installed:
            return name in packages_in_role("renamed")
        return name != TENSORFLOW and not _is_kept_by_image(name, self.installed[name])

    def stack_copy(self, name: str) -> Installed | None:
        """Return the stack's package of this name, unless the name means a private one."""
        return None if name in self.private else self.installed.get(name)

    def with_floors_against(self, pins: Mapping[str, SpecifierSet]) -> "Environment":
        """Keep pins made for another TensorFlow from downgrading this one's own dependencies.

        A `pip freeze` beside another TensorFlow holds versions that may break this one.
        """
        own = self.installed[TENSORFLOW].version
        asked = pins.get(TENSORFLOW, SpecifierSet())
        asked_series = [series_of(clause.version) for clause in asked]
        if own in asked or f"{own.major}.{own.minor}" in asked_series:
            return self
        floors = []
        for name, installed in self.installed.items():
            if name in pins and name in packages_in_role("internal"):
                version = installed.version
                reason = (
                    "it was pinned beside another TensorFlow, "
                    f"and this one is tested with {version}"
                )
                floors.append(Limit(name, SpecifierSet(f">={version.public}"), reason))
        return replace(self, limits=(*floors, *self.limits))

    def with_stack_versions_of(self, names: Iterable[str], reason: str) -> "Environment":
        """Hold these packages at the stack's versions, where it has them. Others must suit them."""
        held = [
            Limit(name, SpecifierSet(f"=={self.installed[name].version}"), reason)
            for name in sorted(self.installed.keys() & names)
        ]
        return replace(self, limits=(*held, *self.limits))

    def applies(self, marker: Marker | None, extra: str = "") -> bool:
        """Tell whether a requirement's marker holds in the image, with this extra asked for."""
        values = LINUX | {
            "implementation_name": "cpython",
            "implementation_version": self.python,
            "platform_python_implementation": "CPython",
            "platform_release": "0",
            "platform_version": "",
            "python_full_version": self.python,
            "python_version": series_of(self.python),
        }
        try:
            return marker is None or marker.evaluate(values | {"extra": extra})
        except ValueError:  # a comparison with no meaning, such as os_name ~= "nt"
            return False


class _Distribution(Struct):
    """Describes a package that was found inside a base image."""

    name: str
    version: str
    requires: list[str]


class _BaseContents(Struct):
    """Holds what the `survey` task reports from inside a base image."""

    python: str
    glibc: str
    installed: list[_Distribution]


def locked_environment(lock: Lock, indexes: Indexes) -> Environment:
    """Return the environment of a stack that gpuimg puts together, from its lock alone."""
    recipe = lock.stack.recipe
    assert recipe is not None, "only NGC stacks have none"

    def read(package: Package) -> tuple[str, Installed]:
        # What a source archive of the stack needs is in the stack too.
        is_wheel = package.file.endswith(".whl")
        requires = wheel_metadata(package, indexes).requires if is_wheel else ()
        return package.name, Installed(Version(package.version), requires)

    installed = dict(in_parallel(read, lock.layers.tensorflow))
    # The recipe's pins count as TensorFlow's own requirements.
    tensorflow, *pins = map(Requirement, recipe.wheels)
    requires = installed.pop(canonicalize_name(tensorflow.name)).requires
    python = next(package.version for package in lock.layers.python if package.name == "python")
    own = Installed(Version(lock.stack.tensorflow), (*requires, *pins))
    return _environment(lock.stack, python, recipe.glibc, {**installed, TENSORFLOW: own})


def base_environment(lock: Lock, engine: Engine) -> Environment:
    """Return the environment of a base that has its own TensorFlow. The engine has pulled it."""
    assert lock.pinned_base is not None
    contents = run_task(engine, lock.pinned_base, "survey", {}, _BaseContents)
    installed: dict[str, Installed] = {}
    for found in reversed(contents.installed):  # the first on the path counts
        with contextlib.suppress(InvalidVersion):
            installed[canonicalize_name(found.name)] = Installed(
                Version(found.version), parse_requirements(found.requires)
            )
    # All of TensorFlow's builds, such as tensorflow-gpu, become one entry.
    build_names = [name for name in installed if twin_name(name) == TENSORFLOW]
    builds = [installed.pop(name) for name in build_names]
    requires = tuple(chain.from_iterable(build.requires for build in builds))
    # The matrix knows only the series of some releases, and 1.15 would not meet tensorflow>=1.15.2.
    version = builds[0].version.public if builds else lock.stack.tensorflow
    installed[TENSORFLOW] = Installed(Version(version), requires)
    return _environment(lock.stack, contents.python, contents.glibc.split()[-1], installed)


def _environment(
    stack: Stack, python: str, glibc: str, found: Mapping[str, Installed]
) -> Environment:
    """Return the environment with its limits, less the requirements that the stack does not meet.

    A base need not pass `pip check`, and what it lacks or overrules is not the project's concern.
    """
    as_found = Environment(python, glibc, found)

    def is_met(requirement: Requirement) -> bool:
        present = found.get(as_found.name_for(requirement.name))
        if present and requirement.specifier.contains(present.version, prereleases=True):
            return True
        return not as_found.applies(requirement.marker)

    installed = {
        name: Installed(package.version, tuple(filter(is_met, package.requires)))
        for name, package in found.items()
    }
    environment = Environment(python, glibc, installed)
    return replace(environment, limits=tuple(_limits(stack, environment)))


def _is_kept_by_image(name: str, installed: Installed) -> bool:
    """Tell whether a package is an installer or NVIDIA's, which no project may change."""
    return (
        name in packages_in_role("installer")
        or name.startswith("nvidia-")
        or "nv" in (installed.version.local or "")
    )


def _limits(stack: Stack, environment: Environment) -> Iterator[Limit]:
    """Yield the bounds that keep the stack's TensorFlow working."""
    tensorflow = f"TensorFlow {stack.series}"
    for name, installed in environment.installed.items():
        version = installed.version
        if name == TENSORFLOW:
            yield Limit(name, SpecifierSet(f"=={version}"), TENSORFLOW_STAYS)
        elif _is_kept_by_image(name, installed):
            yield Limit(name, SpecifierSet(f"=={version}"), f"the image keeps its own {name}")
        elif name in packages_in_role("capped"):
            reason = f"{tensorflow} is tested with {name} up to {version.major}.{version.minor}"
            yield Limit(name, SpecifierSet(f"<{version.major}.{version.minor + 1}"), reason)
    for need in environment.installed[TENSORFLOW].requires:
        if environment.applies(need.marker) and need.specifier:
            name = environment.name_for(need.name)
            yield Limit(name, need.specifier, f"{tensorflow} needs {name}{need.specifier}")
    for name, releases in companions(stack.series).items():
        if environment.name_for(name) not in environment.installed:
            matching = f"no release of {name}" if releases == NO_RELEASE else f"{name}{releases}"
            yield Limit(name, releases, f"{tensorflow} goes with {matching}")
