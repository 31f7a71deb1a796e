"""Fetches and unpacks real packages for the scripts beside it."""

import json
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gpuimg.cache.folders import cache_folder
from gpuimg.locking.conda import CondaSolver
from gpuimg.locking.fetch import cached_path, fetch, unpacked
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import Lock, Package, read_lock
from gpuimg.locking.wheels import WheelSolver
from gpuimg.shipped import DATA

INDEXES = Indexes()
GPUIMG = [sys.executable, "-m", "gpuimg"]


def shipped_lock(stack: str) -> Lock:
    return read_lock(DATA / "locks" / f"{stack}.lock")


def find(requirement: str, *, stack: str = "tf2.22-scratch") -> Package:
    """A wheel for that stack's Python where the requirement has `==`, else a conda package."""
    recipe = shipped_lock(stack).stack.recipe
    assert recipe is not None
    if "==" in requirement:
        return WheelSolver(INDEXES, recipe).alone([requirement])[0]
    return CondaSolver(INDEXES.settings, glibc=recipe.glibc, date=recipe.system_date).alone(
        [requirement]
    )[0]


@contextmanager
def files_of(package: Package) -> Iterator[Path]:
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


def ask_gpuimg(*arguments: str) -> dict[str, Any]:
    answer: dict[str, Any] = json.loads(
        subprocess.run([*GPUIMG, *arguments, "--json"], stdout=subprocess.PIPE).stdout
    )
    if "error" in answer:
        sys.exit(1)  # gpuimg has said why
    return answer


def built(target: str) -> str:
    [image] = ask_gpuimg("build", target, "--driver=any")["images"]
    return str(image["tag"] or sys.exit(f"{target} failed its build"))
