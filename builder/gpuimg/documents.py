"""Reads the versioned YAML files that users keep, with errors that point at a line."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from gpuimg.console import printable, quotable
from gpuimg.errors import InputError

MAX_BYTES = 2_000_000
MAX_DEPTH = 20
MAX_VALUES = 200_000
_NULLS = ("null", "Null", "NULL", "~")

Model = TypeVar("Model", bound=msgspec.Struct)


def read_document(path: Path, model: type[Model], *, version: int) -> Model:
    try:
        with path.open("rb") as file:
            source = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return parse_document(source, str(path), model, version=version)


def parse_document(source: bytes, path: str, model: type[Model], *, version: int) -> Model:
    """`path` only names the source in errors."""
    if len(source) > MAX_BYTES:
        raise InputError(
            f"{path} is larger than the limit of {MAX_BYTES:,} bytes. Check that it is the right file."
        )
    try:
        data = _Builder(source).document()
    except yaml.MarkedYAMLError as error:
        raise InputError(_quote_syntax_error(path, source, error)) from error
    except yaml.reader.ReaderError as error:
        raise InputError(f"{path} is not UTF-8 text ({error.reason}). Save it as UTF-8.") from error
    _check_version(path, data, version)
    try:
        return msgspec.convert(data, model, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(_locate(path, source, str(error))) from None


class _Builder:
    """Makes plain values of the parser's events, within the limits, three times as fast as `yaml.load` would.

    Every scalar stays text, so that an unquoted 3.10 is not the number 3.1. A null is an empty value.
    """

    def __init__(self, source: bytes) -> None:
        self._next: Callable[[], Any] = yaml.CBaseLoader(source).get_event
        self._count = 0  # with aliases expanded
        self._anchored: dict[str, tuple[object, int]] = {}

    def document(self) -> object:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            return None
        value = self._value(self._next(), 0)
        self._next()
        if not isinstance(event := self._next(), yaml.StreamEndEvent):
            raise _fault("another document begins here", event)
        return value

    def _value(self, event: Any, depth: int) -> object:
        kind, count_before = type(event), self._count
        value, size = self._aliased(event) if kind is yaml.AliasEvent else (None, 1)
        self._count += size
        if self._count > MAX_VALUES or (
            depth >= MAX_DEPTH and isinstance(event, yaml.CollectionStartEvent)
        ):
            raise _fault(
                f"the file is past the limit of {MAX_DEPTH} levels of nesting or {MAX_VALUES:,} values",
                event,
            )
        if kind is yaml.ScalarEvent:
            value = "" if not event.style and event.value in _NULLS else event.value
        elif kind is yaml.MappingStartEvent:
            value = self._mapping(depth + 1)
        elif kind is yaml.SequenceStartEvent:
            value = [
                self._value(item, depth + 1) for item in self._events_until(yaml.SequenceEndEvent)
            ]
        if event.anchor and kind is not yaml.AliasEvent:
            if event.anchor in self._anchored:
                raise _fault(f"the anchor &{event.anchor} is repeated", event)
            self._anchored[event.anchor] = value, self._count - count_before
        return value

    def _mapping(self, depth: int) -> dict[str, object]:
        mapping: dict[str, object] = {}
        for event in self._events_until(yaml.MappingEndEvent):
            key = self._value(event, depth)
            if not isinstance(key, str):
                raise _fault("a key must be text", event)
            if key in mapping:
                raise _fault(f"the key {quotable(key)!r} is repeated", event)
            mapping[key] = self._value(self._next(), depth)
        return {key: value for key, value in mapping.items() if value != ""}

    def _aliased(self, event: Any) -> tuple[object, int]:
        if event.anchor not in self._anchored:
            raise _fault(f"*{event.anchor} names no anchor that has ended before it", event)
        return self._anchored[event.anchor]

    def _events_until(self, end: type[yaml.Event]) -> Iterator[Any]:
        while type(event := self._next()) is not end:
            yield event


def _fault(problem: str, event: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


def _check_version(path: str, data: object, supported: int) -> None:
    stated = str(data.get("version", "")) if isinstance(data, dict) else ""
    if not re.fullmatch(r"[1-9][0-9]{0,8}", stated):
        raise InputError(
            f"{path} does not state its format. Start it with the line `version: {supported}`."
        )
    if int(stated) > supported:
        raise InputError(
            f"{path} has format version {stated}, and this gpuimg reads {supported}. Upgrade gpuimg."
        )


def _quote_syntax_error(path: str, source: bytes, error: yaml.MarkedYAMLError) -> str:
    """Quotes the lines as ASCII, which shows up a tab or a no-break space. The fault is often on the line before."""
    number = error.problem_mark.line + 1 if error.problem_mark else 1
    lines = source.decode(errors="replace").splitlines()[max(number - 2, 0) : number]
    problem = ", ".join(filter(None, [error.context, error.problem]))
    quoted = "".join(f"\n    {quotable(line)[:100]!a}" for line in lines)
    return (
        f"{path}:{number}: {problem}:{quoted}\nCorrect the YAML, and indent with plain spaces only."
    )


def _locate(path: str, source: bytes, complaint: str) -> str:
    """Turns msgspec's "PROBLEM - at `$.rows[3].field`" into a message with a line and the offending text."""
    problem, _, place = (
        complaint.rpartition(" - at `$") if " - at `$" in complaint else (complaint, "", "")
    )
    problem = problem.replace("Invalid RFC3339 encoded date", "write a date as YYYY-MM-DD")
    node: Any = yaml.compose(source, yaml.CBaseLoader)
    for key, index in re.findall(r"\.(\w+)|\[(\d+)\]", place):
        node = _children(node).get(
            key or int(index), node
        )  # the place may be part of an odd key's own text
    if (unknown := re.search(r"unknown field `(.*)`", problem)) and isinstance(
        node, yaml.MappingNode
    ):
        node = next((name for name, _ in node.value if name.value == unknown[1]), node)
        problem = problem.replace(unknown[1], quotable(unknown[1]))
    elif isinstance(node, yaml.ScalarNode):
        problem = f"{quotable(node.value)!r} is not valid here ({problem})"
    where = place.strip(".`") or "top level"
    return printable(
        f"{path}:{node.start_mark.line + 1}: {where}: {problem}. docs/formats.md describes the fields."
    )


def _children(node: yaml.Node) -> dict[str | int, yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return {name.value: value for name, value in node.value}
    return dict(enumerate(node.value)) if isinstance(node, yaml.SequenceNode) else {}
