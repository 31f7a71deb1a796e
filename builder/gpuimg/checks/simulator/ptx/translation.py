"""Writes the C of one kernel, with the functions that it calls."""

import itertools
import re

from gpuimg.checks.simulator.ptx import accesses, arithmetic, conversions, tensor_cores, threads
from gpuimg.checks.simulator.ptx.operands import (
    PRED,
    BranchTarget,
    Names,
    Placed,
    Step,
    bits_of,
    items_of,
    type_of,
)
from gpuimg.checks.simulator.ptx.syntax import (
    Braces,
    Constant,
    Declaration,
    Instruction,
    Label,
    Operand,
    PtxFunction,
    PtxSource,
    Several,
    UntranslatableError,
)

# How each opcode is translated.
INSTRUCTIONS = {
    **arithmetic.INSTRUCTIONS,
    **conversions.INSTRUCTIONS,
    **accesses.INSTRUCTIONS,
    **threads.INSTRUCTIONS,
    **tensor_cores.INSTRUCTIONS,
}

_WIDEST_ALIGNMENT = 1024
_FRAME_ALIGNMENT = 128
_ROOM_FOR_CALLS = 32 << 10  # of local memory, in each thread


def translate_kernel(source: PtxSource, name: str) -> str:
    """Return C that defines `gpuimg_kernel`, as kernel.h describes it."""
    kernel = source.functions.get(name)
    if kernel is None or not kernel.is_kernel:
        raise UntranslatableError("a kernel that is missing from its module's PTX")
    return _KernelWriter(source).write(kernel)


def initial_content(source: PtxSource, variable: Declaration) -> tuple[int, bytes]:
    """Return the size of a module's variable, and its first bytes. The rest start as zero."""
    type = type_of(variable)
    initialiser = source.initialiser(variable)
    content = b"".join(
        bits_of(constant, type).to_bytes(type.size, "little")
        for constant in (_constants(initialiser) if initialiser else [])
    )
    return max(variable.length * type.size, len(content)), content


def _constants(initialiser: Operand) -> list[Constant]:
    constants = []
    for item in items_of(initialiser):
        if isinstance(item, Several):
            constants += _constants(item)
        elif isinstance(item, Constant):
            constants.append(item)
        else:
            raise UntranslatableError("a variable that starts as the address of another")
    return constants


class _Area:
    """Lays variables out one after another."""

    def __init__(self, space: str, start: str) -> None:
        self._space = space
        self._start = start
        self.size = 0

    def add(self, variable: Declaration) -> Placed:
        type = type_of(variable)
        self.size += -self.size % (variable.alignment or type.size)
        size = variable.length * type.size
        placed = Placed(self._space, f"({self._start} + {self.size})", size)
        self.size += size
        return placed

    def rounded_up(self, alignment: int) -> int:
        return self.size + -self.size % alignment


class _KernelWriter:
    """Collects what a kernel and its functions share."""

    def __init__(self, source: PtxSource) -> None:
        self.source = source
        self.shared = _Area("shared", "0ul")
        self.waits = False
        self._placed: dict[str, Placed] = {}
        self._variables: list[str] = []  # those that the card must allocate
        self._called: list[PtxFunction] = []

    def write(self, kernel: PtxFunction) -> str:
        area = _Area("param", "block->parameters")
        parameters = {}
        layout = []
        for parameter in kernel.parameters:
            placed = parameters[parameter.name] = area.add(parameter)
            layout.append(f"{{{area.size - placed.size}, {placed.size}}}")

        entry = _FunctionWriter(self)
        signature = "static inline void run_thread(struct thread *thread)"
        definitions = [entry.write(signature, kernel, parameters)]
        prototypes = []
        for number, function in enumerate(self._called):  # the list grows meanwhile
            passed = {
                parameter.name: Placed("param", f"p{at}", _Area("", "").add(parameter).size)
                for at, parameter in enumerate((*function.results, *function.parameters))
            }
            arguments = "".join(f", u64 {placed.address}" for placed in passed.values())
            signature = f"static void f{number}(struct thread *thread{arguments})"
            prototypes.append(f"{signature};")
            definitions.append(_FunctionWriter(self).write(signature, function, passed))

        has_dynamic = any(placed.size == 0 for placed in self._placed.values())
        fields = {
            "waits": int(self.waits),
            "shared_size": "DYNAMIC_SHARED",
            "local_size": entry.frame_size + (_ROOM_FOR_CALLS if self._called else 0),
            "parameter_count": len(layout),
            "parameters": f"(const struct parameter[]){{{', '.join(layout)}}}",
            "variable_count": len(self._variables),
            "variables": f"(const char *const[]){{{', '.join(map(_string, self._variables))}}}",
        }
        static_size = self.shared.rounded_up(_WIDEST_ALIGNMENT if has_dynamic else 1)
        lines = [
            '#include "instructions.h"',
            f"#define DYNAMIC_SHARED {static_size}ul",
            *prototypes,
            *definitions,
            f"KERNEL({', '.join(f'.{name} = {value}' for name, value in fields.items())})",
        ]
        return "\n".join(lines) + "\n"

    def variable(self, name: str) -> Placed:
        """Return the place of one of the module's variables."""
        if name not in self._placed:
            self._placed[name] = self._place(name)
        return self._placed[name]

    def function(self, name: str) -> str:
        """Return a function's name in C."""
        function = self.source.functions.get(name)
        if function is None or function.is_kernel:
            raise UntranslatableError(f"a call of {name}")
        if function not in self._called:
            self._called.append(function)
        return f"f{self._called.index(function)}"

    def _place(self, name: str) -> Placed:
        variable = self.source.variables.get(name)
        if variable is None:
            raise UntranslatableError(f"the use of {name}")
        if variable.space == "shared":
            if variable.length == 0:
                return Placed("shared", "DYNAMIC_SHARED", 0)
            return self.shared.add(variable)
        if variable.is_extern or variable.space not in ("global", "const"):
            raise UntranslatableError(f"the use of {name}")
        size, _ = initial_content(self.source, variable)
        self._variables.append(name)
        return Placed(variable.space, f"block->variables[{len(self._variables) - 1}]", size)


class _FunctionWriter:
    """Writes one function."""

    def __init__(self, kernel: _KernelWriter) -> None:
        self._kernel = kernel
        self._frame = _Area("local", "frame")
        self._serials = itertools.count()
        self._lines: list[str] = []

    @property
    def frame_size(self) -> int:
        return self._frame.rounded_up(_FRAME_ALIGNMENT)

    def write(self, signature: str, function: PtxFunction, parameters: dict[str, Placed]) -> str:
        names = Names(self._kernel.variable, self._kernel.function)
        names.known.update(parameters)
        self._write_braces(self._kernel.source.body(function), names)
        registers = [f"u{found.bits} {found.c_name} = 0;" for found in names.registers.values()]
        # A call always takes some local memory, which bounds the depth of a recursion.
        size = self.frame_size if function.is_kernel else self.frame_size + _FRAME_ALIGNMENT
        lines = [f"{signature} {{", f"ENTER({size});", *registers, *self._lines, "end: LEAVE(); }"]
        return "\n".join(lines)

    def _write_braces(self, braces: Braces, outer: Names) -> None:
        names = outer.within_braces()
        targets = {
            label.name: BranchTarget(f"l{next(self._serials)}", label.targets)
            for label in braces.statements
            if isinstance(label, Label)
        }
        names.known.update(targets)
        for statement in braces.statements:
            if isinstance(statement, Instruction):
                self._write_instruction(statement, names)
            elif isinstance(statement, Label):
                targets[statement.name].is_behind = True
                self._lines.append(f"{targets[statement.name].c_name}:;")
            elif isinstance(statement, Braces):
                self._write_braces(statement, names)
            else:
                self._declare(statement, names)

    def _declare(self, declaration: Declaration, names: Names) -> None:
        if declaration.space == "reg":
            key = (
                declaration.name if declaration.register_count is None else f"{declaration.name}<>"
            )
            names.declared[key] = (declaration, next(self._serials))
        elif declaration.space == "shared" and declaration.length:
            names.known[declaration.name] = self._kernel.shared.add(declaration)
        elif declaration.space in ("local", "param"):
            names.known[declaration.name] = self._frame.add(declaration)
        else:
            raise UntranslatableError(f"{declaration.space} memory that a function declares")

    def _write_instruction(self, instruction: Instruction, names: Names) -> None:
        step = Step(instruction, names)
        try:
            code = _translate(step)
        except UntranslatableError as error:
            # It counts only if a thread gets there. Most such places report a failed assertion.
            code = f"gpuimg_lacks({_string(str(error))});"
        self._kernel.waits |= step.waits
        guard = f"if ({step.bits(instruction.guard, PRED)}) " if instruction.guard else ""
        self._lines.append(f"{guard}{{ {code} }}")


def _translate(step: Step) -> str:
    try:
        code = INSTRUCTIONS[step.opcode](step)
    except (LookupError, ValueError):  # its modifiers or operands are not those of a known form
        raise step.unknown() from None
    if step.modifiers:
        raise step.unknown()
    return code


def _string(text: str) -> str:
    """Return a string of C. PTX's names need none of the characters that it leaves out."""
    return '"' + re.sub(r"[^\w $%.:'-]", "", text, flags=re.ASCII) + '"'
