"""Finds the signs that a file is written in Python 2."""

import functools
import re

from tree_sitter import Node

from gpuimg.project.code import Code, ImportedName, is_conditional, is_guarded, text_of
from gpuimg.project.imports import standard_modules
from gpuimg.project.tree import Quote

# A quick first search. The syntax tree then decides on each match.
_MAYBE_PYTHON_2 = re.compile(
    rb"print(?:[ \t]+[^(\s]|[\"'])|<>|exec[ \t]+[^(\s]|except [\w., ()]{1,200}, *\w+ *:|raise \w+,"
    rb"|xrange\b|unicode\b|unichr\b|basestring\b|raw_input\b|execfile\b"
    rb"|iter(?:items|keys|values)\(\)|has_key\("
)


def first_sign_of_python_2(code: Code, imports: list[ImportedName]) -> Quote | None:
    """Return the first line that only Python 2 can run, if there is one."""
    signs = [
        Quote(imported.place, f"import {imported.name}")
        for imported in imports
        if imported.top_module in _python_2_modules() and imported.always_runs
    ]
    for match, node in code.find(_MAYBE_PYTHON_2):
        if node.start_byte == match.start() and _is_python_2(code, node):
            signs.append(Quote(code.place(node), code.line_of(node)))
            break
    return min(signs, default=None)


def _is_python_2(code: Code, node: Node) -> bool:
    """Tell whether the token at which a match starts shows Python 2."""
    parent = node.parent
    if parent is None or node.type == "string_content":
        return False
    if node.type == "<>":
        return True
    if node.type == "identifier":
        return _is_name_of_python_2(code, node, parent)
    # The token is a keyword. `print >> f` is valid in both, and fails in Python 3.
    if parent.type in ("print_statement", "exec_statement", "raise_statement"):
        return True
    return any(child.type == "," for child in parent.children)  # as in `except Error, error:`


def _is_name_of_python_2(code: Code, node: Node, parent: Node) -> bool:
    """Tell whether a name such as `xrange` is Python 2's own, and the code depends on it."""
    word = text_of(node)
    if word in ("print", "exec") or is_guarded(node):
        return False
    if is_conditional(node) and b"version_info" in code.source:
        return False
    if word.startswith(("iter", "has_key")):
        # pandas has an iteritems of its own.
        return parent.type == "attribute" and b"pandas" not in code.source
    is_defined = re.search(
        rf"import .*\b{word}\b|\b{word} *=[^=]|def {word}\b|PY[23]".encode(), code.source
    )
    return not is_defined and parent.type in ("call", "argument_list")


@functools.cache
def _python_2_modules() -> frozenset[str]:
    """Return the standard modules that Python 3 dropped, as far as their names are telling.

    Those in lower case are mostly plain words, which projects take for their own modules.
    """
    gone = standard_modules("2.7") - standard_modules("3.6")
    return frozenset(
        name for name in gone if not name.islower() or re.search(r"lib|url|__|_reg", name)
    )
