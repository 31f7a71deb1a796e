"""Keeps what was slow to find out while locking."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import msgspec

from gpuimg.cache.folders import cache_root
from gpuimg.cache.writing import write_atomically

Answer = TypeVar("Answer")


def cached_answer(name: str, shape: type[Answer], find_out: Callable[[], Answer]) -> Answer:
    """Return the answer that is cached under the name, or else find it out and cache it.

    The name must end in a hash of all that the answer depends on.
    """
    path = cache_root() / "metadata" / name
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=shape)
    answer = find_out()
    write_atomically(path, msgspec.json.encode(answer).decode())
    return answer
