"""Reads what the simulated card logged: the modules that the driver had to compile, and those that it refused."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import msgspec

from gpuimg.checks.evidence.receipt import Module

_MOST_BYTES = 20_000_000
_COMPILED = ("compiled", "too-large", "unjudged")


class Event(msgspec.Struct, frozen=True, array_like=True):
    """A line of the log, as `record` in library/card.c writes it."""

    kind: str
    path: str  # of the library that holds the module
    offset: str
    kernel: str
    ptx_bytes: int
    seconds: float
    detail: str

    @property
    def library(self) -> str | None:
        return PurePosixPath(self.path).name or None

    @property
    def subject(self) -> str:
        module = f"the module of {_plain_name(self.kernel)}" if self.kernel else "a module"
        return f"{module} in {self.library}" if self.library else module


@dataclass(frozen=True)
class Events:
    all: tuple[Event, ...]

    def of_kind(self, *kinds: str) -> list[Event]:
        return [event for event in self.all if event.kind in kinds]

    def modules(self) -> tuple[Module, ...]:
        """The slowest first. A real driver caches what it has compiled, so each counts once."""
        distinct = {_identity(event): event for event in self.of_kind(*_COMPILED)}
        return tuple(map(_module_of, sorted(distinct.values(), key=lambda event: -event.seconds)))

    def unused(self) -> tuple[int, float | None]:
        """How many further modules have only PTX for the card, and their time at the rate of those that were timed."""
        sizes = {_identity(event): event.ptx_bytes for event in self.of_kind("waiting")}
        timed = [event for event in self.of_kind("compiled") if _identity(event) in sizes]
        for event in self.of_kind(*_COMPILED, "refused"):
            sizes.pop(_identity(event), None)
        timed_bytes = sum(event.ptx_bytes for event in timed)
        if not timed_bytes:
            return len(sizes), None
        return len(sizes), round(
            sum(sizes.values()) * sum(event.seconds for event in timed) / timed_bytes
        )


def read_events(log: Path) -> Events:
    with log.open(encoding="utf-8", errors="replace") as file:
        return Events(tuple(_parse(file.readlines(_MOST_BYTES))))


def _parse(lines: list[str]) -> Iterator[Event]:
    for line in lines:
        with suppress(msgspec.ValidationError):  # a program that was killed may leave half a line
            yield msgspec.convert(line.rstrip("\n").split("\t", 6), Event, strict=False)


def _identity(event: Event) -> tuple[str, str | int]:
    return (event.path, event.offset) if event.path else (event.kernel, event.ptx_bytes)


def _module_of(event: Event) -> Module:
    fields = {"kernel": _plain_name(event.kernel), "library": event.library, "outcome": event.kind}
    return msgspec.convert(msgspec.structs.asdict(event) | fields, Module)


def _plain_name(kernel: str) -> str:
    """Of a mangled C++ name, the function's own. Each of its parts follows its length."""
    name, rest = kernel, re.sub(r"^_ZN?L?", "", kernel)
    while length := re.match(r"[0-9]+", rest):
        end = length.end() + int(length[0])
        name, rest = rest[length.end() : end], rest[end:]
    return name
