"""Finds ptxas and libdevice in each place where some TensorFlow looks. The matrix says which places count."""

import contextlib
import os
import re
import shutil
from pathlib import Path
from typing import Any, Dict, List

from .child import run_program


def find_tools(
    package: Path, configuration: Dict[str, str], deadline: float
) -> List[Dict[str, Any]]:
    flag = re.search(r"--xla_gpu_cuda_data_dir=(\S+)", os.environ.get("XLA_FLAGS", ""))
    roots = {
        "xla-flags": flag and flag.group(1).strip("'\""),
        "build-folder": configuration.get("CUDA_TOOLKIT_PATH"),
        "usr-local-cuda": "/usr/local/cuda",
        "nvcc-wheel": str(package.parent / "nvidia/cuda_nvcc"),
        "current-folder": ".",
    }
    libdevice = {
        place: f"{root}/nvvm/libdevice/libdevice.10.bc" for place, root in roots.items() if root
    }
    ptxas = {place: shutil.which(f"{root}/bin/ptxas") for place, root in roots.items() if root}
    ptxas["path"] = shutil.which("ptxas")

    descriptions = {
        path: _describe_ptxas(path, deadline) for path in set(filter(None, ptxas.values()))
    }
    found = [
        dict(descriptions[path], name="ptxas", place=place, path=path)
        for place, path in ptxas.items()
        if path
    ]
    return found + [
        {"name": "libdevice", "place": place, "path": path}
        for place, path in libdevice.items()
        if os.access(path, os.R_OK)
    ]


def _describe_ptxas(path: str, deadline: float) -> Dict[str, Any]:
    with contextlib.suppress(OSError):
        targets = set(
            map(
                int,
                re.findall(r"'sm_(\d+)'", run_program([path, "--help"], deadline=deadline).stdout),
            )
        )
        release = re.search(
            r"release (\d+\.\d+)", run_program([path, "--version"], deadline=deadline).stdout
        )
        capabilities = [f"{target // 10}.{target % 10}" for target in sorted(targets)]
        return {"targets": capabilities, "cuda": release and release.group(1)}
    return {}
