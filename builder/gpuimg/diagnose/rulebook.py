"""The clues, rules and advice beside this file, which CONTRIBUTING.md explains."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from msgspec import field

from gpuimg.documents import read_document
from gpuimg.findings import Severity
from gpuimg.matrix.tables import Row
from gpuimg.matrix.values import MinorVersion, Name, Record, Version

_VERSION = 1


class Clue(Row, frozen=True, kw_only=True):
    """Something that a log can show. Each named group of a pattern reads a fact."""

    patterns: tuple[str, ...] = ()
    implies: dict[str, str] = field(default_factory=dict)
    silent_seconds: float | None = (
        None  # it counts only if the groups `start` and `end` are this far apart
    )


class Choice(Record, frozen=True, kw_only=True):
    """Applies if all of `given` hold, none of `unless`, and every fact that it names is known."""

    given: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()
    say: str = ""


Wording = str | tuple[Choice, ...]  # of several, the first that applies is said


class Rule(Clue, frozen=True, kw_only=True):
    """Applies if its own patterns or a clue of `seen` is in the log, all of `given` hold, and none of `unless`."""

    id: Name
    severity: Severity = "error"
    seen: tuple[str, ...] = ()
    given: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()
    series: MinorVersion | None = None  # of the target to offer, where the log's own is the fault
    message: str
    fix: Wording


class Advice(Row, frozen=True, kw_only=True):
    """Words that several fixes share."""

    say: Wording


class Release(Row, frozen=True, kw_only=True):
    """It holds from the series of TensorFlow that names it, up to the next row."""

    python: tuple[MinorVersion, MinorVersion]  # the oldest and the newest
    cuda: MinorVersion | None = None  # for series that the matrix lacks
    cudnn: Version | None = None


class _Clues(Record, frozen=True, kw_only=True):
    version: int
    terms: dict[str, str]
    clues: tuple[Clue, ...]


class _Rules(Record, frozen=True, kw_only=True):
    version: int
    rules: tuple[Rule, ...]


class _Advice(Record, frozen=True, kw_only=True):
    version: int
    releases: tuple[Release, ...]
    stable_cuda_majors: tuple[Version, ...]
    advice: tuple[Advice, ...]


@dataclass(frozen=True)
class Rulebook:
    terms: dict[str, str]
    clues: tuple[Clue, ...]  # the rules among them; the first to read a fact is trusted most
    rules: tuple[Rule, ...]  # likeliest cause first
    advice: dict[str, Wording]
    releases: tuple[Release, ...]
    stable_cuda_majors: tuple[str, ...]

    def expand(self, pattern: str) -> str:
        return re.sub(
            r"%([a-z-]+)%", lambda term: f"(?:{self.expand(self.terms[term[1]])})", pattern
        )


def choices_of(wording: Wording) -> tuple[Choice, ...]:
    return (Choice(say=wording),) if isinstance(wording, str) else wording


@functools.cache
def load_rulebook() -> Rulebook:
    folder = Path(__file__).parent
    shared = read_document(folder / "clues.yaml", _Clues, version=_VERSION)
    words = read_document(folder / "advice.yaml", _Advice, version=_VERSION)
    files = [
        read_document(path, _Rules, version=_VERSION)
        for path in sorted(folder.glob("rules/*.yaml"))
    ]
    rules = tuple(rule for file in files for rule in file.rules)
    advice = {row.name: row.say for row in words.advice}
    return Rulebook(
        shared.terms,
        (*shared.clues, *rules),
        rules,
        advice,
        words.releases,
        words.stable_cuda_majors,
    )
