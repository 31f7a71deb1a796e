"""Reads where Pipenv, Poetry, PDM, uv and pip's own settings take packages from."""

import re
from typing import Any

from packaging.utils import canonicalize_name

from gpuimg.locking.sources import default_index
from gpuimg.locking.uv_tables import ROLE_OF_KEY, uv_indexes
from gpuimg.project.init.declarations import DependencyManifest, line_of
from gpuimg.project.requirements import IndexOption
from gpuimg.project.tree import Place, Tree

_OPTION_OF_ROLE = {role: f"--{key}" for key, role in ROLE_OF_KEY.items()}
_PIP_SETTING = re.compile(
    r"^(index.url|extra.index.url|find.links) *[=:](.*(?:\n[ \t]+\S.*)*)", re.MULTILINE
)

NamedIndexes = dict[str, IndexOption]  # by the names that a file gives them


def read_source_tables(
    manifest: DependencyManifest, text: str, sources: list[dict[str, Any]], *, replace_pypi: bool
) -> NamedIndexes:
    """Add the indexes in a list of tables with `name` and `url`, and return them by name.

    Pipenv asks only those that are listed, so they `replace_pypi`. Poetry and PDM may ask it too.
    """
    named = {}
    for source in sources:
        name = str(source.get("name", ""))
        priority = source.get("priority")
        is_default = source.get("default") or priority in ("default", "primary")
        if source.get("type") in ("find_links", "find-links"):
            option = "--find-links"
        elif replace_pypi or is_default or name.lower() == "pypi":
            option = "--index-url"
        else:
            option = "--extra-index-url"
        named[name] = _option(manifest, text, option, str(source.get("url") or default_index()))
        if priority != "explicit":  # an explicit one serves only the packages that name it
            manifest.indexes.append(named[name])
    return named


def read_uv_indexes(manifest: DependencyManifest, text: str, table: dict[str, Any]) -> NamedIndexes:
    """Add the indexes in uv's settings, and return them by name."""
    named = {}
    for index in uv_indexes(table):
        option = _OPTION_OF_ROLE.get(index.role, "--index-url")
        named[index.name] = _option(manifest, text, option, index.address)
        if index.role != "explicit":
            manifest.indexes.append(named[index.name])
    return named


def read_pip_settings(tree: Tree, file: str) -> DependencyManifest:
    """Read the sources in a pip.conf or pip.ini."""
    text = tree.read(file)
    manifest = DependencyManifest(file, "project")
    for key, addresses in _PIP_SETTING.findall(text):
        option = f"--{key}".replace("_", "-")
        for address in re.sub(r"\s[#;].*", "", addresses).split():
            manifest.indexes.append(_option(manifest, text, option, address.strip("\"'")))
    return manifest


def tie_to_index(
    manifest: DependencyManifest, package: str, index: str, named: NamedIndexes, line: int
) -> None:
    """Note that a package comes only from the index of this name."""
    if index in named:
        option = named[index]
    elif index.lower() == "pypi":
        return
    else:
        # The file does not define it, so it is in its author's own settings.
        option = IndexOption("--index-url", index, Place(manifest.file, line))
    serves_all = option.option == "--index-url" and manifest.indexes == [option]
    if option.option != "--find-links" and not serves_all:
        manifest.package_indexes[canonicalize_name(package)] = option


def _option(manifest: DependencyManifest, text: str, option: str, address: str) -> IndexOption:
    return IndexOption(option, address, Place(manifest.file, line_of(text, address)))
