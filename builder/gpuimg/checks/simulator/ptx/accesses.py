"""Translates the instructions that reach memory.

An address in shared memory counts from the block's start. In every other space it is the generic
one. Only one thread runs at a time, so every access is atomic, and seen at once by all.
"""

from gpuimg.checks.simulator.ptx.operands import (
    PRED,
    U64,
    Placed,
    PtxType,
    Register,
    Step,
    Translator,
    items_of,
    joined_lanes,
)
from gpuimg.checks.simulator.ptx.syntax import Bracketed, Operand, Symbol, UntranslatableError

_SPACES = "global|local|const|param(::entry|::func)?|shared(::cta)?"
_ORDERING = "weak|relaxed|acquire|release|acq_rel|sc|cta|gpu|gl|sys"
_CACHING = r"nc|ca|cg|cs|lu|cv|wb|wt|L1|L2|L1::\w+|L2::(\d+B|evict_\w+)"
# The new value, from the `old` one and the operands.
_ATOMIC = {
    "add": "old + {b}",
    "and": "old & {b}",
    "or": "old | {b}",
    "xor": "old ^ {b}",
    "min": "old < {b} ? old : {b}",
    "max": "old > {b} ? old : {b}",
    "inc": "old >= {b} ? 0 : old + 1",
    "dec": "old == 0 || old > {b} ? {b} : old - 1",
    "exch": "{b}",
    "cas": "old == {b} ? {c} : old",
}


def take_space(step: Step) -> str:
    """Return the space that the instruction names, or an empty string for the generic one."""
    return step.take(_SPACES).partition("::")[0]


def pointer_to(step: Step, space: str, operand: Operand, size: int) -> str:
    """Return a pointer to that many bytes, which ends the launch if they are not the card's."""
    if not isinstance(operand, Bracketed):
        raise step.unknown()
    step.take(f"{_ORDERING}|{_CACHING}")
    address = step.bits(operand.target, U64)
    if isinstance(operand.target, Symbol):
        found = step.names.find(operand.target.name)
        if isinstance(found, Placed):
            space = found.space
            if space != "shared" and 0 <= operand.target.offset <= found.size - size:
                return f"(void *)({address})"
        elif isinstance(found, Register) and found.bits < 64 and space != "shared":
            raise UntranslatableError(f"a 32-bit address in {space or 'generic'} memory")
    if space == "shared":
        writes = not step.opcode.startswith("ld")
        return f"in_shared_memory(block, {address}, {size}, {int(writes)})"
    return f"in_memory(memory, {address}, {size})"


def _elements(step: Step, values: Operand, address: Operand) -> tuple[str, tuple[Operand, ...]]:
    """Return the declaration of `at`, which points to the elements, and their operands."""
    items = items_of(values)
    if len(items) != int(step.take("v[248]")[1:] or 1):
        raise step.unknown()
    # A thread may be spinning until another has written this.
    step.waits = bool(step.take("volatile")) or "acquire" in step.modifiers
    pointer = pointer_to(step, take_space(step), address, len(items) * step.type.size)
    return f"{step.type.as_bits} *at = {pointer};", items


def _load(step: Step) -> str:
    results, address = step.operands
    at, items = _elements(step, results, address)
    loads = [step.write(item, step.type, f"at[{index}]") for index, item in enumerate(items)]
    return " ".join([at, *loads])


def _store(step: Step) -> str:
    address, values = step.operands
    at, items = _elements(step, values, address)
    stores = [f"at[{index}] = {step.bits(item, step.type)};" for index, item in enumerate(items)]
    return " ".join([at, *stores])


def _atomic(step: Step) -> str:
    """Translate atom, and red, which is the same with no result."""
    type = step.type
    result, address, *operands = step.operands
    if step.opcode == "red":
        result, address, operands = Symbol("_"), result, [address, *operands]
    operation = step.take("|".join(_ATOMIC))
    space = take_space(step)
    pointer = pointer_to(step, space, address, type.size)
    if not type.is_float:
        values = dict(zip("bc", (step.read(operand, type) for operand in operands), strict=False))
        new = _ATOMIC[operation].format(**values)
    elif operation == "add":
        new = _atomic_sum(step, operands[0], type)
    else:
        raise step.unknown()
    update = f"{type.as_bits} *at = {pointer}, old = *at; *at = {new};"
    return f"{update} {step.write(result, type, 'old')}"


def _atomic_sum(step: Step, operand: Operand, type: PtxType) -> str:
    step.take("noftz")
    lanes = []
    for lane in range(type.lanes):
        old = f"old >> {lane * type.bits}"
        added = step.read(operand, type, lane=lane)
        if type.bits == 32:
            lanes.append(f"add_atomically(block, at, {added})")
        else:
            lanes.append(f"to_{type}(from_{type}({old}) + {added})")
    return joined_lanes(lanes, type.bits)


def _convert_address(step: Step) -> str:
    result, source = step.operands
    sign = "-" if step.take("to") else "+"
    start = "block->shared" if take_space(step) == "shared" else "0"
    if step.type.bits != 64:
        raise step.unknown()
    return step.write(result, U64, f"{step.bits(source, U64)} {sign} {start}")


def _is_in_space(step: Step) -> str:
    result, source = step.operands
    address = step.bits(source, U64)
    is_shared = f"is_shared(block, {address})"
    is_local = f"is_local(thread, {address})"
    answers = {"shared": is_shared, "local": is_local, "global": f"!{is_shared} && !{is_local}"}
    return step.write(result, PRED, answers[take_space(step)])


def _do_nothing(step: Step) -> str:
    """Translate a fence, a hint or a pause, none of which changes a result here."""
    step.take(f"{_SPACES}|{_ORDERING}|{_CACHING}")
    return ""


INSTRUCTIONS: dict[str, Translator] = {
    "ld": _load,
    "ldu": _load,
    "st": _store,
    "atom": _atomic,
    "red": _atomic,
    "cvta": _convert_address,
    "isspacep": _is_in_space,
    **dict.fromkeys(("membar", "fence", "prefetch", "nanosleep"), _do_nothing),
}
