"""Turns a conda package into a PyPI one, where a table knows it."""

import re

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from gpuimg.console import quotable
from gpuimg.project.init.declarations import Manifest, is_tensorflow
from gpuimg.project.package_tables import known_packages, read_table
from gpuimg.project.requirements import Entry
from gpuimg.project.tree import Place, Tree, UnreadableError


def add_conda_spec(tree: Tree, manifest: Manifest, text: str, line: int) -> None:
    from rattler import MatchSpec, exceptions

    place = Place(manifest.file, line)
    try:
        spec = MatchSpec(text.strip())
    except exceptions.InvalidMatchSpecError:
        cause = f"{quotable(text)[:80]!r} is not a conda package. Write it as conda takes it, such as numpy=1.16."
        manifest.problems.append(UnreadableError(place, cause))
        return
    manifest.is_export |= bool(spec.build and spec.name.normalized == "python")
    conda_name = spec.name.normalized
    specifier = _specifier(spec.version or "*")
    renamed = next(
        (row["package"] for row in read_table("conda") if row["conda"] == conda_name), None
    )
    name = renamed or canonicalize_name(conda_name)
    is_program = any(row["conda"] == conda_name for row in read_table("system"))
    if name == "python":
        manifest.claim("python", specifier, line, quotable(text))
    elif not is_program and (renamed or is_tensorflow(name) or name in known_packages()):
        # opencv-python adds a fourth number to OpenCV's version.
        manifest.require(
            tree,
            name
            + (re.sub(r"^(==[\d.]+\d)$", r"\1.*", specifier) if "opencv" in name else specifier),
            line,
        )
    else:
        try:
            wanted = SpecifierSet(specifier)
        except InvalidSpecifier:  # as for 1!152.20180806 or 9c
            wanted = SpecifierSet()
        manifest.native.append(Entry(place=place, name=conda_name, specifier=wanted))


def _specifier(version: str) -> str:
    """pip has no `|`, so of alternatives the last is taken."""
    parts = version.rpartition("|")[2].split(",")
    return ",".join(f"=={part}" if part[0].isdigit() else part for part in parts if part != "*")
