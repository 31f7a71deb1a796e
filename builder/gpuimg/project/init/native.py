"""Finds code that the project compiles: custom ops and extension modules."""

import contextlib
import re
from dataclasses import dataclass

from gpuimg.project.init.code_scan import Quote
from gpuimg.project.init.scope import Scope
from gpuimg.project.tree import Place, Tree, UnreadableError

_CUDA_SOURCE = (".cu", ".cu.cc")
_SOURCE = (*_CUDA_SOURCE, ".c", ".cc", ".cpp", ".pyx")
_BUILD_FILE = re.compile(
    r"(^|/)(makefile|cmakelists\.txt|[^/]*\.sh|[^/]*(setup|build|compile|ops?)[^/]*\.py)$", re.I
)
_NVCC = re.compile(r"\b(nvcc|NVCC)\b|find_package\(CUDA|LANGUAGES.*CUDA")
_COMPILER = re.compile(r"g\+\+|\bgcc\b|\bExtension\(|cythonize|add_library|pyximport")
_FIXED_FLAG = re.compile(r"_GLIBCXX_USE_CXX11_ABI=0|(arch|code)[= ](sm|compute)_\d+")


@dataclass(frozen=True)
class NativeCode:
    compiler: Place | None = None
    nvcc: Place | None = None
    fixed_flags: tuple[Quote, ...] = ()


def find_native_code(tree: Tree, scope: Scope) -> NativeCode:
    """Sources alone prove nothing: something must build or load them."""
    other_projects = tuple(f"{other}/" for other in scope.others)
    files = [file for file in tree.files if not file.startswith(other_projects)]
    if not any(file.endswith(_SOURCE) for file in files):
        return NativeCode()
    loads = [
        place
        for source in scope.sources
        for name, place in source.tensorflow.items()
        if "load_op_library" in name
    ]
    lines: list[Quote] = []
    for file in dict.fromkeys(
        [*filter(_BUILD_FILE.search, files), *(place.file for place in loads)]
    ):
        with contextlib.suppress(UnreadableError):
            numbered = enumerate(tree.read(file).split("\n"), 1)
            lines += [
                (Place(file, number), line.partition("#")[0].strip()) for number, line in numbered
            ]
    nvcc = None
    if any(file.endswith(_CUDA_SOURCE) for file in files):
        nvcc = next(iter([place for place, line in lines if _NVCC.search(line)] + loads), None)
    compiler = next(iter([place for place, line in lines if _COMPILER.search(line)] + loads), nvcc)
    fixed = tuple((place, flag[0]) for place, line in lines if (flag := _FIXED_FLAG.search(line)))
    return NativeCode(compiler, nvcc, fixed if nvcc or loads else ())
