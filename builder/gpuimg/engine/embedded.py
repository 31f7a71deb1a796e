"""Installs a private Podman from hash-pinned packages, for machines that run no engine."""

import os
from pathlib import Path

from gpuimg.cache.folders import cache_folder, cache_root
from gpuimg.cache.writing import write_atomically
from gpuimg.engine.cdi import Cdi
from gpuimg.engine.podman import Podman
from gpuimg.engine.podman_cdi import podman_cdi
from gpuimg.engine.protocol import EngineAbsentError, EngineUnfitError
from gpuimg.engine.rootless import certain_denial
from gpuimg.errors import ServiceError
from gpuimg.host import ROOT
from gpuimg.locking.lock import fingerprint
from gpuimg.locking.store import tool_packages
from gpuimg.locking.tools import installed_once
from gpuimg.templating import render_template

NAME = "Embedded Podman"


def open_embedded(root: Path) -> Podman:
    """Return the embedded Podman. Its first use installs it into the cache."""
    folder = cache_folder("engine")
    if not (folder / "podman").exists() and (denial := certain_denial(NAME, root)):
        raise EngineUnfitError(denial)
    packages = tool_packages("embedded-engine")
    programs = installed_once(
        packages, folder, name="the embedded Podman", way_out="Install Docker or Podman."
    )
    settings = {
        "folder": str(folder),
        "programs": str(programs),
        "runtime_folder": str(_runtime_folder(folder)),
        "limits": _hard_limits(),
    }
    configuration = render_template("embedded/containers.conf.j2", **settings)
    write_atomically(folder / "containers.conf", configuration)
    script = render_template("embedded/podman.sh.j2", **settings)
    write_atomically(folder / "podman", script, mode=0o755)
    return Podman(str(folder / "podman"), name=NAME, root=root, has_own_settings=True)


def installed_embedded(root: Path = ROOT) -> Podman | None:
    """Return the embedded Podman if it is already installed, and starts."""
    script = cache_root() / "engine" / "podman"
    try:
        return Podman(str(script), name=NAME, root=root, has_own_settings=True)
    except EngineAbsentError:
        return None


def embedded_cdi(root: Path) -> Cdi:
    """Return the CDI specs as the embedded Podman will see them, whether or not it is installed."""
    versions = {package.name: package.version for package in tool_packages("embedded-engine")}
    return podman_cdi(versions["podman"], root, has_own_settings=True)


def _hard_limits() -> dict[str, int]:
    """Return this process's hard limits, by Podman's names for them."""
    import resource

    limits = {}
    for name, kind in (("nofile", resource.RLIMIT_NOFILE), ("nproc", resource.RLIMIT_NPROC)):
        _, limit = resource.getrlimit(kind)
        # From Python 3.15 "unlimited" is 2^64-1, and Podman takes only -1.
        limits[name] = -1 if limit == resource.RLIM_INFINITY else limit
    return limits


def _runtime_folder(folder: Path) -> Path:
    """Return a private folder for Podman's sockets.

    It must have a short path, and be the same in every shell.
    """
    parent = Path("/run" if os.getuid() == 0 else "/tmp")
    runtime = parent / f"gpuimg-{os.getuid()}-{fingerprint(str(folder))[:8]}"
    runtime.mkdir(mode=0o700, exist_ok=True)
    if runtime.lstat().st_uid != os.getuid():
        raise ServiceError(
            f"{runtime} belongs to another user. "
            "Have it removed, or set GPUIMG_CACHE to a new folder."
        )
    return runtime
