"""Tells resolvelib which releases may meet a need, in which order, and what each needs in turn."""

import datetime
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import resolvelib
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from gpuimg.addresses import address_name
from gpuimg.errors import NothingFitsError
from gpuimg.locking.indexes import in_parallel
from gpuimg.locking.package_facts import TENSORFLOW, undeclared_requirements, why_not_needed
from gpuimg.matrix.values import series_of
from gpuimg.project.locking.catalog import Catalog, PackageRelease, allows_python
from gpuimg.project.locking.environment import Environment
from gpuimg.project.locking.metadata import Metadata, UnusableError
from gpuimg.project.locking.ordering import by_date, by_nearness, meets
from gpuimg.project.locking.resolution_dates import ResolutionDates
from gpuimg.project.requirements import is_exact

_MOST_FAILED_BUILDS = 2  # of one package; its other source releases would most likely fail alike
_FURTHEST_STEP_BACK = datetime.timedelta(days=730)  # from a release that fails to build

PROJECT = ""  # the parent of the project's own requirements


class PackageKey(NamedTuple):
    """Identifies to resolvelib a package, or one of its extras."""

    name: str
    extra: str  # "" for the package itself


class Bound(NamedTuple):
    """Identifies the bound that one package, or the project, puts on another."""

    parent: str
    name: str


@dataclass(frozen=True)
class PackageNeed:
    """Holds a requirement as resolvelib gets it: for a package, or for one of its extras."""

    name: str
    extra: str = ""
    specifier: SpecifierSet = field(default_factory=SpecifierSet)
    binding: bool = True  # else the nearest release will do

    @property
    def key(self) -> PackageKey:
        """Return what is needed, less the versions."""
        return PackageKey(self.name, self.extra)


@dataclass(frozen=True)
class Candidate:
    """Holds a release that may meet a need, and the extra that it is asked for with."""

    release: PackageRelease
    extra: str = ""

    @property
    def key(self) -> PackageKey:
        """Return what it is a candidate for."""
        return PackageKey(self.release.name, self.extra)


@dataclass(frozen=True)
class ResolverInputs:
    """Holds all that one resolution goes by."""

    catalog: Catalog
    environment: Environment
    dates: ResolutionDates
    read_metadata: Callable[[PackageRelease], Metadata]
    pins: Mapping[str, SpecifierSet] = field(default_factory=dict)  # the project's own bounds
    direct: Mapping[str, PackageRelease] = field(default_factory=dict)  # from git or an address
    ignored: frozenset[str] = frozenset()
    # The project has these as source code, so no package from an index may take their place.
    own: frozenset[str] = frozenset()
    from_conda: frozenset[str] = frozenset()
    wheels_only: bool = False


class RetryError(Exception):
    """Says that a release proved unusable, so that the resolution starts over without it."""


class Provider(resolvelib.AbstractProvider[PackageNeed, Candidate, PackageKey]):
    """Offers releases to resolvelib, and remembers across attempts what has failed or given way."""

    def __init__(self, inputs: ResolverInputs) -> None:
        self.inputs = inputs
        self.environment = inputs.environment
        self.waived: set[Bound] = set()  # for these the nearest release will do
        self.dependents: dict[str, set[str]] = defaultdict(set)  # who has asked for each package
        self.failures: dict[PackageRelease, UnusableError] = {}
        self._failed_builds: dict[str, list[PackageRelease]] = defaultdict(list)
        self._prefetched: set[PackageKey] = set()
        self._requirements: dict[PackageRelease, tuple[Requirement, ...]] = {}

    # What resolvelib calls.

    def identify(self, requirement_or_candidate: PackageNeed | Candidate) -> PackageKey:
        """Return the package and extra that a need or a candidate is for."""
        return requirement_or_candidate.key

    def get_preference(
        self, identifier: PackageKey, *_: Any, backtrack_causes: Sequence[Any] = (), **__: Any
    ) -> Any:
        """Rank the packages that are still open. resolvelib settles the lowest next."""
        name, extra = identifier
        in_conflict = any(cause.requirement.name == name for cause in backtrack_causes)
        is_pinned = name in self.inputs.pins
        # The stack's packages come late, so that each moves only as far as the others need.
        is_in_stack = name in self.environment.installed
        return name != TENSORFLOW, not in_conflict, not is_pinned, is_in_stack, name, not extra

    def find_matches(
        self,
        identifier: PackageKey,
        requirements: Mapping[PackageKey, Iterator[PackageNeed]],
        incompatibilities: Mapping[PackageKey, Iterator[Candidate]],
    ) -> Callable[[], Iterator[Candidate]]:
        """Return a function that yields the candidates, each looked up only in its turn."""
        name, extra = identifier
        needs = list(requirements.get(identifier, ()))
        if extra:
            needs += requirements.get(PackageKey(name, ""), ())
        ruled_out = {candidate.release for candidate in incompatibilities[identifier]}

        def candidates() -> Iterator[Candidate]:
            for release in self.releases_to_try(name, needs):
                if release not in ruled_out:
                    yield Candidate(release, extra)

        return candidates

    def is_satisfied_by(self, requirement: PackageNeed, candidate: Candidate) -> bool:
        """Tell whether a candidate meets a need. Any meets one that is not binding."""
        return not requirement.binding or meets(candidate.release, requirement.specifier)

    def get_dependencies(self, candidate: Candidate) -> list[PackageNeed]:
        """Return what a candidate needs. An extra also needs the same release of its package."""
        release = candidate.release
        needs = []
        if candidate.extra:
            needs.append(PackageNeed(release.name, "", SpecifierSet(f"=={release.version}")))
        return needs + self.needs(self.requirements(candidate), release.name)

    # Which releases there are, and in which order they are tried.

    def known(self, name: str) -> list[PackageRelease]:
        """Return every release of a package, usable or not, with the stack's first."""
        installed = self.environment.stack_copy(name)
        if name == TENSORFLOW:
            return [PackageRelease(name, installed.version)] if installed else []
        if name in self.inputs.direct:
            return [self.inputs.direct[name]]
        on_index = self.inputs.catalog.releases(name)
        if installed is None:
            return list(on_index)
        others = [release for release in on_index if release.version != installed.version]
        return [PackageRelease(name, installed.version), *others]

    def obstacle(self, release: PackageRelease) -> str | None:
        """Return why a release cannot be taken, whoever asks for it, or None if it can."""
        for limit in self.environment.limits:
            if limit.name == release.name and not meets(release, limit.specifier):
                return limit.reason
        if release in self.failures:
            return self.failures[release].reason
        failed = self._failed_builds[release.name]
        if release.is_source and (self.inputs.wheels_only or len(failed) >= _MOST_FAILED_BUILDS):
            return "it has no wheel"
        # What is that much older is often a placeholder, which installs and does nothing.
        if failed and _is_far_older(release, failed[0]):
            return f"it is years older than {failed[0]}"
        return release.obstacle

    def usable(self, name: str, wanted: Sequence[SpecifierSet] = ()) -> list[PackageRelease]:
        """Return the releases that have no obstacle.

        A fallback is among them only if it is `wanted` and no other release is. So it never
        replaces a release that was wanted but fails, and is never taken as the nearest.
        """

        def is_wanted(release: PackageRelease) -> bool:
            return all(meets(release, specifier) for specifier in wanted)

        known = self.known(name)
        usable = [release for release in known if self.obstacle(release) is None]
        if not any(release.is_fallback for release in usable):
            return usable
        if any(is_wanted(release) for release in known if not release.is_fallback):
            return [release for release in usable if not release.is_fallback]
        return [release for release in usable if not release.is_fallback or is_wanted(release)]

    def usable_stack_copy(self, name: str) -> PackageRelease | None:
        """Return the stack's release of a package, if it has one that can be kept."""
        installed = self.environment.stack_copy(name)
        if installed is None or name in self.inputs.direct:
            return None
        release = PackageRelease(name, installed.version)
        return release if self.obstacle(release) is None else None

    def can_meet(self, name: str, specifier: SpecifierSet) -> bool:
        """Tell whether some usable release is within the specifier."""
        if self._stack_meets(name, specifier):
            return True
        takes_yanked = is_exact(specifier)
        return any(
            meets(release, specifier) and (takes_yanked or not release.yanked)
            for release in self.usable(name, [specifier])
        )

    def in_date_order(self, name: str, releases: Sequence[PackageRelease]) -> list[PackageRelease]:
        """Order some of a package's releases by the date that holds for that package."""
        return by_date(releases, self.inputs.dates.date_for(name))

    def releases_to_try(self, name: str, needs: Sequence[PackageNeed]) -> Iterator[PackageRelease]:
        """Yield the releases that meet these needs and the project's pin, the best first."""
        if name in self.inputs.pins:
            binding = Bound(PROJECT, name) not in self.waived
            needs = [*needs, PackageNeed(name, "", self.inputs.pins[name], binding)]
        # Mostly the stack's release serves, and then the index is never asked about the package.
        own = self.usable_stack_copy(name)
        if own and all(meets(own, need.specifier) for need in needs):
            yield own
            yield from (release for release in self._matching(name, needs) if release != own)
        else:
            yield from self._matching(name, needs)

    def _matching(self, name: str, needs: Sequence[PackageNeed]) -> list[PackageRelease]:
        """Return the releases that meet the binding needs, with the nearest to the others first."""
        usable = self.usable(name, [need.specifier for need in needs])
        releases = [
            release for release in self.in_date_order(name, usable) if _may_serve(release, needs)
        ]
        for need in needs:
            if not need.binding:
                releases = by_nearness(releases, need.specifier, self.known(name))
        return releases

    def _stack_meets(self, name: str, specifier: SpecifierSet) -> bool:
        own = self.usable_stack_copy(name)
        return own is not None and meets(own, specifier)

    # What a release needs.

    def why_left_out(self, name: str) -> str | None:
        """Return why a package is not installed, whoever asks for it, or None if it is."""
        inputs = self.inputs
        if name in inputs.ignored:
            return "gpuimg.yaml ignores it"
        if name in inputs.own:
            return "the project has its own, which no index's package replaces"
        if name in inputs.from_conda:
            return "it comes from conda-forge"
        if reason := why_not_needed(name, series_of(self.environment.python)):
            return reason
        if name == TENSORFLOW or name in inputs.direct or name in self.environment.installed:
            return None
        if inputs.catalog.is_for_other_systems(name):
            return "it is for macOS or Windows"
        return None

    def requirements(self, candidate: Candidate) -> list[Requirement]:
        """Return a candidate's requirements as it declares them, for this Python and its extra."""
        if candidate.release not in self._requirements:
            self._requirements[candidate.release] = self._read_requirements(candidate.release)
        return self._applying(self._requirements[candidate.release], candidate.extra)

    def needs(self, requirements: Sequence[Requirement], parent: str) -> list[PackageNeed]:
        """Turn the requirements of a package, or of the project, into needs."""
        self._prefetch(self._needs_as_written(requirements))
        needs = []
        for requirement in requirements:
            name = self.environment.name_for(requirement.name)
            if self.why_left_out(name):
                continue
            if requirement.url and name != TENSORFLOW and name not in self.inputs.direct:
                line = f"{requirement.name} @ {address_name(requirement.url)}"
                raise NothingFitsError(
                    f"{parent} needs {line}. Add that to `packages` in gpuimg.yaml, or ignore it."
                )
            self.dependents[name].add(parent)
            binding = self._is_binding(Bound(parent, name), requirement.specifier)
            extras = [""]
            if name != TENSORFLOW:
                extras += sorted(map(canonicalize_name, requirement.extras))
            needs += [PackageNeed(name, extra, requirement.specifier, binding) for extra in extras]
        return needs

    def _is_binding(self, bound: Bound, specifier: SpecifierSet) -> bool:
        if bound in self.waived:
            return False
        # Other releases of the parent would only pin other versions, so an exact pin that cannot
        # hold gives way at once.
        return not is_exact(specifier) or self.can_meet(bound.name, specifier)

    def _applying(self, requirements: Iterable[Requirement], extra: str) -> list[Requirement]:
        return [one for one in requirements if self.environment.applies(one.marker, extra)]

    def _read_requirements(self, release: PackageRelease) -> tuple[Requirement, ...]:
        """Return all that a release requires. If it proves unusable, restart the resolution."""
        undeclared = undeclared_requirements(release.name, release.version)
        if release.package is None:
            return (*self.environment.installed[release.name].requires, *undeclared)
        try:
            metadata = self.inputs.read_metadata(release)
            if not allows_python(metadata.requires_python, self.environment.python):
                raise UnusableError(f"it needs Python {metadata.requires_python}")
        except UnusableError as error:
            self.failures[release] = error
            if release.is_source:
                self._failed_builds[release.name].append(release)
            if self.usable(release.name):
                raise RetryError from error
            first = next(failed for failed in self.failures if failed.name == release.name)
            raise cannot_use_error(str(first), self.failures[first]) from error
        return (*metadata.requires, *undeclared)

    def _prefetch(self, needs: Sequence[PackageNeed]) -> None:
        """Fetch, many at once, what resolvelib is likely to ask for one by one."""
        while needs:
            new = {need.key: need for need in needs if need.key not in self._prefetched}
            self._prefetched.update(new)
            wanted = [one for one in new.values() if not self._stack_meets(one.name, one.specifier)]
            if not wanted:
                return
            needs = list(chain.from_iterable(in_parallel(self._likely_needs, wanted)))

    def _likely_needs(self, need: PackageNeed) -> list[PackageNeed]:
        """Return the needs of the first release for this need, if that is a wheel on an index."""
        if self.why_left_out(need.name):
            return []
        release = next(self.releases_to_try(need.name, [need]), None)
        if release is None or release.package is None or release.is_source:
            return []
        try:
            requires = self.inputs.read_metadata(release).requires
        except UnusableError:
            return []
        return self._needs_as_written(self._applying(requires, need.extra))

    def _needs_as_written(self, requirements: Iterable[Requirement]) -> list[PackageNeed]:
        """Turn requirements into needs without a question to any index."""
        needs = []
        for requirement in requirements:
            name = self.environment.name_for(requirement.name)
            for extra in ("", *requirement.extras):
                needs.append(PackageNeed(name, extra, requirement.specifier))
        return needs


def _may_serve(release: PackageRelease, needs: Sequence[PackageNeed]) -> bool:
    """Tell whether a release meets every binding need and, if it is yanked, is pinned exactly."""
    if not all(meets(release, need.specifier) for need in needs if need.binding):
        return False
    if not release.yanked:
        return True
    return any(is_exact(need.specifier) and meets(release, need.specifier) for need in needs)


def _is_far_older(release: PackageRelease, other: PackageRelease) -> bool:
    if release.date is None or other.date is None:
        return False
    return release.date < other.date - _FURTHEST_STEP_BACK


def cannot_use_error(what: str, failure: UnusableError) -> NothingFitsError:
    """Return the error for a package that failed, and for which no other release can be tried."""
    lines = [f"Cannot use {what}: {failure.reason}."]
    if failure.log:
        lines.append(failure.log)
    lines.append(
        "In gpuimg.yaml, add what it lacks to `system`, pin another version in `packages`, "
        "or list it in `ignore`."
    )
    return NothingFitsError("\n".join(lines))
