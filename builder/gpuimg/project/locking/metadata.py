"""Reads what a wheel requires without downloading it, and without running any of it."""

import contextlib
import re
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass

import remotezip
from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement

from gpuimg.cache.folders import cache_root
from gpuimg.cache.writing import write_atomically
from gpuimg.locking.fetch import cached_path, fetch
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import Package
from gpuimg.locking.store import KEY_DIGITS, shipped_requirements
from gpuimg.network import TIMEOUT_SECONDS
from gpuimg.project.requirements import without_stray_stars


class UnusableError(Exception):
    """Says that a release turned out not to serve, so that another is tried."""

    def __init__(self, reason: str, log: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.log = log


@dataclass(frozen=True)
class Metadata:
    """Holds the fields of a release's metadata that resolving needs."""

    name: str
    version: str
    requires_python: str | None
    requires: tuple[Requirement, ...]


def parse_metadata(text: str) -> Metadata:
    """Parse the text of a METADATA file."""
    fields, _ = parse_email(text)
    return Metadata(
        name=fields.get("name", ""),
        version=fields.get("version", ""),
        requires_python=fields.get("requires_python"),
        requires=parse_requirements(fields.get("requires_dist", [])),
    )


def parse_requirements(texts: Iterable[str]) -> tuple[Requirement, ...]:
    """Parse the requirements that a release declares.

    Old releases hold specifiers that are no longer valid, such as `pytz>dev`. Those count as no
    bound.
    """
    requirements = []
    for text in map(without_stray_stars, texts):
        without_bounds = re.sub(r"[(<>=!~][^;]*", "", text, count=1)
        for attempt in (text, without_bounds):
            try:
                requirements.append(Requirement(attempt))
                break
            except InvalidRequirement:
                continue
    return tuple(requirements)


def wheel_metadata(package: Package, indexes: Indexes) -> Metadata:
    """Return a wheel's metadata. That of the stacks' own wheels is shipped with gpuimg."""
    requires = shipped_requirements().get(package.sha256[:KEY_DIGITS])
    if requires is not None:
        return Metadata(package.name, package.version, None, parse_requirements(requires))
    return parse_metadata(metadata_text(package, indexes))


def metadata_text(package: Package, indexes: Indexes) -> str:
    """Return the text of a wheel's METADATA, which is fetched once and then cached."""
    path = cache_root() / "metadata" / package.sha256
    if not path.exists():
        try:
            write_atomically(path, _fetch_text(package, indexes))
        except (zipfile.BadZipFile, StopIteration) as error:
            raise UnusableError(f"{package.file} is not a valid wheel") from error
    return path.read_text(encoding="utf-8")


def _fetch_text(package: Package, indexes: Indexes) -> str:
    """Get the metadata from the least that the index will serve, which at worst is the wheel."""
    if not cached_path(package).exists():
        text = _text_without_download(package, indexes)
        if text is not None:
            return text
    fetch([package], indexes)
    with zipfile.ZipFile(cached_path(package)) as wheel:
        return _text_in(wheel)


def _text_without_download(package: Package, indexes: Indexes) -> str | None:
    """Get the metadata's own file, or else parts of the wheel. Return None if neither is served."""
    _, file = indexes.locate(package)
    if file.path:  # the wheel is on this machine
        return None
    if file.core_metadata:
        with contextlib.suppress(OSError):
            response = indexes.session.get(f"{file.url}.metadata", timeout=TIMEOUT_SECONDS)
            response.raise_for_status()
            return response.content.decode(errors="replace")

    class SizedFetcher(remotezip.RemoteFetcher):  # type: ignore[misc]
        """Takes the wheel's size from the package, and so need not ask the server for it."""

        def get_file_size(self) -> int:
            return package.size

    # PyPI's file server refuses a range that counts from the end: pypi/warehouse, issue 12823.
    options = {"fetcher": SizedFetcher, "support_suffix_range": False, "timeout": TIMEOUT_SECONDS}
    with (
        contextlib.suppress(remotezip.RemoteZipError, zipfile.BadZipFile),
        remotezip.RemoteZip(file.url, session=indexes.session, **options) as wheel,
    ):
        return _text_in(wheel)
    return None


def _text_in(wheel: zipfile.ZipFile) -> str:
    """Return the wheel's METADATA, or raise StopIteration if it has none."""
    name = next(
        name for name in wheel.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name)
    )
    return wheel.read(name).decode(errors="replace")
