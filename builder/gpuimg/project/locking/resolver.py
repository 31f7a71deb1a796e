"""Resolves requirements, and loosens pins one at a time until they all hold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import resolvelib
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from resolvelib.structs import RequirementInformation

from gpuimg.errors import NothingFitsError
from gpuimg.locking.lock import Change
from gpuimg.project.locking.catalog import Release
from gpuimg.project.locking.ordering import meets
from gpuimg.project.locking.package_facts import TENSORFLOW, TENSORFLOW_STAYS
from gpuimg.project.locking.provider import (
    PROJECT,
    Bound,
    Choice,
    Key,
    Need,
    Provider,
    RetryError,
    Terms,
)

_MOST_STEPS_BEYOND_ONE_EACH = 600

Causes = list[RequirementInformation[Need, Choice]]


class _Conflicts(resolvelib.BaseReporter[Need, Choice, Key]):
    latest: Sequence[RequirementInformation[Need, Choice]] = ()

    def resolving_conflicts(self, causes: Causes) -> None:  # type: ignore[override]
        self.latest = causes


@dataclass(frozen=True)
class Solution:
    provider: Provider
    choices: Mapping[Key, Choice]
    conflicts: Mapping[str, str]  # for each package, the one that made it give way

    @property
    def releases(self) -> dict[str, Release]:
        return {
            name: choice.release
            for (name, extra), choice in sorted(self.choices.items())
            if not extra
        }

    def change(self, name: str, specifier: SpecifierSet, asked: str, place: str) -> Change | None:
        """How a requirement fared, if not as written."""
        target = self.provider.terms.environment.name_for(name)
        if reason := self.provider.why_left_out(target):
            return Change(name=name, asked=asked, reason=reason, place=place)
        choice = self.choices.get((target, ""))
        if choice is None or meets(choice.release, specifier):
            return None
        if stand_in := self.provider.terms.environment.stand_ins.get(target):
            locked, reason = (
                str(self.releases.get(stand_in, stand_in)),
                f"{stand_in} takes its place",
            )
        elif target in (name, TENSORFLOW):
            locked, reason = str(choice.release.version), self._why(target, specifier)
        else:
            locked, reason = str(choice.release), f"{target} takes its place"
        return Change(name=name, asked=asked, locked=locked, reason=reason, place=place)

    def changes_to_dependencies(self) -> Iterator[Change]:
        for _, choice in sorted(self.choices.items()):
            for it in self.provider.requirements(choice) if choice.release.package else ():
                name = canonicalize_name(it.name)
                if change := self.change(
                    name, it.specifier, f"{it.name}{it.specifier}", str(choice.release)
                ):
                    yield change

    def fallbacks(self) -> Iterator[Change]:
        """The releases that were chosen first, and then failed to build."""
        for release, failure in self.provider.failures.items():
            if release.is_source and (chosen := self.releases.get(release.name)):
                asked, locked = f"{release.name}=={release.version}", str(chosen.version)
                yield Change(
                    name=release.name,
                    asked=asked,
                    locked=locked,
                    reason=failure.reason,
                    place="by date",
                )

    def _why(self, name: str, specifier: SpecifierSet) -> str:
        provider = self.provider
        if name in provider.terms.direct:
            return "the project takes it from elsewhere"
        wanted = provider.in_order(
            name, [it for it in provider.known(name) if meets(it, specifier)]
        )
        if not wanted:
            missing = f"no index has such a release{provider.terms.catalog.whereabouts(name)}"
            return TENSORFLOW_STAYS if name == TENSORFLOW else missing
        usable = [release for release in wanted if provider.obstacle(release) is None]
        if not usable:
            return str(provider.obstacle(wanted[0]))
        for choice in self.choices.values():
            for it in provider.requirements(choice):
                is_about_it = provider.terms.environment.name_for(it.name) == name
                if is_about_it and not any(meets(release, it.specifier) for release in usable):
                    return f"{choice.release} needs {it.name}{it.specifier}"
        return self.conflicts.get(name, "it conflicts with the other requirements")


def resolve(terms: Terms, roots: Sequence[tuple[Requirement, str]]) -> Solution:
    """Each root comes with its place. Its bounds are among the pins of the terms."""
    provider = Provider(terms)
    needs = provider.needs([requirement for requirement, _ in roots], PROJECT)
    _refuse_hopeless(provider, roots)
    conflicts: dict[Bound, str] = {}
    while not isinstance(outcome := _attempt(provider, needs), Mapping):
        bound = _next_to_give_way(provider, outcome)
        provider.waived.add(bound)
        conflicts[bound] = _describe(provider, outcome)
    # A failure may blame a bystander, so each bound but the last gets a second chance.
    for bound in reversed(list(conflicts)[:-1]):
        provider.waived.remove(bound)
        if isinstance(stricter := _attempt(provider, needs), Mapping):
            outcome = stricter
        else:
            provider.waived.add(bound)
    return Solution(
        provider, outcome, {name: conflict for (_, name), conflict in conflicts.items()}
    )


def _attempt(provider: Provider, needs: Sequence[Need]) -> Mapping[Key, Choice] | Causes:
    reporter = _Conflicts()
    while True:
        provider.waived |= {
            (PROJECT, name)
            for name, pin in provider.terms.pins.items()
            if not provider.can_meet(name, pin)
        }
        try:
            return (
                resolvelib.Resolver(provider, reporter)
                .resolve(needs, len(needs) + _MOST_STEPS_BEYOND_ONE_EACH)
                .mapping
            )
        except RetryError:
            continue
        except resolvelib.ResolutionImpossible as error:
            return list(error.causes)
        except resolvelib.ResolutionTooDeep:
            return list(reporter.latest)


def _refuse_hopeless(provider: Provider, roots: Sequence[tuple[Requirement, str]]) -> None:
    problems = ""
    for requirement, place in roots:
        name = provider.terms.environment.name_for(requirement.name)
        if not (
            provider.why_left_out(name)
            or provider.stacks_own(name)
            or provider.usable(name, [requirement.specifier])
        ):
            problems += f"\n  {place}: {requirement.name}: {_why_none(provider, name)}"
    if problems:
        raise NothingFitsError(
            f"No release of these packages fits:{problems}\n"
            "Correct the names, list them under `ignore` in gpuimg.yaml, or choose another target."
        )


def _why_none(provider: Provider, name: str) -> str:
    catalog, known = provider.terms.catalog, provider.in_order(name, provider.known(name))
    if known:
        reason = provider.obstacle(known[0])
    elif catalog.is_offered(name):
        reason = "none of its files is a wheel or a source archive with a valid version"
    else:
        reason = "no index has a package of that name"
    return f"{reason}{catalog.whereabouts(name)}"


def _next_to_give_way(provider: Provider, causes: Causes) -> Bound:
    """The project's pin that is nearest to a conflict. With none left, a package's own bound has to go."""
    parents = [cause.parent.release.name for cause in causes if cause.parent]
    suspects = list(dict.fromkeys([*(cause.requirement.name for cause in causes), *parents]))
    for name in suspects:  # grows, toward the roots
        if provider.terms.pins.get(name) and (PROJECT, name) not in provider.waived:
            return PROJECT, name
        suspects += sorted(provider.dependents[name] - set(suspects))
    # First the bounds that nothing can meet, and last those of the stack's packages.
    bounds = [(cause.parent.release, cause.requirement) for cause in causes if cause.parent]
    bounds.sort(
        key=lambda pair: (
            provider.can_meet(pair[1].name, pair[1].specifier),
            pair[0].package is None,
        )
    )
    for parent, need in bounds:
        if (
            need.specifier
            and parent.name != need.name
            and (parent.name, need.name) not in provider.waived
        ):
            return parent.name, need.name
    raise NothingFitsError(
        f"The requirements cannot all be met: {_describe(provider, causes)}.\n"
        "Pin another version under `packages` in gpuimg.yaml, or list a package under `ignore`."
    )


def _describe(provider: Provider, causes: Causes) -> str:
    """One release of each package in the conflict. Where some need cannot be met at all, only those."""
    for need, _ in causes:
        usable = [] if provider.stacks_own(need.name) else provider.usable(need.name)
        if usable and all(release.yanked for release in usable):
            whereabouts = provider.terms.catalog.whereabouts(need.name)
            return f"each release of {need.name} that fits is yanked, so only an exact pin takes it{whereabouts}"
    needs = [
        (parent.release, need)
        for need, parent in causes
        if parent and parent.release.name != need.name
    ]
    unmet = [
        (parent, need) for parent, need in needs if not provider.can_meet(need.name, need.specifier)
    ]
    statements: dict[tuple[str, str], str] = {}
    for parent, need in unmet or [(parent, need) for parent, need in needs if need.specifier]:
        absent = "" if provider.usable(need.name) else f" ({_why_none(provider, need.name)})"
        statements.setdefault(
            (parent.name, need.name), f"{parent} needs {need.name}{need.specifier}{absent}"
        )
    return "; ".join(list(statements.values())[:4]) or "it conflicts with the other requirements"
