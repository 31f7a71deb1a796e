"""Which GPUs the machine code and the PTX in a binary serve."""

import functools
from collections.abc import Sequence

from gpuimg.matrix.values import numbers


def has_machine_code(sass: Sequence[str], capability: str) -> bool:
    """Machine code for X.Y serves every X.Z from Y up."""
    return any(_serves(built, capability, across_majors=False) for built in sass)


def has_ptx(ptx: Sequence[str], capability: str) -> bool:
    return any(_serves(built, capability, across_majors=True) for built in ptx)


@functools.lru_cache(1024)
def _serves(built: str, capability: str, *, across_majors: bool) -> bool:
    """A target such as 9.0a is for that capability alone, and one such as 10.0f for its major."""
    oldest, wanted = numbers(built.rstrip("af")), numbers(capability)
    if built.endswith("a"):
        return oldest == wanted
    return oldest <= wanted and (
        oldest[0] == wanted[0] or (across_majors and not built.endswith("f"))
    )
