"""WSL, the CPU and the disks."""

import os
import platform
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from gpuimg.console import human_size
from gpuimg.diagnose.doctor.result import Check, failed
from gpuimg.host import is_wsl, text_of

# What image/disk.py asks for before a build: roughly for the smallest stack, and for one on an NGC base.
_BYTES_FOR_A_SMALL_BUILD = 6e9
_BYTES_FOR_ANY_BUILD = 25e9


def check_wsl(root: Path) -> Check:
    if not is_wsl(root):
        return Check("WSL2", "not in use")
    if text_of(root / "proc/sys/kernel/osrelease").strip().endswith("-Microsoft"):
        fix = "On Windows, run `wsl --set-version DISTRIBUTION 2`."
        return failed(
            "WSL2", "wsl-without-gpu", "This is WSL 1, which has no GPU and no containers.", fix=fix
        )
    if not (root / "dev/dxg").exists():
        fix = "On Windows, install NVIDIA's driver and run `wsl --update`, then `wsl --shutdown`."
        return failed(
            "WSL2",
            "wsl-without-gpu",
            "WSL2 has no /dev/dxg, through which it reaches the GPU.",
            fix=fix,
        )
    if copies := sorted(root.glob("usr/lib/x86_64-linux-gnu/libcuda.so.*.*")):
        message = (
            "A Linux driver is installed in WSL2, where it can hide the one that Windows supplies."
        )
        fix = "Run `sudo apt-get purge 'nvidia-driver-*' 'libnvidia-compute-*'`."
        return failed(
            "WSL2",
            "library-shadowing",
            message,
            fix=fix,
            severity="warning",
            evidence=map(str, copies),
        )
    return Check("WSL2", "the GPU comes through /dev/dxg")


def check_cpu(root: Path) -> Check:
    flags = re.search(r"^flags\s*:(.*)", text_of(root / "proc/cpuinfo"), re.MULTILINE)
    if platform.machine().lower() not in ("x86_64", "amd64"):
        message = f"This CPU is {platform.machine()}, and every target is for x86-64 with AVX."
        return failed("CPU", "cpu-without-avx", message, fix="Build and run on an x86-64 machine.")
    if flags is None:
        fix = "`gpuimg test TARGET` shows whether TensorFlow starts."
        return failed(
            "CPU",
            "undetermined",
            "This system does not list the CPU's flags.",
            fix=fix,
            severity="warning",
        )
    if "avx" not in flags[1].split():
        fix = "In a virtual machine, pass the host's CPU through (`-cpu host` in QEMU). Otherwise use another machine."
        return failed(
            "CPU",
            "cpu-without-avx",
            "This CPU has no AVX, which every TensorFlow from 1.6 needs.",
            fix=fix,
        )
    return Check("CPU", "x86-64 with AVX")


def check_disks(cache: Path, engine_storage: Path | None) -> Iterator[Check]:
    """A line for each disk. An engine on another machine has no folder here."""
    folders = {
        "the cache": next(
            folder for folder in (cache, *cache.parents) if os.access(folder, os.F_OK)
        )
    }
    if engine_storage and os.access(engine_storage, os.F_OK):
        folders["the engine's images"] = engine_storage
    uses_by_device: dict[int, list[str]] = {}
    for use, folder in folders.items():
        uses_by_device.setdefault(folder.stat().st_dev, []).append(use)
    for uses in uses_by_device.values():
        free = shutil.disk_usage(folders[uses[0]]).free
        about = f"{human_size(free)} free for {' and '.join(uses)}"
        if free >= _BYTES_FOR_ANY_BUILD:
            yield Check("disk", about)
        else:
            yield failed(
                "disk",
                "disk-space",
                f"{about}; a build takes {_BYTES_FOR_A_SMALL_BUILD / 1e9:.0f} to {_BYTES_FOR_ANY_BUILD / 1e9:.0f} GB.",
                severity="error" if free < _BYTES_FOR_A_SMALL_BUILD else "warning",
                evidence=[str(folders[use]) for use in uses],
                fix="Free some space, as with `docker system prune`, or set GPUIMG_CACHE to a folder on a larger disk.",
            )
