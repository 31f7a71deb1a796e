"""Reads a table of facts about packages."""

import csv
import functools
from pathlib import Path


@functools.cache
def read_rows(path: Path) -> tuple[dict[str, str], ...]:
    """Return the rows of a CSV file. Its opening comment gives its source."""
    lines = path.read_text(encoding="utf-8").splitlines()
    return tuple(csv.DictReader((line for line in lines if not line.startswith("#")), restval=""))
