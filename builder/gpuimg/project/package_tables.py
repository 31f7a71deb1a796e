"""Reads the facts about packages in tables/, such as which package gives a module."""

import functools
import re
from pathlib import Path, PurePosixPath

from packaging.utils import canonicalize_name

from gpuimg.locking.csv_table import read_rows
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.values import numbers

TABLES = Path(__file__).parent / "tables"


@functools.cache
def read_table(name: str) -> tuple[dict[str, str], ...]:
    """Return the rows of tables/NAME.csv."""
    return read_rows(TABLES / f"{name}.csv")


@functools.cache
def known_modules() -> dict[str, dict[str, str]]:
    """Return the rows of modules.csv by the name of their module."""
    return {row["module"]: row for row in read_table("modules")}


@functools.cache
def known_packages() -> dict[str, str]:
    """Return the packages of modules.csv that come from PyPI, with any reason to leave it out."""
    rows = [row for row in read_table("modules") if not row["conda"]]
    return {name: row["left_out_because"] for row in rows for name in row["packages"].split()}


def package_for_module(module: str) -> str | None:
    """Return the package that gives a module, if it is known and gpuimg may add it by itself."""
    row = known_modules().get(module)
    return (
        row["packages"].split()[0]
        if row and row["packages"] and not row["left_out_because"]
        else None
    )


def is_system_package(name: str | None) -> bool:
    """Tell whether a conda package is one of those that `init` lists under `system`."""
    return any(row["conda"] == name for row in read_table("system"))


def system_package_with(file: str | None) -> str | None:
    """Return the conda-forge package that gives a program, or a library such as libGL.so."""
    for row in read_table("system"):
        gives = PurePosixPath(row["gives"]).name
        if file and (file in row["programs"].split() or f"{gives}.".startswith(f"{file}.")):
            return row["conda"]
    return None


def usual_package_names(module: str) -> list[str]:
    """Return the names that the package of a module often has.

    They serve only to recognise a package that the project names itself; none is ever added.
    """
    name = canonicalize_name(module)
    return [
        name,
        f"py{name}",
        f"py-{name}",
        f"python-{name}",
        f"{name}-python",
        f"{name}-py",
        f"{name}-tensorflow",
    ]


def pip_specifier(version: str) -> str:
    """Write conda's version in pip's form. pip has no `|`, so the last alternative is taken."""
    parts = [part for part in version.rpartition("|")[2].split(",") if part != "*"]
    return ",".join(f"=={part}" if part[0].isdigit() else part for part in parts)


def pythons_of(stack: Stack) -> list[str]:
    """Return the Pythons that a stack can be built with, oldest first."""
    if stack.recipe and not stack.needs_external_wheel:
        for row in read_table("pythons"):
            if row["tensorflow"] == stack.tensorflow:
                oldest, newest = numbers(row["oldest"])[1], numbers(row["newest"])[1]
                return [f"3.{minor}" for minor in range(oldest, newest + 1)]
    return [stack.python]


def is_conda_tooling(name: str) -> bool:
    """Tell whether a conda package serves conda itself, or is a part that every image has."""
    parts = (
        r"python|pip|wheel|cuda.*|cudnn|cupti|nccl|(no)?mkl.*|lib(gcc|stdcxx|gomp).*|tensorflow.*"
    )
    return re.fullmatch(rf"{parts}|(ana)?conda.*|_.*", name) is not None


def rivals_of(package: str | None) -> set[str]:
    """Return the packages that give the same module, and so would overwrite each other's files."""
    lists = [row["packages"].split() for row in read_table("modules")]
    return {name for names in lists if package in names for name in names}
