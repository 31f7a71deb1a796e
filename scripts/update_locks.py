"""Solves the shipped locks that the matrix has outdated, or with --all every one, and removes those of no stack.

A corrected fact, such as a driver's version, outdates no lock: its hash, receipts and tags stay.
"""

import json
import sys

from msgspec.structs import replace

from gpuimg.locking.conda import CondaSolver
from gpuimg.locking.indexes import Indexes, in_parallel
from gpuimg.locking.lock import Lock, Package, ToolLock, format_lock, read_lock
from gpuimg.locking.solve_stack import solve_stack
from gpuimg.locking.store import KEY_DIGITS, REQUIREMENTS, shipped_path, tool_path
from gpuimg.matrix.load import load_matrix
from gpuimg.matrix.stack import Recipe
from gpuimg.project.locking.metadata import metadata_text, parse_metadata

INSTALLER = "micromamba=2.9.0"
# For each lock of tools: the packages that come with their dependencies, and those that come alone.
TOOLS = {
    tool_path("embedded-engine"): (["podman=5.8.2"], [INSTALLER]),
    tool_path("apptainer"): (["apptainer=1.4.5"], [INSTALLER]),
    # What scripts and editors take for granted. A project's image on scratch gets them.
    tool_path("utilities"): (
        "bzip2 curl diffutils file gawk git less make openssh patch procps-ng unzip wget xz".split(),  # noqa: SIM905
        [],
    ),
    # With glibc 2.17 the library loads wherever a TensorFlow wheel does. Of NVIDIA's libraries it needs the headers.
    tool_path("simulator"): (
        ["gcc_impl_linux-64=12", "sysroot_linux-64=2.17"],
        [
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


def main(everything: bool) -> None:
    matrix, indexes = load_matrix(), Indexes()
    stacks = {shipped_path(stack): stack for stack in matrix.stacks}
    solved: dict[Recipe | None, Lock] = {}
    for path, stack in stacks.items():
        if everything or not path.exists() or read_lock(path).stack.with_facts_of(stack) != stack:
            if stack.recipe is None or stack.recipe not in solved:
                solved[stack.recipe] = solve_stack(stack, indexes)
            path.write_text(format_lock(replace(solved[stack.recipe], stack=stack)))
    for path in set(tool_path("simulator").parent.glob("*.lock")) - {*stacks, *TOOLS}:
        path.unlink()
    assert matrix.tables.system is not None
    conda = CondaSolver(indexes.settings, glibc="2.28", date=matrix.tables.system.date)
    for path, (whole, alone) in TOOLS.items():
        if everything or not path.exists():
            packages = conda.alone(alone) + conda.environment(whole)
            path.write_text(format_lock(ToolLock(version=1, packages=packages)))
    write_requirements([read_lock(path) for path in stacks], indexes)


def write_requirements(locks: list[Lock], indexes: Indexes) -> None:
    wheels = {
        package
        for lock in locks
        for package in lock.layers.tensorflow
        if package.file.endswith(".whl")
    }

    def line(package: Package) -> str:
        requires = list(map(str, parse_metadata(metadata_text(package, indexes)).requires))
        return f'"{package.sha256[:KEY_DIGITS]}": {json.dumps(requires)}'

    lines = in_parallel(line, sorted(wheels, key=lambda package: package.file))
    REQUIREMENTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(everything="--all" in sys.argv)
