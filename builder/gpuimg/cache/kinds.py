"""Lists the files that gpuimg keeps in its cache, by kind.

The patterns are narrow, because GPUIMG_CACHE may name a folder that also holds the user's own
files.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gpuimg.cache.folders import TEMPORARY_NAME, cache_root, remove_tree


def _hex(digits: int) -> str:
    """Return the glob pattern of that many hexadecimal digits."""
    return "[0-9a-f]" * digits


@dataclass(frozen=True)
class Kind:
    """Describes one kind of thing that `gpuimg cache` shows and prunes."""

    holds: str  # a description for the user
    patterns: tuple[str, ...] = ()  # globs within the cache; none for what the engine keeps
    pruned_by_default: bool = False  # it is pruned unasked, since that costs only time
    mounted: bool = False  # a running container may be using it

    def paths(self) -> list[Path]:
        """Return the files and folders of this kind that are in the cache now."""
        found: set[Path] = set()
        for pattern in self.patterns:
            found.update(cache_root().glob(pattern.format(uid=os.getuid())))
        return sorted(found)


KINDS = {
    "packages": Kind("Downloads", (f"packages/{_hex(64)}",), pruned_by_default=True),
    "metadata": Kind(
        "What locking read from indexes",
        (
            f"repodata/{_hex(8)}.*",
            "repodata/shards-v[0-9]*",
            f"metadata/*{_hex(64)}",
            "metadata/uv",
        ),
        pruned_by_default=True,
    ),
    "compiled": Kind(
        "GPU code that builds on Podman have compiled",
        (f"compiled/*/{_hex(64)}",),
        pruned_by_default=True,
    ),
    "logs": Kind(
        "What the engine printed in each build", ("logs/gpuimg-[0-9]*.log",), pruned_by_default=True
    ),
    "temporary": Kind(
        "Folders of runs that are under way or were killed",
        (f"tmp/{TEMPORARY_NAME}",),
        pruned_by_default=True,
    ),
    "untagged": Kind("Images that failed or were replaced", pruned_by_default=True),
    "build-cache": Kind(
        "What Docker keeps of gpuimg's builds, besides their images", pruned_by_default=True
    ),
    "images": Kind("Images of targets and projects"),
    "installs": Kind("Projects' installs of themselves", (f"installs/{_hex(16)}",), mounted=True),
    "homes": Kind(
        "Your homes in `gpuimg run`",
        (
            "homes/{uid}-gpuimg*",
            "mounted/init.py",
            "mounted/empty-file",
            "mounted/empty-folder",
        ),
        mounted=True,
    ),
    "locks": Kind(
        "Locks that you made or built from",
        (f"locks/tf*-{_hex(12)}.lock", f"locks/built/{_hex(64)}.*", f"edits/{_hex(16)}"),
    ),
    "receipts": Kind("Receipts of tests and sweeps", (f"receipts/{_hex(64)}", "sweep/tf*.json")),
    "trust": Kind("What you agreed to with --trust", (f"trust/{_hex(64)}.yaml",)),
    "simulator": Kind(
        "The simulated card, its compiler and its kernels",
        (
            f"simulator/{_hex(12)}",
            f"simulator/programs-{_hex(12)}",
            "simulator/.lock",
            f"kernels/{_hex(64)}.so",
        ),
        mounted=True,
    ),
    "apptainer": Kind(
        "What writes SIF files", (f"apptainer/programs-{_hex(12)}", "apptainer/.lock")
    ),
    "engine": Kind(
        "The embedded Podman, with all its images",
        (
            f"engine/programs-{_hex(12)}",
            "engine/storage",
            "engine/podman",
            "engine/containers.conf",
            "engine/.lock",
        ),
        mounted=True,
    ),
}


def disk_use(paths: Iterable[Path]) -> int:
    """Return the bytes in the files that can be read, counting each hard-linked file once."""
    sizes = {}
    for path in paths:
        for status in _file_statuses(path):
            sizes[status.st_dev, status.st_ino] = status.st_size
    return sum(sizes.values())


def _file_statuses(path: Path) -> Iterator[os.stat_result]:
    """Yield the status of the file, or of each file below the folder. It follows no link.

    It stays on one file system, since a container's mounted root shows its image's files again.
    """
    try:
        top = path.lstat()
    except OSError:
        return
    if not stat.S_ISDIR(top.st_mode):
        yield top
        return
    folders = [str(path)]  # a Path for each of an engine's files would cost more than its status
    while folders:
        for entry in _entries(folders.pop()):
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError:
                continue
            if not stat.S_ISDIR(status.st_mode):
                yield status
            elif status.st_dev == top.st_dev:
                folders.append(entry.path)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def remove(path: Path) -> None:
    """Remove a file, a link or a whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        remove_tree(path)
    else:
        path.unlink(missing_ok=True)
