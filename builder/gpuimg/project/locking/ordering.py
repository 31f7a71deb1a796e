"""Gives the order in which a package's releases are tried."""

import bisect
import contextlib
import datetime
from collections.abc import Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from gpuimg.project.locking.catalog import PackageRelease


def by_date(releases: Sequence[PackageRelease], date: datetime.date) -> list[PackageRelease]:
    """Order releases: the stack's own, the newest on the date, then the first to come after it."""
    newest_first = sorted(releases, key=lambda release: release.version, reverse=True)
    earlier = [release for release in newest_first if release.date is None or release.date <= date]
    later = [release for release in reversed(newest_first) if release.date and release.date > date]

    def rank(release: PackageRelease) -> tuple[bool, bool, bool]:
        must_be_installed = release.package is not None
        return must_be_installed, release.is_fallback, release.version.is_prerelease

    return sorted(earlier + later, key=rank)


def by_nearness(
    releases: Sequence[PackageRelease], wanted: SpecifierSet, known: Sequence[PackageRelease]
) -> list[PackageRelease]:
    """Order releases: those that are wanted, as given, and then the others, the nearest first.

    Nearness is counted among the `known` releases of the package.
    """
    versions = sorted(release.version for release in known)
    bounds = _bounds(wanted)

    def distance_from(bound: Version, version: Version) -> tuple[int, ...]:
        is_other_major = version.major != bound.major
        is_other_series = version.release[:2] != bound.release[:2]
        steps = abs(bisect.bisect(versions, version) - bisect.bisect(versions, bound))
        return version.is_prerelease, is_other_major, is_other_series, steps, version < bound

    def distance(release: PackageRelease) -> tuple[int, ...]:
        if not bounds or meets(release, wanted):
            return (-1,)
        return min(distance_from(bound, release.version) for bound in bounds)

    return sorted(releases, key=distance)


def meets(release: PackageRelease, specifier: SpecifierSet) -> bool:
    """Tell whether a release is within a specifier, even if it is a pre-release."""
    return specifier.contains(release.version, prereleases=True)


def _bounds(specifier: SpecifierSet) -> list[Version]:
    """Return the versions that a specifier names, but for those that it only excludes."""
    bounds = []
    for clause in specifier:
        if clause.operator != "!=":
            with contextlib.suppress(InvalidVersion):
                bounds.append(Version(clause.version.removesuffix(".*")))
    return bounds
