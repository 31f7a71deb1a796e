"""Reads the simulated card's log: what its driver compiled or refused, and what went wrong."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import msgspec

from gpuimg.checks.evidence.receipt import PtxModule

_MOST_EVENTS = 200_000
_LONGEST_LINE = 2048
_GIVEN_TO_PTXAS = ("compiled", "too-large", "unjudged")


class Event(msgspec.Struct, frozen=True, array_like=True):
    """Holds one line of the log, as `record` in library/card.c writes it.

    Its `kind` is one of these:

        launched     the program gave the card something to compute
        waiting      a module was registered that has only PTX for the card
        compiled     ptxas accepted a module's PTX
        too-large    ptxas ran out of time
        unjudged     ptxas does not know the card or the PTX, or the PTX cannot be unpacked
        no-compiler  ptxas did not run to its end
        refused      a real driver would refuse the module
        uncomputed   the card cannot compute something, so the numbers after it are not real
        faulted      a kernel reached outside the card's memory, or trapped
        hung         a kernel ran past its time, or its threads all wait for each other
        bad-call     a real library would refuse a call
        broken       something was not computed because of trouble on this machine
        lacking      the program needs something that the simulation cannot give
    """

    kind: str
    path: str  # of the library that holds the module; empty if it was made at run time
    offset: str  # of the module in that library
    kernel: str
    ptx_bytes: int
    seconds: float
    detail: str

    @property
    def library(self) -> str | None:
        """Return the file name of the library that holds the module."""
        return PurePosixPath(self.path).name or None

    @property
    def kernel_name(self) -> str:
        """Return the kernel's name without its namespace and types."""
        return _function_name(self.kernel)

    @property
    def subject(self) -> str:
        """Name the module, for use in a sentence."""
        module = f"the module of {self.kernel_name}" if self.kernel else "a module"
        return f"{module} in {self.library}" if self.library else module


class UnusedModules(NamedTuple):
    """Sums up the modules that have only PTX for the card, and that a run did not need."""

    number: int
    seconds: float | None  # to compile them, at the rate of those that were timed


@dataclass(frozen=True)
class Events:
    """Holds the log of one run."""

    all: tuple[Event, ...]

    def of_kind(self, *kinds: str) -> list[Event]:
        """Return the events of these kinds, in the log's order."""
        return [event for event in self.all if event.kind in kinds]

    def first(self, kind: str) -> Event | None:
        """Return the first event of a kind, if there is one."""
        return next(iter(self.of_kind(kind)), None)

    def modules(self) -> tuple[PtxModule, ...]:
        """Return the modules that the driver had to compile, the slowest first.

        A real driver caches what it has compiled, so each counts once.
        """
        distinct = {_module_key(event): event for event in self.of_kind(*_GIVEN_TO_PTXAS)}
        slowest_first = sorted(distinct.values(), key=lambda event: -event.seconds)
        return tuple(_module_of(event) for event in slowest_first)

    def unused(self) -> UnusedModules:
        """Count the modules that are still waiting, and estimate the time to compile them."""
        waiting = {_module_key(event): event.ptx_bytes for event in self.of_kind("waiting")}
        timed = [event for event in self.of_kind("compiled") if _module_key(event) in waiting]
        for event in self.of_kind(*_GIVEN_TO_PTXAS, "refused"):
            waiting.pop(_module_key(event), None)
        timed_bytes = sum(event.ptx_bytes for event in timed)
        if not timed_bytes:
            return UnusedModules(len(waiting), None)
        timed_seconds = sum(event.seconds for event in timed)
        waiting_bytes = sum(waiting.values())
        return UnusedModules(len(waiting), round(waiting_bytes * timed_seconds / timed_bytes))


def read_events(log: Path) -> Events:
    """Return the distinct events in a log. Each process of a program repeats many of them."""
    lines: dict[str, None] = {}
    with log.open(encoding="utf-8", errors="replace") as file:
        while len(lines) < _MOST_EVENTS and (line := file.readline(_LONGEST_LINE)):
            lines[line] = None
    events = []
    for line in lines:
        fields = line.rstrip("\n").split("\t", 6)  # the detail may hold tabs
        # A program that was killed may leave half a line.
        with suppress(msgspec.ValidationError):
            events.append(msgspec.convert(fields, Event, strict=False))
    return Events(tuple(events))


def _module_key(event: Event) -> tuple[str, str | int]:
    """Return a key that is equal for all events of one module, even in different processes."""
    if event.path:
        return (event.path, event.offset)
    return (event.kernel, event.ptx_bytes)


def _module_of(event: Event) -> PtxModule:
    fields = {
        "kernel": event.kernel_name,
        "library": event.library,
        "ptx_bytes": event.ptx_bytes,
        "seconds": event.seconds,
        "outcome": event.kind,
    }
    return msgspec.convert(fields, PtxModule)


def _function_name(kernel: str) -> str:
    """Return the function's own name from a mangled C++ name: `bar` from `_ZN3foo3barEv`.

    Each part of such a name follows its length, and the last part is the function's.
    """
    name = kernel
    rest = re.sub(r"^_ZN?L?", "", kernel)
    while length := re.match(r"[0-9]+", rest):
        end = length.end() + int(length[0])
        name = rest[length.end() : end]
        rest = rest[end:]
    return name
