"""Finds the names of TensorFlow that a file cannot do without."""

import functools
import re
from collections.abc import Iterator

from tree_sitter import Node

from gpuimg.project.code import Code, ImportedName, ancestors, except_clauses, text_of
from gpuimg.project.init import api
from gpuimg.project.tree import Quote

_COMMENT_OR_STRING = r"#.*|" + "|".join(
    rf"{q * 3}[\s\S]*?{q * 3}|{q}(?:[^{q}\\\n]|\\.)*{q}" for q in "\"'"
)
_VERSION_CHECK = re.compile(r"version|hasattr| dir\(|tf_?v?[12]")
_CATCHES_MISSING_NAME = re.compile(r"except(\s*:|.*\b(AttributeError|ImportError|Exception)\b)")
_ATTRIBUTE = re.compile(rf"\.({'|'.join(api.ATTRIBUTES)})\b".encode())


def tensorflow_uses(
    code: Code, imports: list[ImportedName], *, with_repeats: bool
) -> Iterator[Quote]:
    """Yield each use of a name that the code cannot do without, with the name in full.

    It is much quicker without the repeats of a name.
    """
    imports = [imported for imported in imports if imported.top_module == "tensorflow"]
    for imported in imports:
        if imported.always_runs:
            yield Quote(imported.place, imported.name)
    aliases = _aliases(code, imports)
    if not aliases:
        return
    yield from _uses_through(code, aliases, with_repeats=with_repeats)
    for match, node in code.find(_ATTRIBUTE):
        if node.type == "." and b"def " + match[1] not in code.source and not _has_fallback(node):
            yield Quote(code.place(node), match[0].decode())


def _aliases(code: Code, imports: list[ImportedName]) -> dict[str, str]:
    """Return what the code calls TensorFlow and its parts, each with its full name."""
    aliases: dict[str, str] = {}
    for imported in imports:
        if imported.alias not in aliases or ".compat." in imported.name:
            aliases[imported.alias] = imported.name
    aliases.pop("*", None)
    if rebound := re.search(rb"tf = (?:tf|tensorflow)(\.compat\.v\d)$", code.source, re.MULTILINE):
        aliases["tf"] = f"tensorflow{rebound[1].decode()}"
    return aliases


def _uses_through(code: Code, aliases: dict[str, str], *, with_repeats: bool) -> Iterator[Quote]:
    """Yield the dotted names that start with one of the aliases."""
    # Looking for a fallback means parsing the file, so it is done only where it may matter.
    lower_case = code.source.lower().decode("latin-1")
    may_fall_back = b"except" in code.source or _VERSION_CHECK.search(lower_case)
    seen = set()
    for match in _dotted_name_pattern(frozenset(aliases)).finditer(code.source):
        if match[1] is None or (match[0] in seen and not with_repeats):
            continue
        name = aliases[match[1].decode()] + match[2].decode()
        is_in_every_series = len(api.lookup(name).series) == len(api.SERIES)
        if may_fall_back and not is_in_every_series and _has_fallback(code.token_at(match.start())):
            continue
        seen.add(match[0])
        yield Quote(code.place_of_row(code.source.count(b"\n", 0, match.start())), name)


@functools.lru_cache(maxsize=256)
def _dotted_name_pattern(aliases: frozenset[str]) -> re.Pattern[bytes]:
    """Return a pattern whose groups are an alias and the `.a.b` after it.

    Comments and strings match too, with no group, and so are stepped over.
    """
    names = "|".join(
        rf"{re.escape(alias)}(?<![\w.]{re.escape(alias)})" for alias in sorted(aliases)
    )
    return re.compile(rf"{_COMMENT_OR_STRING}|({names})((?:\.\w+)+)".encode())


def _has_fallback(node: Node) -> bool:
    """Tell whether the code first asks which TensorFlow it has, or catches a missing name."""
    for parent in ancestors(node):
        if parent.type == "if_statement":
            condition = text_of(parent.child_by_field_name("condition"))
            if _VERSION_CHECK.search(condition.lower()):
                return True
        for clause in except_clauses(parent):
            if _CATCHES_MISSING_NAME.match(text_of(clause)):
                return True
    return False
