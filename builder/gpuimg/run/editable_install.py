"""Installs the project itself, as editable, into a folder that lasts between runs.

An install in the image would lose its metadata and compiled extensions under the mount of the project's folder.
"""

import textwrap
from dataclasses import replace
from pathlib import Path

from gpuimg.cache.folders import cache_folder, locked
from gpuimg.cache.writing import write_atomically
from gpuimg.console import say_detail
from gpuimg.edge import real_path
from gpuimg.engine.protocol import ContainerSpec, Engine
from gpuimg.errors import InputError
from gpuimg.locking.lock import fingerprint
from gpuimg.progress import stage
from gpuimg.project.inside import last_lines
from gpuimg.run.container import run_unasked
from gpuimg.run.mounts import WORKSPACE

PREFIX = "/opt/installed"

_MOST_SECONDS = 4 * 3600  # it may compile custom ops
_SETUP_FILES = ("setup.py", "setup.cfg", "pyproject.toml")
_METADATA = ("*.egg-info", "src/*.egg-info")  # which `git clean` removes, along with the extensions
_PIP = "python -m pip install --user --no-index --no-deps --no-build-isolation --no-cache-dir --no-warn-script-location"


def with_project_installed(
    engine: Engine, container: ContainerSpec, *, again: bool, for_check: bool = False
) -> ContainerSpec:
    """The check has an install of its own, since `pip install --user` in a run adds to that of runs."""
    folder = container.mounts[WORKSPACE]
    if not any((folder / name).exists() for name in _SETUP_FILES):
        raise InputError(
            f"{folder} has no setup.py or pyproject.toml, so it cannot be installed. Do without `install`; "
            f"to import its modules from anywhere, set the variable PYTHONPATH={WORKSPACE}."
        )
    place = cache_folder("installs", fingerprint([str(folder), container.image, for_check])[:16])
    (place / "files").mkdir(exist_ok=True)
    # Unlike PYTHONPATH, a user site honours the .pth files of an editable install.
    environment = {**container.environment, "PYTHONUSERBASE": PREFIX, "PYTHONNOUSERSITE": ""}
    container = replace(
        container,
        environment=environment,
        mounts={**container.mounts, PREFIX: real_path(place / "files")},
    )
    stamp = place / "installed"
    with locked(place):
        if again or not stamp.exists() or stamp.read_text() != _state(folder):
            stamp.unlink(missing_ok=True)
            _install(engine, container)
            write_atomically(stamp, _state(folder))
    return container


def _state(folder: Path) -> str:
    times = {
        path.name: path.stat().st_mtime_ns
        for name in _SETUP_FILES
        if (path := folder / name).exists()
    }
    return fingerprint([times, [any(folder.glob(pattern)) for pattern in _METADATA]])


def _install(engine: Engine, container: ContainerSpec) -> None:
    offline = replace(container, network="none", terminal=False, skip_entrypoint=True)
    with stage("Installing the project itself"):
        result = run_unasked(
            engine, offline, [*_PIP.split(), "--editable", WORKSPACE], _MOST_SECONDS
        )
    say_detail(result.stdout)
    if result.returncode:
        raise InputError(
            f"The project could not be installed:\n{textwrap.indent(last_lines(result.stderr, 25), '    ')}\n"
            "Its setup has no network, so add what it needs to `packages` or `system` in gpuimg.yaml and build again. "
            "If it takes its version from git, add `.git:ro` to `mounts` under `run` there. "
            "--no-install runs without it, and --verbose shows all that pip said."
        )
