"""Checks WSL, the CPU and the disks."""

import os
import platform
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from gpuimg.console import human_size
from gpuimg.diagnose.doctor.result import HostCheck, failed
from gpuimg.host import is_wsl, read_text_or_empty

# Roughly what image/disk.py asks for before a build of the smallest stack, and of one on NGC.
_BYTES_FOR_A_SMALL_BUILD = 6e9
_BYTES_FOR_ANY_BUILD = 25e9


def check_wsl(root: Path) -> HostCheck:
    """Check that a Linux under Windows gets the GPU, and has no driver of its own in the way."""
    if not is_wsl(root):
        return HostCheck("WSL2", "not in use")
    if read_text_or_empty(root / "proc/sys/kernel/osrelease").strip().endswith("-Microsoft"):
        return failed(
            "WSL2",
            "wsl-without-gpu",
            "This is WSL 1, which has no GPU and no containers.",
            fix="On Windows, run `wsl --set-version DISTRIBUTION 2`.",
        )
    if not (root / "dev/dxg").exists():
        return failed(
            "WSL2",
            "wsl-without-gpu",
            "WSL2 has no /dev/dxg, through which it reaches the GPU.",
            fix="On Windows, install NVIDIA's driver and run `wsl --update`, "
            "then `wsl --shutdown`.",
        )
    if copies := sorted(root.glob("usr/lib/x86_64-linux-gnu/libcuda.so.*.*")):
        return failed(
            "WSL2",
            "library-shadowing",
            "A Linux driver is installed in WSL2, where it can hide the one that Windows supplies.",
            fix="Run `sudo apt-get purge 'nvidia-driver-*' 'libnvidia-compute-*'`.",
            severity="warning",
            evidence=map(str, copies),
        )
    return HostCheck("WSL2", "the GPU comes through /dev/dxg")


def check_cpu(root: Path) -> HostCheck:
    """Check that the CPU is x86-64 with AVX."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return failed(
            "CPU",
            "cpu-without-avx",
            f"This CPU is {platform.machine()}, and every target is for x86-64 with AVX.",
            fix="Build and run on an x86-64 machine.",
        )
    flags = re.search(r"^flags\s*:(.*)", read_text_or_empty(root / "proc/cpuinfo"), re.MULTILINE)
    if flags is None:
        return failed(
            "CPU",
            "undetermined",
            "This system does not list the CPU's flags.",
            fix="`gpuimg test TARGET` shows whether TensorFlow starts.",
            severity="warning",
        )
    if "avx" not in flags[1].split():
        return failed(
            "CPU",
            "cpu-without-avx",
            "This CPU has no AVX, which every TensorFlow from 1.6 needs.",
            fix="In a virtual machine, pass the host's CPU through (`-cpu host` in QEMU). "
            "Otherwise use another machine.",
        )
    return HostCheck("CPU", "x86-64 with AVX")


def check_disks(cache: Path, engine_storage: Path | None) -> Iterator[HostCheck]:
    """Check the free space on each disk that holds the cache or the engine's images."""
    folders = {"the cache": _nearest_existing(cache)}
    # An engine on another machine has no folder here.
    if engine_storage and os.access(engine_storage, os.F_OK):
        folders["the engine's images"] = engine_storage
    folders_by_device: dict[int, dict[str, Path]] = {}
    for use, folder in folders.items():
        folders_by_device.setdefault(folder.stat().st_dev, {})[use] = folder
    for on_one_disk in folders_by_device.values():
        yield _check_disk(on_one_disk)


def _nearest_existing(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if os.access(folder, os.F_OK))


def _check_disk(folders_by_use: dict[str, Path]) -> HostCheck:
    folders = list(folders_by_use.values())
    free = shutil.disk_usage(folders[0]).free
    detail = f"{human_size(free)} free for {' and '.join(folders_by_use)}"
    if free >= _BYTES_FOR_ANY_BUILD:
        return HostCheck("disk", detail)
    return failed(
        "disk",
        "disk-space",
        f"{detail}; a build takes {_BYTES_FOR_A_SMALL_BUILD / 1e9:.0f} to "
        f"{_BYTES_FOR_ANY_BUILD / 1e9:.0f} GB.",
        fix="Free some space, as with `docker system prune`, "
        "or set GPUIMG_CACHE to a folder on a larger disk.",
        severity="error" if free < _BYTES_FOR_A_SMALL_BUILD else "warning",
        evidence=map(str, folders),
    )
