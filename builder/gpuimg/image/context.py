"""Writes the folders that an engine builds from."""

import inspect
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from gpuimg.cache.folders import cache_folder, locked, temporary_folder
from gpuimg.engine.protocol import BuildContext
from gpuimg.image import glibc
from gpuimg.image.adaptations.build_files import sources_by_folder
from gpuimg.image.basics import basic_packages, basics_inputs, write_basics
from gpuimg.image.finishing import finishing_sources
from gpuimg.image.output_folder import copy_keeping_edits
from gpuimg.image.render import COMPAT, TOOLS, package_stages, render_dockerfile
from gpuimg.image.selftest_layer import selftest_archive
from gpuimg.locking.fetch import cached_path, fetch, unpacked
from gpuimg.locking.indexes import Indexes, in_parallel
from gpuimg.locking.lock import Lock, Package, Packages, fingerprint


def write_standalone_context(lock: Lock, dockerfile: str, indexes: Indexes, folder: Path) -> None:
    """Write a folder that plain `docker build` or `podman build` builds, downloads included."""
    fetch([*lock.layers.bootstrap, *basic_packages(lock.stack.base)], indexes)
    with temporary_folder() as draft:
        _write_context(lock, dockerfile, draft)
        copy_keeping_edits(draft, folder)


@contextmanager
def offline_context(
    lock: Lock, indexes: Indexes, source: str | None = None
) -> Iterator[BuildContext]:
    """Yield a temporary context whose stages of packages are links into the cache."""
    fetch([*lock.layers.packages, *basic_packages(lock.stack.base)], indexes)
    with temporary_folder() as temporary:
        stages = {}
        for stage in package_stages(lock).values():
            stages[stage.name] = temporary / stage.name
            _link_packages(stage.packages, temporary / stage.name)
        _write_context(lock, render_dockerfile(lock, source=source), temporary / "context")
        yield BuildContext(temporary / "context", stages, network=lock.has_unlocked_steps)


def _link_packages(packages: Packages, folder: Path) -> None:
    """Fill a new folder with hard links to the cache's packages.

    The modes are fixed, since Podman writes a hash of what a step mounts, modes included, into the
    image.
    """
    folder.mkdir()
    for package in packages:
        try:
            os.link(cached_path(package), folder / package.file)
        except OSError:  # the homes of many clusters have no hard links
            shutil.copyfile(cached_path(package), folder / package.file)
        (folder / package.file).chmod(0o644)
    folder.chmod(0o755)


def _write_context(lock: Lock, dockerfile: str, folder: Path) -> None:
    """Write the Dockerfile, and all that it needs but the stages of packages."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "Dockerfile").write_text(dockerfile, encoding="utf-8")
    (folder / "selftest.tar").write_bytes(selftest_archive(lock))
    tools = folder / "tools"
    _copy_scripts(TOOLS, tools)
    for name, files in sources_by_folder(lock.stack).items():
        _write_scripts(files, folder / name)
    if lock.project and lock.project.compat:
        _copy_scripts([COMPAT], folder / "compat")
    _write_scripts(finishing_sources(lock), folder / "finishing")
    base = lock.stack.base
    basics = _made_once("basics", basics_inputs(base), partial(write_basics, base))
    shutil.copyfile(basics, folder / "finishing/basics.tar").chmod(0o644)

    inputs = [lock.layers.bootstrap, inspect.getsource(glibc)]
    bootstrap = _made_once("bootstrap", inputs, partial(_unpack_bootstrap, lock.layers.bootstrap))
    shutil.copytree(bootstrap / "tools", tools, dirs_exist_ok=True)
    for archive in bootstrap.glob("*.tar"):
        shutil.copyfile(archive, folder / archive.name)


def _made_once(name: str, inputs: object, make: Callable[[Path], None]) -> Path:
    """Return the file or folder that `make` writes. Unpacking is slow, so the cache keeps it."""
    kept = cache_folder("metadata") / f"{name}-{fingerprint(inputs)}"
    with locked(kept.parent):
        if not kept.exists():
            with temporary_folder() as temporary:
                make(temporary / name)
                (temporary / name).rename(kept)
    return kept


def _unpack_bootstrap(packages: Packages, folder: Path) -> None:
    """Fill a new folder with the programs that unpack packages, and with glibc.tar."""
    folder.mkdir()
    _write_scripts({}, folder / "tools")

    def unpack(package: Package) -> None:
        with unpacked(package) as files:
            if package.name.startswith("sysroot"):
                glibc.write_glibc_layer(files, folder / "glibc.tar")
            else:
                _copy_binary(files / "bin" / package.name, folder / "tools")

    in_parallel(unpack, packages)


def _copy_scripts(scripts: Iterable[Path], folder: Path) -> None:
    _write_scripts({script.name: script.read_text("utf-8") for script in scripts}, folder)


def _write_scripts(texts: Mapping[str, str], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    folder.chmod(0o755)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
        (folder / name).chmod(0o755)


def _copy_binary(program: Path, folder: Path) -> None:
    shutil.copyfile(program, folder / program.name).chmod(0o755)
