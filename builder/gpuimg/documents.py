"""Reads the versioned YAML files that users keep, with errors that point at a line."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from gpuimg.addresses import quotable
from gpuimg.console import printable
from gpuimg.errors import InputError

MAX_BYTES = 2_000_000
MAX_DEPTH = 20
MAX_VALUES = 200_000
_NULLS = ("null", "Null", "NULL", "~")

Model = TypeVar("Model", bound=msgspec.Struct)


def read_document(path: Path, model: type[Model], *, version: int) -> Model:
    """Read a YAML file as a `model`. `version` is the newest format that this gpuimg reads."""
    try:
        with path.open("rb") as file:
            source = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return parse_document(source, str(path), model, version=version)


def parse_document(source: bytes, path: str, model: type[Model], *, version: int) -> Model:
    """Parse YAML as a `model`, as `read_document` does. `path` only names it in errors."""
    if len(source) > MAX_BYTES:
        raise InputError(
            f"{path} is larger than the limit of {MAX_BYTES:,} bytes. "
            "Check that it is the right file."
        )
    try:
        data = _ValueReader(source).document()
    except yaml.MarkedYAMLError as error:
        raise InputError(_quote_syntax_error(path, source, error)) from error
    except yaml.reader.ReaderError as error:
        raise InputError(f"{path} is not UTF-8 text ({error.reason}). Save it as UTF-8.") from error
    _check_version(path, data, version)
    try:
        return msgspec.convert(data, model, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(_explain_invalid_value(path, source, str(error))) from None


class _ValueReader:
    """Makes plain values of the parser's events, three times as fast as `yaml.load` would.

    It refuses a file past the limits. Every scalar stays text, so that an unquoted 3.10 is not the
    number 3.1. A null is an empty value.
    """

    def __init__(self, source: bytes) -> None:
        self._next: Callable[[], Any] = yaml.CBaseLoader(source).get_event
        self._count = 0  # of values so far, with aliases expanded
        # Each anchor's value, and how many values that holds.
        self._anchored: dict[str, tuple[object, int]] = {}

    def document(self) -> object:
        """Return the value of the file's one document, or None for an empty file."""
        self._next()  # the start of the stream
        if isinstance(self._next(), yaml.StreamEndEvent):
            return None
        value = self._value(self._next(), 0)
        self._next()  # the end of the document
        event = self._next()
        if not isinstance(event, yaml.StreamEndEvent):
            raise _fault("another document begins here", event)
        return value

    def _value(self, event: Any, depth: int) -> object:
        """Read the value that begins with the event."""
        kind = type(event)
        count_before = self._count
        if kind is yaml.AliasEvent:
            value, size = self._aliased(event)
        else:
            value, size = None, 1
        self._count += size
        is_too_deep = depth >= MAX_DEPTH and isinstance(event, yaml.CollectionStartEvent)
        if is_too_deep or self._count > MAX_VALUES:
            limits = f"{MAX_DEPTH} levels of nesting or {MAX_VALUES:,} values"
            raise _fault(f"the file is past the limit of {limits}", event)
        if kind is yaml.ScalarEvent:
            is_null = not event.style and event.value in _NULLS
            value = "" if is_null else event.value
        elif kind is yaml.MappingStartEvent:
            value = self._mapping(depth + 1)
        elif kind is yaml.SequenceStartEvent:
            items = self._events_until(yaml.SequenceEndEvent)
            value = [self._value(item, depth + 1) for item in items]
        if event.anchor and kind is not yaml.AliasEvent:
            if event.anchor in self._anchored:
                raise _fault(f"the anchor &{event.anchor} is repeated", event)
            self._anchored[event.anchor] = value, self._count - count_before
        return value

    def _mapping(self, depth: int) -> dict[str, object]:
        """Read a mapping to its end. A key with an empty value counts as not given."""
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
        """Return the value that an alias stands for, and how many values that holds."""
        if event.anchor not in self._anchored:
            raise _fault(f"*{event.anchor} names no anchor that has ended before it", event)
        return self._anchored[event.anchor]

    def _events_until(self, end: type[yaml.Event]) -> Iterator[Any]:
        event = self._next()
        while type(event) is not end:
            yield event
            event = self._next()


def _fault(problem: str, event: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


def _check_version(path: str, data: object, supported: int) -> None:
    """Refuse a file that states no format, or one newer than this gpuimg reads."""
    stated = str(data.get("version", "")) if isinstance(data, dict) else ""
    if not re.fullmatch(r"[1-9][0-9]{0,8}", stated):
        raise InputError(
            f"{path} does not state its format. Start it with the line `version: {supported}`."
        )
    if int(stated) > supported:
        raise InputError(
            f"{path} has format version {stated}, and this gpuimg reads {supported}. "
            "Upgrade gpuimg."
        )


def _quote_syntax_error(path: str, source: bytes, error: yaml.MarkedYAMLError) -> str:
    """Describe a syntax error, and quote its line and the one before, where the fault often is.

    The lines are quoted as ASCII, which shows up a tab or a no-break space.
    """
    number = error.problem_mark.line + 1 if error.problem_mark else 1
    lines = source.decode(errors="replace").splitlines()[max(number - 2, 0) : number]
    problem = ", ".join(filter(None, [error.context, error.problem]))
    quoted = "".join(f"\n    {quotable(line)[:100]!a}" for line in lines)
    advice = "Correct the YAML, and indent with plain spaces only."
    return f"{path}:{number}: {problem}:{quoted}\n{advice}"


def _explain_invalid_value(path: str, source: bytes, complaint: str) -> str:
    """Turn msgspec's "PROBLEM - at `$.rows[3].field`" into a message with a line and its text."""
    problem = complaint
    place = ""
    if " - at `$" in complaint:
        problem, _, place = complaint.rpartition(" - at `$")
    problem = problem.replace("Invalid RFC3339 encoded date", "write a date as YYYY-MM-DD")
    node = _node_at(source, place)
    unknown = re.search(r"unknown field `(.*)`", problem)
    if unknown and isinstance(node, yaml.MappingNode):
        node = next((key for key, _ in node.value if key.value == unknown[1]), node)
        problem = problem.replace(unknown[1], quotable(unknown[1]))
    elif isinstance(node, yaml.ScalarNode):
        problem = f"{quotable(node.value)!r} is not valid here ({problem})"
    line = node.start_mark.line + 1
    where = place.strip(".`") or "top level"
    return printable(f"{path}:{line}: {where}: {problem}. docs/formats.md describes the fields.")


def _node_at(source: bytes, place: str) -> Any:
    """Return the YAML node at a place such as `.rows[3].field`."""
    node: Any = yaml.compose(source, yaml.CBaseLoader)
    for key, index in re.findall(r"\.(\w+)|\[(\d+)\]", place):
        # A step leads nowhere if it is really part of an odd key's own text.
        node = _children(node).get(key or int(index), node)
    return node


def _children(node: yaml.Node) -> dict[str | int, yaml.Node]:
    """Return the nodes directly within a node, by key or by position."""
    if isinstance(node, yaml.MappingNode):
        return {name.value: value for name, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return dict(enumerate(node.value))
    return {}
