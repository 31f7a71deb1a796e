"""Resolves requirements, and loosens pins one at a time until they all hold."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import resolvelib
from packaging.requirements import Requirement
from resolvelib.structs import RequirementInformation

from gpuimg.errors import NothingFitsError
from gpuimg.project.locking.catalog import PackageRelease
from gpuimg.project.locking.provider import (
    PROJECT,
    Bound,
    Candidate,
    PackageKey,
    PackageNeed,
    Provider,
    ResolverInputs,
    RetryError,
)
from gpuimg.project.locking.solution import UNEXPLAINED_CONFLICT, Solution

_SPARE_ROUNDS = 600  # of resolvelib, beyond one for each root need
_MOST_STATEMENTS = 4  # in the description of a conflict

Causes = list[RequirementInformation[PackageNeed, Candidate]]


class RootRequirement(NamedTuple):
    """Holds a requirement that a resolution starts from, and who asks for it."""

    requirement: Requirement
    place: str


class _Dependency(NamedTuple):
    """Holds what one release needs of another package."""

    parent: PackageRelease
    need: PackageNeed


class _ConflictReporter(resolvelib.BaseReporter[PackageNeed, Candidate, PackageKey]):
    """Keeps the latest conflict, since resolvelib names none when it runs out of rounds."""

    latest: Sequence[RequirementInformation[PackageNeed, Candidate]] = ()

    def resolving_conflicts(self, causes: Causes) -> None:  # type: ignore[override]
        self.latest = causes


def resolve(inputs: ResolverInputs, roots: Sequence[RootRequirement]) -> Solution:
    """Choose a release of every package that the roots need, and waive as few bounds as it can.

    The project's own bounds on the roots are in `inputs.pins`.
    """
    provider = Provider(inputs)
    needs = provider.needs([root.requirement for root in roots], PROJECT)
    _refuse_roots_without_release(provider, roots)
    conflicts: dict[Bound, str] = {}
    outcome = _attempt(provider, needs)
    while not isinstance(outcome, Mapping):
        bound = _next_to_waive(provider, outcome)
        provider.waived.add(bound)
        conflicts[bound] = _describe_conflict(provider, outcome)
        outcome = _attempt(provider, needs)
    # A failure may blame a bound that did no harm, so each but the last gets a second chance.
    for bound in reversed(list(conflicts)[:-1]):
        provider.waived.remove(bound)
        stricter = _attempt(provider, needs)
        if isinstance(stricter, Mapping):
            outcome = stricter
        else:
            provider.waived.add(bound)
    return Solution(provider, outcome, {bound.name: text for bound, text in conflicts.items()})


def _attempt(
    provider: Provider, needs: Sequence[PackageNeed]
) -> Mapping[PackageKey, Candidate] | Causes:
    """Run resolvelib, and return what it has chosen or else the causes of the conflict."""
    reporter = _ConflictReporter()
    while True:
        # A release that has just failed may have been the only one for a pin.
        for name, pin in provider.inputs.pins.items():
            if not provider.can_meet(name, pin):
                provider.waived.add(Bound(PROJECT, name))
        resolver = resolvelib.Resolver(provider, reporter)
        try:
            return resolver.resolve(needs, len(needs) + _SPARE_ROUNDS).mapping
        except RetryError:
            continue
        except resolvelib.ResolutionImpossible as error:
            return list(error.causes)
        except resolvelib.ResolutionTooDeep:
            return list(reporter.latest)


def _refuse_roots_without_release(provider: Provider, roots: Sequence[RootRequirement]) -> None:
    """Refuse, in one message, all the roots that have no usable release of any version."""
    problems = ""
    for requirement, place in roots:
        name = provider.environment.name_for(requirement.name)
        if provider.why_left_out(name) or provider.usable_stack_copy(name):
            continue
        if not provider.usable(name, [requirement.specifier]):
            problems += f"\n  {place}: {requirement.name}: {_why_no_release(provider, name)}"
    if problems:
        raise NothingFitsError(
            f"No release of these packages fits:{problems}\n"
            "Correct the names, list them under `ignore` in gpuimg.yaml, or choose another target."
        )


def _why_no_release(provider: Provider, name: str) -> str:
    catalog = provider.inputs.catalog
    known = provider.in_date_order(name, provider.known(name))
    if known:
        reason = provider.obstacle(known[0])
    elif catalog.is_offered(name):
        reason = "none of its files is a wheel or a source archive with a valid version"
    else:
        reason = "no index has a package of that name"
    return f"{reason}{catalog.source_hint(name)}"


def _next_to_waive(provider: Provider, causes: Causes) -> Bound:
    """Choose the bound to give up: the project's nearest pin or, with none left, a package's."""
    bound = _nearest_pin(provider, causes) or _weakest_package_bound(provider, causes)
    if bound is None:
        raise NothingFitsError(
            f"The requirements cannot all be met: {_describe_conflict(provider, causes)}.\n"
            "Pin another version under `packages` in gpuimg.yaml, or list a package under `ignore`."
        )
    return bound


def _nearest_pin(provider: Provider, causes: Causes) -> Bound | None:
    """Search from the packages in a conflict toward the roots, for a pin that still holds."""
    names = [cause.requirement.name for cause in causes]
    names += [dependency.parent.name for dependency in _dependencies(causes)]
    suspects = list(dict.fromkeys(names))
    for name in suspects:  # the list grows as it is read
        bound = Bound(PROJECT, name)
        if provider.inputs.pins.get(name) and bound not in provider.waived:
            return bound
        suspects += sorted(provider.dependents[name] - set(suspects))
    return None


def _weakest_package_bound(provider: Provider, causes: Causes) -> Bound | None:
    """Return a package's bound in the conflict: first one that nothing meets, last the stack's."""

    def rank(dependency: _Dependency) -> tuple[bool, bool]:
        can_be_met = provider.can_meet(dependency.need.name, dependency.need.specifier)
        is_of_stack = dependency.parent.package is None
        return can_be_met, is_of_stack

    for parent, need in sorted(_dependencies(causes), key=rank):
        bound = Bound(parent.name, need.name)
        if need.specifier and parent.name != need.name and bound not in provider.waived:
            return bound
    return None


def _dependencies(causes: Causes) -> list[_Dependency]:
    """Return the causes that are a package's needs, and not the project's."""
    return [_Dependency(parent.release, need) for need, parent in causes if parent]


def _describe_conflict(provider: Provider, causes: Causes) -> str:
    """Say what one release of each package in the conflict needs.

    Where some needs cannot be met at all, name only those.
    """
    for need, _ in causes:
        if provider.usable_stack_copy(need.name):
            continue
        usable = provider.usable(need.name)
        if usable and all(release.yanked for release in usable):
            hint = provider.inputs.catalog.source_hint(need.name)
            return (
                f"each release of {need.name} that fits is yanked, "
                f"so only an exact pin takes it{hint}"
            )
    dependencies = [one for one in _dependencies(causes) if one.parent.name != one.need.name]
    named = [
        one for one in dependencies if not provider.can_meet(one.need.name, one.need.specifier)
    ]
    if not named:
        named = [one for one in dependencies if one.need.specifier]
    statements: dict[Bound, str] = {}
    for parent, need in named:
        statement = f"{parent} needs {need.name}{need.specifier}"
        if not provider.usable(need.name):
            statement += f" ({_why_no_release(provider, need.name)})"
        statements.setdefault(Bound(parent.name, need.name), statement)
    return "; ".join(list(statements.values())[:_MOST_STATEMENTS]) or UNEXPLAINED_CONFLICT
