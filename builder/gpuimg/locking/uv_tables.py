"""Reads the indexes in uv's settings, which uv.toml and `[tool.uv]` write alike."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

# `main` takes PyPI's place, and `explicit` serves only the packages that name it.
Role = Literal["main", "extra", "links", "explicit"]

# pip's settings have the same keys.
ROLE_OF_KEY: dict[str, Role] = {
    "index-url": "main",
    "extra-index-url": "extra",
    "find-links": "links",
}


class UvIndex(NamedTuple):
    """Holds one index, page or folder that a setting names."""

    role: Role
    address: str
    name: str = ""


def uv_indexes(table: Any) -> Iterator[UvIndex]:
    """Yield the indexes in a table of uv's settings, and pass over what has another shape."""
    if not isinstance(table, dict):
        return
    for index in _as_list(table.get("index")):
        if isinstance(index, dict) and "url" in index:
            yield UvIndex(_role_of(index), str(index["url"]), str(index.get("name", "")))
    for key, role in ROLE_OF_KEY.items():
        for address in _as_list(table.get(key)):
            yield UvIndex(role, str(address))
    yield from uv_indexes(table.get("pip"))


def _role_of(index: dict[str, Any]) -> Role:
    if index.get("format") == "flat":
        return "links"
    if index.get("explicit"):
        return "explicit"
    return "main" if index.get("default") else "extra"


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [value] if value else []
