"""Describes the container of `gpuimg run` to editors, as .devcontainer/devcontainer.json."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gpuimg.cache.writing import write_atomically
from gpuimg.engine.commands import access_options, mount_option
from gpuimg.engine.protocol import ContainerSpec, Engine
from gpuimg.errors import InputError
from gpuimg.locking.lock import fingerprint
from gpuimg.run.confinement import confined
from gpuimg.run.editable_install import PREFIX
from gpuimg.run.git_entries import shallow_git_entries
from gpuimg.run.mounts import WORKSPACE

_VERSION = 1


def devcontainer_path(folder: Path) -> Path:
    """Refuses to name a file that holds the user's own work."""
    path = folder / ".devcontainer" / "devcontainer.json"
    if path.parent.is_symlink() or (os.path.lexists(path) and not _is_as_written(path)):
        raise InputError(
            f"{path} is a link, was edited or is not gpuimg's. Move it away to have a new one written."
        )
    return path


def write_devcontainer(
    path: Path, engine: Engine, tag: str, container: ContainerSpec, ports: Iterable[int]
) -> None:
    container = confined(
        container, shallow_git_entries(container.mounts[WORKSPACE]), shows_git=True
    )
    mounts = {inside: mount_option(container, inside) for inside in container.mounts}
    for text in (*mounts.values(), *filter(None, container.environment.values())):
        if "${" in text:
            raise InputError(
                f"An editor would take {text!r} for a variable of this machine. Write it without `${{`."
            )
    network = [f"--network={container.network}"] if container.network else []
    content: dict[str, Any] = {
        "name": tag,
        "image": tag,
        "workspaceFolder": WORKSPACE,
        "workspaceMount": mounts.pop(WORKSPACE),
        "mounts": list(mounts.values()),
        "runArgs": [
            "--pull=never",
            *access_options(engine, container),
            *network,
            *container.engine_options,
        ],
        "updateRemoteUserUID": False,
        "containerEnv": {
            name: f"${{localEnv:{name}}}" if value is None else value
            for name, value in container.environment.items()
        },
        "remoteEnv": {"PATH": f"{PREFIX}/bin:${{containerEnv:PATH}}"} if PREFIX in mounts else {},
        "forwardPorts": list(ports),
    }
    write_atomically(path, json.dumps(_sealed(content), indent=2, ensure_ascii=False) + "\n")


def _sealed(content: dict[str, Any]) -> dict[str, Any]:
    settings = {key: value for key, value in content.items() if key != "customizations"}
    return settings | {
        "customizations": {"gpuimg": {"version": _VERSION, "sha256": fingerprint(settings)}}
    }


def _is_as_written(path: Path) -> bool:
    try:
        content = (
            json.loads(path.read_bytes()) if path.is_file() and not path.is_symlink() else None
        )
    except (ValueError, RecursionError):
        return False
    return isinstance(content, dict) and content == _sealed(content)
