"""Installs the project itself, as editable, into a folder that lasts between runs.

An install in the image would lose its metadata and compiled extensions under the mount of the
project's folder.
"""

import textwrap
from dataclasses import replace
from pathlib import Path

from gpuimg.cache.folders import cache_folder, locked
from gpuimg.cache.writing import write_atomically
from gpuimg.console import last_lines, say_detail
from gpuimg.engine.protocol import ContainerSpec, Engine
from gpuimg.errors import InputError
from gpuimg.locking.lock import fingerprint
from gpuimg.progress import stage
from gpuimg.run.container import run_project_code
from gpuimg.run.mounts import WORKSPACE
from gpuimg.untrusted_paths import real_path

INSTALL_PREFIX = "/opt/installed"

_MOST_SECONDS = 4 * 3600  # it may compile custom ops
_SETUP_FILES = ("setup.py", "setup.cfg", "pyproject.toml")
# `git clean` removes these along with the extensions, which then need building again.
_METADATA = ("*.egg-info", "src/*.egg-info")
_PIP_INSTALL = (
    "python -m pip install --user --no-index --no-deps --no-build-isolation --no-cache-dir "
    "--no-warn-script-location"
)


def with_project_installed(
    engine: Engine, container: ContainerSpec, *, reinstall: bool, for_check: bool = False
) -> ContainerSpec:
    """Return the container with the project's install mounted.

    It installs first if that is missing or outdated, or with `again`. The project's check has an
    install of its own, since `pip install --user` in a run adds to that of runs.
    """
    folder = container.mounts[WORKSPACE]
    if not any((folder / name).exists() for name in _SETUP_FILES):
        raise InputError(
            f"{folder} has no setup.py or pyproject.toml, so it cannot be installed. "
            "Do without `install`; to import its modules from anywhere, set the variable "
            f"PYTHONPATH={WORKSPACE}."
        )
    install = cache_folder("installs", fingerprint([str(folder), container.image, for_check])[:16])
    (install / "files").mkdir(exist_ok=True)
    # Unlike PYTHONPATH, a user site honours the .pth files of an editable install.
    user_site = {"PYTHONUSERBASE": INSTALL_PREFIX, "PYTHONNOUSERSITE": ""}
    container = replace(
        container,
        environment={**container.environment, **user_site},
        mounts={**container.mounts, INSTALL_PREFIX: real_path(install / "files")},
    )
    stamp = install / "installed"
    with locked(install):
        if reinstall or not stamp.exists() or stamp.read_text() != _setup_fingerprint(folder):
            stamp.unlink(missing_ok=True)
            _install(engine, container)
            write_atomically(stamp, _setup_fingerprint(folder))
    return container


def _setup_fingerprint(folder: Path) -> str:
    """Return a fingerprint that changes when the project needs installing again."""
    setup_files = [folder / name for name in _SETUP_FILES]
    times = {path.name: path.stat().st_mtime_ns for path in setup_files if path.exists()}
    has_metadata = [any(folder.glob(pattern)) for pattern in _METADATA]
    return fingerprint([times, has_metadata])


def _install(engine: Engine, container: ContainerSpec) -> None:
    # The project may itself be a package that the image holds pip to a release of, such as Keras.
    environment = {**container.environment, "PIP_CONSTRAINT": "/dev/null"}
    offline = replace(
        container, environment=environment, network="none", terminal=False, skip_entrypoint=True
    )
    command = [*_PIP_INSTALL.split(), "--editable", WORKSPACE]
    with stage("Installing the project itself"):
        result = run_project_code(engine, offline, command, _MOST_SECONDS)
    say_detail(result.stdout)
    if result.returncode:
        output = textwrap.indent(last_lines(result.stderr, 25), "    ")
        raise InputError(
            f"The project could not be installed:\n{output}\n"
            "Its setup has no network, so add what it needs to `packages` or `system` in "
            "gpuimg.yaml and build again. "
            "If it takes its version from git, add `.git:ro` to `mounts` under `run` there. "
            "--no-install runs without it, and --verbose shows all that pip said."
        )
