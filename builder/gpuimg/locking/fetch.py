"""The package cache. A file is handed out only after its SHA-256 has been checked against the lock."""

import functools
import hashlib
import os
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import msgspec
import requests

from gpuimg import progress
from gpuimg.cache.folders import cache_root, keep_from_pruning, locked, temporary_folder
from gpuimg.console import human_size, say
from gpuimg.errors import InputError, ServiceError
from gpuimg.locking.git import restore_archive
from gpuimg.locking.indexes import CHUNK_BYTES, Indexes, in_parallel, index_failure
from gpuimg.locking.lock import Package
from gpuimg.locking.pages import IndexFile
from gpuimg.network import TIMEOUT_SECONDS, cause_of

_FRUITLESS_ATTEMPTS = 3
_BYTES_WORTH_TELLING = 1_000_000
_UNPACK_ADVICE = (
    "If the disk is full, free some space or set GPUIMG_CACHE to a larger one; else lock again."
)


def cached_path(package: Package) -> Path:
    return cache_root() / "packages" / package.sha256 / package.file


def bytes_to_download(packages: Iterable[Package]) -> int:
    return sum(package.size for package in set(packages) if not cached_path(package).exists())


def fetch(packages: Iterable[Package], indexes: Indexes) -> None:
    """Afterwards each package is at its `cached_path`. A warm cache needs no network."""
    keep_from_pruning()
    largest_first = sorted(set(packages), key=lambda package: -package.size)
    missing, received = bytes_to_download(largest_first), dict.fromkeys(largest_first, 0)
    is_worth_telling, abandoned = missing >= _BYTES_WORTH_TELLING, threading.Event()

    def count(package: Package, size: int) -> None:
        if abandoned.is_set():
            raise _AbandonedError
        received[package] = size
        if is_worth_telling:
            progress.report(human_size(total := sum(received.values())), total / missing)

    with (
        progress.stage(f"Downloading {human_size(missing)} of packages")
        if is_worth_telling
        else nullcontext()
    ):
        try:
            in_parallel(
                lambda package: _ensure(package, indexes, functools.partial(count, package)),
                largest_first,
            )
        finally:
            abandoned.set()


def download_unlocked(file: IndexFile, path: Path, indexes: Indexes) -> None:
    with path.open("wb") as content:
        content.writelines(indexes.chunks(file))


def move_to_cache(path: Path, **fields: str | None) -> Package:
    """Raises msgspec's ValidationError where no lock can state the fields."""
    package = msgspec.convert(
        fields | {"size": path.stat().st_size, "sha256": sha256_of(path)}, Package
    )
    cached_path(package).parent.mkdir(parents=True, exist_ok=True)
    shutil.move(path, cached_path(package))
    return package


@contextmanager
def unpacked(package: Package) -> Iterator[Path]:
    """A temporary folder with the files of a fetched conda package, none of which leads out of it."""
    from rattler.package_streaming import extract

    with temporary_folder() as folder:
        try:
            extract(
                cached_path(package), folder
            )  # it writes nothing outside, whatever a member's name
        except OSError as error:
            if "outside of destination" in str(error):
                raise _leads_outside(package, str(error)) from error
            raise ServiceError(
                f"Cannot unpack {package.file} in {folder.parent}: {error}\n{_UNPACK_ADVICE}"
            ) from error
        for path in folder.rglob("*"):
            if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(
                os.path.realpath(folder)
            ):
                raise _leads_outside(
                    package, f"{path.relative_to(folder)} is a link to {path.readlink()}"
                )
        yield folder


def _leads_outside(package: Package, detail: str) -> InputError:
    return InputError(
        f"{package.file} reaches outside its folder: {detail!r}. Check where the lock came from."
    )


class _AbandonedError(Exception):
    """Another download failed, or the user pressed Ctrl-C."""


def _ensure(package: Package, indexes: Indexes, report: Callable[[int], None]) -> None:
    path = cached_path(package)
    path.parent.mkdir(parents=True, exist_ok=True)
    with locked(path.parent):
        if path.exists():
            if _is_intact(path, package):
                return
            say(f"The cached {package.file} was altered; downloading it again")
            path.unlink()
        if package.index == "git" and package.origin:
            restore_archive(package, indexes.source_of(package), path)
            return
        _download(package, indexes, path, report)


def _download(
    package: Package, indexes: Indexes, path: Path, report: Callable[[int], None]
) -> None:
    """Goes on for as long as each broken transfer gets further than the last."""
    source, file = indexes.locate(package)
    partial = path.with_name(f"{path.name}.part")
    if file.path:
        download_unlocked(file, partial, indexes)
        if not _is_intact(partial, package):
            partial.unlink()
            raise InputError(
                f"{package.file} of {source} has changed since it was locked. Run `gpuimg lock`."
            )
        partial.replace(path)
        return
    furthest = fruitless = 0
    while fruitless < _FRUITLESS_ATTEMPTS:
        problem = f"the server sent fewer than the {package.size} bytes that the lock states"
        try:
            _resume(indexes.session, file.url, partial, package.size, report)
        except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError) as error:
            problem = (
                f"it stalled for {TIMEOUT_SECONDS} s"
                if "timed out" in str(error)
                else cause_of(error)
            )
            if (
                error.request is not None
            ):  # no answer began, and the session has tried again already
                break
        except requests.RequestException as error:
            problem = cause_of(error)
            break
        except OSError as error:
            raise OSError(error.errno, error.strerror or str(error), str(partial)) from error
        received = partial.stat().st_size
        if received >= package.size:
            if _is_intact(partial, package):
                partial.replace(path)
                return
            problem = f"its SHA-256 is not the lock's {package.sha256}, so it was discarded"
            partial.unlink()
        fruitless += received <= furthest
        furthest = max(furthest, received)
    raise index_failure(f"Cannot download {package.file} from {source}: {problem}")


def _resume(
    session: requests.Session, url: str, partial: Path, size: int, report: Callable[[int], None]
) -> None:
    with partial.open("ab") as file:
        if file.tell() >= size:
            return
        headers = {"Accept-Encoding": "identity"} | (
            {"Range": f"bytes={file.tell()}-"} if file.tell() else {}
        )
        with session.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
            if response.status_code == requests.codes.range_not_satisfiable:
                file.truncate(0)
                return
            response.raise_for_status()
            if response.status_code != requests.codes.partial_content:
                file.truncate(0)
                file.seek(0)
            for chunk in response.iter_content(CHUNK_BYTES):
                file.write(chunk)
                report(file.tell())
                if file.tell() > size:
                    return


def _is_intact(path: Path, package: Package) -> bool:
    return sha256_of(path) == package.sha256


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()
