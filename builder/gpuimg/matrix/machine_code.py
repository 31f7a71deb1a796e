"""Decides which GPUs the machine code (SASS) and the PTX in a binary serve."""

import functools
from collections.abc import Sequence

from gpuimg.matrix.values import numbers


def has_machine_code(sass: Sequence[str], capability: str) -> bool:
    """Return whether the machine code runs on the capability. X.Y serves every X.Z from Y up."""
    return any(_serves(built, capability, across_majors=False) for built in sass)


def has_ptx(ptx: Sequence[str], capability: str) -> bool:
    """Return whether a driver can compile the PTX for the capability, even of a later major."""
    return any(_serves(built, capability, across_majors=True) for built in ptx)


@functools.lru_cache(1024)
def _serves(built: str, capability: str, *, across_majors: bool) -> bool:
    """Return whether code that was built for one architecture runs on a capability."""
    oldest = numbers(built.rstrip("af"))
    wanted = numbers(capability)
    if built.endswith("a"):  # such as 9.0a, which is for that capability alone
        return oldest == wanted
    if across_majors and not built.endswith("f"):  # such as 10.0f, which is for its major alone
        return oldest <= wanted
    return oldest <= wanted and oldest[0] == wanted[0]
