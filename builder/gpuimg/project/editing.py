"""Adds to the lists in gpuimg.yaml, and leaves its comments and layout as they are."""

import dataclasses
import json
import re
from collections.abc import Sequence
from typing import Any

import yaml
from msgspec.structs import replace

from gpuimg.documents import parse_document
from gpuimg.errors import InputError
from gpuimg.locking.variables import with_variables_for_secrets
from gpuimg.project.config import PROJECT_FILE, PROJECT_VERSION, Project, ProjectSettings
from gpuimg.project.inputs import read_inputs
from gpuimg.project.package_tables import read_table
from gpuimg.project.requirements import Entry, parse_entry
from gpuimg.project.tree import Place, Tree

_INSTALL = "Name a release, or set `install: true` for the project itself."


def as_scalar(text: str) -> str:
    """Text stays one YAML value, whatever it holds."""
    is_plain = (
        re.fullmatch(r"[A-Za-z0-9][\w.,=<>!~*/+\[\] -]*(?<! )", text, re.ASCII)
        and text.lower() != "null"
    )
    return text if is_plain else json.dumps(text, ensure_ascii=not text.isprintable())


def with_packages(checkout: Project, requirements: Sequence[str]) -> str:
    """The file's new text. A package that it lists already gets the new line in place of the old."""
    tree, settings = Tree(checkout.folder), checkout.settings
    text, packages, system = tree.read(PROJECT_FILE), list(settings.packages), list(settings.system)

    def parse(line: str) -> Entry:
        return parse_entry(tree, line, Place("gpuimg add", 0))

    declared = read_inputs(checkout).entries
    for requirement in map(str.strip, requirements):
        entry = parse(requirement)
        if entry.path:
            raise InputError(
                f"{requirement} is a path, and the image holds none of the project's files. {_INSTALL}"
            )
        if entry.name and entry.name in (parse(name).name for name in settings.ignore):
            raise InputError(
                f"{PROJECT_FILE} lists {entry.name} under `ignore`. Delete it there first."
            )
        earlier = next(
            (one for one in declared if _is_same_package(one, entry) and not one.constraint), entry
        )
        if (merged := _merged(earlier, entry)) != entry:
            requirement = str(merged)
        if merged.url and (safe := with_variables_for_secrets(merged.url)) != merged.url:
            raise InputError(
                f"That address may hold a credential, and {PROJECT_FILE} gets committed. "
                f"Write it as '{safe}' and set that variable, or keep the login in ~/.netrc."
            )
        same = next(
            (index for index, line in enumerate(packages) if _is_same_package(parse(line), entry)),
            None,
        )
        text = _put(text, "packages", requirement, same)
        packages = (
            [*packages, requirement]
            if same is None
            else [*packages[:same], requirement, *packages[same + 1 :]]
        )
        for row in read_table("system"):
            is_listed = any(re.split(r"[ =<>!~]", spec)[0] == row["conda"] for spec in system)
            if entry.name in row["packages"].split() and not is_listed:
                text, system = _put(text, "system", row["conda"], None), [*system, row["conda"]]
    _check(text, replace(settings, packages=tuple(packages), system=tuple(system)))
    return text


def _merged(earlier: Entry, new: Entry) -> Entry:
    """As in `uv add`, extras add up, and a name alone keeps the version that was asked for."""
    source = new if new.specifier or new.url else earlier
    extras = tuple(sorted({*earlier.extras, *new.extras}))
    return dataclasses.replace(new, specifier=source.specifier, url=source.url, extras=extras)


def _is_same_package(listed: Entry, new: Entry) -> bool:
    return (listed.name or str(listed), str(listed.marker)) == (
        new.name or str(new),
        str(new.marker),
    )


def _put(text: str, key: str, value: str, index: int | None) -> str:
    """At the end of the list, or in place of one of its items."""
    text = text if text.endswith("\n") else f"{text}\n"
    root: Any = yaml.compose(text, yaml.BaseLoader)
    pairs = root.value
    name, items = next(((name, items) for name, items in pairs if name.value == key), (None, None))
    margin = " " * pairs[0][0].start_mark.column
    if name is None or items is None:
        return f"{text}\n{margin}{key}:\n{margin}  - {as_scalar(value)}\n"
    if not isinstance(items, yaml.SequenceNode):  # the key with nothing after it, or only comments
        text = text[: items.start_mark.index] + text[items.end_mark.index :]
        return _after_line(text, name.end_mark.index, f"{margin}  - {as_scalar(value)}")
    # Between brackets, a comma or a bracket in a plain value would end it.
    scalar = (
        json.dumps(value) if items.flow_style and re.search(r"[],[]", value) else as_scalar(value)
    )
    if index is not None:
        return (
            text[: items.value[index].start_mark.index]
            + scalar
            + text[items.value[index].end_mark.index :]
        )
    if items.flow_style:
        end = items.value[-1].end_mark.index if items.value else items.start_mark.index + 1
        return f"{text[:end]}{', ' if items.value else ''}{scalar}{text[end:]}"
    dash = re.match(r" *", text.split("\n")[items.value[-1].start_mark.line])
    return _after_line(
        text, items.value[-1].end_mark.index - 1, f"{dash[0] if dash else ''}- {scalar}"
    )


def _after_line(text: str, position: int, line: str) -> str:
    end = text.index("\n", position) + 1
    return f"{text[:end]}{line}\n{text[end:]}"


def _check(text: str, expected: ProjectSettings) -> None:
    try:
        found = parse_document(
            text.encode(), PROJECT_FILE, ProjectSettings, version=PROJECT_VERSION
        )
        # A block of text at the file's end has gained its last line break.
        is_right = replace(found, check=expected.check) == expected
    except InputError:
        is_right = False
    if not is_right:
        raise InputError(
            f"{PROJECT_FILE} cannot take that as it is laid out. Edit `packages`, and run `gpuimg build`."
        )
