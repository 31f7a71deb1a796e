"""Every lock that gpuimg stores: those that it ships, those kept in the cache, those of images, and a project's.

A stored lock is handed out as its file has it, so that its hash depends on that file alone.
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
from gpuimg.edge import is_within_edge
from gpuimg.errors import InputError
from gpuimg.locking.lock import (
    LOCK_VERSION,
    Layers,
    Lock,
    Packages,
    ToolLock,
    fingerprint,
    format_lock,
    read_lock,
)
from gpuimg.matrix.stack import Stack
from gpuimg.shipped import DATA

PROJECT_LOCK = "gpuimg.lock"
REQUIREMENTS = DATA / "locks" / "requirements.json"
KEY_DIGITS = 20

Tool = Literal["apptainer", "embedded-engine", "simulator", "utilities"]


def tool_path(tool: Tool) -> Path:
    return DATA / "locks" / f"{tool}.lock"


def tool_packages(tool: Tool) -> Packages:
    return read_document(tool_path(tool), ToolLock, version=LOCK_VERSION).packages


@functools.cache
def shipped_requirements() -> dict[str, list[str]]:
    """What each wheel of the shipped stacks requires, by the start of its SHA-256. It spares a project 100 requests."""
    return msgspec.json.decode(REQUIREMENTS.read_bytes(), type=dict[str, list[str]])


def shipped_path(stack: Stack) -> Path:
    return DATA / "locks" / f"{stack.name}.lock"


def shipped_wheels(series: str) -> Packages:
    path = DATA / "locks" / f"tf{series}-scratch.lock"
    layers = read_lock(path).layers if path.exists() else Layers()
    return tuple(
        package for package in (*layers.cuda, *layers.tensorflow) if package.index == "pypi"
    )


def stack_lock(stack: Stack, base_image: str | None) -> Lock | None:
    """The one kept in the cache, else the shipped one, provided that it was solved from the stack's recipe."""
    for path in (
        _kept_path(stack, base_image),
        _kept_path(stack, stack.image),
        shipped_path(stack),
    ):
        if path.exists() and (lock := read_lock(path)).stack.recipe == stack.recipe:
            if lock.stack.with_facts_of(stack) != stack:  # the same packages now make another image
                lock = replace(lock, stack=stack)
            return lock.on_base(base_image)
    return None


def keep(lock: Lock) -> Path:
    path = _kept_path(lock.stack, lock.base_image)
    write_atomically(path, format_lock(lock))
    return path


def _kept_path(stack: Stack, base_image: str | None) -> Path:
    """One file for each recipe and base image, so that a changed row or another base never meets a stale lock."""
    return (
        cache_root() / "locks" / f"{stack.name}-{fingerprint([stack.recipe, base_image])[:12]}.lock"
    )


def further_lock_path(folder: Path, stack: Stack) -> Path:
    """Where a project keeps its lock for another stack than that of gpuimg.lock."""
    return folder / f"gpuimg.{stack.name}{'-devel' if stack.brings_nvcc else ''}.lock"


def committed_lock(path: Path) -> Lock | None:
    """One of a project's."""
    if not path.exists():
        return None
    if not is_within_edge(path, path.parent):
        raise InputError(f"{path} is a link out of the project. Run `gpuimg lock` to replace it.")
    try:
        return read_lock(path)
    except InputError as error:
        raise InputError(f"{error}\n`gpuimg lock` writes it anew.") from error


def commit(path: Path, lock: Lock) -> Path:
    """A link is replaced and not followed, since it came with the repository."""
    write_atomically(path, format_lock(lock))
    return path


def remember_built(lock: Lock) -> None:
    """For an image that was built or pulled just now."""
    write_atomically(built_path(lock.digest), format_lock(lock))


def built_lock(digest: str | None) -> Lock | None:
    """The lock whose hash an image's label states."""
    if (
        digest is None
        or not re.fullmatch("sha256:[0-9a-f]{64}", digest)
        or not built_path(digest).exists()
    ):
        return None
    lock = read_lock(built_path(digest))
    return lock if lock.digest == digest else None


def built_path(digest: str) -> Path:
    return cache_root() / "locks" / "built" / f"{digest.removeprefix('sha256:')}.lock"


def kept_since(built: Lock) -> Lock | None:
    """The lock that `gpuimg lock` has kept for the stack since that image came. An image pulled later overrules it."""
    path = _kept_path(built.stack, built.base_image)
    if path.exists() and path.stat().st_mtime_ns > built_path(built.digest).stat().st_mtime_ns:
        return read_lock(path)
    return None
