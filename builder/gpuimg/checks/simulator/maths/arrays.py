"""Finds arrays in the card's memory, and writes results to them."""

import fcntl
import mmap
import os
from typing import Any, NamedTuple

import numpy as np
from ml_dtypes import bfloat16

Array = np.ndarray[Any, Any]

# As in the table of pages of library/memory.c.
_PAGE_SIZE = 4096
_UNALLOCATED = b"\0"
_ON_HOST = b"\1"
_HALF_TYPES = (np.dtype(np.float16), np.dtype(bfloat16))
_OTHER_TYPES = map(np.dtype, ("float32", "float64", "complex64", "complex128", "int32"))
_TYPES = {type.name: type for type in (*_HALF_TYPES, *_OTHER_TYPES)}


class UncomputableError(Exception):
    """Names what cannot be computed, in words that can follow "cannot compute"."""


class BadCallError(Exception):
    """Names a call that a real library would refuse, or at which a real card would fault."""


class CardMemory:
    """Maps the memory of one process's card."""

    def __init__(self, file: int, address: int) -> None:
        """The address is that of its start, in that process."""
        # A file that shrank would end this process at its next access.
        if not fcntl.fcntl(file, fcntl.F_GET_SEALS) & fcntl.F_SEAL_SHRINK:
            raise OSError("The card's memory is not sealed.")
        self._content = mmap.mmap(file, os.fstat(file).st_size)
        self._content.madvise(mmap.MADV_DONTDUMP)
        self._address = address

    def value_of(self, described: dict[str, Any]) -> Any:
        """Return the array or the number that library/maths/arguments.c has described."""
        if described["type"] not in _TYPES:
            raise UncomputableError(f"a library's call with numbers of {described['type']}")
        type = _TYPES[described["type"]]
        if "bytes" in described:
            return np.frombuffer(bytes.fromhex(described["bytes"]), type).item()
        shape = [size for size, _ in described["axes"]]
        strides = [stride * type.itemsize for _, stride in described["axes"]]
        if 0 in shape:
            return np.empty(shape, type)
        start = described["address"] - self._address
        reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
        first = start + sum(reach for reach in reaches if reach < 0)
        last = start + sum(reach for reach in reaches if reach > 0) + type.itemsize - 1
        pages = _UNALLOCATED
        if first >= 0 and last < len(self._content):
            pages = self._content[first // _PAGE_SIZE : last // _PAGE_SIZE + 1]
        if _UNALLOCATED in pages:
            raise BadCallError("a library's call with an array outside the card's memory")
        if _ON_HOST in pages:
            raise UncomputableError("a library's call with an array in the host's memory")
        return np.ndarray(shape, type, self._content, start, strides)


def widened(array: Array) -> Array:
    """Return the values in a type to compute in."""
    return array.astype(np.float32) if array.dtype in _HALF_TYPES else array


class Blend(NamedTuple):
    """Says where a result goes, and how it is mixed with what is there."""

    array: Array
    alpha: complex  # the factor of the result
    beta: complex  # that of what is there

    def mixed_with(self, result: Array) -> Array:
        """Return the mixture. With a beta of zero the array is not read, and may hold NaN."""
        scaled = result if self.alpha == 1 else self.alpha * result
        return scaled + self.beta * widened(self.array) if self.beta else scaled

    def store(self, result: Array) -> None:
        """Write the mixture to the array."""
        self.array[...] = self.mixed_with(result)
