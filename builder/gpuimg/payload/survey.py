"""Gathers the facts of this interpreter's TensorFlow environment, with no GPU.

checks/audit/facts.py defines the report, and the host judges it.
"""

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
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

from . import installation
from .child import describe_end, run_program, run_python
from .elf import DamagedError, ElfFile
from .gpu_code import describe_binary
from .loader import DRIVER, Answer, Request, ask_loader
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
_FUNCTIONS_THAT_OPEN = rb"Get([A-Za-z]+)DsoHandle"
_BRIDGE_SECTION = ".gpuimg_bridge"  # holds the soname of the library that a bridge calls
_NCCL_KERNELS = rb"nccl(?:Dev)?Kernel"
_VERSION_FUNCTIONS = {
    "cudart": "cudaRuntimeGetVersion",
    "cublas": "cublasGetCudartVersion",
    "cudnn": "cudnnGetProperty",
}


class _Loaded(NamedTuple):
    """Holds what the loader said of a set of libraries."""

    libraries: List[Facts]
    versions: Dict[str, Optional[str]]  # by the library's name
    driver_stub: Optional[Facts]


def survey(libraries: List[str], cudnn_parts: Dict[str, List[str]], stall_seconds: float) -> Facts:
    """Return the facts of TensorFlow, and of those of these CUDA libraries that it opens."""
    deadline = time.monotonic() + stall_seconds
    package = installation.find_package()
    facts: Facts = {"python": sys.executable, "python_version": "{}.{}".format(*sys.version_info)}
    if package is None:
        return facts
    facts["preloaded"] = os.environ.get("LD_PRELOAD", "")
    configuration = installation.build_configuration(package)
    binaries = installation.binaries(package)
    with ThreadPoolExecutor(1) as pool:
        # The import takes seconds, in a process of its own, so the rest goes on meanwhile.
        importing = pool.submit(_try_import, deadline)
        sonames = _sonames(libraries, binaries, configuration)
        facts.update(_library_facts(sonames, cudnn_parts, package, binaries, deadline))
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
    """Import TensorFlow and its Keras in another process, and return how that went."""
    run = run_python(
        _IMPORT,
        installation.DRIVER_STUB,
        deadline=deadline,
        environment={"CUDA_VISIBLE_DEVICES": ""},
    )
    version = re.search(r"gpuimg-version: (\S+)", run.stdout)
    facts: Facts = {"version": version.group(1) if version else None}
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
    """Return the soname by which TensorFlow asks for each of these libraries that it uses.

    It exports a function for each library that it opens, and names those that it is linked to.
    """
    opened = set()
    linked = {}
    has_own_nccl = False
    for path in binaries:
        with contextlib.suppress(DamagedError, OSError), path.open("rb") as file:
            elf = ElfFile(file)
            if path == binaries[0]:
                names = elf.find_names(_FUNCTIONS_THAT_OPEN)
                opened = {name.lower().replace("cudaruntime", "cudart") for name in names}
            for needed in elf.needed():
                name = needed[len("lib") :].partition(".")[0]
                linked[name] = needed
            # Builds that have NCCL linked in export the function that would open it all the same.
            if "nccl" in opened and not has_own_nccl:
                has_own_nccl = bool(elf.find_names(_NCCL_KERNELS))

    sonames = {}
    for name in libraries:
        soname: Optional[str]
        if name in linked:
            soname = linked[name]
        elif name.lower() not in opened:
            soname = None
        elif name == "nccl":
            soname = None if has_own_nccl else "libnccl.so.2"
        else:
            soname = installation.stated_soname(name, configuration)
        if soname:
            sonames[name] = soname
    return sonames


def _library_facts(
    sonames: Dict[str, str],
    cudnn_parts: Dict[str, List[str]],
    package: Path,
    binaries: List[Path],
    deadline: float,
) -> Facts:
    """Return the facts of the CUDA libraries.

    Where a library is one of gpuimg's bridges, the library that it calls takes its place.
    """
    loaded = _load(sonames, cudnn_parts, binaries, deadline, bridge_paths={})
    bridges = []
    behind = {}
    for library in loaded.libraries:
        soname = None if library["error"] else _soname_behind(library["path"])
        if soname:
            bridges.append(library)
            behind[library["name"]] = soname

    folders = _other_folders(package, deadline)
    facts: Facts = {}
    if bridges:
        facts["bridges"] = [_with_file_facts(bridge, folders) for bridge in bridges]
        facts["stated_cudnn"] = loaded.versions.get("cudnn")
        # Only a bridge's file tells what is behind it, and only the loader which file that is. So
        # these libraries could not be asked for in the first round.
        paths = {bridge["name"]: bridge["path"] for bridge in bridges}
        loaded = _load({**sonames, **behind}, cudnn_parts, binaries, deadline, bridge_paths=paths)
    facts["libraries"] = [_with_file_facts(library, folders) for library in loaded.libraries]
    facts["versions"] = loaded.versions
    facts["driver_stub"] = loaded.driver_stub
    return facts


def _soname_behind(path: Optional[str]) -> Optional[str]:
    """Return the soname of the library that a bridge calls, or None if the file is no bridge."""
    with contextlib.suppress(DamagedError, OSError):
        if path and Path(path).is_file():
            with Path(path).open("rb") as file:
                elf = ElfFile(file)
                if _BRIDGE_SECTION in elf.sections:
                    section = elf.read(*elf.sections[_BRIDGE_SECTION])
                    return os.fsdecode(section.partition(b"\0")[0])
    return None


def _load(
    sonames: Dict[str, str],
    cudnn_parts: Dict[str, List[str]],
    binaries: List[Path],
    deadline: float,
    *,
    bridge_paths: Dict[str, str],
) -> _Loaded:
    """Have the loader load the driver and these libraries, and ask some for their versions.

    `bridge_paths` has, by a library's name, the bridge that opens it in TensorFlow's place.
    """
    tensorflow = [str(path) for path in binaries]
    driver_request = {"soname": DRIVER, "openers": tensorflow or [sys.executable]}
    loads = _load_requests(sonames, cudnn_parts, tensorflow, bridge_paths)
    questions = _version_requests(sonames, is_cublas_bridged="cublas" in bridge_paths)
    driver, *answers = ask_loader([driver_request, *loads, *questions], deadline)

    # A library that another has brought in is not searched for again.
    first_searches: Dict[str, Facts] = {}
    for answer in answers:
        for soname, search in answer["searches"].items():
            first_searches.setdefault(soname, search)

    libraries = [
        _loader_facts(request, answer, first_searches) for request, answer in zip(loads, answers)
    ]
    versions = {
        question["name"]: answer.get("version")
        for question, answer in zip(questions, answers[len(loads) :])
    }
    driver_stub = driver["searches"].get(DRIVER) if driver.get("is_stub") else None
    return _Loaded(libraries, versions, driver_stub)


def _load_requests(
    sonames: Dict[str, str],
    cudnn_parts: Dict[str, List[str]],
    tensorflow: List[str],
    bridge_paths: Dict[str, str],
) -> List[Request]:
    """Return a request for each library, and then for each part that cuDNN opens itself."""
    requests: List[Request] = []
    for name, soname in sonames.items():
        openers = [bridge_paths[name]] if name in bridge_paths else tensorflow
        requests.append({"name": name, "soname": soname, "openers": openers})
    cudnn = sonames.get("cudnn", "")
    major = cudnn.rpartition(".")[2]
    for part in cudnn_parts.get(major, []):
        soname = f"libcudnn_{part}.so.{major}"
        requests.append({"name": "cudnn", "soname": soname, "openers": [cudnn, *tensorflow]})
    return requests


def _version_requests(sonames: Dict[str, str], *, is_cublas_bridged: bool) -> List[Request]:
    functions = dict(_VERSION_FUNCTIONS)
    if is_cublas_bridged:
        # From CUDA 12 on, its own version is that of its CUDA.
        functions["cublas"] = "cublasGetProperty"
    return [
        {"name": name, "soname": sonames[name], "version": function}
        for name, function in functions.items()
        if name in sonames
    ]


def _loader_facts(request: Request, answer: Answer, first_searches: Dict[str, Facts]) -> Facts:
    """Return which file the loader took for one library and why, or why it took none."""
    soname = request["soname"]
    search = answer["searches"].get(soname) or first_searches.get(soname, {})
    return dict(
        search,
        name=request["name"],
        soname=soname,
        path=answer.get("path") or search.get("path"),
        error=answer.get("error"),
        timed_out=answer.get("timed_out", False),
        needs=answer["searches"],
    )


def _with_file_facts(library: Facts, folders: List[str]) -> Facts:
    """Add what a library's file holds, and which other builds of it these folders have."""
    path = library["path"]
    return dict(
        library,
        real_path=os.path.realpath(path) if path else None,
        copies=_copies(library["soname"], path, folders),
        code=describe_binary(path) if path else None,
        functions=_functions(library["name"], path),
    )


def _functions(name: str, path: Optional[str]) -> List[str]:
    """Return the functions of a library's interface, whose names begin with its own."""
    prefix = b"(?:__)?cuda" if name == "cudart" else name.encode()
    with contextlib.suppress(DamagedError, OSError):
        if path and Path(path).is_file():
            with Path(path).open("rb") as file:
                return sorted(ElfFile(file).find_names(rb"\b%b[A-Z]\w*" % prefix))
    return []


def _other_folders(package: Path, deadline: float) -> List[str]:
    """Return where people keep CUDA libraries, whether or not the loader looks there."""
    folders = [folder for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder]
    folders += [str(package), f"{sys.prefix}/lib"]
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


def _copies(soname: str, in_use: Optional[str], folders: List[str]) -> List[str]:
    """Return one path for each other build of a library that these folders hold.

    A build is known by its size and its start, where its id and symbols are.
    """
    paths = [Path(f"{folder}/{soname}") for folder in folders]
    if in_use:
        paths.insert(0, Path(in_use))
    builds: Dict[Tuple[int, bytes], str] = {}
    for path in paths:
        with contextlib.suppress(OSError):
            if path.is_file():
                with path.open("rb") as file:
                    builds.setdefault((path.stat().st_size, file.read(1 << 16)), str(path))
    return [path for path in builds.values() if path != in_use]
