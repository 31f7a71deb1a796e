"""The sources of packages that a repository declares, as gpuimg.yaml states them."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass, field

from gpuimg.locking.sources import is_pypi, is_test_pypi
from gpuimg.locking.variables import with_variables_for_secrets
from gpuimg.project.declared import UNREADABLE_ADDRESS, WEB_ADDRESS
from gpuimg.project.init.declarations import Item, Manifest
from gpuimg.project.inputs import names_stated_in
from gpuimg.project.requirements import IndexOption
from gpuimg.project.tree import Place, Tree


@dataclass
class KeptIndexes:
    indexes: list[Item] = field(default_factory=list)
    find_links: list[Item] = field(default_factory=list)
    by_package: dict[str, Item] = field(default_factory=dict)
    replaces_pypi: Place | None = None


def kept_indexes(
    tree: Tree,
    manifests: list[Manifest],
    lists: list[Manifest],
    files: Collection[str],
    installed: Collection[str],
) -> KeptIndexes:
    """Those of every file that has a say in what is installed. The `files` are named whole, and so bring their own."""
    kept, options, own = KeptIndexes(), [], set(names_stated_in(tree, "."))
    for manifest in manifests:
        if manifest.file in files:
            continue
        is_main = manifest in lists or not set(manifest.included).isdisjoint(files)
        is_main |= any(manifest.file in one.included for one in lists)
        names_package = any(
            entry.name in installed for entry in (*manifest.entries, *manifest.optional)
        )
        is_for_all = manifest.included or not manifest.entries
        has_say = is_main or (manifest.kind != "requirements" and (names_package or is_for_all))
        for option in manifest.indexes:
            # A command that installs the project by its name shows where its dependencies are, unless it is a trial.
            wanted = {*installed, *(() if is_test_pypi(option.url) else own)}
            served = manifest.served.get(option)
            if (served and served & wanted) or (not served and has_say):
                options.append(option)
        if not has_say:
            continue
        if is_main and not kept.replaces_pypi:
            replacing = (
                it.place for it in manifest.indexes if it.option in ("--index-url", "--no-index")
            )
            kept.replaces_pypi = next(replacing, None)
        for name, option in manifest.package_indexes.items():
            if name in installed and not is_pypi(option.url):
                kept.by_package.setdefault(name, _item(tree, option))
    for option in options:
        if option.option == "--no-index":
            continue
        if option.option != "--find-links" and is_pypi(option.url):
            kept.replaces_pypi = None
            continue
        items, item = (
            kept.find_links if option.option == "--find-links" else kept.indexes,
            _item(tree, option),
        )
        if all(item.text.rstrip("/") != other.text.rstrip("/") for other in items):
            items.append(item)
    return kept


def _item(tree: Tree, option: IndexOption) -> Item:
    """One that cannot be read stays, so that locking stops rather than go on without it."""
    if option.option == "--find-links" and not re.search("[:@$]", option.url):
        beside = posixpath.normpath(
            posixpath.join(posixpath.dirname(option.place.file), option.url)
        )
        return Item(beside if (tree.root / beside).exists() else option.url, str(option.place))
    address = with_variables_for_secrets(re.sub(r"\$([A-Z_][A-Z0-9_]*)", r"${\1}", option.url))
    if option.option == "--find-links" and address.startswith("file:"):
        return Item(address, str(option.place))
    if not WEB_ADDRESS.fullmatch(address) or address.endswith("..."):
        return Item(UNREADABLE_ADDRESS, f"write the address of {option.place} here")
    return Item(address, f"{option.place}; needs --trust")
