"""Which lock a target is built from: the copy kept in the cache, else the shipped one, else a new one."""

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gpuimg.cache.folders import cache_root
from gpuimg.cache.writing import write_atomically
from gpuimg.locking.lock import Lock, fingerprint, format_lock, read_lock
from gpuimg.matrix.stack import Stack
from gpuimg.shipped import DATA

if TYPE_CHECKING:
    from gpuimg.locking.indexes import Indexes


def shipped_path(stack: Stack) -> Path:
    return DATA / "locks" / f"{stack.name}.lock"


def kept_path(stack: Stack, base_image: str | None) -> Path:
    """One file for each recipe and base image, so that a changed row or another base never meets a stale lock."""
    return cache_root() / "locks" / f"{stack.name}-{fingerprint([stack.recipe, base_image])[:12]}.lock"


def keep(lock: Lock) -> Path:
    path = kept_path(lock.stack, lock.base_image)
    write_atomically(path, format_lock(lock))
    return path


def on_base(lock: Lock, base_image: str | None) -> Lock:
    return lock if lock.base_image == base_image else replace(lock, base_image=base_image, base_digest=None)


def stored_lock(stack: Stack, base_image: str | None) -> Lock | None:
    for path in (kept_path(stack, base_image), kept_path(stack, stack.image), shipped_path(stack)):
        if path.exists() and (lock := read_lock(path)).stack.recipe == stack.recipe:
            return on_base(replace(lock, stack=stack), base_image)
    return None


def find_lock(stack: Stack, base_image: str | None, indexes: "Indexes") -> Lock:
    if lock := stored_lock(stack, base_image):
        return lock

    from gpuimg.locking.solve import solve_lock

    lock = solve_lock(stack, indexes)
    keep(lock)
    return on_base(lock, base_image)
