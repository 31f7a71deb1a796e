"""Opens the CUDA libraries that the installed TensorFlow will open. None of this needs a GPU."""

import ctypes
import ctypes.util
import re
import subprocess
from pathlib import Path
from typing import List, Optional

from .checks import Check, CheckError, Plan
from .installation import build_configuration, find_package, stated_soname

CUDA_HOME = Path("/usr/local/cuda")

_REQUIRED = ("cudart", "cublas", "cufft", "curand", "cusolver", "cusparse", "cudnn", "cupti")
# Opened on demand by some versions of TensorFlow, cuBLAS or cuDNN.
_WHERE_PRESENT = ("cublasLt", "nvrtc", "nvJitLink", "nccl")


def checks(plan: Plan) -> List[Check]:
    return [
        Check("cuda-libraries", "libraries", lambda: _open_all(plan)),
        Check("cudnn-version", "libraries", lambda: _check_cudnn_version(plan.compiled_cudnn)),
        Check("ptxas", "libraries", _run_ptxas),
        Check("libdevice", "libraries", _find_libdevice),
    ]


def open_library(name: str) -> ctypes.CDLL:
    """Opens the soname that TensorFlow states, or, where it states none, the one that the loader
    knows.
    """
    return open_soname(_soname(name))


def open_soname(soname: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(soname)
    except OSError as error:
        finding = (
            "library-shadowing" if "undefined symbol" in str(error) else "missing-cuda-library"
        )
        raise CheckError(finding, str(error)) from error


def cudnn_version() -> List[int]:
    cudnn, value, version = open_library("cudnn"), ctypes.c_int(), []
    for part in range(3):  # major, minor, patch
        cudnn.cudnnGetProperty(part, ctypes.byref(value))
        version.append(value.value)
    return version


def _soname(name: str) -> str:
    # TensorFlow takes any version of CUPTI.
    stated = stated_soname(name, build_configuration(find_package())) if name != "cupti" else None
    return stated or ctypes.util.find_library(name) or f"lib{name}.so"


def _open_all(plan: Plan) -> str:
    sonames = [_soname(name) for name in _REQUIRED]
    sonames += filter(None, map(ctypes.util.find_library, _WHERE_PRESENT))
    major = _soname("cudnn").rpartition(".")[2]
    sonames += [f"libcudnn_{part}.so.{major}" for part in plan.cudnn_parts.get(major, [])]
    failures = []
    for soname in sonames:
        try:
            open_soname(soname)
        except CheckError as error:
            failures.append(error)
    if failures:
        raise CheckError(failures[0].finding, "; ".join(map(str, failures)))
    return " ".join(sonames)


def _check_cudnn_version(compiled: Optional[str]) -> str:
    loaded = cudnn_version()
    seen = "cuDNN {}.{}.{}".format(*loaded)
    if compiled:
        major, minor = map(int, compiled.split(".")[:2])
        if loaded[0] != major or loaded[1] < minor:
            raise CheckError(
                "cudnn-version-mismatch",
                f"{seen} was loaded; TensorFlow was compiled with {compiled}",
            )
    return seen


def _run_ptxas() -> str:
    try:
        banner = subprocess.check_output(
            [str(CUDA_HOME / "bin/ptxas"), "--version"], stderr=subprocess.STDOUT
        )
    except (OSError, subprocess.CalledProcessError) as error:
        raise CheckError("ptxas-missing", str(error)) from error
    return " ".join(re.findall(r"release [0-9.]+", banner.decode(errors="replace")))


def _find_libdevice() -> str:
    path = CUDA_HOME / "nvvm/libdevice/libdevice.10.bc"
    if not path.is_file():
        raise CheckError("libdevice-missing", f"{path} does not exist")
    return str(path)
