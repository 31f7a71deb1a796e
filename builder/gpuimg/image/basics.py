"""Gathers the files that any Linux image has, and that a base may lack.

Their packages come from a lock of gpuimg's own, so an image from an older lock gets them too.
"""

import json
import tarfile
from pathlib import Path

from gpuimg import payload
from gpuimg.image.tar_entries import add_file, add_folder, add_link, without_host_details
from gpuimg.locking.lock import Package, Packages
from gpuimg.locking.store import tool_packages
from gpuimg.matrix.stack import Base
from gpuimg.shipped import DATA

_OWN_FILES = {
    name: DATA / "templates/basics" / name
    for name in ("etc/profile", "etc/protocols", "etc/services", "usr/bin/hostname")
} | {"usr/local/bin/gpuimg-install": Path(payload.__file__).with_name("install_programs.py")}
# Patterns in a package, and the folder that their files go to.
_FROM_PACKAGES = {"share/zoneinfo": "usr/share", "lib/lib[Xx]*.so.*": "opt/conda/lib"}


def basic_packages(base: Base) -> Packages:
    """Return the packages whose files go into an image on that base.

    They are the time zones, and the libraries of X11, without which conda's tkinter does not load.
    """
    packages = [package for package in tool_packages("basics") if package.name != "micromamba"]
    if base == "ngc":  # it has a Python of its own
        return tuple(package for package in packages if package.name == "tzdata")
    return tuple(packages)


def basics_inputs(base: Base) -> list[object]:
    """Return all that decides the archive's bytes."""
    sources = [path.read_text("utf-8") for path in (*_OWN_FILES.values(), Path(__file__))]
    return [basic_packages(base), _installer(), sources]


def write_basics(base: Base, destination: Path) -> None:
    """Write the archive. Its packages must have been fetched."""
    from rattler import Channel

    # Never the builder's own mirror, which whoever pulls the image may not reach.
    channel = Channel("conda-forge").base_url
    installer = _installer()
    path = f"{installer.index.partition('/')[2]}/{installer.file}"
    description = json.dumps({"channel": channel, "path": path, "sha256": installer.sha256})

    with tarfile.open(destination, "w") as archive:
        add_folder(archive, "usr/share/licenses")
        for name, source in _OWN_FILES.items():
            mode = 0o755 if "/bin/" in name else 0o644
            add_file(archive, name, source.read_text("utf-8").encode(), mode)
        add_file(archive, "usr/local/lib/gpuimg/installer.json", description.encode())
        # Python's last choice for temporary files. /dev/shm is writable under a read-only root.
        add_link(archive, "usr/tmp", "../dev/shm")
        for package in basic_packages(base):
            _add_package(archive, package)


def _add_package(archive: tarfile.TarFile, package: Package) -> None:
    from gpuimg.locking.fetch import unpacked

    with unpacked(package) as files:
        for pattern, folder in _FROM_PACKAGES.items():
            for path in sorted(files.glob(pattern)):
                # libxcb's extensions, which have a hyphen in their names, serve other programs.
                if "-" not in path.name:
                    archive.add(path, f"{folder}/{path.name}", filter=without_host_details)
        licences = f"usr/share/licenses/{package.name}"
        archive.add(files / "info/licenses", licences, filter=without_host_details)


def _installer() -> Package:
    return next(package for package in tool_packages("basics") if package.name == "micromamba")
