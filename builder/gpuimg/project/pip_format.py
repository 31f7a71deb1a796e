"""Splits text in pip's format into lines, options and requirements.

This is the only module that calls pip-requirements-parser, and it calls that library's internals.
The public `RequirementsFile` opens a file and decodes it by itself, so it can neither keep to the
repository nor take a single requirement from setup.py or gpuimg.yaml. pyproject.toml therefore
bounds the library's version, and tests/unit/test_pip_format.py fails if those internals change.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import pip_requirements_parser as parser
from packaging.markers import Marker
from packaging.specifiers import SpecifierSet


class PipFormatError(Exception):
    """Says that pip would refuse the text."""


@dataclass(frozen=True, kw_only=True)
class PipLine:
    """Holds what one line of a requirements file says, as it is written there."""

    requirement: str  # "" if the line has only options
    hashes: list[str]
    editables: list[str]
    index_urls: list[str]
    extra_index_urls: list[str]
    find_links: list[str]
    no_index: bool
    requirement_files: list[str]  # -r
    constraint_files: list[str]  # -c


@dataclass(frozen=True, kw_only=True)
class PipRequirement:
    """Holds the parts of one requirement."""

    name: str | None  # as written; None for a URL or path that does not state it
    specifier: SpecifierSet
    extras: frozenset[str]
    marker: Marker | None
    location: str | None  # a URL or a path


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its number, less comments, and joined where a backslash continues it."""
    for line in parser.preprocess(text):
        if not isinstance(line, parser.CommentLine):
            yield line.line_number, line.line


def parse_line(line: str) -> PipLine:
    """Part a line's requirement from its options."""
    try:
        requirement, options, _ = parser.get_line_parser()(line)
    except (parser.OptionParsingError, ValueError) as error:
        raise PipFormatError from error
    return PipLine(
        requirement=requirement.strip(),
        hashes=options.hashes,
        editables=options.editables,
        index_urls=_as_list(options.index_url),
        extra_index_urls=_as_list(options.extra_index_urls),
        find_links=_as_list(options.find_links),
        no_index=options.no_index,
        requirement_files=options.requirements,
        constraint_files=options.constraints,
    )


def parse_requirement(text: str, *, editable: bool = False) -> PipRequirement:
    """Parse a requirement that has no options. If `editable`, it is what follows `-e`."""
    build = parser.build_editable_req if editable else parser.build_install_req
    try:
        parsed = build(text)
    except (parser.PipError, ValueError, AssertionError) as error:
        raise PipFormatError from error
    named = parsed.req  # None for a URL or path that states no name
    return PipRequirement(
        name=named.name if named else None,
        specifier=named.specifier if named else SpecifierSet(),
        extras=frozenset(parsed.extras).union(named.extras if named else ()),
        marker=parsed.marker,
        location=parsed.link.url if parsed.link else named.url,
    )


def _as_list(value: str | list[str] | None) -> list[str]:
    if not value:
        return []
    return [value] if isinstance(value, str) else value
