"""Decides which of the sources of packages that a repository declares go into gpuimg.yaml."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import PurePath

from gpuimg.locking.sources import is_pypi, is_test_pypi
from gpuimg.locking.variables import with_variables_for_secrets
from gpuimg.project.declared import UNREADABLE_ADDRESS, WEB_ADDRESS
from gpuimg.project.init.declarations import DependencyManifest, DraftItem
from gpuimg.project.inputs import names_stated_in
from gpuimg.project.requirements import IndexOption
from gpuimg.project.tree import Place, Tree, path_beside


@dataclass
class KeptIndexes:
    """Holds the values for `indexes`, `find_links`, `package_indexes` and `pypi`."""

    indexes: list[DraftItem] = field(default_factory=list)
    find_links: list[DraftItem] = field(default_factory=list)
    by_package: dict[str, DraftItem] = field(default_factory=dict)
    replaces_pypi: Place | None = None  # the line by which the project does without PyPI


def kept_indexes(
    tree: Tree,
    manifests: list[DependencyManifest],
    main_lists: list[DependencyManifest],
    requirements_files: Collection[str],
    installed: Collection[str],
) -> KeptIndexes:
    """Return the sources of every file that bears on what is installed.

    gpuimg.yaml names the `requirements_files` whole, so their own sources need no line in it.
    """
    kept = KeptIndexes()
    options: list[IndexOption] = []
    own_names = set(names_stated_in(tree, "."))
    for manifest in manifests:
        if manifest.file in requirements_files:
            continue
        is_main = _belongs_to_main_list(manifest, main_lists, requirements_files)
        is_relevant = is_main or _is_about_installed(manifest, installed)
        for option in manifest.indexes:
            packages = manifest.packages_by_option.get(option)
            if packages:
                is_kept = _serves_project(option, packages, installed, own_names)
            else:
                is_kept = is_relevant
            if is_kept:
                options.append(option)
            if is_main and option.replaces_pypi and not kept.replaces_pypi:
                kept.replaces_pypi = option.place
        if is_relevant:
            for name, option in manifest.package_indexes.items():
                if name in installed and not is_pypi(option.url):
                    kept.by_package.setdefault(name, _item(tree, option))
    for option in options:
        _add_option(kept, tree, option)
    return kept


def _belongs_to_main_list(
    manifest: DependencyManifest,
    main_lists: list[DependencyManifest],
    requirements_files: Collection[str],
) -> bool:
    """Tell whether a file is a main list, is included by one, or installs a requirements file."""
    return (
        manifest in main_lists
        or any(manifest.file in main.included for main in main_lists)
        or any(file in requirements_files for file in manifest.included)
    )


def _is_about_installed(manifest: DependencyManifest, installed: Collection[str]) -> bool:
    """Tell whether a file's sources are for an installed package, or for all packages alike."""
    if manifest.kind == "requirements":
        return False  # it is an alternative to the main list
    is_for_all = bool(manifest.included) or not manifest.entries
    return is_for_all or any(entry.name in installed for entry in manifest.all_entries)


def _serves_project(
    option: IndexOption, packages: set[str], installed: Collection[str], own_names: set[str]
) -> bool:
    """Tell whether the project needs the source of a command that installs these packages."""
    if not packages.isdisjoint(installed):
        return True
    # A command that installs the project by its name shows where its dependencies are, unless it
    # only tries a release from TestPyPI.
    return not packages.isdisjoint(own_names) and not is_test_pypi(option.url)


def _add_option(kept: KeptIndexes, tree: Tree, option: IndexOption) -> None:
    """Add an option's address to the list for its kind, unless it is there already."""
    if option.option == "--no-index":
        return
    is_links = option.option == "--find-links"
    if not is_links and is_pypi(option.url):
        kept.replaces_pypi = None
        return
    items = kept.find_links if is_links else kept.indexes
    item = _item(tree, option)
    if all(item.text.rstrip("/") != other.text.rstrip("/") for other in items):
        items.append(item)


def _item(tree: Tree, option: IndexOption) -> DraftItem:
    """Return an option's address as gpuimg.yaml states it.

    One that cannot be read gets a placeholder, so that locking stops rather than go on without it.
    """
    if option.option == "--find-links" and not re.search("[:@$]", option.url):
        beside = path_beside(option.place.file, option.url)
        is_beside = not PurePath(option.url).anchor and (tree.root / beside).exists()
        return DraftItem(beside if is_beside else option.url, str(option.place))
    with_braces = re.sub(r"\$([A-Z_][A-Z0-9_]*)", r"${\1}", option.url)  # pip takes only ${NAME}
    address = with_variables_for_secrets(with_braces)
    if option.option == "--find-links" and address.startswith("file:"):
        return DraftItem(address, str(option.place))
    if not WEB_ADDRESS.fullmatch(address) or address.endswith("..."):
        return DraftItem(UNREADABLE_ADDRESS, f"write the address of {option.place} here")
    return DraftItem(address, f"{option.place}; needs --trust")
