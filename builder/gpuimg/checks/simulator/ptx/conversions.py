"""Translates the instructions that compare values, choose between them, and convert them."""

from gpuimg.checks.simulator.ptx.arithmetic import Rounding
from gpuimg.checks.simulator.ptx.operands import (
    PRED,
    PtxType,
    Step,
    Translator,
    items_of,
    joined_lanes,
)
from gpuimg.checks.simulator.ptx.syntax import Operand

# A comparison that ends in u also holds where an operand is NaN.
_COMPARISONS = {
    "eq": "{a} == {b}",
    "ne": "{a} < {b} || {a} > {b}",
    "lt": "{a} < {b}",
    "le": "{a} <= {b}",
    "gt": "{a} > {b}",
    "ge": "{a} >= {b}",
    "lo": "{a} < {b}",
    "ls": "{a} <= {b}",
    "hi": "{a} > {b}",
    "hs": "{a} >= {b}",
    "equ": "!({a} < {b} || {a} > {b})",
    "neu": "{a} != {b}",
    "ltu": "!({a} >= {b})",
    "leu": "!({a} > {b})",
    "gtu": "!({a} <= {b})",
    "geu": "!({a} < {b})",
    "num": "!__builtin_isunordered({a}, {b})",
    "nan": "__builtin_isunordered({a}, {b})",
}
_COMBINATIONS = {"and": "&", "or": "|", "xor": "^"}
_CLASSES = {
    "finite": "__builtin_isfinite({a})",
    "infinite": "__builtin_isinf({a})",
    "number": "!__builtin_isnan({a})",
    "notanumber": "__builtin_isnan({a})",
    "normal": "__builtin_isnormal({a}) || {a} == 0",  # the manual counts zero as normal
    "subnormal": "__builtin_fpclassify(0, 0, 0, 1, 0, {a})",
}
_TO_WHOLE_NUMBER = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}


def _comparisons(step: Step, type: PtxType) -> list[str]:
    """Return whether the second and third operands compare as asked, for each lane."""
    formula = _COMPARISONS[step.take("|".join(_COMPARISONS))]
    flush = bool(step.take("ftz"))
    lanes = []
    for lane in range(type.lanes):
        a, b = (step.read(operand, type, lane=lane, flush=flush) for operand in step.operands[1:3])
        lanes.append(f"(pred)({formula.format(a=a, b=b)})")
    return lanes


def _combined(step: Step, truths: list[str]) -> list[str]:
    """Combine each truth with the fourth operand, if the instruction has one."""
    combination = step.take("and|or|xor")
    if not combination:
        return truths
    other = step.read(step.operands[3], PRED)
    return [f"({truth} {_COMBINATIONS[combination]} {other})" for truth in truths]


def _set_predicates(step: Step) -> str:
    truths = _comparisons(step, step.type)
    if len(truths) == 1:
        truths.append(f"!{truths[0]}")
    results = items_of(step.operands[0])
    values = _combined(step, truths)[: len(results)]
    # Both are worked out first, since a result may also be an operand.
    writes = [step.write(result, PRED, f"truths[{at}]") for at, result in enumerate(results)]
    return " ".join([f"pred truths[] = {{{', '.join(values)}}};", *writes])


def _set(step: Step) -> str:
    result_type, type = step.types
    true = f"to_{result_type}(1)" if result_type.is_float else "-1"
    lanes = [f"{truth} ? {true} : 0" for truth in _combined(step, _comparisons(step, type))]
    return step.write(step.operands[0], result_type, joined_lanes(lanes, type.bits))


def _test_class(step: Step) -> str:
    result, operand = step.operands
    formula = _CLASSES[step.take("|".join(_CLASSES))]
    return step.write(result, PRED, formula.format(a=step.read(operand, step.type)))


def _select_by_predicate(step: Step) -> str:
    return _select(step, step.type, step.read(step.operands[3], PRED))


def _select_by_sign(step: Step) -> str:
    type, judged_type = step.types
    judged = step.read(step.operands[3], judged_type, flush=bool(step.take("ftz")))
    return _select(step, type, f"{judged} >= 0")


def _select(step: Step, type: PtxType, condition: str) -> str:
    result, a, b, _ = step.operands
    return step.write(result, type, f"{condition} ? {step.bits(a, type)} : {step.bits(b, type)}")


def _convert(step: Step) -> str:
    if step.take("tf32"):
        if not step.take("rna"):
            raise step.unknown()
        value = step.read(step.operands[1], step.type)
        return step.write(step.operands[0], step.type, f"to_tf32({value})")
    result_type, type = step.types
    result, *sources = step.operands
    if len(sources) != result_type.lanes or type.lanes > 1:
        raise step.unknown()
    if result_type.is_float:
        return step.write(result, result_type, _to_floats(step, sources, type, result_type))
    return step.write(result, result_type, _to_integer(step, sources[0], type, result_type))


def _to_floats(step: Step, sources: list[Operand], type: PtxType, result_type: PtxType) -> str:
    to_whole = step.take("r[nzmp]i")
    rounding = Rounding(step)
    lanes = []
    for source in reversed(sources):  # the first goes into the upper half
        # Here .ftz speaks only of f32.
        value = step.read(source, type, flush=rounding.flushes and type.bits == 32)
        if to_whole:
            value = f"__builtin_{_TO_WHOLE_NUMBER[to_whole]}({value})"
        flush = rounding.flushes and result_type.bits == 32
        lanes.append(rounding.result(rounding.operand(value), result_type, flush=flush))
    return joined_lanes(lanes, result_type.bits)


def _to_integer(step: Step, source: Operand, type: PtxType, result_type: PtxType) -> str:
    saturates = step.take("sat")
    value = step.read(source, type, flush=bool(step.take("ftz")) and type.bits == 32)
    if not type.is_float and not saturates:
        return value
    least = -(1 << result_type.bits - 1) if result_type.kind == "s" else 0
    most = least + (1 << result_type.bits) - 1
    limits = f"(s64){least % (1 << 64)}ul, {most}ul"
    if not type.is_float:
        return f"clamp_integer({value}, {limits})"
    whole = f"__builtin_{_TO_WHOLE_NUMBER[step.take('r[nzmp]i')]}({value})"
    for_nan = 1 << result_type.bits - 1 if 64 in (type.bits, result_type.bits) else 0
    return f"clamp_float({whole}, {limits}, {for_nan}ul)"


INSTRUCTIONS: dict[str, Translator] = {
    "setp": _set_predicates,
    "set": _set,
    "testp": _test_class,
    "selp": _select_by_predicate,
    "slct": _select_by_sign,
    "cvt": _convert,
}
