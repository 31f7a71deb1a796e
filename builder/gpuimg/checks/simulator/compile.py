"""Compiles the simulated card, once, and its kernels, with a compiler that is downloaded."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpuimg.cache.folders import (
    cache_folder,
    keep_from_pruning,
    locked,
    remove_tree,
    temporary_folder,
)
from gpuimg.errors import ServiceError
from gpuimg.locking.lock import Packages, fingerprint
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
_OPTIONS = ("-std=gnu2x", "-O1", "-shared", "-fPIC")
# TensorFlow defines functions of the same names, so the library must call its own. It must not
# export zstd's.
_CARD_OPTIONS = (
    *("-Wall", "-Wextra", "-Werror", "-Wno-deprecated-declarations", "-D_GNU_SOURCE"),
    *("-ldl", "-lm", "-lpthread", "-Wl,-Bsymbolic,--exclude-libs=ALL,--no-undefined"),
)
# PTX's integers wrap, its accesses may alias, and it fuses a product and a sum only where it says.
_KERNEL_OPTIONS = (
    *("-w", "-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off", "-fno-math-errno"),
    *("-pipe", "-s", "-nostdlib", "-lgcc", "-lm"),
)
_KERNEL_SECONDS = 120  # to compile one
# A few kernels of special functions have megabytes of C, and with inlining would take minutes.
_MOST_CODE_TO_INLINE = 1_000_000
_WAY_OUT = "--no-simulate does without it."


@dataclass(frozen=True)
class Simulator:
    """Stands for the compiled simulator in the cache."""

    folder: Path  # holds the two libraries, ptxas, NVIDIA's stubs, and their checksums
    tools: Path  # the compiler's prefix

    def compile_kernel(self, code: str, library: Path) -> None:
        """Compile what ptx/ has made of a kernel."""
        arguments = [f"-I{SOURCES}", "-xc", "-", *_KERNEL_OPTIONS]
        if len(code) > _MOST_CODE_TO_INLINE:
            arguments.append("-fno-inline")
        # In a session of its own, since Ctrl-C is for the program on the card.
        options = {"stdin": code, "timeout": _KERNEL_SECONDS, "start_new_session": True}
        if errors := _run_compiler(self.tools, library, arguments, **options):
            raise ServiceError(errors)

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
    from gpuimg.locking.tools import installed_once

    keep_from_pruning()
    packages = tool_packages("simulator")
    parent = cache_folder("simulator")
    tools = installed_once(packages, parent, name="the simulated card's compiler", way_out=_WAY_OUT)
    sources = [path.read_text(encoding="utf-8") for path in sorted(SOURCES.rglob("*.[ch]"))]
    inputs = [sources, packages, _OPTIONS, _CARD_OPTIONS, _KERNEL_OPTIONS]
    folder = parent / fingerprint(inputs)[:12]
    with locked(parent):
        if not _is_intact(folder):
            with stage("Preparing the simulated card"), temporary_folder() as work:
                _compile(tools, work / "result")
                remove_tree(folder)
                (work / "result").rename(folder)
    return Simulator(folder, tools)


def packages_to_install() -> Packages:
    """Return the packages that `install_simulator` would have to install."""
    from gpuimg.locking.tools import is_installed

    packages = tool_packages("simulator")
    return () if is_installed(packages, cache_folder("simulator")) else packages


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
    """Write the simulator's files to a new folder."""
    result.mkdir()
    card = result / CARD_LIBRARY
    _compile_library(tools, card, sorted(SOURCES.glob("*.c")))
    maths_sources = [SOURCES / "card.c", *sorted(SOURCES.glob("maths/*.c"))]
    _compile_library(tools, result / MATHS_LIBRARY, [*maths_sources, card])
    shutil.copy(tools / "bin/ptxas", result)
    for file in _DRIVER_STUBS.values():
        shutil.copy(tools / _CUDA_FOLDER / "lib/stubs" / file, result)
    (result / _CHECKSUMS).write_bytes(_checksums(result))
    for path in (result, *result.iterdir()):  # an image may run as any user
        path.chmod(0o755)


def _compile_library(tools: Path, library: Path, inputs: list[Path]) -> None:
    arguments = [
        f"-Wl,-soname={library.name}",
        f"-isystem{tools}/include",
        f"-isystem{tools}/{_CUDA_FOLDER}/include",
        *map(str, [*inputs, tools / "lib/liblz4.a", tools / "lib/libzstd.a"]),
        *_CARD_OPTIONS,
    ]
    if errors := _run_compiler(tools, library, arguments):
        raise ServiceError(f"Cannot compile the simulated card: {errors}\n{_WAY_OUT}")


def _run_compiler(tools: Path, library: Path, arguments: list[str], **options: Any) -> str | None:
    """Return what went wrong, if anything did."""
    command = [f"{tools}/bin/x86_64-conda-linux-gnu-gcc", *_OPTIONS, "-o", str(library), *arguments]
    environment = {"PATH": os.defpath, "TMPDIR": str(library.parent)}
    compiled = run_program(command, env=environment, **options)
    if compiled.returncode == 0:
        return None
    return compiled.stderr.strip() or f"GCC ended with exit code {compiled.returncode}"
