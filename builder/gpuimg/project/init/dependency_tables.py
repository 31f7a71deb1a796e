"""Turns the `name = {version, git, path, ...}` of Poetry, Pipenv and uv into requirements."""

import posixpath
import re
from dataclasses import dataclass, field
from typing import Any

from packaging.utils import canonicalize_name

from gpuimg.locking.sources import ARCHIVE_SUFFIX
from gpuimg.project.init.declarations import DependencyManifest, line_of
from gpuimg.project.init.project_indexes import NamedIndexes, tie_to_index
from gpuimg.project.tree import Place, Quote, Tree

_OTHER_SYSTEM = re.compile(r"""== *["'](darwin|win|arm64)""", re.IGNORECASE)


@dataclass
class DependencyReader:
    """Adds the packages of one file to that file's manifest."""

    tree: Tree
    manifest: DependencyManifest
    text: str = ""  # the file's, in which a table's lines are looked up
    indexes: NamedIndexes = field(default_factory=dict)

    def read_table(self, table: dict[str, Any], heading: str, *, optional: bool = False) -> None:
        """Read a table of `name = version or details`, which follows `heading` in the text."""
        for name, value in table.items():
            details = _details(value)
            line = line_of(self.text, name, after=heading)
            specifier = _from_poetry(str(details.get("version", "*")))
            if name.lower() == "python":
                self.manifest.claim("python", specifier, line, f"python {specifier}")
            else:
                self.read_package(name, details | {"version": specifier}, line, optional=optional)

    def read_package(
        self, name: str, details: dict[str, Any], line: int, *, optional: bool = False
    ) -> None:
        """Read one package, whose `version`, if it has one, is in pip's format."""
        manifest = self.manifest
        if index := details.get("index", details.get("source")):
            tie_to_index(manifest, name, str(index), self.indexes, line)

        specifier = str(details.get("version", ""))
        path = details.get("path")
        address = details.get("url", details.get("file"))
        if "git" in details:
            specifier = f" @ {_git_address(details)}"
        elif address and "://" in str(address):
            specifier = f" @ {address}"
            path = None
        elif address:
            path = address
        is_in_workspace = details.get("workspace")

        # A line that says where the package comes from replaces the plain line for its name.
        has_location = "@" in specifier or path or is_in_workspace
        if has_location and self._remove_entries(name):
            optional = False
        if is_in_workspace or (path and not ARCHIVE_SUFFIX.search(str(path))):
            manifest.own_packages.append(Quote(Place(manifest.file, line), canonicalize_name(name)))
            return
        if path:
            requirement = f"./{posixpath.join(posixpath.dirname(manifest.file), str(path))}"
        else:
            requirement = f"{name}{_extras(details)}{specifier}{_marker(details)}"
        optional = optional or bool(details.get("optional"))
        manifest.require(self.tree, requirement, line, optional=optional)

    def _remove_entries(self, name: str) -> bool:
        """Remove the requirements of a package, and tell whether there were any."""
        before = self.manifest.entries
        self.manifest.entries = [entry for entry in before if entry.name != canonicalize_name(name)]
        return len(self.manifest.entries) < len(before)


def _details(value: Any) -> dict[str, Any]:
    """Return a package's value as a table.

    Poetry and uv take a list of alternatives, of which the last for Linux is kept.
    """
    if isinstance(value, list) and value:
        for_linux = [alternative for alternative in value if not _is_for_other_system(alternative)]
        value = (for_linux or value)[-1]
    return value if isinstance(value, dict) else {"version": value}


def _is_for_other_system(value: Any) -> bool:
    return isinstance(value, dict) and bool(_OTHER_SYSTEM.search(_marker(value)))


def _git_address(details: dict[str, Any]) -> str:
    address = "git+" + str(details["git"]).removeprefix("git+")
    for key in ("rev", "ref", "tag", "branch"):
        if key in details:
            address += f"@{details[key]}"
            break
    if "subdirectory" in details:
        address += f"#subdirectory={details['subdirectory']}"
    return address


def _extras(details: dict[str, Any]) -> str:
    extras = details.get("extras")
    return f"[{','.join(map(str, extras))}]" if isinstance(extras, list) else ""


def _marker(details: dict[str, Any]) -> str:
    """Return the ` ; marker` that ends the requirement, or "".

    Pipenv also takes a marker's variable as a key, and Poetry takes `platform`.
    """
    variables = ("sys_platform", "platform_system", "os_name")
    parts = [f"{key} {details[key]}" for key in variables if key in details]
    if "platform" in details:
        parts.append(f"sys_platform == '{details['platform']}'")
    parts += [f"({details[key]})" for key in ("markers", "marker") if details.get(key)]
    return f" ; {' and '.join(parts)}" if parts else ""


def _from_poetry(constraint: str) -> str:
    """Write Poetry's constraint as pip's: ^1.2 and ~1.2 are ranges, and a bare version is exact."""
    last_alternative = constraint.rpartition("|")[2]
    parts = []
    for operator, version in re.findall(r"([\^~<>=!]*)\s*(\d[\w.*+!-]*)", last_alternative):
        if operator in ("^", "~"):
            parts += [f">={version}", f"<{_end_of_range(operator, version)}"]
        elif operator in ("", "="):
            parts.append(f"=={version}")
        else:
            parts.append(f"{operator}{version}")
    return ",".join(parts)


def _end_of_range(operator: str, version: str) -> str:
    """Return the first version that is too new: 2 for ^1.2, 0.3 for ^0.2, and 1.3 for ~1.2."""
    numbers = [int(number) for number in re.findall(r"\d{1,9}", version)[:3]]
    last = len(numbers) - 1
    if operator == "^":
        raised = next((index for index, number in enumerate(numbers) if number != 0), last)
    else:
        raised = min(1, last)
    return ".".join(map(str, [*numbers[:raised], numbers[raised] + 1]))
