"""Holds the outcome of a resolution, and explains where it differs from what was asked for."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from gpuimg.locking.lock import Change
from gpuimg.locking.package_facts import TENSORFLOW, TENSORFLOW_STAYS
from gpuimg.project.locking.catalog import PackageRelease
from gpuimg.project.locking.ordering import meets
from gpuimg.project.locking.provider import Candidate, PackageKey, Provider

UNEXPLAINED_CONFLICT = "it conflicts with the other requirements"


@dataclass(frozen=True)
class Solution:
    """Holds the chosen releases, and the provider that knows why others were not chosen."""

    provider: Provider
    chosen: Mapping[PackageKey, Candidate]
    conflicts: Mapping[str, str]  # for each package, the one that made its bound give way

    @property
    def releases(self) -> dict[str, PackageRelease]:
        """Return the release of each package, sorted by name."""
        return {key.name: self.chosen[key].release for key in sorted(self.chosen) if not key.extra}

    def change(self, name: str, specifier: SpecifierSet, asked: str, place: str) -> Change | None:
        """Return what became of a requirement, or None if it holds as written."""
        environment = self.provider.environment
        package = environment.name_for(name)
        if reason := self.provider.why_left_out(package):
            return Change(name=name, asked=asked, reason=reason, place=place)
        candidate = self.chosen.get(PackageKey(package, ""))
        if candidate is None or meets(candidate.release, specifier):
            return None
        if substitute := environment.substitutes.get(package):
            locked = str(self.releases.get(substitute, substitute))
            reason = f"{substitute} takes its place"
        elif package in (name, TENSORFLOW):
            locked = str(candidate.release.version)
            reason = self._why_not_met(package, specifier)
        else:
            locked = str(candidate.release)
            reason = f"{package} takes its place"
        return Change(name=name, asked=asked, locked=locked, reason=reason, place=place)

    def changes_to_dependencies(self) -> Iterator[Change]:
        """Yield a change for each requirement of an added package that does not hold as written."""
        for _, candidate in sorted(self.chosen.items()):
            if candidate.release.package is None:  # it is the stack's
                continue
            for requirement in self.provider.requirements(candidate):
                name = canonicalize_name(requirement.name)
                asked = f"{requirement.name}{requirement.specifier}"
                if change := self.change(
                    name, requirement.specifier, asked, str(candidate.release)
                ):
                    yield change

    def changes_after_failed_builds(self) -> Iterator[Change]:
        """Yield a change for each release that was chosen first, and then failed to build."""
        for release, failure in self.provider.failures.items():
            replacement = self.releases.get(release.name)
            if release.is_source and replacement:
                yield Change(
                    name=release.name,
                    asked=f"{release.name}=={release.version}",
                    locked=str(replacement.version),
                    reason=failure.reason,
                    place="by date",
                )

    def _why_not_met(self, name: str, specifier: SpecifierSet) -> str:
        """Return why the chosen release of a package is outside the specifier."""
        provider = self.provider
        if name in provider.inputs.direct:
            return "the project takes it from elsewhere"
        wanted = [release for release in provider.known(name) if meets(release, specifier)]
        wanted = provider.in_date_order(name, wanted)
        if not wanted:
            missing = f"no index has such a release{provider.inputs.catalog.source_hint(name)}"
            return TENSORFLOW_STAYS if name == TENSORFLOW else missing
        usable = [release for release in wanted if provider.obstacle(release) is None]
        if not usable:
            return str(provider.obstacle(wanted[0]))
        for candidate in self.chosen.values():
            for requirement in provider.requirements(candidate):
                if provider.environment.name_for(requirement.name) != name:
                    continue
                if not any(meets(release, requirement.specifier) for release in usable):
                    return f"{candidate.release} needs {requirement.name}{requirement.specifier}"
        return self.conflicts.get(name, UNEXPLAINED_CONFLICT)
