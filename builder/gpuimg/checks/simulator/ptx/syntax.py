"""Parses PTX. A module may hold thousands of kernels, so a body is parsed only when it is used."""

import re
import struct
from dataclasses import dataclass, field

_COMMENT_OR_STRING = r'//[^\n]*|/\*.*?\*/|"[^"\n]*"'
_BRACE = re.compile(rf"{_COMMENT_OR_STRING}|([{{}}])", re.DOTALL)
_TOKEN = re.compile(
    rf"""
    {_COMMENT_OR_STRING}
    | \.(?:loc|file|version|target|address_size)\b[^\n]*  # these end with their line
    | ( [%$_a-zA-Z][\w$]* | \.\w+(?:::\w+)* | \d+\.\d*(?:[eE][-+]?\d+)? | \d\w* | \S )
    """,
    re.DOTALL | re.VERBOSE | re.ASCII,
)
_NAME = re.compile(r"[%$_a-zA-Z]")
_SPACES = {".reg", ".param", ".local", ".shared", ".global", ".const", ".tex"}
_LINKAGES = {".visible", ".extern", ".weak", ".common"}


class UntranslatableError(Exception):
    """Names something in the PTX that the translator does not know."""


@dataclass(frozen=True)
class Symbol:
    """Refers to a register, a variable, a label or a function."""

    name: str
    offset: int = 0
    is_negated: bool = False


@dataclass(frozen=True)
class Constant:
    """Holds a number as it was written."""

    value: int | float
    # For 0f3F800000 and 0d3FF0000000000000: the width, and `value` is then the pattern of bits.
    float_bits: int | None = None

    def as_float(self) -> float:
        """Return the number that it stands for."""
        if self.float_bits is None:
            return float(self.value)
        content = int(self.value).to_bytes(self.float_bits // 8, "little")
        return float(struct.unpack("<f" if self.float_bits == 32 else "<d", content)[0])


@dataclass(frozen=True)
class Bracketed:
    """Holds an address, as in [%rd1+4]."""

    target: Symbol | Constant


@dataclass(frozen=True)
class Several:
    """Holds operands that count as one: a vector {a, b}, arguments (a, b) or results a|b."""

    items: tuple["Operand", ...]


Operand = Symbol | Constant | Bracketed | Several


@dataclass(frozen=True)
class Declaration:
    """Declares a variable, a parameter or registers."""

    space: str
    type: str
    name: str
    length: int = 1  # in elements; 0 for an array with no stated size
    alignment: int = 0
    register_count: int | None = None  # 5 for %r<5>, which declares %r0 to %r4
    is_extern: bool = False
    initialiser: int | Operand | None = None  # a list is known by its number among the blocks


@dataclass(frozen=True)
class Instruction:
    """Holds one instruction. `mul.wide.s32` has the opcode mul, and two modifiers."""

    opcode: str
    modifiers: tuple[str, ...]
    operands: tuple[Operand, ...]
    guard: Symbol | None

    def __str__(self) -> str:
        return ".".join((self.opcode, *self.modifiers))


@dataclass(frozen=True)
class Label:
    """Names a place in a function, or a list of such places."""

    name: str
    targets: tuple[str, ...] = ()


@dataclass(frozen=True)
class Braces:
    """Holds statements whose names are their own."""

    statements: tuple["Statement", ...]


Statement = Declaration | Instruction | Label | Braces


@dataclass(frozen=True)
class PtxFunction:
    """Describes a kernel, or a function that kernels call."""

    name: str
    is_kernel: bool
    results: tuple[Declaration, ...]
    parameters: tuple[Declaration, ...]
    block: int  # the number of its body


@dataclass
class PtxSource:
    """Holds the functions and variables of a module."""

    functions: dict[str, PtxFunction] = field(default_factory=dict)
    variables: dict[str, Declaration] = field(default_factory=dict)
    blocks: list[str] = field(default_factory=list)  # the text of each outermost pair of braces

    def add(self, text: str) -> None:
        """Add what one file of PTX defines."""
        parser = _PtxParser(self._outline(text))
        while parser.next:
            definition = parser.definition()
            if isinstance(definition, PtxFunction):
                self.functions[definition.name] = definition
            elif definition and not (definition.is_extern and definition.name in self.variables):
                self.variables[definition.name] = definition

    def body(self, function: PtxFunction) -> Braces:
        """Parse a function's statements."""
        return _PtxParser(self.blocks[function.block]).braces()

    def initialiser(self, variable: Declaration) -> Operand | None:
        """Parse the value or the values with which a variable starts."""
        if isinstance(variable.initialiser, int):
            return _PtxParser(self.blocks[variable.initialiser]).operand()
        return variable.initialiser

    def _outline(self, text: str) -> str:
        """Move each outermost pair of braces to `blocks`, and leave its number in its place."""
        parts = []
        depth = 0
        copied_to = 0
        for match in _BRACE.finditer(text):
            if match[1] == "{":
                if depth == 0:
                    parts.append(text[copied_to : match.start()])
                    copied_to = match.start()
                depth += 1
            elif match[1] == "}":
                depth -= 1
                if depth == 0:
                    parts.append(f"{{{len(self.blocks)}}}")
                    self.blocks.append(text[copied_to : match.end()])
                    copied_to = match.end()
        return "".join([*parts, text[copied_to:]])


class _PtxParser:
    """Reads tokens from left to right. Each method reads what it is named for."""

    def __init__(self, text: str) -> None:
        self._tokens = filter(None, _TOKEN.findall(text))
        self.next: str = next(self._tokens, "")

    def definition(self) -> PtxFunction | Declaration | None:
        """Read one thing of a module's outline. Return None if it defines nothing."""
        is_extern = False
        while self.next in _LINKAGES:
            is_extern |= self._take() == ".extern"
        if self.next in (".entry", ".func"):
            return self._function()
        if self.next in _SPACES:
            [variable] = self._declarations(is_extern=is_extern)
            self._expect(";")
            return variable
        self._skip_past(";", "}")  # a pragma, or a section for debuggers
        return None

    def braces(self) -> Braces:
        self._expect("{")
        statements: list[Statement] = []
        while not self._accept("}"):
            if self.next == "{":
                statements.append(self.braces())
            elif self.next in _SPACES:
                statements += self._declarations()
                self._expect(";")
            elif self.next == ".pragma":
                self._skip_past(";")
            else:
                statements.append(self._label_or_instruction())
        return Braces(tuple(statements))

    def operand(self) -> Operand:
        if self._accept("{"):
            return Several(self._operands("}"))
        if self._accept("("):
            return Several(self._operands(")"))
        if self._accept("["):
            items = self._operands("]")
            if len(items) == 1 and isinstance(items[0], Symbol | Constant):
                return Bracketed(items[0])
            return Several(items)  # a texture and its coordinates
        if self.next != "!" and not _NAME.match(self.next):
            return self._constant()
        symbol = self._symbol()
        if self._accept("|"):
            return Several((symbol, self._symbol()))
        if self.next == "(":  # generic(name), in an initialiser
            return Several((symbol, self.operand()))
        return symbol

    def _function(self) -> PtxFunction | None:
        is_kernel = self._take() == ".entry"
        results = self._parameters()
        name = self._name()
        parameters = self._parameters()
        # What stands between only tunes the machine code.
        if self._skip_past(";", "{") == ";":
            return None
        block = self._integer()
        self._expect("}")
        return PtxFunction(name, is_kernel, results, parameters, block)

    def _parameters(self) -> tuple[Declaration, ...]:
        parameters = []
        if self._accept("("):
            while not self._accept(")"):
                parameters += self._declarations(only_one=True)
                self._accept(",")
        return tuple(parameters)

    def _declarations(
        self, *, is_extern: bool = False, only_one: bool = False
    ) -> list[Declaration]:
        space = self._take()[1:]
        type = ""
        alignment = 0
        is_pointer = False
        while self.next.startswith("."):
            word = self._take()[1:]
            if word == "align":
                stated = self._integer()
                # After .ptr it describes what the parameter points to.
                alignment = alignment if is_pointer else stated
            elif word == "attribute":
                self._skip_past(")")
            elif word == "ptr":
                is_pointer = True
            elif not is_pointer:
                type = f"{type}.{word}".lstrip(".")

        declarations = []
        while True:
            name = self._name()
            count = None
            if self._accept("<"):
                count = self._integer()
                self._expect(">")
            length = self._length()
            initialiser = self._initialiser() if self._accept("=") else None
            declarations.append(
                Declaration(space, type, name, length, alignment, count, is_extern, initialiser)
            )
            if only_one or not self._accept(","):
                return declarations

    def _length(self) -> int:
        length = 1
        while self._accept("["):
            length *= 0 if self.next == "]" else self._integer()
            self._expect("]")
        return length

    def _initialiser(self) -> int | Operand:
        if not self._accept("{"):
            return self.operand()
        block = self._integer()
        self._expect("}")
        return block

    def _label_or_instruction(self) -> Label | Instruction:
        guard = self._symbol() if self._accept("@") else None
        name = self._name()
        if self._accept(":"):
            if self._accept(".branchtargets"):
                targets = self._operands(";")
                return Label(name, tuple(item.name for item in targets if isinstance(item, Symbol)))
            if self.next in (".callprototype", ".calltargets"):
                self._skip_past(";")
            return Label(name)
        modifiers = []
        while self.next.startswith("."):
            modifiers.append(self._take()[1:])
        return Instruction(name, tuple(modifiers), self._operands(";"), guard)

    def _operands(self, end: str) -> tuple[Operand, ...]:
        operands: list[Operand] = []
        while not self._accept(end):
            if operands:
                self._expect(",")
            operands.append(self.operand())
        return tuple(operands)

    def _symbol(self) -> Symbol:
        is_negated = self._accept("!")
        name = self._name()
        while self.next.startswith("."):  # as in %tid.x
            name += self._take()
        offset = 0
        if self._accept("+") or self.next == "-":
            offset = self._integer()
        return Symbol(name, offset, is_negated)

    def _constant(self) -> Constant:
        sign = -1 if self._accept("-") else 1
        text = self._take().lower()
        try:
            if text.startswith(("0f", "0d")):
                bits = 32 if text[1] == "f" else 64
                return Constant(int(text[2:], 16) ^ ((sign < 0) << (bits - 1)), bits)
            if "." in text:
                return Constant(sign * float(text))
            digits = text.removesuffix("u")
            return Constant(sign * int(digits, 8 if re.match("0[0-7]", digits) else 0))
        except ValueError:
            raise self._unexpected(text) from None

    def _integer(self) -> int:
        return int(self._constant().value)

    def _name(self) -> str:
        if not _NAME.match(self.next):
            raise self._unexpected(self.next)
        return self._take()

    def _take(self) -> str:
        if not self.next:
            raise UntranslatableError("PTX that ends too soon")
        token = self.next
        self.next = next(self._tokens, "")
        return token

    def _accept(self, token: str) -> bool:
        return self.next == token and bool(self._take())

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise self._unexpected(self.next)

    def _skip_past(self, *ends: str) -> str:
        """Skip to the first of these tokens, and return it."""
        while (token := self._take()) not in ends:
            pass
        return token

    @staticmethod
    def _unexpected(token: str) -> UntranslatableError:
        return UntranslatableError(f"PTX with an unexpected {token[:40]!r}")
