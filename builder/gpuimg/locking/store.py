"""Reads and writes every lock that gpuimg stores.

There are four kinds: those that it ships, those that it solved and keeps in the cache, those of the
images that it built or pulled, and those that users commit. A stored lock is handed out as its file
has it, so that its hash depends on that file alone.
"""

import functools
import re
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from gpuimg.cache.folders import cache_root
from gpuimg.cache.writing import write_atomically
from gpuimg.documents import read_document
from gpuimg.errors import InputError
from gpuimg.locking.lock import (
    LOCK_VERSION,
    Lock,
    Packages,
    ToolLock,
    fingerprint,
    format_lock,
    read_lock,
)
from gpuimg.matrix.stack import Stack
from gpuimg.shipped import DATA
from gpuimg.untrusted_paths import is_safely_inside

REQUIREMENTS = DATA / "locks" / "requirements.json"
KEY_DIGITS = 20  # of a wheel's SHA-256, by which REQUIREMENTS lists it

Tool = Literal["apptainer", "basics", "embedded-engine", "simulator", "utilities"]


def tool_path(tool: Tool) -> Path:
    """Return the path of the shipped lock of one of gpuimg's own tools."""
    return DATA / "locks" / f"{tool}.lock"


@functools.cache
def tool_packages(tool: Tool) -> Packages:
    """Return the locked packages of one of gpuimg's own tools."""
    return read_document(tool_path(tool), ToolLock, version=LOCK_VERSION).packages


@functools.cache
def shipped_requirements() -> dict[str, list[str]]:
    """Return what each wheel of the shipped stacks requires, by the start of its SHA-256.

    It spares locking a project about 100 requests.
    """
    return msgspec.json.decode(REQUIREMENTS.read_bytes(), type=dict[str, list[str]])


def shipped_path(stack: Stack) -> Path:
    """Return where the stack's shipped lock is, if gpuimg ships one."""
    return DATA / "locks" / f"{stack.name}.lock"


def shipped_wheels(series: str) -> Packages:
    """Return the packages from PyPI in the shipped lock of a series on scratch, if there is one."""
    path = DATA / "locks" / f"tf{series}-scratch.lock"
    if not path.exists():
        return ()
    layers = read_lock(path).layers
    return tuple(
        package for package in (*layers.cuda, *layers.tensorflow) if package.index == "pypi"
    )


def stack_lock(stack: Stack, base_image: str | None) -> Lock | None:
    """Return the stack's lock from the cache or else the shipped one, on that base image.

    A lock counts only if it was solved from the stack's present recipe.
    """
    paths = [_cached_path(stack, base_image), _cached_path(stack, stack.image), shipped_path(stack)]
    for path in paths:
        if not path.exists():
            continue
        lock = read_lock(path)
        if lock.stack.recipe != stack.recipe:
            continue
        if lock.stack.with_facts_of(stack) != stack:  # the same packages now make another image
            lock = replace(lock, stack=stack)
        return lock.on_base(base_image)
    return None


def cache_stack_lock(lock: Lock) -> Path:
    """Save a stack's lock in the cache, where `stack_lock` finds it, and return its path."""
    path = _cached_path(lock.stack, lock.base_image)
    write_atomically(path, format_lock(lock))
    return path


def _cached_path(stack: Stack, base_image: str | None) -> Path:
    """Return where the cache keeps a stack's lock.

    Each recipe and base image has its own file, so that a changed row of the matrix, or another
    base, never meets a stale lock.
    """
    key = fingerprint([stack.recipe, base_image])[:12]
    return cache_root() / "locks" / f"{stack.name}-{key}.lock"


def read_lock_at(path: Path) -> Lock | None:
    """Read the lock at a path in the user's repository, or return None if there is none."""
    if not path.exists():
        return None
    if not is_safely_inside(path, path.parent):
        raise InputError(f"{path} is a link out of the project. Run `gpuimg lock` to replace it.")
    try:
        return read_lock(path)
    except InputError as error:
        raise InputError(f"{error}\n`gpuimg lock` writes it anew.") from error


def read_lock_to_replace(path: Path) -> Lock | None:
    """Read a lock that is about to be written anew, for which a damaged one counts as none."""
    try:
        return read_lock_at(path)
    except InputError:
        return None


def write_lock_at(path: Path, lock: Lock) -> Path:
    """Write a lock at a path in the user's repository, and return the path.

    A link is replaced and not followed, since it came with the repository.
    """
    write_atomically(path, format_lock(lock))
    return path


def remember_built(lock: Lock) -> None:
    """Save the lock of an image that was built or pulled just now, for `built_lock` to find."""
    write_atomically(built_path(lock.digest), format_lock(lock))


def built_lock(digest: str | None) -> Lock | None:
    """Return the saved lock whose hash an image's label states, if there is one."""
    # The digest comes from an image's label, and becomes part of a path.
    if digest is None or not re.fullmatch("sha256:[0-9a-f]{64}", digest):
        return None
    path = built_path(digest)
    if not path.exists():
        return None
    lock = read_lock(path)
    return lock if lock.digest == digest else None


def built_path(digest: str) -> Path:
    """Return where the lock of a built or pulled image is saved."""
    return cache_root() / "locks" / "built" / f"{digest.removeprefix('sha256:')}.lock"


def cached_since_build(built: Lock) -> Lock | None:
    """Return the lock that `gpuimg lock` has cached for the stack since that image came, if any.

    An image that was pulled later overrules it.
    """
    path = _cached_path(built.stack, built.base_image)
    if path.exists() and path.stat().st_mtime_ns > built_path(built.digest).stat().st_mtime_ns:
        return read_lock(path)
    return None
