"""Compares the audit's scan of GPU code with cuobjdump, and a whole audit with an import.

    python benchmarks/audit_speed.py scan     downloads 6 GB; exits 1 if an architecture differs
    python benchmarks/audit_speed.py audit    builds two images; GPUIMG_ENGINE chooses the engine

Each time is the median of several runs with the files in the page cache.
"""

import re
import statistics
import sys
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gpuimg.locking.lock import Package
from gpuimg.payload.elf import ElfFile
from gpuimg.payload.fatbin import containers
from gpuimg.payload.gpu_code import describe_binary
from measuring import GPUIMG, build_target, chosen_engine, output_of, timed
from real_packages import files_of, find_package, shipped_lock

# A stack for each major version of CUDA, and which of its packages and files are scanned.
STACKS = {"10": "tf1.15-scratch", "11": "tf2.6-scratch", "12": "tf2.22-scratch"}
PACKAGES = re.compile(r"tensorflow(-gpu)?|cudatoolkit|cudnn|nvidia-(cublas|cudnn)-cu12")
FILES = re.compile(r"lib(cublas|cudnn|tensorflow_).*\.so[.0-9]*|_pywrap_tensorflow_internal\.so")


class ScanComparison(NamedTuple):
    """Holds how cuobjdump and the audit's scan did on one library."""

    cuobjdump_seconds: float
    scan_seconds: float
    scan_peak_bytes: int
    agrees: bool


def packages() -> Iterator[tuple[str, Package]]:
    """Yield each package to scan, after the major version of its CUDA."""
    for cuda, stack in STACKS.items():
        for package in shipped_lock(stack).layers.packages:
            if PACKAGES.fullmatch(package.name):
                yield cuda, package
    yield "13", find_package("nvidia-cublas==13.1.0.3")


def libraries_in(folder: Path) -> list[Path]:
    """Return the files to scan in an unpacked package."""
    named = (path for path in folder.rglob("*") if FILES.fullmatch(path.name))
    return sorted(path for path in named if not path.is_symlink())


def listed_architectures(listing: str, extension: str) -> set[str]:
    """Return the architectures of the files with that extension in cuobjdump's listing.

    Suffixes began with 9.0. cuobjdump reads one into a flag of CUDA 10's code, and leaves out that
    of 120f.
    """
    found = re.findall(rf"sm_(\d+)(a?)f?\.{extension}", listing)
    return {number + suffix if int(number) >= 90 else number for number, suffix in found}


def scanned_architectures(path: Path, kind: str) -> set[str]:
    """Return the architectures that the scan finds, of `sass` or `ptx`, as cuobjdump spells them.

    Only .nv_fatbin counts, since cuobjdump reads no other section, and goes by the headers.
    """
    entries = []
    with path.open("rb") as file:
        elf = ElfFile(file)
        section = elf.sections.get(".nv_fatbin")
        for fatbin in containers(elf):
            if section and 0 <= fatbin.place.offset - section.offset < section.size:
                entries += [entry for entry in fatbin.entries if entry.kind == kind]
    return {entry.target.replace(".", "").rstrip("f") for entry in entries}


def compare_scan(cuobjdump: Path, library: Path) -> ScanComparison:
    """Read one library's GPU code in both ways."""
    theirs = timed(partial(output_of, cuobjdump, "-lelf", "-lptx", library), runs=3)
    scan = partial(describe_binary, str(library), by_module="tensorflow" in library.name)
    ours = timed(scan, runs=3)
    tracemalloc.start()
    scan()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    agrees = all(
        scanned_architectures(library, kind) == listed_architectures(theirs.result, extension)
        for kind, extension in (("sass", "cubin"), ("ptx", "ptx"))
    )
    return ScanComparison(theirs.seconds, ours.seconds, peak_bytes, agrees)


def compare_scans(tools_12: Path, tools_13: Path) -> bool:
    """Print a row for each library, and tell whether the two agree on all of them."""
    print("CUDA  MB     cuobjdump  scan     allocated  agrees  file")
    rows = []
    for cuda, package in packages():
        # CUDA 13's cuobjdump refuses the older GPUs' code.
        tools = tools_13 if cuda == "13" else tools_12
        with files_of(package) as folder:
            for library in libraries_in(folder):
                row = compare_scan(tools / "bin/cuobjdump", library)
                rows.append(row)
                print(
                    f"{cuda:<6}{library.stat().st_size / 1e6:<7.0f}{row.cuobjdump_seconds:<11.3f}"
                    f"{row.scan_seconds:<9.3f}{row.scan_peak_bytes / 1e6:<11.2f}"
                    f"{'yes' if row.agrees else 'NO':<8}{library.name}",
                    flush=True,
                )
    theirs = sum(row.cuobjdump_seconds for row in rows)
    ours = sum(row.scan_seconds for row in rows)
    print(f"cuobjdump {theirs:.1f} s, scan {ours:.2f} s: {theirs / ours:.0f} times faster")
    return all(row.agrees for row in rows)


def compare_with_import() -> None:
    """Print the time of a whole audit beside that of merely importing TensorFlow."""
    run = [chosen_engine().executable, "run", "--rm", "--network=none"]
    program = "import time; started = time.time(); import tensorflow; print(time.time() - started)"
    for tag in [build_target("tf1.15-turing"), build_target("tf2.6-ampere-scratch")]:
        import_tensorflow = partial(output_of, *run, tag, "python", "-c", program)
        in_container = timed(import_tensorflow, runs=7).seconds
        alone = statistics.median(float(import_tensorflow()) for _ in range(7))
        audit = timed(partial(output_of, *GPUIMG, "audit", tag, "--gpu=turing"), runs=7)
        assert audit.result.endswith("native\n"), audit.result
        print(
            f"{tag}: audit {audit.seconds:.2f} s; a container that imports TensorFlow "
            f"{in_container:.2f} s (ratio {audit.seconds / in_container:.1f}); "
            f"the import alone {alone:.2f} s (ratio {audit.seconds / alone:.1f})"
        )


if __name__ == "__main__":
    if sys.argv[1:] == ["scan"]:
        with (
            files_of(find_package("cuda-cuobjdump=12.9")) as tools_12,
            files_of(find_package("cuda-cuobjdump=13.2")) as tools_13,
        ):
            sys.exit(not compare_scans(tools_12, tools_13))
    elif sys.argv[1:] == ["audit"]:
        compare_with_import()
    else:
        sys.exit(__doc__)
