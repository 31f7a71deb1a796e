"""The tables in tables/: which package gives a module, and what a package needs from the system."""

import csv
import functools
from pathlib import Path

TABLES = Path(__file__).parent / "tables"


@functools.cache
def read_table(name: str) -> tuple[dict[str, str], ...]:
    """A CSV file, whose opening comment gives its source."""
    lines = (TABLES / f"{name}.csv").read_text(encoding="utf-8").splitlines()
    return tuple(csv.DictReader((line for line in lines if not line.startswith("#")), restval=""))


@functools.cache
def known_modules() -> dict[str, dict[str, str]]:
    return {row["module"]: row for row in read_table("modules")}


@functools.cache
def known_packages() -> frozenset[str]:
    return frozenset(
        package for row in read_table("modules") for package in row["packages"].split()
    )
