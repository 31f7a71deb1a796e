"""Finds the parts of a repository that a plain clone lacks: submodules, and the code that protoc writes."""

import re
from contextlib import suppress
from pathlib import PurePosixPath

from gpuimg.project.init.code_scan import Quote, Source
from gpuimg.project.tree import Place, Tree, UnreadableError

_SUBMODULES = ".gitmodules"


def empty_submodules(tree: Tree) -> list[Quote]:
    folders = []
    with suppress(UnreadableError):
        for number, line in enumerate(tree.read(_SUBMODULES).split("\n"), 1):
            if path := re.fullmatch(r'\s*path\s*=\s*"?(.+?)"?\s*', line):
                folders.append((Place(_SUBMODULES, number), path[1]))
    return [
        (place, folder)
        for place, folder in folders
        if not any(it.startswith(f"{folder}/") for it in tree.files)
    ]


def uncompiled_protos(tree: Tree, sources: list[Source]) -> list[str]:
    imported = {
        part for source in sources for name in source.imports for part in name.name.split(".")
    }
    present = {PurePosixPath(file).stem for file in tree.files if file.endswith("_pb2.py")}
    protos = (file for file in tree.files if file.endswith(".proto"))
    return [file for file in protos if f"{PurePosixPath(file).stem}_pb2" in imported - present]
