"""Refuses a build that would fill the disk, before it starts."""

import shutil
from collections import Counter
from pathlib import Path

from gpuimg.cache.folders import cache_folder
from gpuimg.console import human_size
from gpuimg.engine.protocol import Engine
from gpuimg.errors import ServiceError
from gpuimg.locking.fetch import bytes_to_download
from gpuimg.locking.lock import Lock

# Packages unpack to about three times their size, and the engine holds its own copy of them while
# it builds.
_STORAGE_PER_PACKAGE_BYTE = 4
# Allowances, since the size of a base is unknown until it has been pulled.
_BASE_ALLOWANCE = {"scratch": 0, "cuda": 8_000_000_000, "ngc": 20_000_000_000}


def storage_needed(lock: Lock, *, has_base: bool) -> int:
    """Return about how many bytes of the engine's storage the build takes."""
    base = 0 if has_base else _BASE_ALLOWANCE[lock.stack.base]
    return base + _STORAGE_PER_PACKAGE_BYTE * sum(package.size for package in lock.layers.packages)


def check_free_space(lock: Lock, engine: Engine) -> None:
    """Refuse the build if the cache's disk or the engine's, which may be one, lacks the room."""
    has_base = not lock.pinned_base or engine.inspect(lock.pinned_base) is not None
    needs_by_folder = Counter({cache_folder(): bytes_to_download(lock.layers.packages)})
    if storage := _nearest_readable(engine.storage):
        needs_by_folder[storage] += storage_needed(lock, has_base=has_base)
    needs_by_device: Counter[int] = Counter()
    for folder, size in needs_by_folder.items():
        needs_by_device[folder.stat().st_dev] += size
    for folder in needs_by_folder:
        needed = needs_by_device[folder.stat().st_dev]
        free = shutil.disk_usage(folder).free
        if free < needed:
            raise ServiceError(
                f"This build needs about {human_size(needed)} on the disk of {folder}, "
                f"which has {human_size(free)} free. "
                f"Free some space (`{engine.executable} system prune`), "
                "or set GPUIMG_CACHE to a larger disk."
            )


def _nearest_readable(storage: Path) -> Path | None:
    """Return the engine's folder, or the nearest one above it that this user may look at.

    The result is None where the engine runs on another machine, whose disk cannot be seen from
    here.
    """
    try:
        return storage if storage.exists() else None
    except PermissionError:
        return _nearest_readable(storage.parent)
