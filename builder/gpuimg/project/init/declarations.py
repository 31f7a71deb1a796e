"""What a repository's files state: claims about versions, and the packages to install."""

import functools
import re
from dataclasses import dataclass, field, replace
from typing import Literal

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from gpuimg.locking.variables import with_variables_for_secrets
from gpuimg.project.init.api import SERIES
from gpuimg.project.package_tables import read_table
from gpuimg.project.requirements import Entry, IndexOption, parse_entry, without_stray_stars
from gpuimg.project.tree import Place, Tree, UnreadableError

Subject = Literal["tensorflow", "python"]
Kind = Literal[
    "lock", "requirements", "conda", "project", "dockerfile", "readme", "script", "notebook"
]

VERSIONS: dict[Subject, tuple[str, ...]] = {
    "tensorflow": SERIES,
    "python": ("2.7", *(f"3.{minor}" for minor in range(3, 16))),
}
WEIGHTS: dict[Kind, float] = {
    "lock": 3,
    "requirements": 3,
    "conda": 3,
    "project": 3,
    "dockerfile": 2,
    "readme": 2,
    "script": 2,
    "notebook": 1,
}
_TENSORFLOW = re.compile(
    r"((nvidia|intel)-)?tensorflow(-(gpu|cpu|base|macos|rocm|mkl|directml))?|tf-nightly(-.*)?"
)


@dataclass(frozen=True)
class Claim:
    subject: Subject
    kind: Kind
    place: Place
    text: str
    versions: frozenset[str]
    weight: float
    floor: str | None = None  # the lower bound that it states


@dataclass(frozen=True)
class Item:
    """A line of gpuimg.yaml, with its comment."""

    text: str
    why: str


@dataclass
class Manifest:
    """One file's declarations."""

    file: str
    kind: Kind
    entries: list[Entry] = field(default_factory=list)
    optional: list[Entry] = field(default_factory=list)  # extras and development groups
    native: list[Entry] = field(default_factory=list)  # conda packages not known to be on PyPI
    debian: list[tuple[str, Place]] = field(default_factory=list)
    indexes: list[IndexOption] = field(default_factory=list)
    package_indexes: dict[str, IndexOption] = field(
        default_factory=dict
    )  # the only one for each of these
    served: dict[IndexOption, set[str]] = field(
        default_factory=dict
    )  # the packages that an option's command names
    own_packages: list[tuple[str, Place]] = field(
        default_factory=list
    )  # which it takes from folders of source code
    has_own_channel: bool = False  # of conda, whose packages are not those of their names on PyPI
    claims: list[Claim] = field(default_factory=list)
    problems: list[UnreadableError] = field(default_factory=list)
    commands: list[tuple[Place, str]] = field(
        default_factory=list
    )  # that run one of the project's programs
    included: list[str] = field(default_factory=list)
    is_export: bool = False  # of a whole conda environment
    installable: bool = False
    needs_install: Place | None = None

    def require(self, tree: Tree, text: str, line: int, *, optional: bool = False) -> None:
        try:
            entry = parse_entry(tree, text.strip(), Place(self.file, line))
        except UnreadableError as error:
            self.problems.append(error)
        else:
            (self.optional if optional else self.entries).append(without_secret(entry))

    def claim(
        self, subject: Subject, specifier: str, line: int, text: str, *, share: float = 1
    ) -> None:
        """A specifier that allows every version, or none that exists, says nothing."""
        versions = allowed(subject, specifier)
        if 0 < len(versions) < len(VERSIONS[subject]):
            # "Python 2.7 to 3.5" does not say that the code is Python 2.
            has_floor = ">" in specifier and not (subject == "python" and "2.7" in versions)
            floor = next(one for one in VERSIONS[subject] if one in versions) if has_floor else None
            place, weight = Place(self.file, line), WEIGHTS[self.kind] * share
            self.claims.append(Claim(subject, self.kind, place, text, versions, weight, floor))

    def claim_entries(self) -> None:
        """Adds what its requirements say about TensorFlow."""
        for entry in (entry for entry in (*self.entries, *self.optional) if entry.may_apply):
            source = Manifest(entry.place.file, self.kind, claims=self.claims)
            if is_tensorflow(entry.name):
                source.claim(
                    "tensorflow",
                    str(entry.specifier),
                    entry.place.line,
                    f"{entry.name}{entry.specifier}",
                )
            elif implied := _implied_by_companion(entry):
                source.claim("tensorflow", implied, entry.place.line, str(entry), share=0.3)


def without_secret(entry: Entry) -> Entry:
    """What init reads, it may print or write."""
    return replace(entry, url=with_variables_for_secrets(entry.url)) if entry.url else entry


def is_tensorflow(package: str | None) -> bool:
    return bool(package and _TENSORFLOW.fullmatch(package))


def pinned_version(entry: Entry) -> str | None:
    return next(
        (one.version.removesuffix(".*") for one in entry.specifier if one.operator == "=="), None
    )


@functools.cache
def allowed(subject: Subject, specifier: str) -> frozenset[str]:
    """The series in which some release meets the specifier."""
    if pin := re.fullmatch(r"===?(\d+\.\d+)[^,]*", specifier):
        # The table's oldest series stands for those before it.
        series = SERIES[0] if subject == "tensorflow" and pin[1].startswith("0.") else pin[1]
        return frozenset({series}.intersection(VERSIONS[subject]))
    try:
        wanted = SpecifierSet(without_stray_stars(specifier))
    except InvalidSpecifier:
        return frozenset()
    return frozenset(
        one for one in VERSIONS[subject] if any(f"{one}.{patch}" in wanted for patch in range(20))
    )


def series_for_python(python: str | None) -> frozenset[str]:
    """Those with wheels for it, as far as the table knows."""
    return allowed("tensorflow", (python and _implied("python", python)) or "")


def line_of(text: str, word: str, *, after: str = "") -> int:
    """For formats whose parsers keep no positions: the first line with the word, from the first `after` on."""
    start = max(text.find(after), 0)
    found = re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])", re.IGNORECASE).search(text, start)
    return text.count("\n", 0, found.start() if found else start) + 1


def _implied_by_companion(entry: Entry) -> str | None:
    version = pinned_version(entry)
    return _implied(entry.name, version) if version else None


def _implied(package: str | None, version: str) -> str | None:
    for row in read_table("hints"):
        if row["package"] == package and SpecifierSet(row["versions"]).contains(version, True):
            return f"=={version}" if row["tensorflow"] == "same" else row["tensorflow"]
    return None
