"""Translates a warp's instructions for products of matrices, which Triton's kernels use."""

from gpuimg.checks.simulator.ptx.accesses import pointer_to, take_space
from gpuimg.checks.simulator.ptx.operands import (
    PRED,
    U32,
    Register,
    Step,
    Translator,
    items_of,
    joined_lanes,
)
from gpuimg.checks.simulator.ptx.syntax import Constant, Operand, Symbol

_ROW_BYTES = 16


def _matrix_arguments(step: Step, address: Operand, count: int) -> str:
    """Return what the card needs to know of the matrices that a warp loads or stores."""
    step.waits = True
    step.take("sync|aligned|m8n8|x[124]")
    if step.type.bits != 16:
        raise step.unknown()
    row = pointer_to(step, take_space(step), address, _ROW_BYTES)
    own_row = f"lane_of(thread) < {8 * count} ? {row} : 0"  # the other lanes name no row
    return f"thread, {own_row}, {count}, {int(bool(step.take('trans')))}"


def _load_matrices(step: Step) -> str:
    results, address = step.operands
    registers = items_of(results)
    arguments = _matrix_arguments(step, address, len(registers))
    writes = [step.write(register, U32, f"got[{at}]") for at, register in enumerate(registers)]
    return " ".join([f"u32 got[4]; gpuimg_load_matrices({arguments}, got);", *writes])


def _store_matrices(step: Step) -> str:
    address, sources = step.operands
    values = [step.bits(source, U32) for source in items_of(sources)]
    arguments = _matrix_arguments(step, address, len(values))
    return f"gpuimg_store_matrices({arguments}, (u32[]){{{', '.join(values)}}});"


def _multiply_tiles(step: Step) -> str:
    step.waits = True
    step.take("sync|aligned|row|col")
    result_type, *_, added_type = step.types
    factor_type = step.take("tf32") or str(step.types[1])
    if not step.take("m16n8k(4|8|16)") or factor_type not in ("tf32", "f16", "bf16"):
        raise step.unknown()
    results, a, b, added = map(items_of, step.operands)
    # A lane has four sums, which are two to a register in half precision.
    sums = [
        step.read(register, added_type, lane=lane)
        for register in added
        for lane in range(4 // len(added))
    ]
    factors = [f"(u32[]){{{', '.join(step.bits(part, U32) for part in tile)}}}" for tile in (a, b)]
    statements = [
        f"double sums[] = {{{', '.join(sums)}}};",
        f"gpuimg_multiply_tiles(thread, TILE_{factor_type}, {len(b)}, {', '.join(factors)}, sums);",
    ]
    rounded = iter(f"to_{result_type}(sums[{place}])" for place in range(4))
    for register in results:
        lanes = [next(rounded) for _ in range(4 // len(results))]
        statements.append(step.write(register, U32, joined_lanes(lanes, result_type.bits)))
    return " ".join(statements)


def _copy_to_shared_memory(step: Step) -> str:
    """Translate cp.async. The copy is done at once, so there is nothing to wait for."""
    if not step.take("async"):
        raise step.unknown()
    if step.take("commit_group|wait_group|wait_all"):
        return ""
    step.take("shared|shared::cta|global")
    target, source, size, *rest = step.operands
    if not isinstance(size, Constant) or len(rest) > 1:
        raise step.unknown()
    whole = int(size.value)
    # The last operand says how many bytes are read, or as a predicate that none is.
    copied = step.read(rest[0], U32) if rest else str(whole)
    found = step.names.find(rest[0].name) if rest and isinstance(rest[0], Symbol) else None
    if isinstance(found, Register) and found.bits == PRED.bits:
        copied = f"{step.read(rest[0], PRED)} ? 0 : {whole}"
    to = pointer_to(step, "shared", target, whole)
    origin = pointer_to(step, "global", source, whole)
    return f"u32 copied = {copied}; copy_and_fill({to}, copied ? {origin} : 0, copied, {whole});"


INSTRUCTIONS: dict[str, Translator] = {
    "ldmatrix": _load_matrices,
    "stmatrix": _store_matrices,
    "mma": _multiply_tiles,
    "cp": _copy_to_shared_memory,
}
