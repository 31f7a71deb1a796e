"""Looks up what the tables know about packages beyond their metadata."""

import functools
from fnmatch import fnmatch
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from gpuimg.locking.csv_table import read_rows
from gpuimg.matrix.values import at_least

TENSORFLOW = "tensorflow"
TENSORFLOW_STAYS = "the stack's TensorFlow is never replaced"
NO_RELEASE = SpecifierSet("<0")

_TABLES = Path(__file__).with_name("tables")
ROLES = _TABLES / "locking.csv"
COMPANIONS = _TABLES / "companions.csv"
_AMENDMENTS = _TABLES / "amendments.csv"


@functools.cache
def packages_in_role(role: str) -> dict[str, str]:
    """Return the packages that have a role in locking.csv, each with its value."""
    return {row["package"]: row["value"] for row in read_rows(ROLES) if row["role"] == role}


def twin_name(name: str) -> str:
    """Return the one name shared by the packages that overwrite each other's files."""
    return packages_in_role("twin").get(name, name)


def why_not_needed(name: str, python: str) -> str | None:
    """Return why an image with this Python is better off without the package, if it is."""
    backports = packages_in_role("backport")
    if name in backports and at_least(python, backports[name]):
        return f"it is a backport of what Python {python} has"
    for pattern, system in packages_in_role("foreign").items():
        if fnmatch(name, pattern):
            return f"it is for {system}"
    if name in packages_in_role("phantom"):
        return "it is no package, only a line of `pip freeze` on Debian"
    return None


def companions(series: str) -> dict[str, SpecifierSet]:
    """Return, for packages such as Keras, the releases that go with a TensorFlow series."""
    found = {}
    for row in read_rows(COMPANIONS):  # a package's later row overrules its earlier ones
        if at_least(series, row["from_tensorflow"]):
            releases = row["releases"]
            found[row["package"]] = NO_RELEASE if releases == "none" else SpecifierSet(releases)
    return found


def undeclared_requirements(name: str, version: Version) -> list[Requirement]:
    """Return what a release needs and does not declare."""
    rows = (row for row in read_rows(_AMENDMENTS) if row["package"] == name)
    return [Requirement(row["needs"]) for row in rows if version in SpecifierSet(row["releases"])]


def is_companion(name: str) -> bool:
    """Tell whether the package's release has to go with TensorFlow's."""
    return any(row["package"] == name for row in read_rows(COMPANIONS))
