"""A private Podman, installed from hash-pinned packages into the cache, for machines that run no engine."""

import os
import resource
from contextlib import suppress
from pathlib import Path

from gpuimg.cache.folders import cache_folder, cache_root
from gpuimg.cache.writing import write_atomically
from gpuimg.engine.cdi import Cdi
from gpuimg.engine.podman import Podman, podman_cdi
from gpuimg.engine.protocol import EngineAbsentError
from gpuimg.errors import ServiceError
from gpuimg.host import ROOT
from gpuimg.locking.lock import fingerprint
from gpuimg.locking.store import tool_packages
from gpuimg.locking.tools import installed_once
from gpuimg.templating import render_template

NAME = "Embedded Podman"


def open_embedded(root: Path) -> Podman:
    folder = cache_folder("engine")
    packages = tool_packages("embedded-engine")
    programs = installed_once(
        packages, folder, name="the embedded Podman", way_out="Install Docker or Podman."
    )
    limits = {"nofile": resource.RLIMIT_NOFILE, "nproc": resource.RLIMIT_NPROC}
    settings = {
        "folder": str(folder),
        "programs": str(programs),
        "runtime_folder": str(_runtime_folder(folder)),
        "limits": {name: resource.getrlimit(limit)[1] for name, limit in limits.items()},
    }
    write_atomically(
        folder / "containers.conf", render_template("embedded/containers.conf.j2", **settings)
    )
    write_atomically(
        folder / "podman", render_template("embedded/podman.sh.j2", **settings), mode=0o755
    )
    return Podman(str(folder / "podman"), name=NAME, root=root, own_settings=True)


def installed_embedded(root: Path = ROOT) -> Podman | None:
    with suppress(EngineAbsentError):
        return Podman(
            str(cache_root() / "engine" / "podman"), name=NAME, root=root, own_settings=True
        )
    return None


def embedded_cdi(root: Path) -> Cdi:
    """What it will see, whether or not it is installed."""
    version = next(
        package.version for package in tool_packages("embedded-engine") if package.name == "podman"
    )
    return podman_cdi(version, root, own_settings=True)


def _runtime_folder(folder: Path) -> Path:
    """Podman needs a short path for its sockets, which a restart empties and which is the same in every shell."""
    runtime = (
        Path("/run" if os.getuid() == 0 else "/tmp")
        / f"gpuimg-{os.getuid()}-{fingerprint(str(folder))[:8]}"
    )
    runtime.mkdir(mode=0o700, exist_ok=True)
    if runtime.lstat().st_uid != os.getuid():
        raise ServiceError(
            f"{runtime} belongs to another user. Have it removed, or set GPUIMG_CACHE to a new folder."
        )
    return runtime
