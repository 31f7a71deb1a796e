"""Holds what a run asks for beyond its command, and parses each such setting from text."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from gpuimg.errors import InputError
from gpuimg.run.mounts import Mount

_VARIABLE = re.compile(r"(?P<name>[A-Za-z_][A-Za-z0-9_.]*)(?:=(?P<value>[^\0]*))?")
_PORT = re.compile(
    r"(?:(?:127\.0\.0\.1|localhost):(?=.*:))?"  # as for Docker, only before both ports
    r"(?:(?P<outside>[0-9]{1,5}):)?(?P<inside>[0-9]{1,5})(?:/tcp)?"
)
_SIZE = re.compile(r"(?P<number>[0-9]{1,15}(?:\.[0-9]+)?) ?(?P<unit>[kmgt]?)i?b?")
_BYTES_PER_UNIT = {"": 1, "k": 1024, "m": 1024**2, "g": 1024**3, "t": 1024**4}
# An index, an index with a MIG slice, or the beginning of a UUID.
_CARD = re.compile(r"[0-9]{1,3}(:[0-9]{1,2})?|(GPU|MIG)-[A-Za-z0-9/-]+")


@dataclass
class Preferences:
    """What the user wants of a run's container. The user has agreed to all of it."""

    folder: Path  # the project's, else the current one
    install: bool = False  # whether to install the folder itself, as editable
    mounts: dict[str, Mount] = field(default_factory=dict)  # by the path inside
    environment: dict[str, str | None] = field(default_factory=dict)  # None for the host's value
    ports: dict[int, int] = field(default_factory=dict)  # the host's port, by the program's
    cards: tuple[str, ...] | None = None  # None for all that fit
    network: str | None = None  # None for the engine's default
    shared_memory: int | None = None  # None for half of the memory, as a host's /dev/shm gets


class VariableSetting(NamedTuple):
    """A variable to set in the container."""

    name: str
    value: str | None  # None for this machine's


class PortMapping(NamedTuple):
    """A port of the container, and the port of this machine that leads to it."""

    inside: int
    outside: int


def parse_variable(text: str) -> VariableSetting:
    """Parse NAME[=VALUE]."""
    if parts := _VARIABLE.fullmatch(text):
        return VariableSetting(parts["name"], parts["value"])
    name = text.partition("=")[0]  # the value may be a secret
    raise InputError(
        f"{name!r} is not a variable's name. "
        "Write NAME=VALUE with no spaces, or NAME for this machine's."
    )


def parse_port(text: str) -> PortMapping:
    """Parse [HOST_PORT:]PORT."""
    if parts := _PORT.fullmatch(text.strip()):
        inside = int(parts["inside"])
        outside = int(parts["outside"] or inside)
        if 0 < inside < 65536 and 0 < outside < 65536:
            return PortMapping(inside, outside)
    raise InputError(
        f"{text!r} is not a port. "
        "Write [HOST_PORT:]PORT, such as 6006; it is published on loopback only."
    )


def parse_size(text: str) -> int:
    """Return the number of bytes in a size such as 512m or 8g."""
    parts = _SIZE.fullmatch(text.strip().lower())
    if parts is None or float(parts["number"]) == 0:
        raise InputError(
            f"{text!r} is not a size. Write it as Docker takes it, such as 512m or 8g."
        )
    return int(float(parts["number"]) * _BYTES_PER_UNIT[parts["unit"]])


def parse_cards(text: str) -> tuple[str, ...] | None:
    """Return the indexes and UUIDs that the text lists, or None for all cards that fit."""
    word = text.strip().lower()
    if word == "all":
        return None
    if word == "none":
        return ()
    names = tuple(name.strip() for name in text.removeprefix("device=").split(","))
    if not all(_CARD.fullmatch(name) for name in names):
        raise InputError(
            f"{text!r} names no GPUs. "
            "Give all, none, or indexes or UUIDs from `nvidia-smi -L`, as in 0,2."
        )
    return names
