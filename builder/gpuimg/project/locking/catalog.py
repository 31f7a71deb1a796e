"""The releases of each package on the indexes, and whether the image's Python can take them."""

import contextlib
import datetime
import functools
import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import msgspec
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import Package
from gpuimg.locking.pages import IndexFile
from gpuimg.locking.sources import Declared, Offer, Source, settle
from gpuimg.locking.wheels import FileChooser
from gpuimg.matrix.values import numbers, series_of
from gpuimg.project.requirements import Entry, without_stray_stars
from gpuimg.project.tree import UnreadableError

_LINUX_WHEEL = re.compile(r"-cp([23])([0-9]+)-[^-]+-manylinux[^-]*x86_64\.whl")
_OTHER_SYSTEMS_FILE = re.compile(r"-(macosx|win)[^-]*\.whl$|\.(exe|msi|dmg)$")


@dataclass(frozen=True)
class Release:
    name: str
    version: Version
    package: Callable[[], Package] | None = field(
        default=None, compare=False
    )  # None if the stack has it installed
    is_source: bool = False
    date: datetime.date | None = None
    yanked: bool = False
    obstacle: str | None = None
    is_compiled: bool = False  # its wheel is for one platform
    is_fallback: bool = (
        False  # it is later than all that the package's own source has, so it must be asked for
    )

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


class Catalog:
    def __init__(
        self,
        indexes: Indexes,
        declared: Declared,
        *,
        python: str,
        glibc: str,
        hashed: Sequence[Entry] = (),
    ) -> None:
        self._hashed = {entry.name: entry for entry in hashed}
        self._indexes = indexes
        self._python = python
        self._chooser = FileChooser(indexes, python, glibc)
        self._releases: dict[str, list[Release]] = {}
        self._offers = functools.cache(lambda name: settle(name, declared, indexes))

    def releases(self, name: str) -> list[Release]:
        """Newest first. Each version comes from the first source that has it for this Python."""
        if name not in self._releases:
            offers = self._offers(name)
            releases = [
                self._sort_out(name, offer.source, _as_best_described(offer, offers))
                for offer in offers
            ]
            newest = max((release.version for own in releases[:1] for release in own), default=None)
            found = [release for its in releases for release in its]
            found = [
                replace(it, is_fallback=True) if newest and it.version > newest else it
                for it in found
            ]
            self._releases[name] = _merged(found, self._indexes.dated_files(name))
        return self._releases[name]

    def whereabouts(self, name: str) -> str:
        """To follow a statement that a release is missing or does not fit."""
        offers = self._offers(name)
        if offers and offers[-1].source != self._indexes.settings.main:
            return f" ({name} is taken only from {offers[0].source.label}; `package_indexes` can name another index)"
        return self._indexes.refusals(name)

    def is_offered(self, name: str) -> bool:
        return bool(self._offers(name))

    def is_for_other_systems(self, name: str) -> bool:
        files = [file for offer in self._offers(name) for file in offer.files]
        return bool(files) and all(_OTHER_SYSTEMS_FILE.search(file.filename) for file in files)

    def _sort_out(self, name: str, source: Source, offered: list[IndexFile]) -> list[Release]:
        versions: dict[Version, list[IndexFile]] = {}
        for text, alike in itertools.groupby(offered, lambda file: file.version):
            with contextlib.suppress(InvalidVersion):
                versions.setdefault(Version(text or ""), []).extend(alike)
        releases = []
        # A release with no Linux wheels is meant to be built, unless the next that has some is too old for this Python.
        predates_python = False
        for version, files in sorted(versions.items(), key=lambda pair: pair[0], reverse=True):
            allowed = self._with_stated_hashes(name, version, files)
            best = self._chooser.best(
                [file for file in allowed if admits(file.requires_python, self._python)]
            )
            is_source = best is not None and not best.is_wheel
            if compiled_for := [
                match for file in files if (match := _LINUX_WHEEL.search(file.filename))
            ]:
                newest = max((int(match[1]), int(match[2])) for match in compiled_for)
                predates_python = newest < numbers(self._python)[:2] and (best is None or is_source)
            if best is None or (is_source and (compiled_for or predates_python)):
                obstacle = f"it has no wheel for Python {series_of(self._python)}"
                releases.append(Release(name, version, obstacle=obstacle))
                continue
            package = functools.cache(
                functools.partial(self._chooser.package, name, str(version), best, source)
            )
            # Wheels for a new Python are at times added years later, so the release's first file dates it.
            date = min(
                (file.upload_time.date() for file in files if file.upload_time), default=None
            )
            is_compiled = not is_source and not best.filename.endswith("-any.whl")
            releases.append(
                Release(
                    name,
                    version,
                    package,
                    is_source,
                    date,
                    bool(best.yanked),
                    is_compiled=is_compiled,
                )
            )
        return releases

    def _with_stated_hashes(
        self, name: str, version: Version, files: list[IndexFile]
    ) -> list[IndexFile]:
        entry = self._hashed.get(name)
        if entry is None or not entry.specifier.contains(version, prereleases=True):
            return files
        files = [file for file in files if "sha256" in file.hashes or self._chooser.best([file])]
        if matching := [
            file for file in files if self._indexes.sha256(file) in entry.checked_hashes
        ]:
            return matching
        cause = f"no file of {name} {version} on the index has one of these hashes. Check the index, or correct them."
        raise UnreadableError(entry.place, cause)


def _as_best_described(offer: Offer, offers: Sequence[Offer]) -> list[IndexFile]:
    """A folder or a plain index may not say which Python a file needs, or that it was withdrawn. Its original does."""
    if offer is offers[-1]:
        return offer.files
    originals = {file.filename: file for file in offers[-1].files}
    return [
        msgspec.structs.replace(
            file, requires_python=original.requires_python, yanked=original.yanked
        )
        if (original := originals.get(file.filename))
        else file
        for file in offer.files
    ]


def _merged(releases: list[Release], dated: list[IndexFile]) -> list[Release]:
    """The first usable one of each version. One that has no date takes that of its version on another index."""
    dates: dict[str | None, datetime.date] = {}
    for file in dated if any(release.date is None for release in releases) else ():
        if file.upload_time:
            dates[file.version] = min(
                file.upload_time.date(), dates.get(file.version, datetime.date.max)
            )
    found: dict[Version, Release] = {}
    for release in sorted(
        releases, key=lambda release: (release.obstacle is not None, release.is_source)
    ):
        if release.date is None and release.obstacle is None:
            release = replace(release, date=dates.get(release.version.public))
        found.setdefault(release.version, release)
    return sorted(found.values(), key=lambda release: release.version, reverse=True)


@functools.cache
def admits(requires_python: str | None, python: str) -> bool:
    try:
        return SpecifierSet(without_stray_stars(requires_python or "")).contains(python)
    except InvalidSpecifier:
        return True
