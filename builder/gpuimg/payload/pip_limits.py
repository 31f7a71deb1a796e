"""Works out, inside an image, the constraints under which pip leaves its TensorFlow working."""

import email.parser
import re
from importlib import import_module
from pathlib import Path
from typing import Any, Dict, Iterator, List, NamedTuple, Sequence, Set


class PipRules(NamedTuple):
    """Holds what gpuimg knows beyond the packages' own metadata."""

    pins: List[str]  # requirements
    capped: List[str]  # the packages that must stay in their present series
    twins: Dict[str, str]  # for a package, the one whose files it installs


class DistInfo(NamedTuple):
    version: str
    folder: Path  # its dist-info or egg-info


def constraints(rules: PipRules, package_folders: Sequence[str]) -> List[str]:
    """Return the lines of pip's constraints file.

    A bound that the image does not meet is left out, or pip would undo a choice made on purpose.
    """
    # The one parser of requirements that every image has.
    parse = import_module("pip._vendor.packaging.requirements").Requirement
    installed = _installed(package_folders)
    clauses: Dict[str, Set[str]] = {}
    for text in _bounds(rules, installed):
        requirement: Any = parse(text)
        name = _normalised(requirement.name)
        if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
            continue
        present = installed.get(name)
        if not present or requirement.specifier.contains(present.version, prereleases=True):
            for clause in requirement.specifier:
                clauses.setdefault(name, set()).add(str(clause))
    # One line for each package, since an old pip reads only the first.
    return [name + ",".join(sorted(clauses[name])) for name in sorted(clauses)]


def _bounds(rules: PipRules, installed: Dict[str, DistInfo]) -> Iterator[str]:
    yield from rules.pins
    for name, package in installed.items():
        if rules.twins.get(name, name) == "tensorflow":
            yield f"{name}=={package.version}"
            yield from _requirements(package)
        elif "+nv" in package.version:  # NVIDIA's own build, which no index can give back
            yield f"{name}=={package.version}"
        elif name in rules.capped:
            major, minor = re.findall(r"\d+", f"{package.version}.0")[:2]
            yield f"{name}<{major}.{int(minor) + 1}"

    # No release meets this bound, so pip refuses what would overwrite an installed package.
    taken = {rules.twins.get(name, name) for name in installed}
    for name in {*rules.twins, *rules.twins.values()} - set(installed):
        if rules.twins.get(name, name) in taken:
            yield f"{name}<0"


def _installed(package_folders: Sequence[str]) -> Dict[str, DistInfo]:
    """Go by the folders' names, since reading the metadata of every package is slow."""
    installed = {}
    for packages in reversed(package_folders):  # the first on the path counts
        for folder in sorted(Path(packages).glob("*-*.*-info")):
            name, version = folder.stem.split("-")[:2]
            installed[_normalised(name)] = DistInfo(version, folder)
    return installed


def _requirements(package: DistInfo) -> List[str]:
    metadata = package.folder / "METADATA"
    if not metadata.exists():
        return []
    text = metadata.read_text(encoding="utf-8", errors="replace")
    return list(email.parser.HeaderParser().parsestr(text).get_all("Requires-Dist", []))


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
