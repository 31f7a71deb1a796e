"""Decides which programs and libraries a project needs from conda-forge."""

import re
from collections.abc import Iterable

from gpuimg.project.init.declarations import Item, Manifest
from gpuimg.project.init.scope import Scope
from gpuimg.project.package_tables import read_table
from gpuimg.project.tree import Place

# By their Debian names: the stack's own parts, the usual tools, and what serves only apt.
_IN_EVERY_IMAGE = re.compile(
    r"lib(cu(?!rl)|nccl|nvinfer|python).*|python[\d.]*(-(dev|pip|venv|setuptools|distutils))?|cuda.*|nvidia.*|apt.*"
    r"|git|curl|wget|unzip|bzip2|ca-certificates|software-properties-common|sudo"
)


def system_packages(
    packages: Iterable[str],
    protos: list[str],
    scope: Scope,
    lists: list[Manifest],
    *,
    notebooks_matter: bool,
) -> list[Item]:
    asked = {("packages", name): f"for {name}" for name in packages}
    asked |= {
        ("programs", name): f"started at {place}"
        for one in scope.sources
        for place, name in one.programs
    }
    debian = (
        package
        for one in scope.manifests
        if notebooks_matter or one.kind != "notebook"
        for package in one.debian
    )
    asked |= {("debian", name): str(place) for name, place in debian}
    asked |= {
        ("conda", str(it.name)): str(it.place)
        for one in lists
        if not one.is_export
        for it in one.native
    }
    if protos:
        asked["programs", "protoc"] = f"protoc, for {protos[0]}"
    items = []
    for row in read_table("system"):
        keys = (
            (column, name)
            for column in ("packages", "programs", "conda", "debian")
            for name in row[column].split()
        )
        if why := next((asked[key] for key in keys if key in asked), None):
            items.append(Item(row["conda"], why))
    return items


def unknown_libraries(scope: Scope, system: list[Item]) -> list[tuple[Place, str]]:
    taken = {item.text for item in system}
    known = {
        name
        for row in read_table("system")
        if row["conda"] in taken
        for name in row["debian"].split()
    }
    named = ((place, name) for manifest in scope.manifests for name, place in manifest.debian)
    return [
        (place, name)
        for place, name in named
        if name not in known and not _IN_EVERY_IMAGE.fullmatch(name)
    ]
