"""What a stack's image holds before the project's packages, and what that rules out."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from msgspec import Struct
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from gpuimg.engine.protocol import Engine
from gpuimg.locking.indexes import Indexes, in_parallel
from gpuimg.locking.lock import Lock, Package
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.values import series_of
from gpuimg.project.inside import run_task
from gpuimg.project.locking.metadata import parse_requirements, wheel_metadata
from gpuimg.project.locking.package_facts import (
    NO_RELEASE,
    TENSORFLOW,
    TENSORFLOW_STAYS,
    companions,
    in_role,
    twin_name,
)
from gpuimg.project.requirements import LINUX


@dataclass(frozen=True)
class Installed:
    version: Version
    requires: tuple[Requirement, ...] = ()


@dataclass(frozen=True)
class Limit:
    """A bound that no requirement can move."""

    name: str
    specifier: SpecifierSet
    reason: str


@dataclass(frozen=True)
class Environment:
    python: str
    glibc: str
    installed: Mapping[str, Installed]  # TensorFlow as "tensorflow", whatever its package is called
    limits: tuple[Limit, ...] = ()
    stand_ins: Mapping[str, str] = field(
        default_factory=dict
    )  # what an import of a package gives in its place
    private: frozenset[str] = (
        frozenset()
    )  # the user's sources have their own of these, so nothing stands in for them

    def name_for(self, name: str) -> str:
        """The package that meets a requirement of this name here."""
        name = canonicalize_name(name)
        if name in self.private:
            return name
        name = in_role("renamed").get(name, name)
        if name in self.installed:
            return name
        return next((twin for twin in self.installed if twin_name(twin) == twin_name(name)), name)

    def gives_way_to_private(self, name: str) -> bool:
        """Whether what stands for this name, such as the stack's copy, would yield to a private package."""
        if name not in self.installed:
            return name in in_role("renamed")
        return name != TENSORFLOW and not _is_kept_by_image(name, self.installed[name])

    def copy_of(self, name: str) -> Installed | None:
        """The stack's, if that is the package which the name means."""
        return None if name in self.private else self.installed.get(name)

    def guarded_from(self, pins: Mapping[str, SpecifierSet]) -> "Environment":
        """A `pip freeze` beside another TensorFlow holds that one's dependencies, which may break this one."""
        own = self.installed[TENSORFLOW].version
        asked = pins.get(TENSORFLOW, SpecifierSet())
        if own in asked or any(
            series_of(clause.version) == f"{own.major}.{own.minor}" for clause in asked
        ):
            return self
        reason = "it was pinned beside another TensorFlow, and this one is tested with {}"
        floors = (
            Limit(
                name,
                SpecifierSet(f">={installed.version.public}"),
                reason.format(installed.version),
            )
            for name, installed in self.installed.items()
            if name in pins and name in in_role("internal")
        )
        return replace(self, limits=(*floors, *self.limits))

    def holding(self, wanted: Iterable[str], reason: str) -> "Environment":
        """Those that the stack has keep their versions, and others must suit them."""
        names = sorted(self.installed.keys() & wanted)
        holds = (
            Limit(name, SpecifierSet(f"=={self.installed[name].version}"), reason) for name in names
        )
        return replace(self, limits=(*holds, *self.limits))

    def applies(self, marker: Marker | None, extra: str = "") -> bool:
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
    name: str
    version: str
    requires: list[str]


class _Survey(Struct):
    python: str
    glibc: str
    installed: list[_Distribution]


def locked_environment(lock: Lock, indexes: Indexes) -> Environment:
    recipe = lock.stack.recipe
    assert recipe is not None, "only NGC stacks have none"

    def read(package: Package) -> tuple[str, Installed]:
        # What a source archive of the stack needs is in the stack too.
        requires = (
            wheel_metadata(package, indexes).requires if package.file.endswith(".whl") else ()
        )
        return package.name, Installed(Version(package.version), requires)

    installed = dict(in_parallel(read, lock.layers.tensorflow))
    tensorflow, *pins = map(Requirement, recipe.wheels)
    requires = installed.pop(canonicalize_name(tensorflow.name)).requires
    python = next(package.version for package in lock.layers.python if package.name == "python")
    own = Installed(Version(lock.stack.tensorflow), (*requires, *pins))
    return _environment(lock.stack, python, recipe.glibc, {**installed, TENSORFLOW: own})


def base_environment(lock: Lock, engine: Engine) -> Environment:
    """Of a base that brings its own TensorFlow, which the engine has pulled."""
    assert lock.pinned_base is not None
    survey = run_task(engine, lock.pinned_base, "survey", {}, _Survey)
    installed: dict[str, Installed] = {}
    for found in reversed(survey.installed):  # the first on the path counts
        with contextlib.suppress(InvalidVersion):
            installed[canonicalize_name(found.name)] = Installed(
                Version(found.version), parse_requirements(found.requires)
            )
    builds = [installed.pop(name) for name in list(installed) if twin_name(name) == TENSORFLOW]
    requires = tuple(requirement for build in builds for requirement in build.requires)
    # The matrix knows only the series of some releases, and 1.15 would not meet tensorflow>=1.15.2.
    version = builds[0].version.public if builds else lock.stack.tensorflow
    installed[TENSORFLOW] = Installed(Version(version), requires)
    return _environment(lock.stack, survey.python, survey.glibc.split()[-1], installed)


def _environment(
    stack: Stack, python: str, glibc: str, everything: Mapping[str, Installed]
) -> Environment:
    plain = Environment(python, glibc, everything)

    def is_kept(requirement: Requirement) -> bool:
        """A base need not pass `pip check`, and what it lacks or overrules is no business of the project's."""
        present = everything.get(plain.name_for(requirement.name))
        is_met = present is not None and requirement.specifier.contains(
            present.version, prereleases=True
        )
        return is_met or not plain.applies(requirement.marker)

    installed = {
        name: Installed(it.version, tuple(filter(is_kept, it.requires)))
        for name, it in everything.items()
    }
    return Environment(
        python, glibc, installed, tuple(_limits(stack, Environment(python, glibc, installed)))
    )


def _is_kept_by_image(name: str, installed: Installed) -> bool:
    return (
        name in in_role("installer")
        or name.startswith("nvidia-")
        or "nv" in (installed.version.local or "")
    )


def _limits(stack: Stack, environment: Environment) -> Iterator[Limit]:
    tensorflow = f"TensorFlow {stack.series}"
    for name, installed in environment.installed.items():
        version = installed.version
        if name == TENSORFLOW:
            yield Limit(name, SpecifierSet(f"=={version}"), TENSORFLOW_STAYS)
        elif _is_kept_by_image(name, installed):
            yield Limit(name, SpecifierSet(f"=={version}"), f"the image keeps its own {name}")
        elif name in in_role("capped"):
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
