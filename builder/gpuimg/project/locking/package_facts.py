"""What the tables know about packages beyond their metadata."""

import functools
from fnmatch import fnmatch

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from gpuimg.matrix.values import at_least
from gpuimg.project.package_tables import read_table

TENSORFLOW = "tensorflow"
TENSORFLOW_STAYS = "the stack's TensorFlow is never replaced"
NO_RELEASE = SpecifierSet("<0")


@functools.cache
def in_role(role: str) -> dict[str, str]:
    return {row["package"]: row["value"] for row in read_table("locking") if row["role"] == role}


def twin_name(name: str) -> str:
    """The one name of the packages that overwrite each other's files."""
    return in_role("twin").get(name, name)


def why_needless(name: str, python: str) -> str | None:
    if name in in_role("backport") and at_least(python, in_role("backport")[name]):
        return f"it is a backport of what Python {python} has"
    if system := next(
        (system for pattern, system in in_role("foreign").items() if fnmatch(name, pattern)), None
    ):
        return f"it is for {system}"
    return (
        "it is no package, only a line of `pip freeze` on Debian"
        if name in in_role("phantom")
        else None
    )


def companions(series: str) -> dict[str, SpecifierSet]:
    rows = (row for row in read_table("companions") if at_least(series, row["from_tensorflow"]))
    return {
        row["package"]: NO_RELEASE if row["releases"] == "none" else SpecifierSet(row["releases"])
        for row in rows
    }


def undeclared_requirements(name: str, version: Version) -> list[Requirement]:
    rows = (row for row in read_table("amendments") if row["package"] == name)
    return [Requirement(row["needs"]) for row in rows if version in SpecifierSet(row["releases"])]


def is_companion(name: str) -> bool:
    return any(row["package"] == name for row in read_table("companions"))
