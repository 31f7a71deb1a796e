"""Compiles the simulated card, once, with a compiler that is downloaded and not kept."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from gpuimg.cache.folders import (
    cache_folder,
    keep_from_pruning,
    locked,
    remove_tree,
    temporary_folder,
)
from gpuimg.errors import ServiceError
from gpuimg.locking.lock import fingerprint
from gpuimg.locking.store import tool_packages
from gpuimg.payload.elf import ElfFile
from gpuimg.programs import run_program
from gpuimg.progress import stage

# cuBLAS, cuDNN and the like are apart from the driver and the runtime, so that a bridge can stand
# in front of them.
CARD_LIBRARY = "libgpuimg-simulator.so"
MATHS_LIBRARY = "libgpuimg-simulated-maths.so"
SOURCES = Path(__file__).parent / "library"

# An environment has no driver to take the names of functions from, so they come from NVIDIA's
# stubs for linking.
_DRIVER_STUBS = {"libcuda.so.1": "libcuda.so", "libnvidia-ml.so.1": "libnvidia-ml.so"}
_CHECKSUMS = "SHA256SUMS"
_CUDA_FOLDER = "targets/x86_64-linux"
_OPTIONS = ("-std=gnu2x", "-O1", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", "-shared", "-fPIC")
# TensorFlow defines functions of the same names, so the library must call its own. It must not
# export zstd's.
_LINK_OPTIONS = ("-ldl", "-lpthread", "-Wl,-Bsymbolic,--exclude-libs=ALL,--no-undefined")
_MATHS_SOURCES = ("cudnn.c", "maths.c")
_SHARED_SOURCE = "card.c"
_WAY_OUT = "--no-simulate does without it."


@dataclass(frozen=True)
class Simulator:
    """Stands for the compiled simulator in the cache."""

    folder: Path  # holds the two libraries, ptxas, NVIDIA's stubs, and their checksums

    def own_functions(self) -> set[str]:
        """Return the names of NVIDIA's functions that the C in `library/` defines."""
        return self._functions(CARD_LIBRARY) | self._functions(MATHS_LIBRARY)

    def driver_functions(self) -> dict[str, set[str]]:
        """Return the names of all functions of a real driver's libraries, by soname."""
        return {soname: self._functions(file) for soname, file in _DRIVER_STUBS.items()}

    def _functions(self, name: str) -> set[str]:
        with (self.folder / name).open("rb") as file:
            return ElfFile(file).find_names(rb"\b(?:__)?(?:cu|nvml)\w+")


def install_simulator() -> Simulator:
    """Return the simulator, and compile it if the cache has no intact one of these sources."""
    sources = {path.name: path.read_text(encoding="utf-8") for path in SOURCES.glob("*.[ch]")}
    inputs = [sources, tool_packages("simulator"), _OPTIONS, _LINK_OPTIONS]
    folder = cache_folder("simulator") / fingerprint(inputs)[:12]
    keep_from_pruning()
    with locked(folder.parent):
        if not _is_intact(folder):
            with stage("Preparing the simulated card"), temporary_folder() as work:
                _compile(work / "tools", work / "result")
                remove_tree(folder)
                (work / "result").rename(folder)
    return Simulator(folder)


def _is_intact(folder: Path) -> bool:
    try:
        return (folder / _CHECKSUMS).read_bytes() == _checksums(folder)
    except OSError:
        return False


def _checksums(folder: Path) -> bytes:
    lines = []
    for name in (CARD_LIBRARY, MATHS_LIBRARY, "ptxas", *_DRIVER_STUBS.values()):
        digest = hashlib.sha256((folder / name).read_bytes()).hexdigest()
        lines.append(f"{digest}  {name}\n")
    return "".join(lines).encode()


def _compile(tools: Path, result: Path) -> None:
    """Install the compiler into one new folder, and write the simulator's files to another."""
    from gpuimg.locking.tools import install_tools

    install_tools(
        tool_packages("simulator"), tools, name="the simulated card's compiler", way_out=_WAY_OUT
    )
    result.mkdir()
    card_sources = [path for path in sorted(SOURCES.glob("*.c")) if path.name not in _MATHS_SOURCES]
    maths_sources = [SOURCES / name for name in (_SHARED_SOURCE, *_MATHS_SOURCES)]
    _compile_library(tools, card_sources, result / CARD_LIBRARY)
    _compile_library(tools, maths_sources, result / MATHS_LIBRARY)
    shutil.copy(tools / "bin/ptxas", result)
    for file in _DRIVER_STUBS.values():
        shutil.copy(tools / _CUDA_FOLDER / "lib/stubs" / file, result)
    (result / _CHECKSUMS).write_bytes(_checksums(result))
    for path in (result, *result.iterdir()):  # an image may run as any user
        path.chmod(0o755)


def _compile_library(tools: Path, sources: list[Path], library: Path) -> None:
    command = [
        tools / "bin/x86_64-conda-linux-gnu-gcc",
        *_OPTIONS,
        "-o",
        library,
        f"-Wl,-soname={library.name}",
        f"-isystem{tools}/include",
        f"-isystem{tools}/{_CUDA_FOLDER}/include",
        *sources,
        tools / "lib/liblz4.a",
        tools / "lib/libzstd.a",
        *_LINK_OPTIONS,
    ]
    compiled = run_program(list(map(str, command)), env={"PATH": os.defpath, "TMPDIR": str(tools)})
    if compiled.returncode:
        raise ServiceError(
            f"Cannot compile the simulated card: {compiled.stderr.strip()}\n{_WAY_OUT}"
        )
