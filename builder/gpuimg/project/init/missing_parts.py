"""Finds what a plain clone of a repository lacks: submodules, and the code that protoc writes."""

import re
from pathlib import PurePosixPath

from gpuimg.project.init.code_scan import SourceFile
from gpuimg.project.tree import Place, Quote, Tree, UnreadableError

_SUBMODULES = ".gitmodules"


def empty_submodules(tree: Tree) -> list[Quote]:
    """Return the folders in .gitmodules that hold no file."""
    try:
        lines = tree.read(_SUBMODULES).split("\n")
    except UnreadableError:
        return []
    empty = []
    for number, line in enumerate(lines, 1):
        path = re.fullmatch(r'\s*path\s*=\s*"?(.+?)"?\s*', line)
        if path and not any(file.startswith(f"{path[1]}/") for file in tree.files):
            empty.append(Quote(Place(_SUBMODULES, number), path[1]))
    return empty


def uncompiled_protos(tree: Tree, sources: list[SourceFile]) -> list[str]:
    """Return the .proto files whose modules the code imports and the repository lacks."""
    modules: set[str] = set()
    for source in sources:
        for imported in source.imports:
            modules.update(imported.name.split("."))
    present = {PurePosixPath(file).stem for file in tree.files if file.endswith("_pb2.py")}
    missing = modules - present
    protos = [file for file in tree.files if file.endswith(".proto")]
    return [file for file in protos if f"{PurePosixPath(file).stem}_pb2" in missing]
