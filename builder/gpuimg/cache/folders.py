"""Hands out the cache's folders, and the file locks that keep those in use from being pruned."""

import errno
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

IN_USE = ".in-use"  # each process that needs the cached packages holds a shared lock on this file
TEMPORARY_NAME = "gpuimg-" + "[0-9a-f]" * 12  # a glob pattern


def cache_root() -> Path:
    """Return the cache folder, which may not exist yet."""
    folder = os.environ.get("GPUIMG_CACHE") or platformdirs.user_cache_dir("gpuimg")
    return Path(folder).expanduser().resolve()


def cache_folder(*parts: str) -> Path:
    """Return a folder within the cache, and make it if it is missing."""
    folder = cache_root().joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """Provide an empty folder in the cache, and remove it after the block.

    If this process is killed, the next to ask for such a folder removes it.
    """
    remove_abandoned_temporaries()
    with claimed_folder("tmp") as folder:
        try:
            yield folder
        finally:
            remove_tree(folder)


def remove_abandoned_temporaries() -> None:
    """Remove the temporary folders of processes that were killed."""
    for folder in abandoned_folders("tmp"):
        remove_tree(folder)


@contextmanager
def claimed_folder(area: str) -> Iterator[Path]:
    """Make a folder of a unique name, which counts as abandoned once the block or process ends."""
    folder = cache_folder(area) / f"gpuimg-{os.urandom(6).hex()}"
    with _claim_file(folder) as claim:
        _lock(claim)
        folder.mkdir(mode=0o700)
        yield folder


def abandoned_folders(area: str) -> Iterator[Path]:
    """Yield this user's claimed folders that no process holds any longer.

    Each is claimed while the caller has it, so that two clean-ups never meet.
    """
    for folder in sorted((cache_root() / area).glob(TEMPORARY_NAME)):
        if not os.access(folder, os.W_OK):
            continue
        with _claim_file(folder) as claim:
            if try_lock(claim) and folder.exists():
                yield folder


@contextmanager
def _claim_file(folder: Path) -> Iterator[BinaryIO]:
    """Open the file whose lock says that the folder is in use, and remove it with the folder.

    The kernel drops a lock with its process, so no process id is needed, and none can be mistaken
    for another.
    """
    path = folder.with_suffix(".lock")
    with path.open("ab") as file:
        try:
            yield file
        finally:
            if not folder.exists():
                path.unlink(missing_ok=True)


def keep_from_pruning() -> None:
    """Make `gpuimg cache prune` refuse until this process ends, after waiting for any under way."""
    _shared_claim(cache_folder() / IN_USE)


@contextmanager
def sole_use_if_free() -> Iterator[bool]:
    """Yield whether no other gpuimg needs the packages. If so, none can until the block ends."""
    claim = _shared_claim(cache_folder() / IN_USE)
    try:
        yield try_lock(claim)
    finally:
        _lock(claim, shared=True)  # even a refused attempt gives up the shared lock


@functools.cache
def _shared_claim(path: Path) -> BinaryIO:
    """Open the file with a shared lock, and keep it open until this process ends."""
    file = path.open("a+b")
    _lock(file, shared=True)
    return file


def try_lock(file: BinaryIO) -> bool:
    """Take the file's exclusive lock if that needs no waiting, and tell whether it was taken."""
    try:
        _lock(file, wait=False)
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked(folder: Path, *, waiting: str | None = None) -> Iterator[None]:
    """Run the block while no other process or thread is in one for the same folder.

    `waiting` is the message to print if another is there first.
    """
    with (folder / ".lock").open("ab") as file:
        if waiting and not try_lock(file):
            say(waiting)
        _lock(file)
        yield


def _lock(file: BinaryIO, *, shared: bool = False, wait: bool = True) -> None:
    """Call flock, and explain the failure on a filesystem that has no locks."""
    import fcntl  # Windows lacks it, and the commands that work there take no lock

    kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        fcntl.flock(file, kind if wait else kind | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
            raise
        raise ServiceError(
            f"The filesystem of {cache_root()} has no file locks ({error.strerror}), "
            "and without them two runs could damage each other's files. "
            "Set GPUIMG_CACHE to a folder on a local disk, such as /var/tmp/$USER/gpuimg."
        ) from error


def remove_tree(folder: Path) -> None:
    """Remove as much of the folder as can be, read-only folders too, and follow no link."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_symlink() or not folder.is_dir():
        return
    for parent, subfolders, _ in os.walk(folder):
        for name in subfolders:
            path = Path(parent, name)
            if not path.is_symlink() and path.stat().st_uid == os.getuid():
                path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
