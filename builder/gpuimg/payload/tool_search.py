"""Finds ptxas and libdevice in each place where some TensorFlow looks.

The matrix says which places count for which TensorFlow.
"""

import os
import re
import shutil
from pathlib import Path
from typing import Any, Dict, List

from .child import run_program


def find_tools(
    package: Path, configuration: Dict[str, str], deadline: float
) -> List[Dict[str, Any]]:
    """Return the facts of each ptxas and libdevice, with the name of the place where it is."""
    roots = _cuda_roots(package, configuration)
    ptxas_paths = {place: shutil.which(f"{root}/bin/ptxas") for place, root in roots.items()}
    ptxas_paths["path"] = shutil.which("ptxas")

    tools = []
    described = {}  # by path, since several places may be the same folder
    for place, path in ptxas_paths.items():
        if path:
            if path not in described:
                described[path] = _describe_ptxas(path, deadline)
            tools.append(dict(described[path], name="ptxas", place=place, path=path))
    for place, root in roots.items():
        libdevice = f"{root}/nvvm/libdevice/libdevice.10.bc"
        if os.access(libdevice, os.R_OK):
            tools.append({"name": "libdevice", "place": place, "path": libdevice})
    return tools


def _cuda_roots(package: Path, configuration: Dict[str, str]) -> Dict[str, str]:
    """Return the folders that may hold `bin/` and `nvvm/`, by the matrix's name for each place."""
    flag = re.search(r"--xla_gpu_cuda_data_dir=(\S+)", os.environ.get("XLA_FLAGS", ""))
    roots = {
        "xla-flags": flag.group(1).strip("'\"") if flag else None,
        "build-folder": configuration.get("CUDA_TOOLKIT_PATH"),
        "usr-local-cuda": "/usr/local/cuda",
        "nvcc-wheel": str(package.parent / "nvidia/cuda_nvcc"),
        "current-folder": ".",
    }
    return {place: root for place, root in roots.items() if root}


def _describe_ptxas(path: str, deadline: float) -> Dict[str, Any]:
    """Return the capabilities that a ptxas compiles for, and its CUDA, if it runs."""
    try:
        usage = run_program([path, "--help"], deadline=deadline).stdout
        version = run_program([path, "--version"], deadline=deadline).stdout
    except OSError:
        return {}
    architectures = {int(number) for number in re.findall(r"'sm_(\d+)'", usage)}
    release = re.search(r"release (\d+\.\d+)", version)
    return {
        "targets": [f"{number // 10}.{number % 10}" for number in sorted(architectures)],
        "cuda": release.group(1) if release else None,
    }
