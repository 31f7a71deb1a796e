"""Solves the shipped locks that the matrix has outdated, and removes those of no stack.

With --all it solves every one. A corrected fact, such as a driver's version, outdates no lock: its
hash, receipts and tags stay.
"""

import json
import sys
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from gpuimg.locking.conda import CondaSolver
from gpuimg.locking.indexes import Indexes, in_parallel
from gpuimg.locking.lock import Lock, Package, ToolLock, format_lock, read_lock
from gpuimg.locking.solve_stack import solve_stack
from gpuimg.locking.store import KEY_DIGITS, REQUIREMENTS, shipped_path, tool_path
from gpuimg.matrix.load import Matrix, load_matrix
from gpuimg.matrix.stack import Recipe, Stack
from gpuimg.project.locking.metadata import metadata_text, parse_metadata


class ToolSpecs(NamedTuple):
    """Names the conda packages in the lock of one of gpuimg's own tools."""

    with_dependencies: list[str]
    alone: list[str]


INSTALLER = "micromamba=2.9.0"
UTILITIES = "bzip2 curl diffutils file gawk git less make openssh patch procps-ng unzip wget xz"
BASICS = "libxcb tzdata xorg-libx11 xorg-libxau xorg-libxdmcp"
TOOLS = {
    tool_path("embedded-engine"): ToolSpecs(["podman=5.8.2"], alone=[INSTALLER]),
    tool_path("apptainer"): ToolSpecs(["apptainer=1.4.5"], alone=[INSTALLER]),
    # What scripts and editors take for granted. A project's image on scratch gets them.
    tool_path("utilities"): ToolSpecs(UTILITIES.split(), alone=[]),
    # What image/basics.py puts into every image, and the installer that gpuimg-install downloads.
    tool_path("basics"): ToolSpecs([], alone=[INSTALLER, *BASICS.split()]),
    # With glibc 2.17 the library loads wherever a TensorFlow wheel does.
    # Of NVIDIA's libraries it needs the headers.
    tool_path("simulator"): ToolSpecs(
        ["gcc_impl_linux-64=12", "sysroot_linux-64=2.17"],
        alone=[
            INSTALLER,
            "cuda-cccl_linux-64=12.9",
            "cuda-crt-dev_linux-64=12.9",
            "cuda-cudart-dev_linux-64=12.9",
            "cuda-driver-dev_linux-64=12.9",
            "cuda-nvcc-tools=12.9",
            "cuda-nvml-dev=12.9",
            "libcublas-dev=12.9",
            "libcudnn-dev=9.10",
            "libcufft-dev=11.4.1",
            "libcusolver-dev=11.7.5",
            "libcusparse-dev=12.5.10",
            "lz4-c=1.9.4",
            "lz4-c-static=1.9.4",
            "zstd-static=1.5.7",
        ],
    ),
}


def main(*, solve_all: bool) -> None:
    matrix = load_matrix()
    indexes = Indexes()
    stacks = {shipped_path(stack): stack for stack in matrix.stacks}
    write_stack_locks(stacks, indexes, solve_all=solve_all)
    for path in REQUIREMENTS.parent.glob("*.lock"):
        if path not in stacks and path not in TOOLS:
            path.unlink()
    write_tool_locks(matrix, indexes, solve_all=solve_all)
    write_requirements([read_lock(path) for path in stacks], indexes)


def write_stack_locks(stacks: dict[Path, Stack], indexes: Indexes, *, solve_all: bool) -> None:
    """Write each lock that is missing or outdated. Stacks with one recipe are solved once."""
    solved: dict[Recipe | None, Lock] = {}
    for path, stack in stacks.items():
        if not solve_all and path.exists() and read_lock(path).stack.with_facts_of(stack) == stack:
            continue
        if stack.recipe is None or stack.recipe not in solved:
            solved[stack.recipe] = solve_stack(stack, indexes)
        path.write_text(format_lock(replace(solved[stack.recipe], stack=stack)))


def write_tool_locks(matrix: Matrix, indexes: Indexes, *, solve_all: bool) -> None:
    """Write each lock of gpuimg's own tools that is missing."""
    assert matrix.tables.system is not None
    conda = CondaSolver(indexes.settings, glibc="2.28", date=matrix.tables.system.date)
    for path, specs in TOOLS.items():
        if solve_all or not path.exists():
            packages = conda.alone(specs.alone) + conda.environment(specs.with_dependencies)
            path.write_text(format_lock(ToolLock(version=1, packages=packages)))


def write_requirements(locks: list[Lock], indexes: Indexes) -> None:
    """Write what each wheel of these locks requires, one wheel to a line."""
    wheels: set[Package] = set()
    for lock in locks:
        wheels.update(
            package for package in lock.layers.tensorflow if package.file.endswith(".whl")
        )

    def line(package: Package) -> str:
        requires = list(map(str, parse_metadata(metadata_text(package, indexes)).requires))
        return f'"{package.sha256[:KEY_DIGITS]}": {json.dumps(requires)}'

    lines = in_parallel(line, sorted(wheels, key=lambda package: package.file))
    REQUIREMENTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(solve_all="--all" in sys.argv)
