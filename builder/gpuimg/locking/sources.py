"""The places that packages come from, and the rule that says which of them a package is taken from.

A package that a named source offers, or might offer if it answered, is never taken from another source.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from gpuimg.console import address_name, hosts_only
from gpuimg.errors import NothingFitsError

if TYPE_CHECKING:
    from gpuimg.locking.indexes import Indexes
    from gpuimg.locking.pages import IndexFile

ARCHIVE_SUFFIX = re.compile(r"\.(whl|tar(\.(gz|bz2|xz))?|tgz|zip)\Z")
_INSTALLERS = (
    "pip",
    "setuptools",
    "wheel",
)  # gpuimg needs these itself, whatever the project's indexes hold


@dataclass(frozen=True)
class Source:
    address: str  # as written, with its login and variables
    is_flat: bool = False  # one page, folder or file for all packages, as --find-links takes
    setting: str | None = None  # the setting of this machine that names it, if the project does not
    path: Path | None = None  # where it lies on this machine, with every link followed
    edge: Path | None = None  # what is read through it must lie within this
    place: str = field(
        default="", compare=False, repr=False
    )  # the line of the project's that names it

    @property
    def origin(self) -> str | None:
        """As a lock states it. A lock says nothing of this machine's settings."""
        return None if self.setting else address_name(self.address)

    @property
    def label(self) -> str:
        """For text that may end up in a lock."""
        return str(self.origin or self.setting)

    def __str__(self) -> str:
        """The path of a setting may hold a token. That of a project's address is in the project's files anyway."""
        return (
            self.origin or f"{self.path or hosts_only(address_name(self.address))} ({self.setting})"
        )


@dataclass(frozen=True)
class Declared:
    """What a project says of its sources."""

    sources: tuple[Source, ...] = ()
    by_package: Mapping[str, Source | None] = field(default_factory=dict)  # None for the main index
    uses_main_index: bool = True


class Offer(NamedTuple):
    source: Source
    files: list["IndexFile"]


def is_pypi(address: str) -> bool:
    """Under its present address, or its earlier one in Python's own domain."""
    host = urlsplit(address_name(address)).hostname or ""
    return host == urlsplit(default_index()).hostname or (
        host.endswith(".python.org") and not is_test_pypi(address)
    )


def is_test_pypi(address: str) -> bool:
    """Where authors try their releases. Its names have other owners than PyPI's."""
    return bool(re.match(r"https?://test\.?pypi\.", address_name(address)))


def default_index() -> str:
    from pypi_simple import PYPI_SIMPLE_ENDPOINT  # slow to import

    return PYPI_SIMPLE_ENDPOINT


def settle(name: str, declared: Declared, indexes: "Indexes") -> list[Offer]:
    """The offer of the source that the package belongs to, and then those of sources that hold the same package."""
    sources = _sources_for(name, declared, indexes)
    offers = [
        Offer(source, files) for source in sources if (files := indexes.listing(name, source))
    ]
    if not offers:
        return []
    packages = _by_package(offers, indexes)
    taken = _rightful(name, packages, indexes) if len(packages) > 1 else packages[0]
    # A later source may hide a private name on purpose, and the package would not be taken from it anyway.
    is_public = indexes.has_refused(name) and _is_mirrored(taken, indexes)
    for source in sources if is_public else sources[: sources.index(taken[0].source)]:
        indexes.confirm_answer(name, source)
    return taken


def is_private(name: str, declared: Declared, indexes: "Indexes") -> bool:
    """Whether the name belongs to another package than the one that the main index has under it."""
    main = indexes.settings.main
    others = [source for source in _sources_for(name, declared, indexes) if source != main]
    if not any(indexes.listing(name, source) for source in others) and not indexes.has_refused(
        name
    ):
        return False
    offers, public = settle(name, declared, indexes), Offer(main, indexes.listing(name, main))
    if not (offers and public.files):
        return False
    return not any(
        offer.source == main or _is_same_package(offer, public, indexes) for offer in offers
    )


def _sources_for(name: str, declared: Declared, indexes: "Indexes") -> list[Source]:
    """The project's, then this machine's, and the main index last."""
    settings = indexes.settings
    if name in declared.by_package:
        return [declared.by_package[name] or settings.main]
    uses_main_index = (declared.uses_main_index and settings.uses_main_index) or name in _INSTALLERS
    return [*declared.sources, *settings.others, *([settings.main] if uses_main_index else [])]


def _by_package(offers: Sequence[Offer], indexes: "Indexes") -> list[list[Offer]]:
    """Each list has the offers of one package, in their order. Two partial copies are tied by their original."""
    packages: list[list[Offer]] = []
    left = list(offers)
    while left:
        same = [left.pop(0)]
        for offer in same:  # which grows
            same += [other for other in left if _is_same_package(offer, other, indexes)]
            left = [other for other in left if other not in same]
        packages.append(sorted(same, key=offers.index))
    return packages


def _rightful(name: str, packages: list[list[Offer]], indexes: "Indexes") -> list[Offer]:
    """The first package that is not PyPI's, since anyone can put a name there."""
    for offers in packages:
        if not _is_mirrored(offers, indexes):
            return offers
    # A company's index may hold its own packages beside all of PyPI's.
    apart = [
        offers for offers in packages if not any(is_pypi(offer.source.address) for offer in offers)
    ]
    first, *others = apart or packages
    for other in others:
        is_outranked = other[0].source.setting and not first[0].source.setting
        if not is_outranked:
            raise NothingFitsError(
                f"{first[0].source} and {other[0].source} offer different packages named {name}, and either may be "
                "a stranger's from PyPI. Name the right index under `package_indexes` in gpuimg.yaml."
            )
    return first


def _is_mirrored(offers: Sequence[Offer], indexes: "Indexes") -> bool:
    """An index that has pip passes on what PyPI has."""
    servers = (offer.source for offer in offers if not (offer.source.is_flat or offer.source.path))
    return any(is_pypi(source.address) or indexes.listing("pip", source) for source in servers)


def _is_same_package(one: Offer, other: Offer, indexes: "Indexes") -> bool:
    """They have a file in common, byte for byte. Anyone can copy a file's name."""
    theirs = {file.filename: file for file in other.files}
    pairs = [(file, theirs[file.filename]) for file in one.files if file.filename in theirs]
    hashed = [pair for pair in pairs if all("sha256" in file.hashes for file in pair)]
    smallest = sorted(pairs, key=lambda pair: pair[0].size or pair[1].size or 0)[
        :1
    ]  # which must be downloaded
    return any(indexes.sha256(mine) == indexes.sha256(its) for mine, its in hashed or smallest)
