"""Reads files in pip's format, with the files that they include."""

import posixpath
import re
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path

import pip_requirements_parser as pip_format
from packaging.markers import Marker
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from gpuimg.console import quotable, split_address
from gpuimg.locking.sources import ARCHIVE_SUFFIX
from gpuimg.locking.variables import BROKEN_ADDRESS_ADVICE
from gpuimg.project.tree import MAX_LIST_LINES, Place, Tree, UnreadableError

MAX_FILES = 100
LINUX = {
    "sys_platform": "linux",
    "platform_system": "Linux",
    "os_name": "posix",
    "platform_machine": "x86_64",
}

_INDEX_OPTIONS = {
    "index_url": "--index-url",
    "extra_index_urls": "--extra-index-url",
    "find_links": "--find-links",
}
# `pip freeze` in a conda environment prints the folder in which each package was once built.
_CONDA_BUILD = re.compile(
    r"_\d{10,13}/work(/|$)|/feedstock_root/build_artifacts/|/(conda-bld|croot)/|/b/abs_"
)
_PYPI_HINT = "Write it as pip takes it, such as numpy==1.16.4."


@dataclass(frozen=True, kw_only=True)
class Entry:
    place: Place
    name: str | None  # normalised; None for a URL or path that does not state it
    specifier: SpecifierSet = field(default_factory=SpecifierSet)
    extras: tuple[str, ...] = ()
    marker: Marker | None = None
    url: str | None = (
        None  # an archive or folder, or a repository as in git+https://host/path@revision
    )
    path: str | None = (
        None  # a folder or archive of the project, from its root; "." is the project itself
    )
    from_conda: bool = (
        False  # it names the folder where conda built it, and an index's package stands in
    )
    editable: bool = False
    constraint: bool = False
    hashes: frozenset[str] = frozenset()  # as in sha256:1f2e

    @property
    def checked_hashes(self) -> frozenset[str]:
        """The SHA-256s that its file may have. As in pip, they count only where it names one release."""
        hashes = (it.removeprefix("sha256:") for it in self.hashes if it.startswith("sha256:"))
        return frozenset(hashes if self.url or self.is_archive or is_exact(self.specifier) else ())

    @property
    def is_archive(self) -> bool:
        """One file of the project's own."""
        return bool(self.path and ARCHIVE_SUFFIX.search(self.path))

    @property
    def may_apply(self) -> bool:
        """On Linux, under any Python 3."""
        pythons = (
            {"python_version": f"3.{minor}", "python_full_version": f"3.{minor}.0"}
            for minor in range(3, 20)
        )
        try:
            return self.marker is None or any(
                self.marker.evaluate(LINUX | python) for python in pythons
            )
        except ValueError:  # a comparison with no meaning, such as os_name ~= "nt"
            return True

    def __str__(self) -> str:
        """In pip's format, less `-e`."""
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        if self.path:
            text = f"{'.' if self.path == '.' else f'./{self.path}'}{extras}"
        elif self.url:
            text = f"{self.name}{extras} @ {self.url}" if self.name else self.url
        else:
            text = f"{self.name}{extras}{self.specifier}"
        return f"{text} ; {self.marker}" if self.marker else text


@dataclass(frozen=True)
class IndexOption:
    option: str  # --index-url, --extra-index-url, --find-links or --no-index
    url: str  # as written; --find-links may name a folder, and --no-index names nothing
    place: Place


@dataclass
class Requirements:
    entries: list[Entry] = field(default_factory=list)
    indexes: list[IndexOption] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # all that were read
    problems: list[UnreadableError] = field(default_factory=list)


def read_requirements(root: Path, file: str) -> Requirements:
    """Raises an InputError for the first line that pip would refuse or that leads out of the root."""
    found = scan_requirements(Tree(root), file)
    if found.problems:
        raise found.problems[0]
    return found


def scan_requirements(tree: Tree, file: str) -> Requirements:
    """Reads on past bad lines, and lists them as problems."""
    found = Requirements()
    try:
        _read_file(tree, posixpath.normpath(file), found, constraint=False, seen=set())
    except UnreadableError as error:
        found.problems.append(error)
    return found


def is_exact(specifier: SpecifierSet) -> bool:
    return any(
        clause.operator in ("==", "===") and not clause.version.endswith("*")
        for clause in specifier
    )


def without_stray_stars(text: str) -> str:
    """Until 24.1 pip took `>=1.14.*`, and ordered `1.14.*` just below 1.14."""
    return re.sub(
        r"([<>])=?(\s*\d[\d.]*?)(?:\.\*)+", lambda it: {"<": "<", ">": ">="}[it[1]] + it[2], text
    )


def parse_entry(
    tree: Tree, text: str, place: Place, *, editable: bool = False, constraint: bool = False
) -> Entry:
    """One requirement, with no options."""
    try:
        parsed = (pip_format.build_editable_req if editable else pip_format.build_install_req)(
            without_stray_stars(text)
        )
    except (pip_format.PipError, ValueError, AssertionError):
        raise UnreadableError(
            place, f"{quotable(text)[:80]!r} is not a requirement. {_PYPI_HINT}"
        ) from None
    requirement = parsed.req
    name = canonicalize_name(requirement.name) if requirement else None
    source = parsed.link.url if parsed.link else requirement.url
    is_elsewhere = bool(
        source and source.startswith("file:///") and not tree.inside(source.removeprefix("file://"))
    )
    from_conda = bool(name and is_elsewhere and _CONDA_BUILD.search(source))
    source = None if from_conda else source and checked_address(source, place)
    is_url = bool(
        source
        and (
            is_elsewhere or re.match(r"(?!file:)[a-z][a-z0-9+]*(://|\+git@)", source, re.IGNORECASE)
        )
    )
    path = None
    if source and not is_url:
        path = tree.inside(re.sub(r"^file:(//)?|#.*", "", source).replace("\\", "/"))
        if path is None:
            raise UnreadableError(
                place,
                f"{quotable(source)!r} lies outside the project. Copy it in, or name a release.",
            )
    return Entry(
        place=place,
        name=name,
        specifier=requirement.specifier if requirement else SpecifierSet(),
        extras=tuple(sorted({*parsed.extras, *(requirement.extras if requirement else ())})),
        marker=parsed.marker,
        url=source if is_url else None,
        path=path,
        from_conda=from_conda,
        editable=editable,
        constraint=constraint,
    )


def with_ssh_scheme(address: str) -> str:
    """git+git@host:path is short for git+ssh://git@host/path."""
    return re.sub(r"^git\+(git@[^:/]+):", r"git+ssh://\1/", address)


def checked_address(address: str, place: Place) -> str:
    """A path of this machine passes. Anything else must have a host, so that its login can be kept out of sight."""
    is_path = address.startswith("file:") or not re.search(
        r":/|:.*@", address[2:]
    )  # as C:/wheels is
    if not is_path and split_address(with_ssh_scheme(address)) is None:
        raise UnreadableError(
            place, f"the address has no valid host and port. {BROKEN_ADDRESS_ADVICE}"
        )
    return address


def _read_file(
    tree: Tree, file: str, found: Requirements, *, constraint: bool, seen: set[tuple[str, bool]]
) -> None:
    if (file, constraint) in seen:
        return
    seen.add((file, constraint))
    if len(seen) > MAX_FILES:
        raise UnreadableError(
            Place(file, 1), f"it is past the limit of {MAX_FILES} included files. Merge some."
        )
    # NFKC turns pasted no-break spaces and full-width signs into plain ones.
    text = unicodedata.normalize("NFKC", tree.read(file, max_lines=MAX_LIST_LINES))
    found.files.append(file)
    text = re.sub(
        r"\\[ \t]+$", r"\\", text, flags=re.MULTILINE
    )  # nobody sees a space after a line's last backslash
    for line in pip_format.preprocess(text):
        if isinstance(line, pip_format.CommentLine):
            continue
        place = Place(file, line.line_number)
        try:
            _read_line(tree, line.line, place, found, constraint=constraint, seen=seen)
        except UnreadableError as error:
            found.problems.append(
                error if error.place == place else UnreadableError(place, _of_include(error))
            )


def _of_include(error: UnreadableError) -> str:
    return f"cannot include {error.place.file}: {error.cause}"


def _read_line(
    tree: Tree,
    line: str,
    place: Place,
    found: Requirements,
    *,
    constraint: bool,
    seen: set[tuple[str, bool]],
) -> None:
    try:
        text, options, _ = pip_format.get_line_parser()(line.replace("\\", "/"))
    except (pip_format.OptionParsingError, ValueError):
        raise UnreadableError(
            place, f"{quotable(line)[:80]!r} is not an option of pip. Correct or delete it."
        ) from None
    if text.strip():
        hashes = frozenset(map(str.lower, options.hashes))
        found.entries.append(
            replace(parse_entry(tree, text.strip(), place, constraint=constraint), hashes=hashes)
        )
    found.entries += [parse_entry(tree, text, place, editable=True) for text in options.editables]
    for key, option in _INDEX_OPTIONS.items():
        urls = getattr(options, key) or []
        for url in [urls] if isinstance(urls, str) else urls:
            found.indexes.append(IndexOption(option, checked_address(url, place), place))
    if options.no_index:
        found.indexes.append(IndexOption("--no-index", "", place))
    for names, as_constraint in ((options.requirements, constraint), (options.constraints, True)):
        for name in names:
            if "://" in name:
                raise UnreadableError(
                    place,
                    f"{quotable(name)!r} is a URL, which is not fetched. Save the file in the project.",
                )
            included = posixpath.normpath(posixpath.join(posixpath.dirname(place.file), name))
            _read_file(tree, included, found, constraint=as_constraint, seen=seen)
