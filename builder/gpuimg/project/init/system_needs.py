"""Decides which programs and libraries a project needs from conda-forge."""

import re
from collections.abc import Iterable

from gpuimg.project.init.declarations import DependencyManifest, DraftItem
from gpuimg.project.init.scope import Scope
from gpuimg.project.package_tables import read_table
from gpuimg.project.tree import Quote

# By their Debian names: the stack's own parts, the usual tools, and what serves only apt.
_IN_EVERY_IMAGE = re.compile(
    r"lib(cu(?!rl)|nccl|nvinfer|python).*|python[\d.]*(-(dev|pip|venv|setuptools|distutils))?"
    r"|cuda.*|nvidia.*|apt.*"
    r"|git|curl|wget|unzip|bzip2|ca-certificates|software-properties-common|sudo"
)


def system_packages(
    packages: Iterable[str],
    protos: list[str],
    scope: Scope,
    main_lists: list[DependencyManifest],
    *,
    notebooks_matter: bool,
) -> list[DraftItem]:
    """Return the conda-forge packages of system.csv that something in the project asks for."""
    # For each column of the table, the names that the project uses, each with the reason to give.
    reasons: dict[str, dict[str, str]] = {
        "packages": {name: f"for {name}" for name in packages},
        "programs": {},
        "conda": {},
        "debian": {},
    }
    for source in scope.sources:
        for place, name in source.programs:
            reasons["programs"][name] = f"started at {place}"
    if protos:
        reasons["programs"]["protoc"] = f"protoc, for {protos[0]}"
    for manifest in main_lists:
        if not manifest.is_export:
            for entry in manifest.native:
                reasons["conda"][str(entry.name)] = str(entry.place)
    for manifest in scope.manifests:
        if notebooks_matter or manifest.kind != "notebook":
            for place, name in manifest.debian:
                reasons["debian"][name] = str(place)

    items = []
    for row in read_table("system"):
        if why := _first_reason(row, reasons):
            items.append(DraftItem(row["conda"], why))
    return items


def _first_reason(row: dict[str, str], reasons: dict[str, dict[str, str]]) -> str | None:
    for column, by_name in reasons.items():
        for name in row[column].split():
            if name in by_name:
                return by_name[name]
    return None


def unknown_libraries(scope: Scope, system: list[DraftItem]) -> list[Quote]:
    """Return the Debian packages that the project installs and nothing in the image replaces."""
    taken = {item.text for item in system}
    replaced: set[str] = set()
    for row in read_table("system"):
        if row["conda"] in taken:
            replaced.update(row["debian"].split())
    unknown = []
    for manifest in scope.manifests:
        for place, name in manifest.debian:
            if name not in replaced and not _IN_EVERY_IMAGE.fullmatch(name):
                unknown.append(Quote(place, name))
    return unknown
