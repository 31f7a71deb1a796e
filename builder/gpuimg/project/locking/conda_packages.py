"""Finds a source for each package under `conda` in gpuimg.yaml: a wheel, or else conda-forge."""

import datetime
import functools
from dataclasses import dataclass, field

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from gpuimg.locking.lock import Change
from gpuimg.locking.package_facts import is_companion
from gpuimg.matrix.values import series_of
from gpuimg.project.config import PROJECT_FILE, conda_name
from gpuimg.project.imports import third_party_imports
from gpuimg.project.inputs import Inputs
from gpuimg.project.locking.catalog import Catalog
from gpuimg.project.locking.environment import Environment
from gpuimg.project.locking.system_packages import SystemPackages, conda_change
from gpuimg.project.package_tables import is_conda_tooling, pip_specifier, usual_package_names
from gpuimg.project.requirements import RequirementEntry
from gpuimg.project.tree import Place


@dataclass
class CondaPackages:
    """Says what became of the packages under `conda`."""

    entries: list[RequirementEntry] = field(default_factory=list)  # those for pip
    modules: list[str] = field(default_factory=list)  # the Python packages from conda-forge
    changes: list[Change] = field(default_factory=list)


def place_conda_packages(
    inputs: Inputs,
    catalog: Catalog,
    system: SystemPackages,
    environment: Environment,
    numpy: Version | None,
) -> CondaPackages:
    """Give each package to pip or to `system`, or leave it out if neither has it.

    A wheel comes first, since it shares its dependencies with the rest of the image.
    """

    @functools.cache
    def imported() -> set[str]:
        modules = [use.module for use in third_party_imports(inputs.folder)]
        return {name for module in modules for name in usual_package_names(module)}

    placed = CondaPackages()
    for spec in inputs.settings.conda:
        name = conda_name(spec)
        entry = _as_requirement(spec)
        if entry.name in inputs.ignored:
            continue
        if environment.name_for(name) in environment.installed or is_companion(name):
            placed.entries.append(entry)  # conda's would bring a TensorFlow of its own
            continue
        if is_conda_tooling(name):
            placed.changes.append(conda_change(spec, None, "the image has its own"))
            continue
        is_on_conda_forge = bool(system.solver.first_published(name))
        is_for_python = system.solver.needs_python(name)
        if is_for_python and _has_wheel(entry, catalog, system.date):
            placed.entries.append(entry)
        elif is_on_conda_forge:
            if is_for_python:
                system.fit_to_python(series_of(environment.python), numpy)
            if system.add_nearest(spec) and is_for_python:
                placed.modules.append(name)
        # The name alone does not show that an index's package is the same one.
        elif entry.name in imported() and catalog.is_offered(str(entry.name)):
            placed.entries.append(entry)
        else:
            placed.changes.append(conda_change(spec, None, "conda-forge does not have it"))
    return placed


def _as_requirement(spec: str) -> RequirementEntry:
    from rattler import MatchSpec, exceptions

    try:
        specifier = SpecifierSet(pip_specifier(MatchSpec(spec).version or "*"))
    except (InvalidSpecifier, exceptions.InvalidMatchSpecError):  # as for 1!152.20180806 or 9c
        specifier = SpecifierSet()
    name = canonicalize_name(conda_name(spec))
    return RequirementEntry(place=Place(PROJECT_FILE, 0), name=name, specifier=specifier)


def _has_wheel(entry: RequirementEntry, catalog: Catalog, date: datetime.date) -> bool:
    """Tell whether the version asked for has a wheel or, with none, one of the project's day."""
    releases = [
        one for one in catalog.releases(str(entry.name)) if one.package and not one.is_source
    ]
    if entry.specifier:
        return any(release.version in entry.specifier for release in releases)
    return any((release.date or date) <= date for release in releases)
