"""Describes the container of `gpuimg run` to editors, as .devcontainer/devcontainer.json."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gpuimg.cache.writing import write_atomically
from gpuimg.engine.protocol import ContainerSpec, Engine
from gpuimg.engine.run_options import access_options, mount_option
from gpuimg.errors import InputError
from gpuimg.locking.lock import fingerprint
from gpuimg.run.confinement import confine
from gpuimg.run.editable_install import INSTALL_PREFIX
from gpuimg.run.git_entries import shallow_git_entries
from gpuimg.run.mounts import WORKSPACE

_VERSION = 1


def devcontainer_path(folder: Path) -> Path:
    """Return where to write the file. Refuse if the user's own work is there."""
    path = folder / ".devcontainer" / "devcontainer.json"
    if path.parent.is_symlink() or (os.path.lexists(path) and not _is_unedited(path)):
        raise InputError(
            f"{path} is a link, was edited or is not gpuimg's. "
            "Move it away to have a new one written."
        )
    return path


def write_devcontainer(
    path: Path, engine: Engine, tag: str, container: ContainerSpec, ports: Iterable[int]
) -> None:
    """Write the file from which an editor starts this container."""
    container = confine(container, shallow_git_entries(container.mounts[WORKSPACE]), show_git=True)
    mounts = {inside: mount_option(container, inside) for inside in container.mounts}
    for text in (*mounts.values(), *container.environment.values()):
        if text and "${" in text:
            raise InputError(
                f"An editor would take {text!r} for a variable of this machine. "
                "Write it without `${`."
            )
    workspace_mount = mounts.pop(WORKSPACE)

    run_arguments = ["--pull=never", *access_options(engine, container)]
    if container.network:
        run_arguments.append(f"--network={container.network}")
    run_arguments += container.engine_options

    container_variables = {
        name: f"${{localEnv:{name}}}" if value is None else value
        for name, value in container.environment.items()
    }
    editor_variables = {}
    if INSTALL_PREFIX in mounts:
        editor_variables["PATH"] = f"{INSTALL_PREFIX}/bin:${{containerEnv:PATH}}"

    content = {
        "name": tag,
        "image": tag,
        "workspaceFolder": WORKSPACE,
        "workspaceMount": workspace_mount,
        "mounts": list(mounts.values()),
        "runArgs": run_arguments,
        "updateRemoteUserUID": False,
        "containerEnv": container_variables,
        "remoteEnv": editor_variables,
        "forwardPorts": list(ports),
    }
    write_atomically(path, json.dumps(_with_checksum(content), indent=2, ensure_ascii=False) + "\n")


def _with_checksum(content: dict[str, Any]) -> dict[str, Any]:
    """Return the settings with their fingerprint, by which gpuimg later sees an edit."""
    settings = {key: value for key, value in content.items() if key != "customizations"}
    checksum = {"version": _VERSION, "sha256": fingerprint(settings)}
    return settings | {"customizations": {"gpuimg": checksum}}


def _is_unedited(path: Path) -> bool:
    """Return whether the file is as gpuimg wrote it."""
    if not path.is_file() or path.is_symlink():
        return False
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        return False
    return isinstance(content, dict) and content == _with_checksum(content)
