"""Says in which TensorFlow series a name exists.

scripts/update_api_table.py derives the table from the wheels.
"""

import datetime
import functools
import re
from typing import NamedTuple

import msgspec

from gpuimg.locking.lock import Compat
from gpuimg.project.package_tables import TABLES


class _Table(msgspec.Struct):
    """Holds tables/api.json. A text such as "1.0-1.15 2.3-2.4" gives spans of series."""

    released: dict[str, datetime.date]  # the day on which each series came out
    attributes: dict[str, str]  # a method or property, to the spans in which it exists
    names: dict[str, str]  # spans, to the names that exist in just those series


class ListedName(NamedTuple):
    """Holds a name that the table lists, and the series in which it exists."""

    name: str
    series: frozenset[str]


def _spans_by_name(table: _Table) -> dict[str, str]:
    by_name: dict[str, str] = {}
    for spans, names in table.names.items():
        by_name.update(dict.fromkeys(names.split(), spans))
    return by_name


_TABLE = msgspec.json.decode((TABLES / "api.json").read_bytes(), type=_Table)
_SPANS = _spans_by_name(_TABLE)

RELEASED = _TABLE.released
SERIES = tuple(RELEASED)
ATTRIBUTES = tuple(_TABLE.attributes)
LAST_WITH_KERAS_2 = "2.15"

_LAST_1 = "1.15"
_OF_KERAS = re.compile(
    r"\.|tensorflow(\.compat\.v\d)?\.(keras|layers|nn\.rnn_cell|optimizers|losses|metrics|initializers)"
)
_NOT_IN_V1 = re.compile(r"\.|tensorflow\.(compat|contrib|core|examples|python|tools)\b")


@functools.cache
def lookup(name: str) -> ListedName:
    """Return the longest start of tensorflow.a.b.c that the table lists.

    A name that starts with a dot is an attribute of some object.
    """
    if name.startswith("."):
        return ListedName(name, _expand(_TABLE.attributes[name[1:]]))
    path = name.partition(".")[2]
    while path and path not in _SPANS:
        path = path.rpartition(".")[0]
    if not path:
        return ListedName("tensorflow", frozenset(SERIES))
    return ListedName(f"tensorflow.{path}", _expand(_SPANS[path]))


def exists(name: str, series: str, compat: Compat | None = None) -> bool:
    """Tell whether code finds this name in a series.

    A series newer than the table counts as its newest.
    """
    if series not in SERIES:
        series = SERIES[-1]
    if compat and _OF_KERAS.match(name):
        # tf-keras has stayed as Keras was then.
        series = min(series, LAST_WITH_KERAS_2, key=SERIES.index)
    if compat == "tf1" and not _NOT_IN_V1.match(name) and _LAST_1 in lookup(name).series:
        name = name.replace("tensorflow", "tensorflow.compat.v1", 1)
    return series in lookup(name).series


def describe(series: frozenset[str], known: tuple[str, ...] = SERIES) -> str:
    """Put a set of versions into words, such as "1.4 to 1.15, 2.3 and later"."""
    runs: list[list[str]] = [[]]
    for one in known:
        if one in series:
            runs[-1].append(one)
        else:
            runs.append([])
    return ", ".join(_describe_run(run, known) for run in runs if run) or "no release"


def _describe_run(run: list[str], known: tuple[str, ...]) -> str:
    if len(run) == 1:
        return run[0]
    if len(run) == len(known):
        return "any"
    if run[-1] == known[-1]:
        return f"{run[0]} and later"
    if run[0] == known[0]:
        return f"up to {run[-1]}"
    return f"{run[0]} to {run[-1]}"


@functools.cache
def _expand(spans: str) -> frozenset[str]:
    """Return every series in spans such as "1.0-1.15 2.3-2.4"."""
    series: list[str] = []
    for span in spans.split():
        first, last = span.split("-")
        series += SERIES[SERIES.index(first) : SERIES.index(last) + 1]
    return frozenset(series)
