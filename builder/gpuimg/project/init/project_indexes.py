"""Reads where Pipenv, Poetry, PDM, uv and pip's own settings take packages from."""

import re
from typing import Any

from packaging.utils import canonicalize_name

from gpuimg.locking.sources import default_index
from gpuimg.locking.uv_tables import ROLE_OF_KEY, uv_indexes
from gpuimg.project.init.declarations import Manifest, line_of
from gpuimg.project.requirements import IndexOption
from gpuimg.project.tree import Place, Tree

_OPTION_OF_ROLE = {role: f"--{key}" for key, role in ROLE_OF_KEY.items()}
_PIP_SETTING = re.compile(
    r"^(index.url|extra.index.url|find.links) *[=:](.*(?:\n[ \t]+\S.*)*)", re.MULTILINE
)

NamedIndexes = dict[str, IndexOption]


def read_sources(
    manifest: Manifest, text: str, sources: list[dict[str, Any]], *, are_all: bool
) -> NamedIndexes:
    """A list of `name` and `url`. Pipenv's `are_all` that it asks, whereas Poetry and PDM may ask PyPI as well."""
    named = {}
    for source in sources:
        name, priority = str(source.get("name", "")), source.get("priority")
        option = "--extra-index-url"
        if source.get("type") in ("find_links", "find-links"):
            option = "--find-links"
        elif (
            are_all
            or name.lower() == "pypi"
            or source.get("default")
            or priority in ("default", "primary")
        ):
            option = "--index-url"
        named[name] = _option(manifest, text, option, str(source.get("url") or default_index()))
        if priority != "explicit":
            manifest.indexes.append(named[name])
    return named


def read_uv_indexes(manifest: Manifest, text: str, table: dict[str, Any]) -> NamedIndexes:
    named = {}
    for index in uv_indexes(table):
        named[index.name] = _option(
            manifest, text, _OPTION_OF_ROLE.get(index.role, "--index-url"), index.address
        )
        if index.role != "explicit":
            manifest.indexes.append(named[index.name])
    return named


def read_pip_settings(tree: Tree, file: str) -> Manifest:
    text, manifest = tree.read(file), Manifest(file, "project")
    for key, addresses in _PIP_SETTING.findall(text):
        for address in re.sub(r"\s[#;].*", "", addresses).split():
            manifest.indexes.append(
                _option(manifest, text, f"--{key}".replace("_", "-"), address.strip("\"'"))
            )
    return manifest


def tie_to_index(
    manifest: Manifest, package: str, index: Any, named: NamedIndexes, line: int
) -> None:
    """An index that the file names and does not define is one of its author's own settings."""
    if str(index).lower() == "pypi" and str(index) not in named:
        return
    option = named.get(str(index)) or IndexOption(
        "--index-url", str(index), Place(manifest.file, line)
    )
    serves_all = option.option == "--index-url" and manifest.indexes == [option]
    if option.option != "--find-links" and not serves_all:
        manifest.package_indexes[canonicalize_name(package)] = option


def _option(manifest: Manifest, text: str, option: str, address: str) -> IndexOption:
    return IndexOption(option, address, Place(manifest.file, line_of(text, address)))
