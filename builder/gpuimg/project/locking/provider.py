"""Answers resolvelib's questions: which releases may meet a need, in which order, and what each needs in turn."""

import datetime
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import resolvelib
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from gpuimg.console import address_name
from gpuimg.errors import NothingFitsError
from gpuimg.locking.indexes import in_parallel
from gpuimg.matrix.values import series_of
from gpuimg.project.locking.catalog import Catalog, Release, admits
from gpuimg.project.locking.environment import Environment
from gpuimg.project.locking.era import Era
from gpuimg.project.locking.metadata import Metadata, UnusableError
from gpuimg.project.locking.ordering import by_era, by_nearness, meets
from gpuimg.project.locking.package_facts import TENSORFLOW, undeclared_requirements, why_needless
from gpuimg.project.requirements import is_exact

_MOST_FAILED_BUILDS = 2  # of one package; its other source releases would most likely fail alike
_FURTHEST_STEP_BACK = datetime.timedelta(days=730)  # from a release that fails to build

Key = tuple[str, str]  # a package, and one of its extras or ""
Bound = tuple[str, str]  # who asks, and for which package
PROJECT = ""  # as the one who asks


@dataclass(frozen=True)
class Need:
    name: str
    extra: str = ""
    specifier: SpecifierSet = field(default_factory=SpecifierSet)
    binding: bool = True  # else the nearest release will do


@dataclass(frozen=True)
class Choice:
    release: Release
    extra: str = ""


@dataclass(frozen=True)
class Terms:
    """All that one resolution goes by."""

    catalog: Catalog
    environment: Environment
    era: Era
    read: Callable[[Release], Metadata]
    pins: Mapping[str, SpecifierSet] = field(default_factory=dict)
    direct: Mapping[str, Release] = field(default_factory=dict)  # from git or an address
    ignored: frozenset[str] = frozenset()
    own: frozenset[str] = (
        frozenset()
    )  # the project has these as source code, so no index's may stand in
    wheels_only: bool = False


class RetryError(Exception):
    """A release proved unusable, so the resolution starts over without it."""


class Provider(resolvelib.AbstractProvider[Need, Choice, Key]):
    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.waived: set[Bound] = set()  # for these the nearest release will do
        self.dependents: dict[str, set[str]] = defaultdict(set)
        self.failures: dict[Release, UnusableError] = {}
        self._failed_builds: dict[str, list[Release]] = defaultdict(list)
        self._fetched: set[Key] = set()
        self._dates: dict[str, datetime.date] = {}
        self._requirements: dict[Release, tuple[Requirement, ...]] = {}

    def known(self, name: str) -> list[Release]:
        terms = self.terms
        installed = terms.environment.copy_of(name)
        own = [Release(name, installed.version)] if installed else []
        if name == TENSORFLOW:
            return own
        if name in terms.direct:
            return [terms.direct[name]]
        return own + [
            it
            for it in terms.catalog.releases(name)
            if not installed or it.version != installed.version
        ]

    def obstacle(self, release: Release) -> str | None:
        for limit in self.terms.environment.limits:
            if limit.name == release.name and not meets(release, limit.specifier):
                return limit.reason
        if release in self.failures:
            return self.failures[release].reason
        failed = self._failed_builds[release.name]
        if release.is_source and (self.terms.wheels_only or len(failed) >= _MOST_FAILED_BUILDS):
            return "it has no wheel"
        # What is that much older is often a placeholder, which installs and does nothing.
        if (
            failed
            and failed[0].date
            and release.date
            and release.date < failed[0].date - _FURTHEST_STEP_BACK
        ):
            return f"it is years older than {failed[0]}"
        return release.obstacle

    def in_order(self, name: str, releases: Sequence[Release]) -> list[Release]:
        if name not in self._dates:
            self._dates[name] = self.terms.era.date_for(
                name, lambda: self._is_compiled_against_numpy(name)
            )
        return by_era(releases, self._dates[name])

    def _is_compiled_against_numpy(self, name: str) -> bool:
        for release in by_era(self.usable(name), self.terms.era.date)[:1]:
            with suppress(UnusableError):
                return release.is_compiled and any(
                    it.name.lower() in ("numpy", "scipy")
                    for it in self.terms.read(release).requires
                )
        return False

    def usable(self, name: str, wanted: Sequence[SpecifierSet] = ()) -> list[Release]:
        """A fallback never replaces a release that was wanted but fails, and is never the nearest."""

        def is_wanted(release: Release) -> bool:
            return all(meets(release, specifier) for specifier in wanted)

        known = self.known(name)
        usable = [it for it in known if self.obstacle(it) is None]
        if not any(it.is_fallback for it in usable):
            return usable
        is_served = any(is_wanted(it) for it in known if not it.is_fallback)
        return [it for it in usable if not it.is_fallback or (is_wanted(it) and not is_served)]

    def stacks_own(self, name: str) -> Release | None:
        """If it is usable. Mostly it serves, and the index need not be asked about the package."""
        installed = self.terms.environment.copy_of(name)
        own = (
            Release(name, installed.version)
            if installed and name not in self.terms.direct
            else None
        )
        return own if own and self.obstacle(own) is None else None

    def can_meet(self, name: str, specifier: SpecifierSet) -> bool:
        if (own := self.stacks_own(name)) and meets(own, specifier):
            return True
        usable = self.usable(name, [specifier])
        return any(meets(it, specifier) and (is_exact(specifier) or not it.yanked) for it in usable)

    def why_left_out(self, name: str) -> str | None:
        if name in self.terms.ignored:
            return "gpuimg.yaml ignores it"
        if name in self.terms.own:
            return "the project has its own, which no index's package replaces"
        if reason := why_needless(name, series_of(self.terms.environment.python)):
            return reason
        is_on_index = name not in (
            TENSORFLOW,
            *self.terms.direct,
            *self.terms.environment.installed,
        )
        return (
            "it is for macOS or Windows"
            if is_on_index and self.terms.catalog.is_for_other_systems(name)
            else None
        )

    def requirements(self, choice: Choice) -> list[Requirement]:
        """As declared, for this Python and extra."""
        if choice.release not in self._requirements:
            self._requirements[choice.release] = self._read(choice.release)
        declared = self._requirements[choice.release]
        return [it for it in declared if self.terms.environment.applies(it.marker, choice.extra)]

    def ordered(self, name: str, needs: Sequence[Need]) -> Iterator[Release]:
        if name in self.terms.pins:
            needs = [
                *needs,
                Need(name, "", self.terms.pins[name], (PROJECT, name) not in self.waived),
            ]
        own = self.stacks_own(name)
        if own and all(meets(own, need.specifier) for need in needs):
            yield own
            yield from (release for release in self._ordered(name, needs) if release != own)
        else:
            yield from self._ordered(name, needs)

    def _read_ahead(self, needs: Sequence[Need]) -> None:
        """Fetches, many at once, what the resolver is likely to ask for one by one."""

        def likely_needs(need: Need) -> list[Need]:
            release = (
                None
                if self.why_left_out(need.name)
                else next(self.ordered(need.name, [need]), None)
            )
            if release is None or release.package is None or release.is_source:
                return []
            with suppress(UnusableError):
                requires = self.terms.read(release).requires
                return self._as_written(
                    it for it in requires if self.terms.environment.applies(it.marker, need.extra)
                )
            return []

        while new := {
            (it.name, it.extra): it for it in needs if (it.name, it.extra) not in self._fetched
        }:
            self._fetched.update(new)
            wanted = [
                it
                for it in new.values()
                if not ((own := self.stacks_own(it.name)) and meets(own, it.specifier))
            ]
            needs = (
                [need for found in in_parallel(likely_needs, wanted) for need in found]
                if wanted
                else []
            )

    def _as_written(self, requirements: Iterable[Requirement]) -> list[Need]:
        name_for = self.terms.environment.name_for
        return [
            Need(name_for(it.name), extra, it.specifier)
            for it in requirements
            for extra in ("", *it.extras)
        ]

    def _ordered(self, name: str, needs: Sequence[Need]) -> list[Release]:
        binding = [need.specifier for need in needs if need.binding]
        releases = [
            release
            for release in self.in_order(
                name, self.usable(name, [need.specifier for need in needs])
            )
            if all(meets(release, specifier) for specifier in binding)
            and (
                not release.yanked
                or any(is_exact(it.specifier) and meets(release, it.specifier) for it in needs)
            )
        ]
        for need in needs:
            if not need.binding:
                releases = by_nearness(releases, need.specifier, self.known(name))
        return releases

    def identify(self, requirement_or_candidate: Need | Choice) -> Key:
        it = requirement_or_candidate
        return it.name if isinstance(it, Need) else it.release.name, it.extra

    def get_preference(
        self, identifier: Key, *_: Any, backtrack_causes: Sequence[Any] = (), **__: Any
    ) -> Any:
        name, extra = identifier
        in_conflict = any(cause.requirement.name == name for cause in backtrack_causes)
        # The stack's packages come late, so that each moves only as far as the others need.
        is_free = name not in self.terms.pins
        return (
            name != TENSORFLOW,
            not in_conflict,
            is_free,
            name in self.terms.environment.installed,
            name,
            not extra,
        )

    def find_matches(
        self,
        identifier: Key,
        requirements: Mapping[Key, Iterator[Need]],
        incompatibilities: Mapping[Key, Iterator[Choice]],
    ) -> Callable[[], Iterator[Choice]]:
        name, extra = identifier
        needs = [
            need
            for key in dict.fromkeys([identifier, (name, "")])
            for need in requirements.get(key, ())
        ]
        ruled_out = {choice.release for choice in incompatibilities[identifier]}
        return lambda: (
            Choice(release, extra)
            for release in self.ordered(name, needs)
            if release not in ruled_out
        )

    def is_satisfied_by(self, requirement: Need, candidate: Choice) -> bool:
        return not requirement.binding or meets(candidate.release, requirement.specifier)

    def get_dependencies(self, candidate: Choice) -> list[Need]:
        release = candidate.release
        needs = (
            [Need(release.name, "", SpecifierSet(f"=={release.version}"))]
            if candidate.extra
            else []
        )
        return needs + self.needs(self.requirements(candidate), release.name)

    def needs(self, requirements: Sequence[Requirement], parent: str) -> list[Need]:
        self._read_ahead(self._as_written(requirements))
        named = [(self.terms.environment.name_for(it.name), it) for it in requirements]
        named = [(name, it) for name, it in named if not self.why_left_out(name)]
        needs = []
        for name, requirement in named:
            if requirement.url and name not in (TENSORFLOW, *self.terms.direct):
                line = f"{requirement.name} @ {address_name(requirement.url)}"
                raise NothingFitsError(
                    f"{parent} needs {line}. Add that to `packages` in gpuimg.yaml, or ignore it."
                )
            self.dependents[name].add(parent)
            specifier = requirement.specifier
            # Other releases of the parent would only pin other versions, so an exact pin gives way at once.
            yields = (parent, name) in self.waived or (
                is_exact(specifier) and not self.can_meet(name, specifier)
            )
            extras = (
                sorted(map(canonicalize_name, requirement.extras)) if name != TENSORFLOW else []
            )
            needs += [Need(name, extra, specifier, not yields) for extra in ["", *extras]]
        return needs

    def _read(self, release: Release) -> tuple[Requirement, ...]:
        environment = self.terms.environment
        if release.package is None:
            return environment.installed[release.name].requires
        try:
            metadata = self.terms.read(release)
            if not admits(metadata.requires_python, environment.python):
                raise UnusableError(f"it needs Python {metadata.requires_python}")
        except UnusableError as error:
            self.failures[release] = error
            if release.is_source:
                self._failed_builds[release.name].append(release)
            if not self.usable(release.name):
                first, failure = next(
                    pair for pair in self.failures.items() if pair[0].name == release.name
                )
                raise unusable(str(first), failure) from error
            raise RetryError from error
        return (*metadata.requires, *undeclared_requirements(release.name, release.version))


def unusable(what: str, failure: UnusableError) -> NothingFitsError:
    advice = "In gpuimg.yaml, add what it lacks to `system`, pin another version in `packages`, or list it in `ignore`."
    return NothingFitsError(
        "\n".join(filter(None, [f"Cannot use {what}: {failure.reason}.", failure.log, advice]))
    )
