"""Wraps python-dotenv's parser, which is not public. No other module may import it.

Its public `dotenv_values` skips a malformed line with only a warning, and does not tell which
variables a value refers to. pyproject.toml bounds the version.
"""

import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from dotenv.parser import parse_stream
from dotenv.variables import Variable, parse_variables


@dataclass(frozen=True)
class DotenvEntry:
    """One NAME[=VALUE] of an env file, or a comment. A quoted value may span lines."""

    name: str | None  # None for a comment, and where it is malformed
    value: str | None  # without its quotes; None for a bare name
    written: str
    line: int
    is_malformed: bool

    @property
    def is_single_quoted(self) -> bool:
        return re.match(r"[^=]*=\s*'", self.written) is not None


def parse_entries(text: str) -> Iterator[DotenvEntry]:
    """Yield the entries of an env file in order, the malformed ones included."""
    for binding in parse_stream(io.StringIO(text)):
        written = binding.original.string
        # The parser counts the blank lines before an entry as its beginning.
        leading_space = written.removesuffix(written.lstrip())
        yield DotenvEntry(
            name=binding.key,
            value=binding.value,
            written=written,
            line=binding.original.line + leading_space.count("\n"),
            is_malformed=binding.error,
        )


def expand_references(value: str, variables: Mapping[str, str]) -> str:
    """Return the value with each ${NAME} and ${NAME:-DEFAULT} filled in."""
    return "".join(part.resolve(variables) for part in parse_variables(value))


def referenced_names(value: str) -> set[str]:
    """Return the names that `expand_references` looks up."""
    return {part.name for part in parse_variables(value) if isinstance(part, Variable)}
