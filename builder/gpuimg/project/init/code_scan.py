"""Reads each file of code once, and notes what it imports, uses and starts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from gpuimg.project.code import Code, ImportedName, is_code, is_guarded, read_code
from gpuimg.project.init.declarations import DependencyManifest
from gpuimg.project.init.install_commands import read_notebook_lines
from gpuimg.project.init.python_2 import first_sign_of_python_2
from gpuimg.project.init.tensorflow_names import tensorflow_uses
from gpuimg.project.package_tables import read_table
from gpuimg.project.tree import Place, Quote, Tree, UnreadableError, is_notebook

_SETS_DEVICES = re.compile(
    rb"""CUDA_VISIBLE_DEVICES(?:["']\s*(?:\]\s*=(?!=)|[:,]\s*["']-?\d)|=["']?-?\d)"""
)
_SETS_DEVICES_IN_SHELL = re.compile(r"""^[^#]*CUDA_VISIBLE_DEVICES=["']?-?\d""")
_READS_DEVICES = re.compile(r"""(\.get|getenv|\.pop)\(\s*["']CUDA_VISIBLE_DEVICES""")
_ENTRY_POINT = re.compile(r"(^|/)(train\w*|main|run)\.py$")
_PROGRAMS = " ".join(row["programs"] for row in read_table("system")).split()
_PROGRAM = re.compile(rf"""(?:["']|[;&] )({"|".join(_PROGRAMS)})["' ]""".encode())


@dataclass
class SourceFile:
    """Holds what one Python file, notebook or shell script shows."""

    file: str
    imports: list[ImportedName] = field(default_factory=list)
    # The names of TensorFlow that it cannot do without, each with its first use.
    tensorflow: dict[str, Place] = field(default_factory=dict)
    python_2: Quote | None = None  # the first line that only Python 2 can run
    fixed_devices: list[Quote] = field(default_factory=list)  # lines that set CUDA_VISIBLE_DEVICES
    # Requirements that keep what the code uses and later releases of a package dropped.
    ceilings: list[Quote] = field(default_factory=list)
    programs: list[Quote] = field(default_factory=list)  # those that it starts
    notebook: DependencyManifest | None = None  # what it declares, if it is a notebook
    problem: UnreadableError | None = None


def read_source_files(tree: Tree) -> list[SourceFile]:
    """Read every Python file, notebook and shell script. An unreadable one gets a `problem`."""
    sources = []
    for file in tree.files:
        try:
            if is_code(file):
                sources.append(_read_python(tree, read_code(tree, file)))
            elif file.endswith(".sh"):
                sources.append(_read_shell_script(tree, file))
        except UnreadableError as error:
            sources.append(SourceFile(file, problem=error))
    return sources


def training_files(sources: list[SourceFile]) -> set[str]:
    """Return the topmost files that start training, and all that they import in turn.

    A module counts by its name, wherever it lies.
    """
    by_module: dict[str, list[SourceFile]] = {}
    for source in sources:
        module = PurePosixPath(source.file.removesuffix("/__init__.py")).stem
        by_module.setdefault(module, []).append(source)
    starts = [source for source in sources if _ENTRY_POINT.search(source.file)]
    waiting = [source for source in starts if source.file.count("/") == starts[0].file.count("/")]
    files = set()
    while waiting:
        source = waiting.pop()
        files.add(source.file)
        for imported in source.imports:
            for part in imported.name.split("."):
                waiting += by_module.pop(part, ())
    return files


def _read_python(tree: Tree, code: Code) -> SourceFile:
    imports = list(code.imports())
    first_uses: dict[str, Place] = {}
    for place, name in tensorflow_uses(code, imports, with_repeats=False):
        first_uses.setdefault(name, place)
    return SourceFile(
        code.file,
        imports,
        tensorflow=first_uses,
        python_2=first_sign_of_python_2(code, imports),
        fixed_devices=list(_fixed_devices(code)),
        ceilings=list(_ceilings(code, imports)),
        programs=_started_programs(code),
        notebook=_notebook_manifest(tree, code) if is_notebook(code.file) else None,
    )


def _read_shell_script(tree: Tree, file: str) -> SourceFile:
    source = SourceFile(file)
    for number, line in enumerate(tree.read(file).split("\n"), 1):
        if _SETS_DEVICES_IN_SHELL.match(line):
            source.fixed_devices.append(Quote(Place(file, number), line.strip()[:100]))
    return source


def _fixed_devices(code: Code) -> Iterator[Quote]:
    """Yield the lines that set CUDA_VISIBLE_DEVICES."""
    for _, node in code.find(_SETS_DEVICES):
        line = code.line_of(node)
        if not _READS_DEVICES.search(line):
            yield Quote(code.place(node), line)
    for place, line in code.shell_lines:
        if _SETS_DEVICES_IN_SHELL.match(line):
            yield Quote(place, line[:100])


def _started_programs(code: Code) -> list[Quote]:
    if not re.search(rb"subprocess|os\.system|os\.popen", code.source):
        return []
    return [Quote(code.place(node), match[1].decode()) for match, node in code.find(_PROGRAM)]


def _ceilings(code: Code, imports: list[ImportedName]) -> Iterator[Quote]:
    """Yield the requirements of each row of ceilings.csv that the code matches."""
    modules = {imported.top_module for imported in imports}
    for row in read_table("ceilings"):
        if row["module"] not in modules:
            continue
        # Code that catches the error does without an old release. An extra costs it nothing.
        is_extra = "[" in row["needs"]
        for _, node in code.find(re.compile(row["pattern"].encode())):
            if node.type != "string_content" and (is_extra or not is_guarded(node)):
                for requirement in row["needs"].split():
                    yield Quote(code.place(node), requirement)
                break


def _notebook_manifest(tree: Tree, code: Code) -> DependencyManifest:
    """Return what a notebook installs, and the versions that it was last run with."""
    manifest = read_notebook_lines(tree, code.file, code.shell_lines)
    for place, requirement in code.printed_versions:
        manifest.require(tree, requirement, place.line)
    manifest.claim_entries()
    if code.python:
        place, version = code.python
        manifest.claim("python", f"=={version}", place.line, f"run on {version}")
    return manifest
