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
    """A release turned out not to serve, so another is tried."""

    def __init__(self, reason: str, log: str = "") -> None:
        super().__init__(reason)
        self.reason, self.log = reason, log


@dataclass(frozen=True)
class Metadata:
    name: str
    version: str
    requires_python: str | None
    requires: tuple[Requirement, ...]


def parse_metadata(text: str) -> Metadata:
    fields, _ = parse_email(text)
    requires = parse_requirements(fields.get("requires_dist", []))
    return Metadata(
        fields.get("name", ""), fields.get("version", ""), fields.get("requires_python"), requires
    )


def parse_requirements(texts: Iterable[str]) -> tuple[Requirement, ...]:
    """Old releases hold specifiers that are no longer valid, such as `pytz>dev`. Those count as no bound."""
    requirements = []
    for text in map(without_stray_stars, texts):
        for attempt in (text, re.sub(r"[(<>=!~][^;]*", "", text, count=1)):
            try:
                requirements.append(Requirement(attempt))
                break
            except InvalidRequirement:
                continue
    return tuple(requirements)


def wheel_metadata(package: Package, indexes: Indexes) -> Metadata:
    if (requires := shipped_requirements().get(package.sha256[:KEY_DIGITS])) is not None:
        return Metadata(package.name, package.version, None, parse_requirements(requires))
    return parse_metadata(metadata_text(package, indexes))


def metadata_text(package: Package, indexes: Indexes) -> str:
    path = cache_root() / "metadata" / package.sha256
    if not path.exists():
        try:
            write_atomically(path, _fetch_text(package, indexes))
        except (zipfile.BadZipFile, StopIteration) as error:
            raise UnusableError(f"{package.file} is not a valid wheel") from error
    return path.read_text(encoding="utf-8")


def _fetch_text(package: Package, indexes: Indexes) -> str:
    """From the least that the index will serve: the metadata's own file, parts of the wheel, or all of it."""
    if not cached_path(package).exists() and not (file := indexes.locate(package)[1]).path:
        url = file.url
        if file.core_metadata:
            with contextlib.suppress(OSError):
                response = indexes.session.get(f"{url}.metadata", timeout=TIMEOUT_SECONDS)
                response.raise_for_status()
                return response.content.decode(errors="replace")

        class SizedFetcher(remotezip.RemoteFetcher):  # type: ignore[misc]
            def get_file_size(self) -> int:
                return package.size

        # PyPI's file server refuses a range that counts from the end: pypi/warehouse, issue 12823.
        options = {
            "fetcher": SizedFetcher,
            "support_suffix_range": False,
            "timeout": TIMEOUT_SECONDS,
        }
        with (
            contextlib.suppress(remotezip.RemoteZipError, zipfile.BadZipFile),
            remotezip.RemoteZip(url, session=indexes.session, **options) as wheel,
        ):
            return _text_in(wheel)
    fetch([package], indexes)
    with zipfile.ZipFile(cached_path(package)) as wheel:
        return _text_in(wheel)


def _text_in(wheel: zipfile.ZipFile) -> str:
    name = next(
        name for name in wheel.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name)
    )
    return wheel.read(name).decode(errors="replace")
