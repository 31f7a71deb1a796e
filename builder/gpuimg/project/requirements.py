"""Reads files in pip's format, with the files that they include."""

import posixpath
import re
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from gpuimg.addresses import quotable, split_address
from gpuimg.locking.sources import ARCHIVE_SUFFIX
from gpuimg.locking.variables import BROKEN_ADDRESS_ADVICE
from gpuimg.project import pip_format
from gpuimg.project.tree import MAX_LIST_LINES, Place, Tree, UnreadableError, path_beside

MAX_FILES = 100
# The values of environment markers in every image.
LINUX = {
    "sys_platform": "linux",
    "platform_system": "Linux",
    "os_name": "posix",
    "platform_machine": "x86_64",
}

_URL = re.compile(r"(?!file:)[a-z][a-z0-9+]*(://|\+git@)", re.IGNORECASE)
# `pip freeze` in a conda environment prints the folder in which each package was once built.
_CONDA_BUILD = re.compile(
    r"_\d{10,13}/work(/|$)|/feedstock_root/build_artifacts/|/(conda-bld|croot)/|/b/abs_"
)
_PYPI_HINT = "Write it as pip takes it, such as numpy==1.16.4."


@dataclass(frozen=True, kw_only=True)
class RequirementEntry:
    """Holds one requirement of a project, and the place where it is written."""

    place: Place
    name: str | None  # normalised; None for a URL or path that does not state it
    specifier: SpecifierSet = field(default_factory=SpecifierSet)
    extras: tuple[str, ...] = ()
    marker: Marker | None = None
    # An archive or folder, or a repository as in git+https://host/path@revision.
    url: str | None = None
    # A folder or archive of the project, from its root; "." is the project itself.
    path: str | None = None
    # It names the folder where conda built it, so an index's package is taken instead.
    from_conda: bool = False
    editable: bool = False
    constraint: bool = False  # it bounds a package's version, and does not ask for the package
    hashes: frozenset[str] = frozenset()  # as in sha256:1f2e

    @property
    def checked_hashes(self) -> frozenset[str]:
        """Return the SHA-256s that its file may have.

        As in pip, they count only where it names one release.
        """
        if not (self.url or self.is_archive or is_exact(self.specifier)):
            return frozenset()
        return frozenset(
            stated.removeprefix("sha256:") for stated in self.hashes if stated.startswith("sha256:")
        )

    @property
    def is_archive(self) -> bool:
        """Tell whether it names a wheel or source archive inside the project."""
        return bool(self.path and ARCHIVE_SUFFIX.search(self.path))

    @property
    def has_location(self) -> bool:
        """Tell whether it names a URL or a path, rather than a package on an index."""
        return bool(self.url or self.path)

    @property
    def may_apply(self) -> bool:
        """Tell whether its marker holds on Linux under some Python 3."""
        if self.marker is None:
            return True
        for minor in range(3, 20):
            python = {"python_version": f"3.{minor}", "python_full_version": f"3.{minor}.0"}
            try:
                if self.marker.evaluate(LINUX | python):
                    return True
            except ValueError:  # a comparison with no meaning, such as os_name ~= "nt"
                return True
        return False

    def __str__(self) -> str:
        """Return it in pip's format, less `-e`."""
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        if self.path == ".":
            text = f".{extras}"
        elif self.path:
            text = f"./{self.path}{extras}"
        elif self.url:
            text = f"{self.name}{extras} @ {self.url}" if self.name else self.url
        else:
            text = f"{self.name}{extras}{self.specifier}"
        return f"{text} ; {self.marker}" if self.marker else text


@dataclass(frozen=True)
class IndexOption:
    """Holds one of pip's options that say where packages come from."""

    option: str  # --index-url, --extra-index-url, --find-links or --no-index
    url: str  # as written; --find-links may name a folder, and --no-index names nothing
    place: Place

    @property
    def is_index(self) -> bool:
        """Tell whether it names an index, rather than a page or folder of files."""
        return self.option in ("--index-url", "--extra-index-url")

    @property
    def replaces_pypi(self) -> bool:
        """Tell whether pip, given this option, no longer asks PyPI."""
        return self.option in ("--index-url", "--no-index")


@dataclass
class Requirements:
    """Holds what a requirements file says, together with the files that it includes."""

    entries: list[RequirementEntry] = field(default_factory=list)
    indexes: list[IndexOption] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # all that were read
    problems: list[UnreadableError] = field(default_factory=list)


def read_requirements(root: Path, file: str) -> Requirements:
    """Read a requirements file.

    Raise an InputError for the first line that pip would refuse or that leads out of the root.
    """
    found = scan_requirements(Tree(root), file)
    if found.problems:
        raise found.problems[0]
    return found


def scan_requirements(tree: Tree, file: str) -> Requirements:
    """Read a requirements file to its end, and list the bad lines as problems."""
    reader = _RequirementsReader(tree)
    try:
        reader.read_file(posixpath.normpath(file), constraint=False)
    except UnreadableError as error:
        reader.found.problems.append(error)
    return reader.found


def is_exact(specifier: SpecifierSet) -> bool:
    """Tell whether the specifier pins one version, as `==1.2` does and `==1.2.*` does not."""
    return any(
        clause.operator in ("==", "===") and not clause.version.endswith("*")
        for clause in specifier
    )


def without_stray_stars(text: str) -> str:
    """Rewrite bounds such as `>=1.14.*`, which are no longer valid, as pip used to read them.

    Until 24.1 pip took them, and ordered `1.14.*` just below 1.14.
    """
    operators = {"<": "<", ">": ">="}
    return re.sub(
        r"([<>])=?(\s*\d[\d.]*?)(?:\.\*)+", lambda bound: operators[bound[1]] + bound[2], text
    )


def parse_entry(
    tree: Tree, text: str, place: Place, *, editable: bool = False, constraint: bool = False
) -> RequirementEntry:
    """Parse one requirement, which has no options. Refuse a path that leaves the project."""
    try:
        parsed = pip_format.parse_requirement(without_stray_stars(text), editable=editable)
    except pip_format.PipFormatError:
        raise UnreadableError(
            place, f"{quotable(text)[:80]!r} is not a requirement. {_PYPI_HINT}"
        ) from None
    entry = RequirementEntry(
        place=place,
        name=None if parsed.name is None else canonicalize_name(parsed.name),
        specifier=parsed.specifier,
        extras=tuple(sorted(parsed.extras)),
        marker=parsed.marker,
        editable=editable,
        constraint=constraint,
    )
    return _with_location(tree, entry, parsed.location) if parsed.location else entry


def _with_location(tree: Tree, entry: RequirementEntry, location: str) -> RequirementEntry:
    """Record a requirement's location as a URL, as a path in the project, or as conda's folder."""
    is_outside = location.startswith("file:///") and not tree.inside(
        location.removeprefix("file://")
    )
    if entry.name and is_outside and _CONDA_BUILD.search(location):
        return replace(entry, from_conda=True)
    checked_address(location, entry.place)
    if is_outside or _URL.match(location):
        return replace(entry, url=location)
    path = tree.inside(re.sub(r"^file:(//)?|#.*", "", location).replace("\\", "/"))
    if path is None:
        cause = f"{quotable(location)!r} lies outside the project. Copy it in, or name a release."
        raise UnreadableError(entry.place, cause)
    return replace(entry, path=path)


def with_ssh_scheme(address: str) -> str:
    """Write the short form git+git@host:path out as git+ssh:

    git@host/path.
    """
    return re.sub(r"^git\+(git@[^:/]+):", r"git+ssh://\1/", address)


def checked_address(address: str, place: Place) -> str:
    """Return the address, or refuse it if it is neither a local path nor a URL with a valid host.

    Without a host, a login in it could not be found and kept out of sight.
    """
    # The first two characters may be a drive, as in C:/wheels.
    is_path = address.startswith("file:") or not re.search(r":/|:.*@", address[2:])
    if not is_path and split_address(with_ssh_scheme(address)) is None:
        raise UnreadableError(
            place, f"the address has no valid host and port. {BROKEN_ADDRESS_ADVICE}"
        )
    return address


class _RequirementsReader:
    """Gathers in `found` the lines of one file and of all that it includes."""

    def __init__(self, tree: Tree) -> None:
        self.found = Requirements()
        self._tree = tree
        # A file may be read twice: once for requirements, and once for constraints.
        self._seen: set[tuple[str, bool]] = set()

    def read_file(self, file: str, *, constraint: bool) -> None:
        """Add a file's lines. Raise if the file is unreadable, but only note a bad line."""
        if (file, constraint) in self._seen:
            return
        self._seen.add((file, constraint))
        if len(self._seen) > MAX_FILES:
            raise UnreadableError(
                Place(file, 1), f"it is past the limit of {MAX_FILES} included files. Merge some."
            )
        # NFKC turns pasted no-break spaces and full-width signs into plain ones.
        text = unicodedata.normalize("NFKC", self._tree.read(file, max_lines=MAX_LIST_LINES))
        self.found.files.append(file)
        # Nobody sees a space after a line's last backslash.
        text = re.sub(r"\\[ \t]+$", r"\\", text, flags=re.MULTILINE)
        for number, line in pip_format.numbered_lines(text):
            place = Place(file, number)
            try:
                self._read_line(line, place, constraint=constraint)
            except UnreadableError as error:
                problem = error
                if error.place != place:
                    cause = f"cannot include {error.place.file}: {error.cause}"
                    problem = UnreadableError(place, cause)
                self.found.problems.append(problem)

    def _read_line(self, text: str, place: Place, *, constraint: bool) -> None:
        try:
            line = pip_format.parse_line(text.replace("\\", "/"))  # paths written on Windows
        except pip_format.PipFormatError:
            raise UnreadableError(
                place, f"{quotable(text)[:80]!r} is not an option of pip. Correct or delete it."
            ) from None
        if line.requirement:
            entry = parse_entry(self._tree, line.requirement, place, constraint=constraint)
            hashes = frozenset(map(str.lower, line.hashes))
            self.found.entries.append(replace(entry, hashes=hashes))
        self.found.entries += [
            parse_entry(self._tree, editable, place, editable=True) for editable in line.editables
        ]
        self._add_indexes("--index-url", line.index_urls, place)
        self._add_indexes("--extra-index-url", line.extra_index_urls, place)
        self._add_indexes("--find-links", line.find_links, place)
        if line.no_index:
            self.found.indexes.append(IndexOption("--no-index", "", place))
        for name in line.requirement_files:
            self._include(name, place, constraint=constraint)
        for name in line.constraint_files:
            self._include(name, place, constraint=True)

    def _add_indexes(self, option: str, urls: list[str], place: Place) -> None:
        for url in urls:
            self.found.indexes.append(IndexOption(option, checked_address(url, place), place))

    def _include(self, name: str, place: Place, *, constraint: bool) -> None:
        if "://" in name:
            raise UnreadableError(
                place,
                f"{quotable(name)!r} is a URL, which is not fetched. Save the file in the project.",
            )
        self.read_file(path_beside(place.file, name), constraint=constraint)
