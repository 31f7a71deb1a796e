"""Describes the places that packages come from, and decides which one a package is taken from.

To prevent dependency confusion, a package that a named source offers, or might offer if it
answered, is never taken from another source.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from gpuimg.addresses import address_name, hosts_only
from gpuimg.errors import NothingFitsError

if TYPE_CHECKING:
    from gpuimg.locking.indexes import Indexes
    from gpuimg.locking.pages import IndexFile

ARCHIVE_SUFFIX = re.compile(r"\.(whl|tar(\.(gz|bz2|xz))?|tgz|zip)\Z")
# gpuimg needs these itself, whatever the project's indexes hold.
_INSTALLERS = ("pip", "setuptools", "wheel")


@dataclass(frozen=True)
class Source:
    """Describes one place that packages come from: an index, page, folder, file or repository."""

    address: str  # as written, with its login and variables
    is_flat: bool = False  # one page, folder or file for all packages, as --find-links takes
    setting: str | None = None  # the setting of this machine that names it, if the project does not
    path: Path | None = None  # where it lies on this machine, with every link followed
    confined_to: Path | None = None  # what is read through it must lie within this
    # The project's file and line that name it.
    place: str = field(default="", compare=False, repr=False)

    @property
    def origin(self) -> str | None:
        """Return the address as a lock states it, or None for one of this machine's settings."""
        return None if self.setting else address_name(self.address)

    @property
    def label(self) -> str:
        """Return a name for text that may end up in a lock, and so shows no setting's value."""
        return str(self.origin or self.setting)

    def __str__(self) -> str:
        """Return a name for messages.

        The path of a setting may hold a token, so it is hidden. That of a project's address is in
        the project's files anyway.
        """
        if self.origin:
            return self.origin
        where = self.path or hosts_only(address_name(self.address))
        return f"{where} ({self.setting})"


@dataclass(frozen=True)
class DeclaredSources:
    """Holds what a project says of its sources."""

    sources: tuple[Source, ...] = ()
    by_package: Mapping[str, Source | None] = field(default_factory=dict)  # None for the main index
    uses_main_index: bool = True


class Offer(NamedTuple):
    """Holds the files that one source lists under a package's name."""

    source: Source
    files: list["IndexFile"]


def is_pypi(address: str) -> bool:
    """Tell whether the address is PyPI's present one, or its earlier one in Python's own domain."""
    host = urlsplit(address_name(address)).hostname or ""
    if host == urlsplit(default_index()).hostname:
        return True
    return host.endswith(".python.org") and not is_test_pypi(address)


def is_test_pypi(address: str) -> bool:
    """Tell whether the address is TestPyPI's, whose names have other owners than PyPI's."""
    return bool(re.match(r"https?://test\.?pypi\.", address_name(address)))


def default_index() -> str:
    """Return the address of PyPI's index."""
    from pypi_simple import PYPI_SIMPLE_ENDPOINT  # slow to import

    return PYPI_SIMPLE_ENDPOINT


def choose_offers(name: str, declared: DeclaredSources, indexes: "Indexes") -> list[Offer]:
    """Decide which source a package is taken from, and return the offers that may be used.

    The first is that of the source which the package belongs to. The others are those of sources
    that hold the same package.
    """
    sources = _sources_for(name, declared, indexes)
    offers = []
    for source in sources:
        if files := indexes.listing(name, source):
            offers.append(Offer(source, files))
    if not offers:
        return []
    packages = _group_by_package(offers, indexes)
    taken = _choose_package(name, packages, indexes) if len(packages) > 1 else packages[0]
    # A source that answered 403 may have the package after all. A later one may hide a private
    # name on purpose, and would not be chosen anyway, so it counts only against a public package.
    if indexes.has_refused(name) and _may_be_from_pypi(taken, indexes):
        to_confirm = sources
    else:
        to_confirm = sources[: sources.index(taken[0].source)]
    for source in to_confirm:
        indexes.confirm_answer(name, source)
    return taken


def is_private(name: str, declared: DeclaredSources, indexes: "Indexes") -> bool:
    """Tell whether the name belongs to another package than the main index has under it."""
    main = indexes.settings.main
    others = [source for source in _sources_for(name, declared, indexes) if source != main]
    is_offered_elsewhere = any(indexes.listing(name, source) for source in others)
    if not is_offered_elsewhere and not indexes.has_refused(name):
        return False
    offers = choose_offers(name, declared, indexes)
    public = Offer(main, indexes.listing(name, main))
    if not offers or not public.files:
        return False
    return not any(
        offer.source == main or _is_same_package(offer, public, indexes) for offer in offers
    )


def _sources_for(name: str, declared: DeclaredSources, indexes: "Indexes") -> list[Source]:
    """Return the sources to ask: the project's, then this machine's, and the main index last."""
    settings = indexes.settings
    if name in declared.by_package:
        return [declared.by_package[name] or settings.main]
    sources = [*declared.sources, *settings.others]
    if (declared.uses_main_index and settings.uses_main_index) or name in _INSTALLERS:
        sources.append(settings.main)
    return sources


def _group_by_package(offers: Sequence[Offer], indexes: "Indexes") -> list[list[Offer]]:
    """Group offers of one name by the package that they really are, keeping their order.

    Two partial copies with no file in common are still one package if both match their original.
    """
    packages: list[list[Offer]] = []
    left = list(offers)
    while left:
        same = [left.pop(0)]
        for offer in same:  # the list grows, so each match is compared with the rest in its turn
            same += [other for other in left if _is_same_package(offer, other, indexes)]
            left = [other for other in left if other not in same]
        packages.append(sorted(same, key=offers.index))
    return packages


def _choose_package(name: str, packages: list[list[Offer]], indexes: "Indexes") -> list[Offer]:
    """Choose among packages of one name: the first that is not PyPI's, where anyone can publish."""
    for offers in packages:
        if not _may_be_from_pypi(offers, indexes):
            return offers
    # A company's index may hold its own packages beside all of PyPI's.
    not_on_pypi = [offers for offers in packages if not _includes_pypi(offers)]
    first, *others = not_on_pypi or packages
    for other in others:
        # A source that the project names outranks one from this machine's settings.
        is_outranked = bool(other[0].source.setting) and not first[0].source.setting
        if not is_outranked:
            raise NothingFitsError(
                f"{first[0].source} and {other[0].source} offer different packages named {name}, "
                "and either may be a stranger's from PyPI. "
                "Name the right index under `package_indexes` in gpuimg.yaml."
            )
    return first


def _includes_pypi(offers: Sequence[Offer]) -> bool:
    return any(is_pypi(offer.source.address) for offer in offers)


def _may_be_from_pypi(offers: Sequence[Offer], indexes: "Indexes") -> bool:
    """Tell whether PyPI, or a mirror of it, makes one of the offers.

    An index that has pip is taken to pass on all that PyPI has.
    """
    servers = (offer.source for offer in offers if not (offer.source.is_flat or offer.source.path))
    return any(is_pypi(source.address) or indexes.listing("pip", source) for source in servers)


def _is_same_package(one: Offer, other: Offer, indexes: "Indexes") -> bool:
    """Tell whether two offers share a file, byte for byte. Anyone can copy a file's name."""
    by_name = {file.filename: file for file in other.files}
    pairs = [(file, by_name[file.filename]) for file in one.files if file.filename in by_name]
    if not pairs:
        return False
    compared = [(a, b) for a, b in pairs if "sha256" in a.hashes and "sha256" in b.hashes]
    if not compared:
        # A file with no stated hash must be downloaded, so only the smallest is compared.
        compared = [min(pairs, key=lambda pair: pair[0].size or pair[1].size or 0)]
    return any(indexes.sha256(a) == indexes.sha256(b) for a, b in compared)
