"""Gathers the sources of packages that a project's files name."""

import os
import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote

from packaging.utils import canonicalize_name

from gpuimg.locking.sources import DeclaredSources, Source, is_pypi
from gpuimg.project.config import ProjectSettings
from gpuimg.project.requirements import IndexOption, checked_address
from gpuimg.project.tree import Place, UnreadableError
from gpuimg.untrusted_paths import is_safely_inside, real_path

UNREADABLE_ADDRESS = "https://..."  # what init writes for one that it cannot read

WEB_ADDRESS = re.compile(r"https?://[!-~]+")


def declared_sources(
    root: Path,
    settings: ProjectSettings,
    file_options: Sequence[IndexOption],
    place_of: Callable[[str], Place],
) -> DeclaredSources:
    """Return the sources that gpuimg.yaml and the options in the requirements files name.

    PyPI's own address, which exported files state, means the user's mirror of it. `place_of` finds
    an address in gpuimg.yaml.
    """

    def as_option(option: str, address: str) -> IndexOption:
        place = place_of(address)
        return IndexOption(option, checked_address(address, place), place)

    options = [as_option("--extra-index-url", address) for address in settings.indexes]
    options += [as_option("--find-links", address) for address in settings.find_links]
    options += file_options

    sources = []
    names_pypi = False
    for option in options:
        if option.is_index and is_pypi(option.url):
            names_pypi = True
        elif option.option != "--no-index":
            sources.append(_source(root, option))

    by_package: dict[str, Source | None] = {}
    for name, address in settings.package_indexes.items():
        source = None  # the main index
        if address != "pypi" and not is_pypi(address):
            source = _source(root, as_option("--index-url", address))
        by_package[canonicalize_name(name)] = source

    is_pypi_replaced = not settings.pypi or any(option.replaces_pypi for option in options)
    uses_main_index = names_pypi or not is_pypi_replaced
    return DeclaredSources(tuple(dict.fromkeys(sources)), by_package, uses_main_index)


def local_source(root: Path, written: str) -> Source:
    """Return the source for a folder or file, given as a path from the root or a file: address."""
    if written.startswith("file:"):
        written = unquote(re.sub(r"^file:(//(localhost)?)?|#.*", "", written))
    written = posixpath.normpath(written.replace("\0", ""))
    path = real_path(root / written)
    scheme = "file://" if written.startswith("/") else "file:"
    address = scheme + quote(written, safe="/+")
    return Source(
        address, is_flat=True, path=path, confined_to=root if is_safely_inside(path, root) else path
    )


def _source(root: Path, option: IndexOption) -> Source:
    return replace(_source_at_address(root, option), place=str(option.place))


def _source_at_address(root: Path, option: IndexOption) -> Source:
    """Return the source that an option names. Refuse an address of the wrong kind."""
    address = option.url
    if address == UNREADABLE_ADDRESS:
        raise UnreadableError(
            option.place, "the address of this source is missing. Write it in, or delete the line."
        )
    if address.startswith("${"):
        cause = (
            "an address cannot start with a variable. "
            "Write it out, as in https://${LOGIN}@example.org/simple."
        )
        raise UnreadableError(option.place, cause)
    if option.option != "--find-links":
        if not WEB_ADDRESS.fullmatch(address):
            cause = (
                f"{option.option} needs an http or https address. "
                "For a folder of wheels, write --find-links."
            )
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
