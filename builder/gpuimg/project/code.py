"""Parses Python 2, Python 3 and notebooks alike, and runs none of it."""

import functools
import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import tree_sitter_python
from tree_sitter import Language, Node, Parser

from gpuimg.project.tree import Place, Tree, UnreadableError, is_notebook

_PARSER = Parser(Language(tree_sitter_python.language()))
_IMPORT = re.compile(rb"import\b")
_DEFINITION = re.compile(rb"\n(def|class) ")
_SHELL_LINE = re.compile(r"\s*[!%]|pip3? install ")


class ImportedName(NamedTuple):
    name: str  # in full: `from a.b import c` gives a.b.c
    alias: str  # what the code calls it
    place: Place
    optional: bool  # in a try statement that catches, so the code goes on without it
    conditional: bool  # under an `if`


class Code:
    def __init__(self, file: str, text: str, line_numbers: Sequence[int] = ()) -> None:
        self.file = file
        self.source = text.encode(errors="replace")
        # Parsing is most of the cost, and most files are asked only about the imports above their first definition.
        definition = _DEFINITION.search(self.source)
        self._head_end = (
            definition.start()
            if definition and b"import" not in self.source[definition.start() :]
            else 0
        )
        self.shell_lines: list[tuple[Place, str]] = []  # a notebook's `!` and `%` lines
        self.python: tuple[Place, str] | None = None  # the version that last ran a notebook
        self.printed_versions: list[
            tuple[Place, str]
        ] = []  # what a notebook's output shows, as in keras==2.0.8
        self._line_numbers = line_numbers

    @functools.cached_property
    def _head(self) -> Node:
        return _PARSER.parse(self.source[: self._head_end]).root_node

    @functools.cached_property
    def _whole(self) -> Node:
        return _PARSER.parse(self.source).root_node

    def place(self, node: Node) -> Place:
        return self.place_of_row(node.start_point[0])

    def place_of_row(self, row: int) -> Place:
        return Place(self.file, self._line_numbers[row] if self._line_numbers else row + 1)

    def find(self, pattern: re.Pattern[bytes]) -> Iterator[tuple[re.Match[bytes], Node]]:
        """Each match with the token where it starts. That is several times quicker than walking the tree."""
        for match in pattern.finditer(self.source):
            node = self.token_at(match.start())
            if node.type != "comment":
                yield match, node

    def token_at(self, offset: int) -> Node:
        # A head with an error was cut inside a string.
        root = self._head if offset < self._head_end and not self._head.has_error else self._whole
        return root.descendant_for_byte_range(offset, offset + 1) or root

    def line_of(self, node: Node) -> str:
        start = node.start_byte - node.start_point[1]
        return self.source[start : start + 200].partition(b"\n")[0].decode(errors="replace").strip()

    def imports(self) -> Iterator[ImportedName]:
        """The absolute ones."""
        for _, keyword in self.find(_IMPORT):
            statement = keyword.parent
            if (
                keyword.type != "import"
                or statement is None
                or statement.type == "future_import_statement"
            ):
                continue
            module = text_of(statement.child_by_field_name("module_name"))
            if module.startswith("."):
                continue
            context = self.place(statement), is_guarded(statement), is_conditional(statement)
            names = statement.children_by_field_name("name")
            if module and not names:
                yield ImportedName(module, "*", *context)
            for node in names:
                name = text_of(node.child_by_field_name("name") or node)
                alias = text_of(node.child_by_field_name("alias")) or name
                yield ImportedName(f"{module}.{name}" if module else name, alias, *context)


def text_of(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def ancestors(node: Node) -> Iterator[Node]:
    parent = node.parent
    for _ in range(
        100
    ):  # each step costs the node's depth, and generated code nests by the thousand
        if parent is None:
            return
        yield parent
        parent = parent.parent


def is_guarded(node: Node) -> bool:
    return any(
        parent.type == "try_statement"
        and any(child.type == "except_clause" for child in parent.children)
        for parent in ancestors(node)
    )


def is_conditional(node: Node) -> bool:
    return any(
        parent.type == "if_statement"
        and "__name__" not in text_of(parent.child_by_field_name("condition"))
        for parent in ancestors(node)
    )


def is_code(file: str) -> bool:
    return file.lower().endswith((".py", ".ipynb"))


def read_code(tree: Tree, file: str) -> Code:
    text = tree.read(file)
    return _read_notebook(file, text) if is_notebook(file) else Code(file, text)


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""
    input: str | list[str] = ""  # format 3
    outputs: list[object] = []

    def printed_version(self) -> str | None:
        """Where the cell asks for just one."""
        asked = re.findall(
            r"(?<![\w.])(keras|tf|tensorflow)\.__version__|\.__version__", "".join(self.source)
        )
        if len(asked) != 1 or not asked[0]:
            return None
        shown = re.findall(
            r"(?<![\w./-])[0-3]\.\d{1,2}\.\d{1,2}(?![\w./])", json.dumps(self.outputs[-1:])
        )
        return (
            f"{'tensorflow' if asked[0] == 'tf' else asked[0]}=={shown[0]}"
            if len(shown) == 1
            else None
        )


class _Worksheet(msgspec.Struct):
    cells: list[_Cell] = []


class _Notebook(_Worksheet):
    worksheets: list[_Worksheet] = []  # format 3


def _read_notebook(file: str, text: str) -> Code:
    try:
        notebook = msgspec.convert(
            json.loads(text), _Notebook
        )  # json takes the NaN that outputs may hold
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        place = Place(file, getattr(error, "lineno", 1))
        raise UnreadableError(
            place, f"it is not a notebook ({error}). Save it again from Jupyter."
        ) from error
    starts = _source_starts(text)
    lines: list[str] = []
    numbers: list[int] = []
    shell_lines: list[tuple[Place, str]] = []
    printed_versions = []
    for cell in (cell for sheet in (notebook, *notebook.worksheets) for cell in sheet.cells):
        first, step = next(starts, (1, 0))
        cell_lines = (
            "".join(cell.source or cell.input).split("\n") if cell.cell_type == "code" else []
        )
        if printed := cell.printed_version():
            printed_versions.append((Place(file, first), printed))
        is_script = bool(cell_lines and re.match(r"%%(bash|sh|shell|script)\b", cell_lines[0]))
        for index, line in enumerate(cell_lines):
            numbers.append(first + index * step)
            if (
                index
                and cell_lines[index - 1].endswith("\\")
                and lines[-1].strip() in ("pass", "")
                and shell_lines
            ):
                place, start = shell_lines[-1]
                shell_lines[-1], line = (place, start.removesuffix("\\") + line), ""
            elif is_script or _SHELL_LINE.match(line):
                shell_lines.append((Place(file, numbers[-1]), line.strip().lstrip("!%")))
                line = re.sub(r"\S.*", "pass", line)
            lines.append(line)
    code = Code(file, "\n".join(lines), [*numbers, 1])
    code.shell_lines, code.printed_versions = shell_lines, printed_versions
    if version := re.search(r'"language_info":.{0,600}?"version":\s*"([23]\.\d+)', text, re.DOTALL):
        code.python = Place(file, text.count("\n", 0, version.end()) + 1), version[1]
    return code


def _source_starts(text: str) -> Iterator[tuple[int, int]]:
    """For each cell, the line of the file where its source starts, and 1 if each of its lines has a line there."""
    line, position = 1, 0
    for key in re.finditer(r'"(?:source|input)"\s*:\s*(\[\n)?', text):
        line += text.count("\n", position, key.end())
        position = key.end()
        yield line, 1 if key[1] else 0
