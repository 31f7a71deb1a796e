"""Solves the shipped locks that the matrix has outdated, or with --all every one, and removes those of no stack.

A corrected fact, such as a driver's version, outdates no lock: its hash, receipts and tags stay.
"""

import sys

from gpuimg.locking.conda import CondaSolver
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import EngineLock, format_lock, read_lock
from gpuimg.locking.settings import read_settings
from gpuimg.locking.solve import solve_stack
from gpuimg.locking.store import ENGINE_LOCK, shipped_path
from gpuimg.matrix.load import load_matrix

PODMAN = "podman=5.8.2"
INSTALLER = "micromamba=2.9.0"


def main(everything: bool) -> None:
    matrix, indexes = load_matrix(), Indexes(read_settings())
    stacks = {shipped_path(stack): stack for stack in matrix.stacks}
    for path, stack in stacks.items():
        if everything or not path.exists() or read_lock(path).stack.with_facts_of(stack) != stack:
            path.write_text(format_lock(solve_stack(stack, indexes)))
    for path in set(ENGINE_LOCK.parent.glob("*.lock")) - {*stacks, ENGINE_LOCK}:
        path.unlink()
    if everything or not ENGINE_LOCK.exists():
        assert matrix.tables.system is not None
        conda = CondaSolver(indexes.settings, glibc="2.28", date=matrix.tables.system.date)
        packages = conda.alone([INSTALLER]) + conda.environment([PODMAN])
        ENGINE_LOCK.write_text(format_lock(EngineLock(version=1, packages=packages)))


if __name__ == "__main__":
    main(everything="--all" in sys.argv)
