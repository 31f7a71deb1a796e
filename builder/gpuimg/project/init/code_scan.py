"""What the code itself shows: its imports, the TensorFlow names that it uses, and what will need an edit."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tree_sitter import Node

from gpuimg.project.code import (
    Code,
    ImportedName,
    ancestors,
    is_code,
    is_conditional,
    is_guarded,
    read_code,
    text_of,
)
from gpuimg.project.imports import standard_modules
from gpuimg.project.init import api
from gpuimg.project.init.declarations import Manifest
from gpuimg.project.init.install_commands import read_notebook_lines
from gpuimg.project.package_tables import read_table
from gpuimg.project.tree import Place, Tree, UnreadableError, is_notebook

Quote = tuple[Place, str]

_PYTHON_2 = re.compile(
    rb"print(?:[ \t]+[^(\s]|[\"'])|<>|exec[ \t]+[^(\s]|except [\w., ()]{1,200}, *\w+ *:|raise \w+,"
    rb"|xrange\b|unicode\b|unichr\b|basestring\b|raw_input\b|execfile\b|iter(?:items|keys|values)\(\)|has_key\("
)
_COMMENT_OR_STRING = r"#.*|" + "|".join(
    rf"{q * 3}[\s\S]*?{q * 3}|{q}(?:[^{q}\\\n]|\\.)*{q}" for q in "\"'"
)
_VERSION_CHECK = re.compile(r"version|hasattr| dir\(|tf_?v?[12]")
_ATTRIBUTE = re.compile(rf"\.({'|'.join(api.ATTRIBUTES)})\b".encode())
_SETS_DEVICES = re.compile(
    rb"""CUDA_VISIBLE_DEVICES(?:["']\s*(?:\]\s*=(?!=)|[:,]\s*["']-?\d)|=["']?-?\d)"""
)
_SETS_DEVICES_IN_SHELL = re.compile(r"""^[^#]*CUDA_VISIBLE_DEVICES=["']?-?\d""")
_READS_DEVICES = re.compile(r"""(\.get|getenv|\.pop)\(\s*["']CUDA_VISIBLE_DEVICES""")
_ENTRY_POINT = re.compile(r"(^|/)(train\w*|main|run)\.py$")
_PROGRAMS = [program for row in read_table("system") for program in row["programs"].split()]
_PROGRAM = re.compile(rf"""(?:["']|[;&] )({"|".join(_PROGRAMS)})["' ]""".encode())


@dataclass
class Source:
    """One file of code."""

    file: str
    imports: list[ImportedName] = field(default_factory=list)
    tensorflow: dict[str, Place] = field(
        default_factory=dict
    )  # the names that it cannot do without
    python_2: Quote | None = None
    fixed_devices: list[Quote] = field(default_factory=list)
    ceilings: list[Quote] = field(
        default_factory=list
    )  # requirements that keep what later releases dropped
    programs: list[Quote] = field(default_factory=list)
    notebook: Manifest | None = None
    problem: UnreadableError | None = None


def read_sources(tree: Tree) -> list[Source]:
    sources = []
    for file in tree.files:
        try:
            if is_code(file):
                sources.append(_read_source(tree, read_code(tree, file)))
            elif file.endswith(".sh"):
                sources.append(
                    Source(file, fixed_devices=list(_devices_in_script(file, tree.read(file))))
                )
        except UnreadableError as error:
            sources.append(Source(file, problem=error))
    return sources


def _read_source(tree: Tree, code: Code) -> Source:
    source = Source(code.file, list(code.imports()))
    for name, place in tensorflow_uses(code, source.imports, repeats=False):
        source.tensorflow.setdefault(name, place)
    source.python_2 = min(_python_2(code, source.imports), default=None)
    settings = ((code.place(node), code.line_of(node)) for _, node in code.find(_SETS_DEVICES))
    source.fixed_devices = [
        (place, line) for place, line in settings if not _READS_DEVICES.search(line)
    ]
    source.fixed_devices += [
        (place, line[:100])
        for place, line in code.shell_lines
        if _SETS_DEVICES_IN_SHELL.match(line)
    ]
    if re.search(rb"subprocess|os\.system|os\.popen", code.source):
        source.programs = [
            (code.place(node), match[1].decode()) for match, node in code.find(_PROGRAM)
        ]
    source.ceilings = list(_ceilings(code, source.imports))
    if is_notebook(code.file):
        source.notebook = read_notebook_lines(tree, code.file, code.shell_lines)
        for place, requirement in code.printed_versions:
            source.notebook.require(tree, requirement, place.line)
        source.notebook.claim_entries()
        if code.python:
            source.notebook.claim(
                "python", f"=={code.python[1]}", code.python[0].line, f"run on {code.python[1]}"
            )
    return source


def _ceilings(code: Code, imports: list[ImportedName]) -> Iterator[Quote]:
    modules = {imported.name.partition(".")[0] for imported in imports}
    for row in (row for row in read_table("ceilings") if row["module"] in modules):
        for _, node in code.find(re.compile(row["pattern"].encode())):
            # Code that catches the error does without an old release. An extra costs it nothing.
            if node.type != "string_content" and ("[" in row["needs"] or not is_guarded(node)):
                yield from ((code.place(node), requirement) for requirement in row["needs"].split())
                break


def core_files(sources: list[Source]) -> set[str]:
    """Those that start training, and all that they import. A module counts by its name, wherever it lies."""
    by_name: dict[str, list[Source]] = {}
    for source in sources:
        by_name.setdefault(PurePosixPath(source.file.removesuffix("/__init__.py")).stem, []).append(
            source
        )
    entries = [source for source in sources if _ENTRY_POINT.search(source.file)]
    reached = [source for source in entries if source.file.count("/") == entries[0].file.count("/")]
    for source in reached:  # grows
        for part in {part for imported in source.imports for part in imported.name.split(".")}:
            reached += by_name.pop(part, ())
    return {source.file for source in reached}


def tensorflow_uses(
    code: Code, imports: list[ImportedName], *, repeats: bool
) -> Iterator[tuple[str, Place]]:
    """The names that the code cannot do without. It is much quicker without the `repeats`."""
    aliases: dict[str, str] = {}
    for imported in imports:
        if imported.name.partition(".")[0] == "tensorflow":
            if not imported.optional and not imported.conditional:
                yield imported.name, imported.place
            if imported.alias not in aliases or ".compat." in imported.name:
                aliases[imported.alias] = imported.name
    aliases.pop("*", None)
    if rebound := re.search(rb"tf = (?:tf|tensorflow)(\.compat\.v\d)$", code.source, re.MULTILINE):
        aliases["tf"] = f"tensorflow{rebound[1].decode()}"
    may_fall_back = b"except" in code.source or bool(
        _VERSION_CHECK.search(code.source.lower().decode("latin-1"))
    )
    seen = set()
    for match in _uses_of(frozenset(aliases)).finditer(code.source) if aliases else ():
        if match[1] is None or (match[0] in seen and not repeats):
            continue
        name = aliases[match[1].decode()] + match[2].decode()
        is_everywhere = len(api.lookup(name)[1]) == len(api.SERIES)
        if is_everywhere or not may_fall_back or not _has_fallback(code.token_at(match.start())):
            seen.add(match[0])
            yield name, code.place_of_row(code.source.count(b"\n", 0, match.start()))
    for match, node in code.find(_ATTRIBUTE) if aliases else ():
        if node.type == "." and b"def " + match[1] not in code.source and not _has_fallback(node):
            yield match[0].decode(), code.place(node)


@functools.lru_cache(maxsize=256)
def _uses_of(aliases: frozenset[str]) -> re.Pattern[bytes]:
    """Comments and strings match too, with no group, and so are stepped over."""
    names = "|".join(
        rf"{re.escape(alias)}(?<![\w.]{re.escape(alias)})" for alias in sorted(aliases)
    )
    return re.compile(rf"{_COMMENT_OR_STRING}|({names})((?:\.\w+)+)".encode())


def _has_fallback(node: Node) -> bool:
    """The code asks first which TensorFlow it has, or catches the error of a missing name."""
    for parent in ancestors(node):
        if parent.type == "if_statement":
            if _VERSION_CHECK.search(text_of(parent.child_by_field_name("condition")).lower()):
                return True
        elif parent.type == "try_statement":
            handlers = (
                text_of(child) for child in parent.children if child.type == "except_clause"
            )
            if any(
                re.match(r"except(\s*:|.*\b(AttributeError|ImportError|Exception)\b)", text)
                for text in handlers
            ):
                return True
    return False


def _python_2(code: Code, imports: list[ImportedName]) -> Iterator[Quote]:
    for imported in imports:
        if imported.name.partition(".")[0] in _python_2_modules() and not (
            imported.optional or imported.conditional
        ):
            yield imported.place, f"import {imported.name}"
    for match, node in code.find(_PYTHON_2):
        if node.start_byte == match.start() and _is_python_2(code, node):
            yield code.place(node), code.line_of(node)
            return


def _is_python_2(code: Code, node: Node) -> bool:
    parent, word = node.parent, text_of(node)
    if parent is None or node.type == "string_content":
        return False
    if node.type == "<>":
        return True
    if node.type != "identifier":
        if parent.type == "print_statement":  # `print >> f` is valid in both, and fails in Python 3
            return True
        return parent.type in ("exec_statement", "raise_statement") or "," in (
            child.type for child in parent.children
        )
    if (
        word in ("print", "exec")
        or is_guarded(node)
        or (is_conditional(node) and b"version_info" in code.source)
    ):
        return False
    if word.startswith(("iter", "has_key")):
        return (
            parent.type == "attribute" and b"pandas" not in code.source
        )  # whose iteritems is fine
    is_defined = re.search(
        rf"import .*\b{word}\b|\b{word} *=[^=]|def {word}\b|PY[23]".encode(), code.source
    )
    return not is_defined and parent.type in ("call", "argument_list")


@functools.cache
def _python_2_modules() -> frozenset[str]:
    """Those in lower case are mostly plain words, which projects take for their own modules."""
    gone = standard_modules("2.7") - standard_modules("3.6")
    return frozenset(
        name for name in gone if not name.islower() or re.search(r"lib|url|__|_reg", name)
    )


def _devices_in_script(file: str, text: str) -> Iterator[Quote]:
    for number, line in enumerate(text.split("\n"), 1):
        if _SETS_DEVICES_IN_SHELL.match(line):
            yield Place(file, number), line.strip()[:100]
