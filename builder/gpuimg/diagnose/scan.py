"""Finds the rulebook's clues in a log of any size, in one pass.

Pasting moves, adds and drops line breaks, so patterns are matched against the log with all its white space squeezed
out. Only the lines that become evidence are looked up in the text as it was.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import re2

from gpuimg.console import printable
from gpuimg.diagnose.prefixes import without_prefixes
from gpuimg.diagnose.rulebook import Clue, load_rulebook

BLOCK_BYTES = 1 << 18
_OVERLAP_BYTES = 1 << 12  # more than any match, with the lines around it
_MATCHES_READ = 100  # of each pattern
_PAUSES_READ = 10_000  # most pauses between two lines are short, and so no clue
_SIGHTINGS_KEPT = 8
_LONGEST_PAUSE = 4 * 3600  # beyond it, two runs share the log or the clock went back
_CONTEXT_BYTES = 200
# Wide wildcards multiply the index's states, so a pattern keeps them behind this mark.
_INDEX_ENDS = b"~~"

# Besides white space: control characters, what is not ASCII, and quotes, which editors and versions change.
_SQUEEZED_OUT = bytes([*range(0x21), *b"\"'`", *range(0x7F, 0x100)])
_ONE_SLASH = bytes.maketrans(b"\\", b"/")
_KEPT = re.compile(b"[^%s]" % re.escape(_SQUEEZED_OUT))
_ESCAPES = re.compile(
    rb"\x1b(?:[\r\n]*\[[0-?\r\n]{0,30}[@-~]|\][^\x07\x1b\n]{0,200}(?:\x07|\x1b\\))|\\u001b\[[0-9;]*m|\^\[\[[0-9;]*m"
)
_DATE = re.compile(rb"20[0-9]{2}-[01][0-9]-[0-3][0-9] ?[0-2][0-9]:")
_LINE_START = re.compile(rb"[\r\n]|(?=%s)" % _DATE.pattern)


@dataclass(frozen=True)
class Sighting:
    lines: tuple[str, ...]
    facts: dict[str, str]


Sightings = dict[str, list[Sighting]]  # by the clue's name


def scan(stream: IO[bytes]) -> Sightings:
    patterns, index = _compiled()
    allowances = [_PAUSES_READ if clue.silent_seconds else _MATCHES_READ for clue, _ in patterns]
    found: Sightings = defaultdict(list)
    for text, first, last in _blocks(stream):
        squeezed = _squeeze(text)
        start, stop = len(_squeeze(text[:first])), len(squeezed) - len(_squeeze(text[last:]))
        for number in sorted(index.Match(squeezed) or ()):
            clue, pattern = patterns[number]
            position = start
            while (
                allowances[number]
                and (match := pattern.search(squeezed, position))
                and match.start() < stop
            ):
                allowances[number] -= 1
                # The line that ends one pause may begin the next.
                position = match.start() + 1 if clue.silent_seconds else match.end()
                match = _short_of_next_line(match, squeezed)
                facts = _facts(clue, match)
                if facts is not None and _adds_to(found[clue.name], facts):
                    found[clue.name].append(Sighting(_lines(text, *match.span()), facts))
    return dict(found)


@functools.cache
def _compiled() -> tuple[list[tuple[Clue, Any]], Any]:
    """Each pattern, and an index that tells in one pass which of them a text may hold. RE2 takes linear time."""
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = (
        96 << 20
    )  # with less, a log full of failures makes the index rebuild its states endlessly
    book, index, patterns = load_rulebook(), re2.Set.SearchSet(options), []
    for clue in book.clues:
        for pattern in clue.patterns:
            head, _, rest = (
                book.expand(pattern).encode().translate(None, _SQUEEZED_OUT).partition(_INDEX_ENDS)
            )
            index.Add(head)
            patterns.append((clue, re2.compile(b"(?:%s)(?:%s)" % (head, rest), options)))
    index.Compile()
    return patterns, index


def _blocks(stream: IO[bytes]) -> Iterator[tuple[bytes, int, int]]:
    """Overlapping pieces without prefixes and colour codes, each with the range in which its matches may start."""
    text, first = b"", 0
    while block := stream.read(BLOCK_BYTES):
        lines = (block + stream.readline(BLOCK_BYTES)).replace(b"\0", b"")
        text = _ESCAPES.sub(b"", text + without_prefixes(lines))
        if len(text) > 2 * _OVERLAP_BYTES:
            yield text, first, len(text) - _OVERLAP_BYTES
            text, first = text[-2 * _OVERLAP_BYTES :], _OVERLAP_BYTES
    yield text, first, len(text)


def _squeeze(text: bytes) -> bytes:
    return text.translate(_ONE_SLASH, _SQUEEZED_OUT)


def _short_of_next_line(match: Any, squeezed: bytes) -> Any:
    """A version at the end of a line must not take in the digits of the next line's date."""
    date = _DATE.search(squeezed, max(match.end() - 4, match.start()), match.end() + 12)
    return (date and match.re.match(squeezed, match.start(), date.start())) or match


def _facts(clue: Clue, match: Any) -> dict[str, str] | None:
    groups = {name.decode(): value.decode() for name, value in match.groupdict().items() if value}
    facts = {
        name: ".".join(filter(None, [value, groups.get(f"{name}_minor")]))
        for name, value in groups.items()
        if not name.endswith("_minor")
    }
    if clue.silent_seconds:
        seconds = (_seconds(facts.pop("end")) - _seconds(facts.pop("start"))) % (24 * 3600)
        if not clue.silent_seconds <= seconds <= _LONGEST_PAUSE:
            return None
        facts["seconds"] = str(seconds)
    return clue.implies | facts


def _seconds(clock: str) -> int:
    hours, minutes, seconds = map(int, clock.split(":"))
    return 3600 * hours + 60 * minutes + seconds


def _adds_to(sightings: list[Sighting], facts: dict[str, str]) -> bool:
    repeats = sum(sighting.facts == facts for sighting in sightings)
    return len(sightings) < _SIGHTINGS_KEPT and repeats < (1 if facts else 2)


def _lines(text: bytes, start: int, end: int) -> tuple[str, ...]:
    """The lines of `text` that hold this range of its squeezed form. Long ones are cut around the match."""
    first = _skip(text, 0, start + 1) - 1
    last = _skip(text, first, end - start)
    low, high = max(first - _CONTEXT_BYTES, 0), min(last + _CONTEXT_BYTES, len(text))
    breaks = [found.end() for found in _LINE_START.finditer(text, low, high)]
    begin = max((place for place in breaks if place <= first), default=low)
    finish = min((place for place in breaks if place >= last), default=high)
    lines = (
        printable(line.decode(errors="ignore")).strip() for line in text[begin:finish].splitlines()
    )
    return tuple(filter(None, lines))


def _skip(text: bytes, position: int, count: int) -> int:
    """The place in `text` after the next `count` bytes that squeezing keeps."""
    while count and (kept := _KEPT.search(text, position)):
        position = kept.start() + count
        count -= len(_squeeze(text[kept.start() : position]))
    return position
