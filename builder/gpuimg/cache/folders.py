"""The cache folder, its temporary folders, and the claims that keep them from being pruned."""

import errno
import fcntl
import functools
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs

from gpuimg.console import say
from gpuimg.errors import ServiceError

IN_USE = ".in-use"
TEMPORARY_NAME = "gpuimg-" + "[0-9a-f]" * 12


def cache_root() -> Path:
    return (
        Path(os.environ.get("GPUIMG_CACHE") or platformdirs.user_cache_dir("gpuimg"))
        .expanduser()
        .resolve()
    )


def cache_folder(*parts: str) -> Path:
    folder = cache_root().joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """An empty folder in the cache. If this process is killed, the next to ask for one removes it."""
    remove_abandoned_temporaries()
    with claimed_folder("tmp") as folder:
        try:
            yield folder
        finally:
            remove_tree(folder)


def remove_abandoned_temporaries() -> None:
    for folder in abandoned_folders("tmp"):
        remove_tree(folder)


@contextmanager
def claimed_folder(area: str) -> Iterator[Path]:
    """A new folder that counts as abandoned once the block or the process has ended. Its name is unique."""
    folder = cache_folder(area) / f"gpuimg-{os.urandom(6).hex()}"
    with _claim(folder) as claim:
        _lock(claim, fcntl.LOCK_EX)
        folder.mkdir(mode=0o700)
        yield folder


def abandoned_folders(area: str) -> Iterator[Path]:
    """Each of this user's is claimed while the caller has it, so that two sweeps never meet."""
    for folder in sorted((cache_root() / area).glob(TEMPORARY_NAME)):
        if os.access(folder, os.W_OK):
            with _claim(folder) as claim:
                if try_lock(claim) and folder.exists():
                    yield folder


@contextmanager
def _claim(folder: Path) -> Iterator[BinaryIO]:
    # The kernel drops a lock with its process, so no process id is needed, and none can be mistaken for another.
    path = folder.with_suffix(".lock")
    with path.open("ab") as file:
        try:
            yield file
        finally:
            if not folder.exists():
                path.unlink(missing_ok=True)


def keep_from_pruning() -> None:
    """From now until this process ends, `gpuimg cache prune` is refused. One that is under way finishes first."""
    _shared_claim(cache_folder() / IN_USE)


@contextmanager
def sole_use_if_free() -> Iterator[bool]:
    """Whether no other gpuimg counts on the packages. If so, none starts to before the block ends."""
    claim = _shared_claim(cache_folder() / IN_USE)
    try:
        yield try_lock(claim)
    finally:
        _lock(claim, fcntl.LOCK_SH)  # even a refused attempt gives up the shared lock


@functools.cache
def _shared_claim(path: Path) -> BinaryIO:
    file = path.open("a+b")
    _lock(file, fcntl.LOCK_SH)
    return file


def try_lock(file: BinaryIO) -> bool:
    try:
        _lock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked(folder: Path, *, waiting: str | None = None) -> Iterator[None]:
    """Waits until no other process or thread is in this block for the folder, and says `waiting` if it has to."""
    with (folder / ".lock").open("ab") as file:
        if waiting and not try_lock(file):
            say(waiting)
        _lock(file, fcntl.LOCK_EX)
        yield


def _lock(file: BinaryIO, operation: int) -> None:
    try:
        fcntl.flock(file, operation)
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
            raise
        raise ServiceError(
            f"The filesystem of {cache_root()} has no file locks ({error.strerror}), and without them two runs could "
            f"damage each other's files. Set GPUIMG_CACHE to a folder on a local disk, such as /var/tmp/$USER/gpuimg."
        ) from error


def remove_tree(folder: Path) -> None:
    """Removes what it can, read-only folders too, and follows no link."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                if not path.is_symlink() and path.stat().st_uid == os.getuid():
                    path.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)
