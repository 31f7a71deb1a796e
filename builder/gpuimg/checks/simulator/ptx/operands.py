"""Knows PTX's types, and turns an instruction's operands into expressions of C.

A register is an unsigned integer of its width, whatever it holds. Each instruction says as what
type it reads and writes it.
"""

import re
import struct
from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass, field

from gpuimg.checks.simulator.ptx.syntax import (
    Constant,
    Declaration,
    Instruction,
    Operand,
    Several,
    Symbol,
    UntranslatableError,
)


@dataclass(frozen=True)
class PtxType:
    """Describes a type such as s32. kernel.h has a type of C by the same name."""

    kind: str  # b, u, s, f, bf or pred
    bits: int
    lanes: int = 1  # 2 for f16x2, of which `bits` describes one

    def __str__(self) -> str:
        return "pred" if self.kind == "pred" else f"{self.kind}{self.bits}"

    @property
    def is_float(self) -> bool:
        return self.kind in ("f", "bf")

    @property
    def size(self) -> int:
        """Return its size in bytes."""
        return self.bits * self.lanes // 8

    @property
    def as_bits(self) -> "PtxType":
        """Return the type that moves its values and does not look at them."""
        return PtxType("b", 8 * self.size) if self.is_float else self

    @property
    def doubled(self) -> "PtxType":
        return PtxType(self.kind, 2 * self.bits)


TYPES = {
    "pred": PtxType("pred", 8),
    **{f"{kind}{bits}": PtxType(kind, bits) for kind in "bus" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": PtxType("f", bits) for bits in (16, 32, 64)},
    "bf16": PtxType("bf", 16),
    "f16x2": PtxType("f", 16, lanes=2),
    "bf16x2": PtxType("bf", 16, lanes=2),
}
PRED = TYPES["pred"]
U32 = TYPES["u32"]
U64 = TYPES["u64"]

_SPECIAL_REGISTERS = {
    **{f"%tid.{axis}": f"thread->id.{axis}" for axis in "xyz"},
    **{f"%ntid.{axis}": f"block->size.{axis}" for axis in "xyz"},
    **{f"%ctaid.{axis}": f"block->id.{axis}" for axis in "xyz"},
    **{f"%nctaid.{axis}": f"block->grid.{axis}" for axis in "xyz"},
    "%laneid": "lane_of(thread)",
    "%lanemask_eq": "(1u << lane_of(thread))",
    "%lanemask_lt": "~(~0u << lane_of(thread))",
    "%lanemask_le": "~(~1u << lane_of(thread))",
    "%lanemask_ge": "(~0u << lane_of(thread))",
    "%lanemask_gt": "(~1u << lane_of(thread))",
    "WARP_SZ": "32",
}


def type_of(declaration: Declaration) -> PtxType:
    """Return the type of a declaration's elements."""
    if declaration.type not in TYPES:
        raise UntranslatableError(f"a variable of the type {declaration.type}")
    return TYPES[declaration.type]


def bits_of(constant: Constant, type: PtxType) -> int:
    """Return the pattern of bits that a constant has as a value of this type."""
    is_pattern = constant.float_bits == type.bits or not type.is_float
    if isinstance(constant.value, int) and is_pattern:
        return constant.value % (1 << 8 * type.size)
    if type.bits not in (32, 64):
        raise UntranslatableError(f"a constant of the type {type}")
    content = struct.pack("<f" if type.bits == 32 else "<d", constant.as_float())
    return int.from_bytes(content, "little")


@dataclass(frozen=True)
class Register:
    """Stands for a register, which is a variable of C."""

    c_name: str
    bits: int


@dataclass(frozen=True)
class Placed:
    """Stands for a variable in memory."""

    space: str
    address: str  # in C; for shared memory it counts from the block's start
    size: int


@dataclass
class BranchTarget:
    """Stands for a label."""

    c_name: str
    targets: tuple[str, ...]
    is_behind: bool = False  # so a branch to it closes a loop


@dataclass
class Names:
    """Knows what each name stands for at one place in a function."""

    in_module: Callable[[str], Placed]
    function: Callable[[str], str]  # gives the name in C, and sees that it is translated
    known: ChainMap[str, Register | Placed | BranchTarget] = field(default_factory=ChainMap)
    # By name, or by the prefix of %r<5>. Each becomes a variable of C at its first use.
    declared: ChainMap[str, tuple[Declaration, int]] = field(default_factory=ChainMap)
    registers: dict[tuple[str, int], Register] = field(default_factory=dict)

    def within_braces(self) -> "Names":
        """Return the names for an inner pair of braces."""
        known, declared = self.known.new_child(), self.declared.new_child()
        return Names(self.in_module, self.function, known, declared, self.registers)

    def find(self, name: str) -> Register | Placed | BranchTarget:
        """Return what a name stands for."""
        return self.known.get(name) or self._register(name) or self.in_module(name)

    def _register(self, name: str) -> Register | None:
        prefix = name.rstrip("0123456789")
        for scope in self.declared.maps:
            found = scope.get(name) or scope.get(f"{prefix}<>")
            if found is None:
                continue
            declaration, serial = found
            count = declaration.register_count
            if count is not None and not (name != prefix and int(name[len(prefix) :]) < count):
                continue
            new = Register(f"r{len(self.registers)}", 8 * type_of(declaration).size)
            return self.registers.setdefault((name, serial), new)
        return None


class Step:
    """Helps to translate one instruction.

    A translation must `take` each modifier that it honours. One that is left over makes the
    instruction unknown, so that none is ever ignored.
    """

    def __init__(self, instruction: Instruction, names: Names) -> None:
        self.instruction = instruction
        self.opcode = instruction.opcode
        self.operands = instruction.operands
        self.names = names
        self.types = [TYPES[word] for word in instruction.modifiers if word in TYPES]
        self.modifiers = [word for word in instruction.modifiers if word not in TYPES]
        self.waits = False  # whether it may wait for other threads

    @property
    def type(self) -> PtxType:
        """Return the instruction's only type."""
        if len(self.types) != 1:
            raise self.unknown()
        return self.types[0]

    def unknown(self) -> UntranslatableError:
        """Return the error that says that this form of the instruction is not known."""
        return UntranslatableError(f"the instruction {self.instruction}")

    def take(self, pattern: str) -> str:
        """Remove the modifiers that match, and return the first of them, or an empty string."""
        taken = [word for word in self.modifiers if re.fullmatch(pattern, word)]
        self.modifiers = [word for word in self.modifiers if word not in taken]
        return taken[0] if taken else ""

    def take_form(self) -> str:
        """Remove all modifiers that are left, and return them after the opcode, as in mul.wide."""
        form = ".".join([self.opcode, *self.modifiers])
        self.modifiers = []
        return form

    def bits(self, operand: Operand, type: PtxType) -> str:
        """Return an operand's pattern of bits."""
        if isinstance(operand, Constant):
            return f"{bits_of(operand, type)}ul"
        if not isinstance(operand, Symbol):
            raise self.unknown()
        if operand.name in _SPECIAL_REGISTERS:
            return _SPECIAL_REGISTERS[operand.name]
        found = self.names.find(operand.name)
        if isinstance(found, BranchTarget):
            raise self.unknown()
        if isinstance(found, Placed):
            if found.space != "shared" and type.bits < 64:
                raise UntranslatableError(f"a 32-bit address in {found.space} memory")
            value = found.address
        else:
            value = f"!{found.c_name}" if operand.is_negated else found.c_name
        return f"({value} + {operand.offset % (1 << 64)}ul)" if operand.offset else value

    def read(self, operand: Operand, type: PtxType, *, lane: int = 0, flush: bool = False) -> str:
        """Return an operand's value. With `flush`, a subnormal number counts as zero."""
        bits = self.bits(operand, type)
        if lane:
            bits = f"{bits} >> {lane * type.bits}"
        if not type.is_float:
            return f"({type})({bits})"
        return f"from_{type}(flush_{type}({bits}))" if flush else f"from_{type}({bits})"

    def write(self, operand: Operand, type: PtxType, bits: str) -> str:
        """Return the statement that writes a register. A wider one gets the sign of the type."""
        if not isinstance(operand, Symbol):
            raise self.unknown()
        if operand.name == "_":
            return f"(void)({bits});"
        register = self.names.find(operand.name)
        if not isinstance(register, Register):
            raise self.unknown()
        return f"{register.c_name} = ({type.as_bits})({bits});"


def items_of(operand: Operand) -> tuple[Operand, ...]:
    """Return the parts of a vector or a pair, or else the operand alone."""
    return operand.items if isinstance(operand, Several) else (operand,)


def joined_lanes(lanes: list[str], bits: int) -> str:
    """Return one pattern of bits with these parts of that width, the lowest first."""
    if len(lanes) == 1:
        return lanes[0]
    return " | ".join(f"(u64)(u{bits})({lane}) << {at * bits}" for at, lane in enumerate(lanes))


Translator = Callable[[Step], str]
