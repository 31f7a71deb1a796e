"""Gathers what a project's files ask for, with the place of each line."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import tomli
from packaging.utils import canonicalize_name

from gpuimg.locking.lock import MAX_HOOK_BYTES, fingerprint
from gpuimg.locking.sources import Declared
from gpuimg.project.config import PROJECT_FILE, Project, ProjectSettings
from gpuimg.project.declared import declared_sources
from gpuimg.project.requirements import Entry, parse_entry, read_requirements
from gpuimg.project.tree import Place, Tree, UnreadableError

MAX_REQUIREMENTS = 2_000

_NAME_IN = {
    "pyproject.toml": r"""^\[(?:project|tool\.poetry)\](?:(?!^\[).)*?^name *= *["']([\w.-]+)""",
    "setup.cfg": r"^\[metadata\](?:(?!^\[).)*?^name *[=:] *([\w.-]+)",
    "setup.py": r"""(?:^NAME|\bsetup\(.{0,2000}?\bname) *= *["']([\w.-]+)["']""",
}


@dataclass(frozen=True)
class Inputs:
    folder: Path
    settings: ProjectSettings
    entries: tuple[Entry, ...]
    declared: Declared  # the sources, besides the user's own
    own_packages: frozenset[
        str
    ]  # those whose code is in the project, so that no index's may stand in
    hook: str | None  # the script's text

    @property
    def ignored(self) -> frozenset[str]:
        return frozenset(map(canonicalize_name, self.settings.ignore))

    @property
    def online(self) -> frozenset[str]:
        return frozenset(map(canonicalize_name, self.settings.network))

    @property
    def fingerprint(self) -> str:
        """Comments, the order of lines and `run` play no part."""
        settings = self.settings
        entries = sorted(
            {(_without_logins(str(entry)), entry.constraint) for entry in self.entries}
        )
        indexes = [_without_logins(source.address) for source in self.declared.sources]
        lists = [sorted(names) for names in (self.ignored, settings.system, settings.apt)]
        # Locks from before these settings hold a fingerprint without them.
        later = [settings.python, settings.compat, sorted(self.online)]
        by_package = {
            name: source and source.origin for name, source in self.declared.by_package.items()
        }
        latest = [by_package, not self.declared.uses_main_index, settings.base_image]
        additions = [*(later if any(later) else ()), *(latest if any(latest) else ())]
        return fingerprint([entries, indexes, lists, settings.date, self.hook, *additions])

    def fingerprints_for(self, lock_version: int) -> set[str]:
        """Before version 3, --index-url left the main index in use.

        In version 1, a line of `packages` replaced the files' lines even if it was for another system.
        """
        own = {
            entry.name for entry in self.entries if entry.name and entry.place.file == PROJECT_FILE
        }
        kept = (
            entry
            for entry in self.entries
            if entry.name not in own or entry.place.file == PROJECT_FILE
        )
        readings = [self]
        if lock_version < 3:
            readings.append(replace(self, declared=replace(self.declared, uses_main_index=True)))
        if lock_version == 1:
            readings.append(replace(readings[-1], entries=tuple(kept)))
        return {reading.fingerprint for reading in readings}


def _without_logins(text: str) -> str:
    """A new password outdates no lock. Stored fingerprints depend on this very pattern."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def read_inputs(checkout: Project) -> Inputs:
    settings, tree = checkout.settings, Tree(checkout.folder)
    _refuse_too_many(len(settings.packages), Place(PROJECT_FILE, 1))
    own = [parse_entry(tree, text, _place_of(tree, text)) for text in settings.packages]
    overruled = {entry.name for entry in own if entry.name and entry.may_apply}
    files = [read_requirements(tree.root, _existing(tree, file)) for file in settings.requirements]
    from_files = [entry for file in files for entry in file.entries]
    entries = [entry for entry in from_files if entry.name not in overruled] + own
    if settings.install:
        named = {entry.name for entry in entries if not entry.constraint}
        entries += [entry for entry in _own_build_requirements(tree) if entry.name not in named]
    if entries:
        _refuse_too_many(len(entries), entries[: MAX_REQUIREMENTS + 1][-1].place)
    options = [option for file in files for option in file.indexes]
    return Inputs(
        tree.root,
        settings,
        tuple(entries),
        declared_sources(tree.root, settings, options, lambda text: _place_of(tree, text)),
        frozenset(map(canonicalize_name, _own_packages(tree, entries, settings))),
        _read_hook(tree, settings.hook) if settings.hook else None,
    )


def _refuse_too_many(count: int, place: Place) -> None:
    if count > MAX_REQUIREMENTS:
        cause = f"it is past the limit of {MAX_REQUIREMENTS:,} requirements. List only what the project uses."
        raise UnreadableError(place, cause)


def _place_of(tree: Tree, text: str, file: str = PROJECT_FILE) -> Place:
    word = re.compile(rf"^[^#]*(?<![\w.-]){re.escape(text)}(?![\w.-])")
    lines = enumerate(tree.read(file).split("\n"), 1)
    return Place(
        file, next((number for number, line in lines if text in line and word.search(line)), 1)
    )


def _existing(tree: Tree, file: str) -> str:
    path = tree.inside(file.replace("\\", "/"))
    if path is None:
        raise UnreadableError(
            _place_of(tree, file), f"{file!r} lies outside the project. Copy it into the project."
        )
    if not (tree.root / path).is_file():
        raise UnreadableError(
            _place_of(tree, file), f"there is no file {file!r}. Check the name and its letter case."
        )
    return path


def _read_hook(tree: Tree, file: str) -> str:
    script = tree.read(_existing(tree, file))
    if len(script.encode()) > MAX_HOOK_BYTES or "\0" in script:
        raise UnreadableError(
            Place(file, 1),
            f"a hook is a shell script of at most {MAX_HOOK_BYTES:,} bytes. Trim it.",
        )
    return script


def _own_build_requirements(tree: Tree) -> list[Entry]:
    """`gpuimg run` installs the project with what the image holds."""
    file = "pyproject.toml"
    if not (tree.root / file).exists():
        return []
    try:
        requires = list(
            map(str, tomli.loads(tree.read(file)).get("build-system", {}).get("requires", []))
        )
    except (tomli.TOMLDecodeError, AttributeError, TypeError) as error:
        raise UnreadableError(
            Place(file, getattr(error, "lineno", 1)), f"{error}. Correct the TOML."
        ) from error
    return [parse_entry(tree, text, _place_of(tree, text, file)) for text in requires]


def _own_packages(tree: Tree, entries: list[Entry], settings: ProjectSettings) -> Iterator[str]:
    """The names that the project's folders state without being run."""
    folders = [
        entry for entry in entries if entry.path and not entry.is_archive and entry.may_apply
    ]
    yield from (entry.name for entry in folders if entry.name)
    for folder in [
        *(str(entry.path) for entry in folders if not entry.name),
        *(["."] if settings.install else []),
    ]:
        yield from names_stated_in(tree, folder)


def names_stated_in(tree: Tree, folder: str) -> Iterator[str]:
    for file, pattern in _NAME_IN.items():
        with suppress(UnreadableError):
            if name := re.search(pattern, tree.read(f"{folder}/{file}"), re.MULTILINE | re.DOTALL):
                yield canonicalize_name(name[1])
