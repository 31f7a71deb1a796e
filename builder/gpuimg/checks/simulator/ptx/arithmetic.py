"""Translates the instructions that calculate with integers, bits and floating-point numbers."""

from collections.abc import Mapping
from typing import NamedTuple

from gpuimg.checks.simulator.ptx.operands import (
    TYPES,
    PtxType,
    Step,
    Translator,
    items_of,
    joined_lanes,
)


class Formula(NamedTuple):
    """Gives an instruction's result in C, from its operands a, b, c and d.

    In `types`, the result's comes first. T is the instruction's own, and W is twice as wide.
    """

    text: str
    types: str = "T T T T"


_HIGH_HALF = "(({W}){a} * {b} >> {bits})"
_PRODUCT_24 = "((s64)low_24_{T}({a}) * low_24_{T}({b}))"
_INTEGER = {
    "add": Formula("{a} + {b}"),
    "sub": Formula("{a} - {b}"),
    "add.sat": Formula("clamp_s32((s64){a} + {b})"),
    "sub.sat": Formula("clamp_s32((s64){a} - {b})"),
    "mul.lo": Formula("{a} * {b}"),
    "mul.hi": Formula(_HIGH_HALF),
    "mul.wide": Formula("({W}){a} * {b}", "W T T"),
    "mad.lo": Formula("{a} * {b} + {c}"),
    "mad.hi": Formula(_HIGH_HALF + " + {c}"),
    "mad.hi.sat": Formula("clamp_s32(" + _HIGH_HALF + " + {c})"),
    "mad.wide": Formula("({W}){a} * {b} + {c}", "W T T W"),
    "mul24.lo": Formula(_PRODUCT_24),
    "mul24.hi": Formula(_PRODUCT_24 + " >> 16"),
    "mad24.lo": Formula(_PRODUCT_24 + " + {c}"),
    "mad24.hi": Formula("(" + _PRODUCT_24 + " >> 16) + {c}"),
    "mad24.hi.sat": Formula("clamp_s32((" + _PRODUCT_24 + " >> 16) + {c})"),
    "sad": Formula("{c} + ({a} < {b} ? {b} - {a} : {a} - {b})"),
    # A processor would trap on a divisor of 0, and on the least number over -1. A card does not.
    "div": Formula("{b} == 0 ? -1 : {signed} && {b} == -1 ? -{a} : {a} / {b}"),
    "rem": Formula("{b} == 0 ? {a} : {signed} && {b} == -1 ? 0 : {a} % {b}"),
    "abs": Formula("{a} < 0 ? -{a} : {a}"),
    "neg": Formula("-{a}"),
    "min": Formula("{a} < {b} ? {a} : {b}"),
    "max": Formula("{a} > {b} ? {a} : {b}"),
    "and": Formula("{a} & {b}"),
    "or": Formula("{a} | {b}"),
    "xor": Formula("{a} ^ {b}"),
    "not": Formula("{a} ^ ({T})-1"),
    "cnot": Formula("!{a}"),
    "lop3": Formula("look_up_bits({a}, {b}, {c}, {d})", "T T T T T"),
    "shl": Formula("{b} < {bits} ? {a} << {b} : 0", "T T u32"),
    "shr": Formula("{b} < {bits} ? {a} >> {b} : -({a} < 0)", "T T u32"),
    "shf.l.wrap": Formula("join({a}, {b}) << {c} % 32 >> 32"),
    "shf.r.wrap": Formula("join({a}, {b}) >> {c} % 32"),
    "shf.l.clamp": Formula("{c} < 32 ? join({a}, {b}) << {c} >> 32 : {a}"),
    "shf.r.clamp": Formula("{c} < 32 ? join({a}, {b}) >> {c} : {b}"),
    "popc": Formula("__builtin_popcountl({a})", "u32 T"),
    "clz": Formula("{bits} - 1 - highest_bit({a})", "u32 T"),
    "bfind": Formula("highest_bit({a} < 0 ? ~{a} : {a})", "u32 T"),
    "bfind.shiftamt": Formula("shift_to_top({a} < 0 ? ~{a} : {a}, {bits})", "u32 T"),
    "brev": Formula("reverse_bits({a}) >> (64 - {bits})"),
    "bfe": Formula("extract_bits({a}, {b}, {c}, {bits}, {signed})", "T T u32 u32"),
    "bfi": Formula("insert_bits({a}, {b}, {c}, {d})", "T T T u32 u32"),
    "prmt": Formula("permute_bytes(join({a}, {b}), {c})"),
}
# {f} picks C's function for the type. An approximation is as exact as the type allows.
_FLOAT = {
    "add": "{a} + {b}",
    "sub": "{a} - {b}",
    "mul": "{a} * {b}",
    "fma": "fused_{T}({a}, {b}, {c})",
    "mad": "fused_{T}({a}, {b}, {c})",
    "div": "{a} / {b}",
    "div.full": "{a} / {b}",
    "div.approx": "divide_roughly({a}, {b})",
    "rcp": "1 / {a}",
    "rcp.approx": "1 / {a}",
    "sqrt": "__builtin_sqrt{f}({a})",
    "sqrt.approx": "__builtin_sqrt{f}({a})",
    "rsqrt.approx": "1 / __builtin_sqrt({a})",
    "sin.approx": "__builtin_sin{f}({a})",
    "cos.approx": "__builtin_cos{f}({a})",
    "lg2.approx": "__builtin_log2{f}({a})",
    "ex2.approx": "__builtin_exp2{f}({a})",
    "tanh.approx": "__builtin_tanh{f}({a})",
    "abs": "__builtin_fabs{f}({a})",
    "neg": "-{a}",
    "copysign": "__builtin_copysign{f}({b}, {a})",
    "min": "minimum({a}, {b})",
    "max": "-minimum(-{a}, -{b})",
    "min.NaN": "__builtin_isunordered({a}, {b}) ? NOT_A_NUMBER : minimum({a}, {b})",
    "max.NaN": "__builtin_isunordered({a}, {b}) ? NOT_A_NUMBER : -minimum(-{a}, -{b})",
}
_DIRECTIONS = {"rz": "TOWARD_ZERO", "rm": "DOWNWARD", "rp": "UPWARD"}


class Rounding:
    """Takes the modifiers that say how a floating-point result is rounded and bounded."""

    def __init__(self, step: Step) -> None:
        self._direction = _DIRECTIONS.get(step.take("r[nzmp]"))
        self._bound = step.take("sat|relu")
        self.flushes = bool(step.take("ftz"))

    def operand(self, value: str) -> str:
        """Keep the compiler from using a value before the direction is set."""
        return f"PINNED({value})" if self._direction else value

    def result(self, value: str, type: PtxType, *, flush: bool) -> str:
        """Return the bits of the rounded result."""
        if self._bound:
            value = f"bound_by_{self._bound}({value})"
        bits = f"to_{type}({value})"
        if self._direction:
            bits = f"ROUNDED({self._direction}, {bits})"
        return f"flush_{type}({bits})" if flush else bits


def _calculate(step: Step) -> str:
    if step.type.is_float:
        return _calculate_floats(step)
    if "cc" in step.modifiers:
        return _with_carry(step)
    type = step.type
    formula = _INTEGER.get(step.take_form())
    if formula is None:
        raise step.unknown()
    by_letter = {"T": type, "W": type.doubled, **TYPES}
    result_type, *operand_types = (by_letter[name] for name in formula.types.split())
    result, *operands = step.operands
    values = [step.read(*pair) for pair in zip(operands, operand_types, strict=False)]
    facts = {"T": type, "W": type.doubled, "bits": type.bits, "signed": int(type.kind == "s")}
    return step.write(result, result_type, _filled(step, formula.text, values, facts))


def _calculate_floats(step: Step) -> str:
    type = step.type
    rounding = Rounding(step)
    formula = _FLOAT.get(step.take_form())
    if formula is None:
        raise step.unknown()
    if type.bits == 64 and rounding.flushes:  # only the two roughest approximations have this form
        formula = f"from_f64(to_f64({formula}) >> 32 << 32)"
    result, *operands = step.operands
    facts = {"T": type, "f": "f" if type.bits == 32 else ""}
    lanes = []
    for lane in range(type.lanes):
        values = [
            rounding.operand(step.read(operand, type, lane=lane, flush=rounding.flushes))
            for operand in operands
        ]
        value = _filled(step, formula, values, facts)
        lanes.append(rounding.result(value, type, flush=rounding.flushes))
    return step.write(result, type, joined_lanes(lanes, type.bits))


def _filled(step: Step, formula: str, values: list[str], facts: Mapping[str, object]) -> str:
    """Put the operands into a formula, which must use all that the instruction has."""
    used = [letter for letter in "abcd" if f"{{{letter}}}" in formula]
    if len(used) != len(step.operands) - 1:
        raise step.unknown()
    return formula.format(**dict(zip(used, values, strict=True)), **facts)


def _with_carry(step: Step) -> str:
    """Translate the sums that read or write the carry: addc, subc, madc, and any with .cc."""
    type = step.type
    unsigned = PtxType("u", type.bits)
    result, *operands = step.operands
    *factors, last = operands
    if step.opcode.startswith("mad"):
        a, b = (step.read(factor, type) for factor in factors)
        shift = {"lo": 0, "hi": type.bits}[step.take("lo|hi")]
        first = f"({unsigned})(({type.doubled}){a} * {b} >> {shift})"
    else:
        [only] = factors
        first = step.read(only, unsigned)
    sign = "-" if step.opcode.startswith("sub") else "+"
    carried = "carry" if step.opcode.endswith("c") else "0"
    total = f"u128 total = (u128){first} {sign} {step.read(last, unsigned)} {sign} {carried};"
    if step.take("cc"):
        total += f" carry = total >> {type.bits} != 0;"
    return f"{total} {step.write(result, type, 'total')}"


def _move(step: Step) -> str:
    """Copy a value, pack a vector into one, or unpack one."""
    type = step.type
    results, sources = map(items_of, step.operands)
    part = PtxType("b", 8 * type.size // max(len(results), len(sources)))
    if len(sources) > 1:
        values = [step.bits(source, part) for source in sources]
        return step.write(results[0], type, joined_lanes(values, part.bits))
    value = step.bits(sources[0], type)
    if len(results) == 1:
        return step.write(results[0], type, value)
    writes = [step.write(to, part, f"whole >> {at * part.bits}") for at, to in enumerate(results)]
    return " ".join([f"u64 whole = {value};", *writes])


INSTRUCTIONS: dict[str, Translator] = {
    **{form.partition(".")[0]: _calculate for form in (*_INTEGER, *_FLOAT)},
    **dict.fromkeys(("addc", "subc", "madc"), _with_carry),
    "mov": _move,
}
