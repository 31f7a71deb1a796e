"""The sources of packages that a project's files name."""

import os
import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote

from packaging.utils import canonicalize_name

from gpuimg.edge import is_within_edge, real_path
from gpuimg.locking.sources import Declared, Source, is_pypi
from gpuimg.project.config import ProjectSettings
from gpuimg.project.requirements import IndexOption, checked_address
from gpuimg.project.tree import Place, UnreadableError

UNREADABLE_ADDRESS = "https://..."  # what init writes for one that it cannot read

WEB_ADDRESS = re.compile(r"https?://[!-~]+")


def declared_sources(
    root: Path,
    settings: ProjectSettings,
    options: Sequence[IndexOption],
    place_of: Callable[[str], Place],
) -> Declared:
    """PyPI's own address, which exported files state, means the user's mirror of it."""

    def own(option: str, address: str) -> IndexOption:
        return IndexOption(option, checked_address(address, place_of(address)), place_of(address))

    options = [
        *(own("--extra-index-url", address) for address in settings.indexes),
        *(own("--find-links", address) for address in settings.find_links),
        *options,
    ]
    named = [option for option in options if option.option != "--no-index"]
    indexes = [option for option in named if option.option != "--find-links"]
    sources = [
        _source(root, option) for option in named if not (option in indexes and is_pypi(option.url))
    ]
    # As in pip, --index-url takes PyPI's place.
    is_replaced = not settings.pypi or any(
        option.option in ("--index-url", "--no-index") for option in options
    )
    by_package: dict[str, Source | None] = {}
    for name, address in settings.package_indexes.items():
        is_main = address == "pypi" or is_pypi(address)
        by_package[canonicalize_name(name)] = (
            None if is_main else _source(root, own("--index-url", address))
        )
    uses_main_index = not is_replaced or any(is_pypi(option.url) for option in indexes)
    return Declared(tuple(dict.fromkeys(sources)), by_package, uses_main_index)


def local_source(root: Path, written: str) -> Source:
    """A folder or file, as a path from the project's root or as a file: address."""
    if written.startswith("file:"):
        written = unquote(re.sub(r"^file:(//(localhost)?)?|#.*", "", written))
    written = posixpath.normpath(written.replace("\0", ""))
    path = real_path(root / written)
    address = f"file:{'//' if written.startswith('/') else ''}{quote(written, safe='/+')}"
    return Source(
        address, is_flat=True, path=path, edge=root if is_within_edge(path, root) else path
    )


def _source(root: Path, option: IndexOption) -> Source:
    return replace(_source_at_address(root, option), place=str(option.place))


def _source_at_address(root: Path, option: IndexOption) -> Source:
    address = option.url
    if address == UNREADABLE_ADDRESS:
        raise UnreadableError(
            option.place, "the address of this source is missing. Write it in, or delete the line."
        )
    if address.startswith("${"):
        cause = "an address cannot start with a variable. Write it out, as in https://${LOGIN}@example.org/simple."
        raise UnreadableError(option.place, cause)
    if option.option != "--find-links":
        if not WEB_ADDRESS.fullmatch(address):
            cause = f"{option.option} needs an http or https address. For a folder of wheels, write --find-links."
            raise UnreadableError(option.place, cause)
        return Source(address if "?" in address else address.rstrip("/") + "/")
    if WEB_ADDRESS.fullmatch(address):
        return Source(address, is_flat=True)
    if "://" in address and not address.startswith("file:"):
        raise UnreadableError(
            option.place, "--find-links needs a folder, or an http or https address. Correct it."
        )
    # pip looks beside the file that names it first.
    beside = posixpath.join(posixpath.dirname(option.place.file), address)
    return local_source(root, beside if os.path.lexists(root / beside) else address)
