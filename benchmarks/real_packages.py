"""Fetches and unpacks real packages for the scripts beside it."""

import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gpuimg.cache.folders import cache_folder
from gpuimg.locking.conda import CondaSolver
from gpuimg.locking.fetch import cached_path, fetch, unpacked
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import Lock, Package, read_lock
from gpuimg.locking.wheels import WheelSolver
from gpuimg.shipped import DATA

INDEXES = Indexes()


def shipped_lock(stack: str) -> Lock:
    """Return the shipped lock of the stack of that name."""
    return read_lock(DATA / "locks" / f"{stack}.lock")


def find_package(requirement: str, *, stack: str = "tf2.22-scratch") -> Package:
    """Return a wheel for the stack's Python if the requirement has `==`, else a conda package."""
    recipe = shipped_lock(stack).stack.recipe
    assert recipe is not None
    if "==" in requirement:
        return WheelSolver(INDEXES, recipe).alone([requirement])[0]
    conda = CondaSolver(INDEXES.settings, glibc=recipe.glibc, date=recipe.system_date)
    return conda.alone([requirement])[0]


@contextmanager
def files_of(package: Package) -> Iterator[Path]:
    """Fetch a wheel or a conda package, and provide a temporary folder with its files."""
    fetch([package], INDEXES)
    if package.index != "pypi":
        with unpacked(package) as folder:
            yield folder
        return
    with (
        tempfile.TemporaryDirectory(dir=cache_folder("tmp")) as name,
        zipfile.ZipFile(cached_path(package)) as wheel,
    ):
        wheel.extractall(name)
        yield Path(name)
