"""Compares the audit's GPU-code scan with cuobjdump, in answers and speed, and a whole audit with an import.

    python scripts/benchmark_audit.py scan      downloads 6 GB; exits 1 if an architecture differs
    python scripts/benchmark_audit.py audit     builds two images; GPUIMG_ENGINE chooses the engine

Each time is the median of several runs with the files in the page cache.
"""

import os
import re
import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from gpuimg.engine.select import open_engine
from gpuimg.locking.lock import Package
from gpuimg.payload.containers import containers
from gpuimg.payload.elf import ElfFile
from gpuimg.payload.gpu_code import describe_binary
from real_packages import GPUIMG, built, files_of, find, shipped_lock

Result = TypeVar("Result")

STACKS = {"10": "tf1.15-scratch", "11": "tf2.6-scratch", "12": "tf2.22-scratch"}
PACKAGES = re.compile(r"tensorflow(-gpu)?|cudatoolkit|cudnn|nvidia-(cublas|cudnn)-cu12")
FILES = re.compile(r"lib(cublas|cudnn|tensorflow_).*\.so[.0-9]*|_pywrap_tensorflow_internal\.so")


def timed(action: Callable[[], Result], runs: int) -> tuple[float, Result]:
    seconds = []
    for _ in range(runs):
        started = time.perf_counter()
        result = action()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), result


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout


def packages() -> Iterator[tuple[str, Package]]:
    for cuda, stack in STACKS.items():
        yield from (
            (cuda, p) for p in shipped_lock(stack).layers.packages if PACKAGES.fullmatch(p.name)
        )
    yield "13", find("nvidia-cublas==13.1.0.3")


def targets_in(listing: str, extension: str) -> set[str]:
    """Suffixes began with 9.0. cuobjdump reads one into a flag of CUDA 10's code, and leaves out that of 120f."""
    found = re.findall(rf"sm_(\d+)(a?)f?\.{extension}", listing)
    return {number + suffix if int(number) >= 90 else number for number, suffix in found}


def targets_in_main_section(path: Path, kind: str) -> set[str]:
    """cuobjdump reads no other, and goes by the headers."""
    with path.open("rb") as file:
        elf = ElfFile(file)
        main = elf.sections.get(".nv_fatbin")
        inside = [
            found
            for found in containers(elf)
            if main and 0 <= found.place.offset - main.offset < main.size
        ]
    entries = (entry for found in inside for entry in found.entries if entry.kind == kind)
    return {entry.target.replace(".", "").rstrip("f") for entry in entries}


def compare_scans(old_tool: Path, new_tool: Path) -> bool:
    print("CUDA  MB     cuobjdump  scan     allocated  agrees  file")
    theirs_total = ours_total = 0.0
    all_agree = True
    for cuda, package in packages():
        cuobjdump = (
            new_tool if cuda == "13" else old_tool
        ) / "bin/cuobjdump"  # 13's refuses the older GPUs' code
        with files_of(package) as folder:
            for path in sorted(
                p for p in folder.rglob("*") if FILES.fullmatch(p.name) and not p.is_symlink()
            ):
                theirs, listing = timed(
                    partial(output_of, cuobjdump, "-lelf", "-lptx", path), runs=3
                )
                scan = partial(describe_binary, str(path), by_module="tensorflow" in path.name)
                ours = timed(scan, runs=3)[0]
                tracemalloc.start()
                scan()
                allocated = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
                agrees = all(
                    targets_in_main_section(path, kind) == targets_in(listing, extension)
                    for kind, extension in (("sass", "cubin"), ("ptx", "ptx"))
                )
                figures = f"{path.stat().st_size / 1e6:<7.0f}{theirs:<11.3f}{ours:<9.3f}{allocated / 1e6:<11.2f}"
                print(f"{cuda:<6}{figures}{'yes' if agrees else 'NO':<8}{path.name}", flush=True)
                theirs_total, ours_total, all_agree = (
                    theirs_total + theirs,
                    ours_total + ours,
                    all_agree and agrees,
                )
    print(
        f"cuobjdump {theirs_total:.1f} s, scan {ours_total:.2f} s: {theirs_total / ours_total:.0f} times faster"
    )
    return all_agree


def compare_with_import() -> None:
    engine = open_engine(os.environ.get("GPUIMG_ENGINE", "auto"))
    program = "import time; started = time.time(); import tensorflow; print(time.time() - started)"
    for tag in [built("tf1.15-turing"), built("tf2.6-ampere-scratch")]:
        run = partial(
            output_of,
            engine.executable,
            "run",
            "--rm",
            "--network=none",
            tag,
            "python",
            "-c",
            program,
        )
        in_container = timed(run, runs=7)[0]
        alone = statistics.median(float(run()) for _ in range(7))
        audit, answer = timed(partial(output_of, *GPUIMG, "audit", tag, "--gpu=turing"), runs=7)
        assert answer.endswith("native\n"), answer
        print(
            f"{tag}: audit {audit:.2f} s; a container that imports TensorFlow {in_container:.2f} s "
            f"(ratio {audit / in_container:.1f}); the import alone {alone:.2f} s (ratio {audit / alone:.1f})"
        )


if __name__ == "__main__":
    if sys.argv[1:] == ["scan"]:
        with (
            files_of(find("cuda-cuobjdump=12.9")) as old,
            files_of(find("cuda-cuobjdump=13.2")) as new,
        ):
            sys.exit(not compare_scans(old, new))
    elif sys.argv[1:] == ["audit"]:
        compare_with_import()
    else:
        sys.exit(__doc__)
