"""Unpacks the start of an LZ4 block.

The environment that is audited may have no library for that.
"""

from contextlib import suppress
from typing import Tuple

_LONG, _SHORTEST_MATCH = 15, 4


def unpack_start(packed: bytes, size: int) -> bytes:
    """At most `size` bytes. A block that is cut off or damaged gives what came before that."""
    output, position = bytearray(), 0
    with suppress(IndexError):
        while len(output) < size:
            literals, match = divmod(packed[position], 16)
            literals, position = _length(literals, packed, position + 1)
            output += packed[position : position + literals]
            position += literals
            distance = packed[position] + 256 * packed[position + 1]
            match, position = _length(match, packed, position + 2)
            if not 0 < distance <= len(output):
                break
            # A match may run on into its own bytes, and so repeat them.
            match = min(match + _SHORTEST_MATCH, size)
            start = len(output) - distance
            output += (output[start : start + match] * (match // distance + 1))[:match]
    return bytes(output[:size])


def _length(start: int, packed: bytes, position: int) -> Tuple[int, int]:
    """A long one goes on in further bytes, up to the first that is not 255."""
    if start < _LONG:
        return start, position
    while packed[position] == 255:
        start, position = start + 255, position + 1
    return start + packed[position], position + 1
