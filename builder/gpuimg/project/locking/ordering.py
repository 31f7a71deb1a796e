"""The order in which a package's releases are tried."""

import bisect
import contextlib
import datetime
from collections.abc import Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from gpuimg.project.locking.catalog import Release


def by_era(releases: Sequence[Release], date: datetime.date) -> list[Release]:
    """The stack's own, then the newest that there was on the date, then the first that came after it."""
    newest_first = sorted(releases, key=lambda release: release.version, reverse=True)
    earlier = [release for release in newest_first if release.date is None or release.date <= date]
    later = [release for release in reversed(newest_first) if release.date and release.date > date]
    return sorted(
        earlier + later,
        key=lambda it: (it.package is not None, it.is_fallback, it.version.is_prerelease),
    )


def by_nearness(
    releases: Sequence[Release], wanted: SpecifierSet, known: Sequence[Release]
) -> list[Release]:
    """Those that are wanted, in the order given. Then the same series first, and the fewest releases away."""
    ladder, bounds = sorted(release.version for release in known), _bounds(wanted)

    def distance(release: Release) -> tuple[float, ...]:
        version = release.version
        if not bounds or meets(release, wanted):
            return (-1,)
        return min(
            (
                version.is_prerelease,
                version.major != bound.major,
                version.release[:2] != bound.release[:2],
                abs(bisect.bisect(ladder, version) - bisect.bisect(ladder, bound)),
                version < bound,
            )
            for bound in bounds
        )

    return sorted(releases, key=distance)


def meets(release: Release, specifier: SpecifierSet) -> bool:
    return specifier.contains(release.version, prereleases=True)


def _bounds(specifier: SpecifierSet) -> list[Version]:
    bounds = []
    for clause in specifier:
        if clause.operator != "!=":
            with contextlib.suppress(InvalidVersion):
                bounds.append(Version(clause.version.removesuffix(".*")))
    return bounds
