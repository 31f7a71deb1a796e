"""Gathers the facts of this interpreter's TensorFlow environment, for the host to judge. Needs no GPU."""

import contextlib
import glob
import os
import re
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Dict, List, Optional, Tuple

from . import installation
from .child import describe_end, run_program, run_python
from .elf import DamagedError, ElfFile
from .gpu_code import describe_binary
from .loader import DRIVER, ask_loader
from .tool_search import find_tools

Facts = Dict[str, Any]

_IMPORT = """
import ctypes, os
if os.path.exists(sys.argv[1]):
    ctypes.CDLL(sys.argv[1])
import tensorflow as tf
print("\\ngpuimg-version:", tf.__version__, flush=True)
tf.keras.layers.Dense
os._exit(0)
"""
# Out of time, out of memory, or on a CPU without AVX: the auditing machine's doing.
_NOT_ITS_FAULT = (None, -signal.SIGKILL, -signal.SIGILL)
_OPENERS = rb"Get([A-Za-z]+)DsoHandle"
_BRIDGE_SECTION = ".gpuimg_bridge"  # holds the soname of the library that a bridge calls
_NCCL_KERNELS = rb"nccl(?:Dev)?Kernel"


def survey(libraries: List[str], cudnn_parts: Dict[str, List[str]], stall_seconds: float) -> Facts:
    deadline = time.monotonic() + stall_seconds
    package = installation.find_package()
    facts: Facts = {"python": sys.executable, "python_version": "{}.{}".format(*sys.version_info)}
    if package is None:
        return facts
    facts["preloaded"] = os.environ.get("LD_PRELOAD", "")
    configuration, binaries = (
        installation.build_configuration(package),
        installation.binaries(package),
    )
    with ThreadPoolExecutor(1) as pool:
        importing = pool.submit(_try_import, deadline)
        sonames = _sonames(libraries, binaries, configuration)
        facts.update(_load_through_bridges(sonames, cudnn_parts, package, binaries, deadline))
        facts["tools"] = find_tools(package, configuration, deadline)
        facts["tensorflow"] = {
            "folder": str(package),
            "distributions": installation.distribution_versions(package),
            "from_conda": installation.is_from_conda(),
            "recompiled_by_gpuimg": (package / installation.RECOMPILED_MARK).exists(),
            "ngc_release": os.environ.get("NVIDIA_TENSORFLOW_VERSION"),
            "compiled_cuda": configuration.get("CUDA_VERSION") or None,
            "binaries": [describe_binary(str(path), by_module=True) for path in binaries],
            "imported": importing.result(),
        }
    return facts


def _try_import(deadline: float) -> Facts:
    run = run_python(
        _IMPORT,
        installation.DRIVER_STUB,
        deadline=deadline,
        environment={"CUDA_VISIBLE_DEVICES": ""},
    )
    version = re.search(r"gpuimg-version: (\S+)", run.stdout)
    facts: Facts = {"version": version and version.group(1)}
    if run.returncode != 0:
        facts.update(
            failure=describe_end(run),
            is_own_fault=run.returncode not in _NOT_ITS_FAULT,
            log=run.stderr.splitlines()[-200:],
        )
    return facts


def _sonames(
    libraries: List[str], binaries: List[Path], configuration: Dict[str, str]
) -> Dict[str, str]:
    """TensorFlow exports a function for each library that it opens, and names those that it is linked to."""
    opened, linked, has_own_nccl = set(), {}, False
    for path in binaries:
        with contextlib.suppress(DamagedError, OSError), path.open("rb") as file:
            elf = ElfFile(file)
            if path == binaries[0]:
                opened = {
                    name.lower().replace("cudaruntime", "cudart")
                    for name in elf.find_names(_OPENERS)
                }
            linked.update({soname[3:].partition(".")[0]: soname for soname in elf.needed()})
            # Builds that have NCCL linked in export the function that would open it all the same.
            has_own_nccl = has_own_nccl or (
                "nccl" in opened and bool(elf.find_names(_NCCL_KERNELS))
            )
    stated = {
        name: installation.stated_soname(name, configuration)
        for name in libraries
        if name.lower() in opened
    }
    if "nccl" in stated:
        stated["nccl"] = None if has_own_nccl else "libnccl.so.2"
    sonames = {name: linked.get(name) or stated.get(name) for name in libraries}
    return {name: soname for name, soname in sonames.items() if soname}


def _load_through_bridges(
    sonames: Dict[str, str],
    cudnn_parts: Dict[str, List[str]],
    package: Path,
    binaries: List[Path],
    deadline: float,
) -> Facts:
    """Where a library is one of gpuimg's bridges, the library that it calls takes its place in the facts."""
    facts = _load(sonames, cudnn_parts, package, binaries, deadline, {})
    bridges, behind = [], {}
    for library in facts["libraries"]:
        current = not library["error"] and _soname_behind(library["path"])
        if current:
            bridges.append(library)
            behind[library["name"]] = current
    if not bridges:
        return facts
    callers = {bridge["name"]: bridge["path"] for bridge in bridges}
    current_facts = _load({**sonames, **behind}, cudnn_parts, package, binaries, deadline, callers)
    return dict(current_facts, bridges=bridges, stated_cudnn=facts["versions"].get("cudnn"))


def _soname_behind(path: Optional[str]) -> Optional[str]:
    with contextlib.suppress(DamagedError, OSError):
        if path and Path(path).is_file():
            with Path(path).open("rb") as file:
                elf = ElfFile(file)
                if _BRIDGE_SECTION in elf.sections:
                    return os.fsdecode(elf.read(*elf.sections[_BRIDGE_SECTION]).partition(b"\0")[0])
    return None


def _load(
    sonames: Dict[str, str],
    cudnn_parts: Dict[str, List[str]],
    package: Path,
    binaries: List[Path],
    deadline: float,
    bridges: Dict[str, str],
) -> Facts:
    """`bridges` has, by a library's name, the path of the bridge that opens it in TensorFlow's place."""
    openers = [str(path) for path in binaries]
    requests: List[Facts] = [
        {"name": name, "soname": soname, "openers": [bridges[name]] if name in bridges else openers}
        for name, soname in sonames.items()
    ]
    cudnn = sonames.get("cudnn", "")
    major = cudnn.rpartition(".")[2]
    requests += [
        {"name": "cudnn", "soname": f"libcudnn_{part}.so.{major}", "openers": [cudnn, *openers]}
        for part in cudnn_parts.get(major, [])
    ]
    functions = {
        "cudart": "cudaRuntimeGetVersion",
        "cublas": "cublasGetCudartVersion",
        "cudnn": "cudnnGetProperty",
    }
    if "cublas" in bridges:  # from CUDA 12 on, its own version is that of its CUDA
        functions["cublas"] = "cublasGetProperty"
    questions = [
        {"name": name, "soname": sonames[name], "version": functions[name]}
        for name in functions
        if name in sonames
    ]
    driver, *answers = ask_loader(
        [{"soname": DRIVER, "openers": openers or [sys.executable]}, *requests, *questions],
        deadline,
    )

    searches = {
        soname: search
        for answer in reversed(answers)
        for soname, search in answer["searches"].items()
    }
    folders = _other_folders(package, deadline)
    found = []
    for request, answer in zip(requests, answers):
        # A library that another has brought in was not searched for again.
        search = answer["searches"].get(request["soname"]) or searches.get(request["soname"], {})
        path = answer.get("path") or search.get("path")
        library = dict(search, name=request["name"], soname=request["soname"], path=path)
        library.update(real_path=path and os.path.realpath(path))
        library.update(error=answer.get("error"), timed_out=answer.get("timed_out", False))
        library.update(needs=answer["searches"], copies=_copies(request["soname"], path, folders))
        found.append(
            dict(
                library,
                code=path and describe_binary(path),
                functions=_functions(request["name"], path),
            )
        )
    versions = {
        question["name"]: answer.get("version")
        for question, answer in zip(questions, answers[len(requests) :])
    }
    return {
        "libraries": found,
        "versions": versions,
        "driver_stub": driver["searches"].get(DRIVER) if driver.get("is_stub") else None,
    }


def _functions(name: str, path: Optional[str]) -> List[str]:
    """Those of a library's interface, which begin with its name."""
    prefix = b"(?:__)?cuda" if name == "cudart" else name.encode()
    with contextlib.suppress(DamagedError, OSError):
        if path and Path(path).is_file():
            with Path(path).open("rb") as file:
                return sorted(ElfFile(file).find_names(rb"\b%b[A-Z]\w*" % prefix))
    return []


def _other_folders(package: Path, deadline: float) -> List[str]:
    """Where people keep CUDA libraries, whether or not the loader looks there."""
    folders = [
        *filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")),
        str(package),
        f"{sys.prefix}/lib",
    ]
    site = str(package.parent)
    for root, pattern in [
        (site, "nvidia/*/lib"),
        (site, "torch/lib"),
        ("/usr/local", "cuda*/lib64"),
    ]:
        folders += sorted(glob.glob(f"{glob.escape(root)}/{pattern}"))  # noqa: PTH207
    ldconfig = shutil.which("ldconfig", path="/sbin:/usr/sbin")
    if ldconfig:
        cache = run_program([ldconfig, "-p"], deadline=deadline).stdout
        folders += sorted(set(re.findall(r"x86-64.*=> (.*)/lib(?:cu|nccl)", cache)))
    return folders


def _copies(soname: str, winner: Optional[str], folders: List[str]) -> List[str]:
    """Other builds of the library. A build is known by its size and its start, where its id and symbols are."""
    builds: Dict[Tuple[int, bytes], str] = {}
    for path in map(Path, filter(None, [winner, *(f"{folder}/{soname}" for folder in folders)])):
        with contextlib.suppress(OSError):
            if path.is_file():
                with path.open("rb") as file:
                    builds.setdefault((path.stat().st_size, file.read(1 << 16)), str(path))
    return [path for path in builds.values() if path != winner]
