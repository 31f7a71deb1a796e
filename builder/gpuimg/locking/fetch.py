"""Downloads packages into the cache, and hands out none whose SHA-256 is not the lock's."""

import hashlib
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import msgspec
import requests

from gpuimg import progress
from gpuimg.cache.folders import cache_root, keep_from_pruning, locked, temporary_folder
from gpuimg.console import human_size, say
from gpuimg.errors import GpuimgError, InputError, ServiceError
from gpuimg.locking.git import restore_archive
from gpuimg.locking.indexes import CHUNK_BYTES, Indexes, in_parallel, index_failure
from gpuimg.locking.lock import Package
from gpuimg.locking.pages import IndexFile
from gpuimg.locking.sources import Source
from gpuimg.network import TIMEOUT_SECONDS, cause_of
from gpuimg.untrusted_paths import real_path

_MAX_ATTEMPTS_WITHOUT_PROGRESS = 3
_BYTES_WORTH_SHOWING = 1_000_000
_UNPACK_ADVICE = (
    "If the disk is full, free some space or set GPUIMG_CACHE to a larger one; else lock again."
)

_Report = Callable[[int], None]  # is told how many bytes of a file have come so far


def cached_path(package: Package) -> Path:
    """Return where the package is in the cache, once it has been fetched."""
    return cache_root() / "packages" / package.sha256 / package.file


def bytes_to_download(packages: Iterable[Package]) -> int:
    """Return the total size of those packages that are not in the cache."""
    return sum(package.size for package in set(packages) if not cached_path(package).exists())


def fetch(packages: Iterable[Package], indexes: Indexes) -> None:
    """Put each package, checked by its hash, at its `cached_path`.

    A warm cache needs no network.
    """
    keep_from_pruning()
    largest_first = sorted(set(packages), key=lambda package: -package.size)
    missing = bytes_to_download(largest_first)
    shows_progress = missing >= _BYTES_WORTH_SHOWING
    received = dict.fromkeys(largest_first, 0)
    abandoned = threading.Event()  # tells the other threads to stop, once one has failed

    def fetch_one(package: Package) -> None:
        def report(size: int) -> None:
            if abandoned.is_set():
                raise _AbandonedError
            received[package] = size
            if shows_progress:
                total = sum(received.values())
                progress.report(human_size(total), total / missing)

        _ensure_cached(package, indexes, report)

    title = f"Downloading {human_size(missing)} of packages"
    with progress.stage(title) if shows_progress else nullcontext():
        try:
            in_parallel(fetch_one, largest_first)
        finally:
            abandoned.set()


@contextmanager
def fetching_ahead(packages: Iterable[Package]) -> Iterator[None]:
    """Download gpuimg's own tools silently while the block runs, and stop when it ends.

    A later `fetch` resumes what is unfinished, and reports what has failed.
    """
    keep_from_pruning()
    missing = [package for package in set(packages) if not cached_path(package).exists()]
    has_ended = threading.Event()

    def stop_if_ended(_size: int) -> None:
        if has_ended.is_set():
            raise _AbandonedError

    def fetch_in_turn() -> None:
        with suppress(_AbandonedError, GpuimgError, OSError):
            indexes = Indexes()
            for package in missing:
                stop_if_ended(0)
                _ensure_cached(package, indexes, stop_if_ended)

    if missing:
        threading.Thread(target=fetch_in_turn, daemon=True).start()
    try:
        yield
    finally:
        has_ended.set()


def download_unlocked(file: IndexFile, path: Path, indexes: Indexes) -> None:
    """Write a file to the path without checking it, because its hash is not known yet."""
    with path.open("wb") as content:
        content.writelines(indexes.chunks(file))


def move_to_cache(path: Path, **fields: str | None) -> Package:
    """Move a file into the cache, and return it as a package with these fields.

    It raises msgspec's ValidationError where no lock can state the fields.
    """
    measured = {"size": path.stat().st_size, "sha256": sha256_of(path)}
    package = msgspec.convert(fields | measured, Package)
    cached_path(package).parent.mkdir(parents=True, exist_ok=True)
    shutil.move(path, cached_path(package))
    return package


@contextmanager
def unpacked(package: Package) -> Iterator[Path]:
    """Provide a temporary folder with the files of a fetched conda package.

    A package with a file or link that leads out of the folder is refused.
    """
    from rattler.package_streaming import extract

    with temporary_folder() as folder:
        try:
            # It writes nothing outside the folder, whatever a member's name.
            extract(cached_path(package), folder)
        except OSError as error:
            if "outside of destination" in str(error):
                raise _leads_outside(package, str(error)) from error
            raise ServiceError(
                f"Cannot unpack {package.file} in {folder.parent}: {error}\n{_UNPACK_ADVICE}"
            ) from error
        for path in folder.rglob("*"):
            if path.is_symlink() and not real_path(path).is_relative_to(real_path(folder)):
                raise _leads_outside(
                    package, f"{path.relative_to(folder)} is a link to {path.readlink()}"
                )
        yield folder


def _leads_outside(package: Package, detail: str) -> InputError:
    return InputError(
        f"{package.file} reaches outside its folder: {detail!r}. Check where the lock came from."
    )


class _AbandonedError(Exception):
    """Stops a download, because another has failed or the user has pressed Ctrl-C."""


def _ensure_cached(package: Package, indexes: Indexes, report: _Report) -> None:
    """Get one package into the cache, unless an intact copy is there."""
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
        source, file = indexes.locate(package)
        if file.path:
            _copy_local(package, source, file, indexes)
        else:
            _download(package, source, file.url, indexes.session, report)


def _copy_local(package: Package, source: Source, file: IndexFile, indexes: Indexes) -> None:
    """Copy a file of this machine into the cache."""
    path = cached_path(package)
    partial = _partial_path(path)
    download_unlocked(file, partial, indexes)
    if not _is_intact(partial, package):
        partial.unlink()
        raise InputError(
            f"{package.file} of {source} has changed since it was locked. Run `gpuimg lock`."
        )
    partial.replace(path)


def _download(
    package: Package, source: Source, url: str, session: requests.Session, report: _Report
) -> None:
    """Download a file into the cache, and resume for as long as each attempt gets further."""
    path = cached_path(package)
    partial = _partial_path(path)
    furthest = 0
    attempts_without_progress = 0
    while attempts_without_progress < _MAX_ATTEMPTS_WITHOUT_PROGRESS:
        problem = f"the server sent fewer than the {package.size} bytes that the lock states"
        try:
            _resume(session, url, partial, package.size, report)
        except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError) as error:
            if "timed out" in str(error):
                problem = f"it stalled for {TIMEOUT_SECONDS} s"
            else:
                problem = cause_of(error)
            if error.request is not None:
                break  # no answer began, and the session has tried again already
        except requests.RequestException as error:
            problem = cause_of(error)
            break
        except OSError as error:
            # The error of a failed write names no file.
            raise OSError(error.errno, error.strerror or str(error), str(partial)) from error
        received = partial.stat().st_size
        if received >= package.size:
            if _is_intact(partial, package):
                partial.replace(path)
                return
            problem = f"its SHA-256 is not the lock's {package.sha256}, so it was discarded"
            partial.unlink()
        if received > furthest:
            furthest = received
        else:
            attempts_without_progress += 1
    raise index_failure(f"Cannot download {package.file} from {source}: {problem}")


def _partial_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.part")


def _resume(session: requests.Session, url: str, partial: Path, size: int, report: _Report) -> None:
    """Add to the partial file what one request brings."""
    with partial.open("ab") as file:
        if file.tell() >= size:
            return
        headers = {"Accept-Encoding": "identity"}
        if file.tell():
            headers["Range"] = f"bytes={file.tell()}-"
        with session.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
            if response.status_code == requests.codes.range_not_satisfiable:
                file.truncate(0)
                return
            response.raise_for_status()
            if response.status_code != requests.codes.partial_content:
                # The server has ignored the range, and sends the whole file.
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
    """Return the SHA-256 of a file, in hexadecimal."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()
