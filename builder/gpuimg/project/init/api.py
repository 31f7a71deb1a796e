"""In which TensorFlow series a name exists, from the table that scripts/update_api_table.py derives from the wheels."""

import datetime
import functools
import re

import msgspec

from gpuimg.locking.lock import Compat
from gpuimg.project.package_tables import TABLES


class _Table(msgspec.Struct):
    released: dict[str, datetime.date]
    attributes: dict[str, str]
    names: dict[str, str]  # "1.0-1.15 2.3-2.4" to the names that exist in just those series


_TABLE = msgspec.json.decode((TABLES / "api.json").read_bytes(), type=_Table)
_SPANS = {name: spans for spans, names in _TABLE.names.items() for name in names.split()}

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
def lookup(name: str) -> tuple[str, frozenset[str]]:
    """The longest start of tensorflow.a.b.c that the table lists, and its series. A `.name` is an attribute."""
    if name.startswith("."):
        return name, _expand(_TABLE.attributes[name[1:]])
    path = name.partition(".")[2]
    while path and path not in _SPANS:
        path = path.rpartition(".")[0]
    return (
        (f"tensorflow.{path}", _expand(_SPANS[path])) if path else ("tensorflow", frozenset(SERIES))
    )


def exists(name: str, series: str, compat: Compat | None = None) -> bool:
    """A series newer than the table counts as its newest."""
    series = series if series in SERIES else SERIES[-1]
    if compat and _OF_KERAS.match(name):
        series = min(
            series, LAST_WITH_KERAS_2, key=SERIES.index
        )  # tf-keras has stayed as it was then
    if compat == "tf1" and not _NOT_IN_V1.match(name) and _LAST_1 in lookup(name)[1]:
        name = name.replace("tensorflow", "tensorflow.compat.v1", 1)
    return series in lookup(name)[1]


def describe(series: frozenset[str], known: tuple[str, ...] = SERIES) -> str:
    """Such as "1.4 to 1.15, 2.3 and later"."""
    runs: list[list[str]] = [[]]
    for one in known:
        if one in series:
            runs[-1].append(one)
        else:
            runs.append([])
    return ", ".join(_describe_run(run, known) for run in runs if run) or "no release"


def _describe_run(run: list[str], known: tuple[str, ...]) -> str:
    if len(run) in (1, len(known)):
        return run[0] if len(run) == 1 else "any"
    if run[-1] == known[-1]:
        return f"{run[0]} and later"
    return f"up to {run[-1]}" if run[0] == known[0] else f"{run[0]} to {run[-1]}"


@functools.cache
def _expand(spans: str) -> frozenset[str]:
    ends = (map(SERIES.index, span.split("-")) for span in spans.split())
    return frozenset(one for first, last in ends for one in SERIES[first : last + 1])
