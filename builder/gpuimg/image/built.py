"""The lock that each image was built from, kept by the hash that the image's label states."""

from pathlib import Path

from gpuimg.cache.folders import cache_root
from gpuimg.cache.writing import write_atomically
from gpuimg.engine.protocol import Image
from gpuimg.locking.lock import Lock, fingerprint, format_lock, read_lock


def remember_lock(lock: Lock) -> None:
    write_atomically(_path(fingerprint(lock)), format_lock(lock))


def lock_of(image: Image) -> Lock | None:
    stated = image.labels.get("gpuimg.lock", "").removeprefix("sha256:")
    if not stated.isalnum() or not _path(stated).exists():
        return None
    lock = read_lock(_path(stated))
    return lock if fingerprint(lock) == stated else None


def _path(lock_hash: str) -> Path:
    return cache_root() / "locks" / "built" / f"{lock_hash}.lock"
