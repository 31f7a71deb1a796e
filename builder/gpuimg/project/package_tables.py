"""Reads the facts about packages in tables/, such as which package gives a module."""

import csv
import functools
from pathlib import Path

TABLES = Path(__file__).parent / "tables"


@functools.cache
def read_table(name: str) -> tuple[dict[str, str], ...]:
    """Return the rows of tables/NAME.csv. The file's opening comment gives its source."""
    lines = (TABLES / f"{name}.csv").read_text(encoding="utf-8").splitlines()
    return tuple(csv.DictReader((line for line in lines if not line.startswith("#")), restval=""))


@functools.cache
def known_modules() -> dict[str, dict[str, str]]:
    """Return the rows of modules.csv by the name of their module."""
    return {row["module"]: row for row in read_table("modules")}


@functools.cache
def known_packages() -> frozenset[str]:
    """Return every PyPI package that modules.csv names."""
    packages: set[str] = set()
    for row in read_table("modules"):
        packages.update(row["packages"].split())
    return frozenset(packages)
