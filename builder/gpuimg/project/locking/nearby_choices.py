"""Proposes the changes to a lock that are likeliest to mend a failure between its packages."""

import datetime
from collections.abc import Iterator, Mapping, Sequence

from packaging.version import InvalidVersion, Version

from gpuimg.locking.lock import Repair
from gpuimg.locking.package_facts import TENSORFLOW, packages_in_role, twin_name
from gpuimg.project.failure import Failure, package_module
from gpuimg.project.inputs import Inputs
from gpuimg.project.inside import Distribution
from gpuimg.project.locking.catalog import Catalog, PackageRelease
from gpuimg.project.package_tables import package_for_module, system_package_with

# Packages mostly catch up with a release that broke them within this time.
_CATCHING_UP = datetime.timedelta(days=90)


def nearby_choices(
    failure: Failure, owners: Mapping[str, Distribution], inputs: Inputs, catalog: Catalog
) -> list[Repair]:
    """Return the repairs to try, the likeliest first. Those that overrule the project come last.

    `owners` has the installed package of each top-level module.
    """
    involved = list(dict.fromkeys(owners[name] for name in failure.suspects if name in owners))[:2]

    def repair(name: str, version: str | None = None, *, is_system: bool = False) -> Repair:
        return Repair(
            name=name,
            version=version,
            is_system=is_system,
            asked=str(inputs.specifier_of(name)),
            failed=tuple(f"{one.name}=={one.version}" for one in involved),
            error=failure.error[:200],
        )

    if failure.missing_library:
        library = system_package_with(failure.missing_library)
        return [repair(library, is_system=True)] if library else []
    absent = package_module(failure.missing_module or "")
    if absent and absent not in owners:
        package = package_for_module(absent)
        if package and package not in inputs.ignored:
            return [repair(package)]

    moves = [move for move in _moves(involved, catalog) if _may_move(move.name, inputs)]
    moves.sort(key=lambda move: not inputs.specifier_of(move.name).contains(move.version, True))
    return list(dict.fromkeys(repair(move.name, str(move.version)) for move in moves))


def _moves(involved: Sequence[Distribution], catalog: Catalog) -> Iterator[PackageRelease]:
    """Yield each package as of the other's day, and then each in its neighbouring series."""
    current = [release for one in involved if (release := _release_of(one, catalog))]
    for release, other in zip(current, reversed(current), strict=True):
        if release.date and other.date and release is not other:
            day = other.date + _CATCHING_UP if other.date > release.date else other.date
            in_time = [one for one in _usable(release.name, catalog) if (one.date or day) <= day]
            yield from (one for one in in_time[:1] if one != release)

    earlier = []
    later = []
    for release in current:
        series = release.version.release[:2]
        usable = _usable(release.name, catalog)
        earlier += [one for one in usable if one.version.release[:2] < series][:1]
        later += [one for one in usable if one.version.release[:2] > series][-1:]
    yield from (*earlier, *later)


def _release_of(installed: Distribution, catalog: Catalog) -> PackageRelease | None:
    try:
        version = Version(Version(installed.version).public)
    except InvalidVersion:
        return None
    return next((one for one in catalog.releases(installed.name) if one.version == version), None)


def _usable(name: str, catalog: Catalog) -> list[PackageRelease]:
    """Return a package's final releases that this Python can take, newest first."""
    return [
        release
        for release in catalog.releases(name)
        if release.package
        and not (release.yanked or release.is_fallback or release.version.is_prerelease)
    ]


def _may_move(name: str, inputs: Inputs) -> bool:
    """Tell whether gpuimg may choose another release. It may not where the project names a file."""
    if twin_name(name) == TENSORFLOW or name in packages_in_role("installer"):
        return False
    fixed = [entry.name for entry in inputs.entries if entry.has_location or entry.hashes]
    return name not in fixed and name not in inputs.ignored
