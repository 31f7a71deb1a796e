"""Installs the programs that gpuimg itself runs on this machine."""

import os
import shutil
from pathlib import Path

from gpuimg.cache.folders import locked
from gpuimg.errors import ServiceError
from gpuimg.locking.lock import Packages, fingerprint
from gpuimg.programs import run_program
from gpuimg.progress import stage


def installed_once(packages: Packages, folder: Path, *, name: str, way_out: str) -> Path:
    """Install the packages within the folder unless they are there, and return their prefix.

    Messages call them `name`, and a failure ends with the advice `way_out`.
    """
    prefix = _prefix_in(folder, packages)
    with locked(folder):
        if not is_installed(packages, folder):
            with stage(f"Installing {name}"):
                install_tools(packages, prefix, name=name, way_out=way_out)
            (prefix / "installed").touch()
    return prefix


def is_installed(packages: Packages, folder: Path) -> bool:
    """Return whether `installed_once` has nothing left to do."""
    return (_prefix_in(folder, packages) / "installed").exists()


def _prefix_in(folder: Path, packages: Packages) -> Path:
    return folder / f"programs-{fingerprint(packages)[:12]}"


def install_tools(packages: Packages, prefix: Path, *, name: str, way_out: str) -> None:
    """Install conda packages in a new prefix. One is micromamba, which installs the others."""
    from gpuimg.locking.fetch import cached_path, fetch, unpacked
    from gpuimg.locking.indexes import Indexes

    fetch(packages, Indexes())
    shutil.rmtree(prefix, ignore_errors=True)
    installer = next(package for package in packages if package.name == "micromamba")
    files = [str(cached_path(package)) for package in packages if package != installer]
    with unpacked(installer) as work:
        command = [f"{work}/bin/micromamba", "create", "--no-rc", "--no-env", "--offline"]
        command += ["--yes", "--always-copy"]
        command += [f"--root-prefix={work}/root", f"--prefix={prefix}", *files]
        # With a home of its own, micromamba adds nothing to the user's list of environments.
        result = run_program(command, env={"HOME": str(work), "PATH": os.defpath})
    if result.returncode:
        raise ServiceError(f"Cannot install {name}: {result.stderr.strip()}\n{way_out}")
