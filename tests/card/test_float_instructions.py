"""PTX's floating-point instructions and conversions, against exact values that are rounded once."""

import itertools
import math
import operator
from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from card.ptx_kernels import (
    FLOATS,
    P_AND_Q_AS_BITS,
    Between,
    Form,
    by_opcode,
    check_forms,
    clamp,
    comparison_forms,
    exact_fma,
    flush,
    largest,
    last_place,
    limits,
    on_halves,
    rounded,
    rounded_quotient,
    smallest_normal,
    width,
    wrap,
)

pytestmark = pytest.mark.gpu

ROUNDINGS = (".rn", ".rz", ".rm", ".rp")
INTEGERS = ("u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64")
EITHER_ZERO = Between(0, 0)


def joined(*choices):
    return map("".join, itertools.product(*choices))


def ftz_choices(kind):
    return ("", ".ftz") if kind in ("f16", "f32") else ("",)


def rounding_of(modifiers):
    return next((mode for mode in ROUNDINGS if mode in modifiers), ".rn")[1:]


def is_special(value):
    return value == 0 or not math.isfinite(value)


def flushing_inputs(reference, kind, modifiers):
    if ".ftz" not in modifiers:
        return reference
    return lambda *row: reference(*[flush(value, kind) for value in row])


def scalar_and_packed(opcode, modifiers, kind, count, reference):
    reference = flushing_inputs(reference, kind, modifiers)
    yield Form(f"{opcode}{modifiers}.{kind}", kind, (kind,) * count, reference)
    if width(kind) == 16:
        pair = f"{kind}x2"
        yield Form(f"{opcode}{modifiers}.{pair}", pair, (pair,) * count, on_halves(reference))


def finish(exact, kind, mode, modifiers):
    """Round, then apply .ftz, .sat and .relu."""
    value = rounded(exact, kind, mode)
    if ".ftz" in modifiers:
        if abs(value) == smallest_normal(kind) and abs(exact) < abs(value):
            return None  # the manual does not say whether it flushes before or after it rounds
        value = flush(value, kind)
    if ".sat" not in modifiers and ".relu" not in modifiers:
        return value
    if value == 0 and math.copysign(1, value) < 0:
        return EITHER_ZERO
    if math.isnan(value):
        return 0.0 if ".sat" in modifiers else value
    return min(max(value, 0.0), 1.0 if ".sat" in modifiers else math.inf)


def exact_quotient(a, b):
    if is_special(b) or is_special(a):
        return float(np.divide(a, b))
    return Fraction(a) / Fraction(b)


def exact_root(a):
    """Enough bits for any double, and a last one that says whether more would follow."""
    if is_special(a) or a < 0:
        return float(np.sqrt(a))
    square = int(Fraction(a) * 4**600)
    root = math.isqrt(square)
    return Fraction(2 * root + (root * root != square), 2**601)


EXACT = {
    "add": (2, lambda a, b, mode: exact_fma(a, 1.0, b, mode)),
    "sub": (2, lambda a, b, mode: exact_fma(a, 1.0, -b, mode)),
    "mul": (2, lambda a, b, mode: exact_fma(a, b, math.copysign(0, a * b), mode)),
    "fma": (3, exact_fma),
    "mad": (3, exact_fma),
    "div": (2, lambda a, b, _: exact_quotient(a, b)),
    "rcp": (1, lambda a, _: exact_quotient(1.0, a)),
    "sqrt": (1, lambda a, _: exact_root(a)),
}


def rounding_modifiers(opcode, kind):
    """Those that capability 8.0 has."""
    if kind == "bf16":
        return (".rn", ".rn.relu") if opcode == "fma" else ()
    if kind == "f16" and opcode in ("mad", "div", "rcp", "sqrt"):
        return ()
    roundings = (".rn",) if kind == "f16" else ROUNDINGS
    if opcode in ("add", "sub", "mul"):
        roundings += ("",)
    clamps = ("",) if kind == "f64" or opcode in ("div", "rcp", "sqrt") else ("", ".sat")
    if (opcode, kind) == ("fma", "f16"):
        clamps += (".relu",)
    return joined(roundings, ftz_choices(kind), clamps)


def correctly_rounded(opcode, kind, modifiers):
    (count, exact), mode = EXACT[opcode], rounding_of(modifiers)
    return scalar_and_packed(
        opcode, modifiers, kind, count, lambda *x: finish(exact(*x, mode), kind, mode, modifiers)
    )


def places(count):
    """An error in units of the last place, counted from the correctly rounded result."""
    return lambda exact, *_: (count + 0.5) * last_place(exact, "f32")


def relative(exponent):
    return lambda exact, *_: abs(exact) * 2**exponent


def sine_error(_, a):
    return 2**-20.5 if abs(a) <= 2 * math.pi else 2**-14.7 if abs(a) <= 100 * math.pi else None


def logarithm_error(exact, a):
    return 2**-22 * (1 if 0.5 < a < 2 else abs(exact))


def inverse_root(a):
    return 1 / np.sqrt(a)


# The opcode, its modifiers, the type, the function in doubles, and the error that is allowed.
APPROXIMATE = [
    ("div", (".approx", ".approx.ftz", ".full", ".full.ftz"), "f32", np.divide, places(2)),
    ("rcp", (".approx", ".approx.ftz"), "f32", np.reciprocal, places(1)),
    ("sqrt", (".approx", ".approx.ftz"), "f32", np.sqrt, relative(-23)),
    ("rsqrt", (".approx", ".approx.ftz"), "f32", inverse_root, relative(-22.9)),
    ("sin", (".approx", ".approx.ftz"), "f32", np.sin, sine_error),
    ("cos", (".approx", ".approx.ftz"), "f32", np.cos, sine_error),
    ("lg2", (".approx", ".approx.ftz"), "f32", np.log2, logarithm_error),
    ("ex2", (".approx", ".approx.ftz"), "f32", np.exp2, places(2)),
    ("ex2", (".approx",), "f16", np.exp2, relative(-9.9)),
    ("tanh", (".approx",), "f32", np.tanh, relative(-11)),
    ("tanh", (".approx",), "f16", np.tanh, lambda *_: 2**-10.987),
    # The manual states no error for these. The .ftz ones read and write 20 bits of mantissa.
    ("rsqrt", (".approx",), "f64", inverse_root, relative(-22)),
    ("rsqrt", (".approx.ftz",), "f64", inverse_root, relative(-18)),
    ("rcp", (".approx.ftz",), "f64", np.reciprocal, relative(-18)),
]


def approximate(opcode, modifiers, kind, function, allowed_error):
    normal = smallest_normal(kind)

    def reference(*row):
        if opcode == "div" and ".approx" in modifiers and not is_special(row[1]):
            if abs(row[1]) > 2.0**126:  # it multiplies by a reciprocal that has underflowed
                return EITHER_ZERO if math.isfinite(row[0]) else math.nan
            if abs(row[1]) < normal:
                return None
        exact = float(function(*row))
        if any(map(is_special, row)):
            return exact
        if math.isnan(exact):
            return exact if abs(row[0]) >= normal else None  # the tables omit negative subnormals
        if abs(exact) > 2 * largest(kind):
            return math.copysign(math.inf, exact)
        error = allowed_error(exact, *row)
        if error is None or abs(exact) + error > largest(kind):
            return None
        error = max(error, last_place(0, kind))
        low, high = exact - error, exact + error
        if ".ftz" not in modifiers:
            return Between(low, high)
        return Between(flush(low, kind), flush(high, kind))

    yield from scalar_and_packed(opcode, modifiers, kind, 1 + (opcode == "div"), reference)
    if kind == "f64" and ".ftz" in modifiers:
        lines = f".reg .b64 %all; {opcode}{modifiers}.f64 %all, %a; cvt.u32.u64 %d, %all;"
        yield Form(opcode, "u32", (kind,), lambda _: 0, lines)


def extreme(choose, keeps_nan, a, b):
    numbers = [value for value in (a, b) if not math.isnan(value)]
    if len(numbers) < (2 if keeps_nan else 1):
        return math.nan
    return choose(numbers, key=lambda value: (value, math.copysign(1, value)))  # -0 is below +0


def signs_and_extremes(kind):
    for ftz in ftz_choices(kind):
        yield from scalar_and_packed("abs", ftz, kind, 1, abs)
        yield from scalar_and_packed("neg", ftz, kind, 1, operator.neg)
        for nan in ("",) if kind == "f64" else ("", ".NaN"):
            yield from scalar_and_packed("min", ftz + nan, kind, 2, partial(extreme, min, nan))
            yield from scalar_and_packed("max", ftz + nan, kind, 2, partial(extreme, max, nan))


def properties(kind):
    def is_subnormal(a):
        return 0 < abs(a) < smallest_normal(kind)

    yield Form(f"copysign.{kind}", kind, (kind, kind), lambda a, b: math.copysign(b, a))
    for name, reference in {
        "finite": math.isfinite,
        "infinite": math.isinf,
        "number": lambda a: not math.isnan(a),
        "notanumber": math.isnan,
        "normal": lambda a: math.isfinite(a) and not is_subnormal(a),  # PTX counts zero in
        "subnormal": is_subnormal,
    }.items():
        yield Form(f"testp.{name}.{kind}", "pred", (kind,), reference)


COMPARISONS = {
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
    "eq": operator.eq,
    "ne": lambda a, b: a < b or a > b,
    "num": lambda a, b: a <= b or a > b,
    "ltu": lambda a, b: not a >= b,
    "leu": lambda a, b: not a > b,
    "gtu": lambda a, b: not a <= b,
    "geu": lambda a, b: not a < b,
    "equ": lambda a, b: not (a < b or a > b),
    "neu": operator.ne,
    "nan": lambda a, b: math.isnan(a) or math.isnan(b),
}
# What `set` writes for true, by the type of its operands and of its result.
SET_RESULTS = {
    "f16": {"f16": 1.0, "u16": -1, "s32": -1},
    "f32": {"u32": -1, "f32": 1.0, "f16": 1.0},
    "f64": {"s32": -1, "f32": 1.0},
}


def packed_comparisons(name, ftz, compare):
    def weighted(low, high):
        return lambda a, b: low * compare(a[0], b[0]) + high * compare(a[1], b[1])

    pairs = ("f16x2", "f16x2")
    lines = f"setp.{name}{ftz}.f16x2 %p|%q, %a, %b; {P_AND_Q_AS_BITS}"
    yield Form("setp", "u32", pairs, weighted(1, 2), lines)
    yield Form(f"set.{name}{ftz}.u32.f16x2", "u32", pairs, weighted(0xFFFF, 0xFFFF0000))
    yield Form(f"set.{name}{ftz}.f16x2.f16x2", "u32", pairs, weighted(0x3C00, 0x3C000000))


def comparisons(kind, ftz):
    table = {name: flushing_inputs(compare, kind, ftz) for name, compare in COMPARISONS.items()}
    results = dict([next(iter(SET_RESULTS[kind].items()))]) if ftz else SET_RESULTS[kind]
    yield from comparison_forms(kind, table, results, ftz)
    if kind == "f16":
        for name, compare in table.items():
            yield from packed_comparisons(name, ftz, compare)


def conversion(modifiers, target, source, register=None):
    """8-bit values live in 16-bit registers, whose upper half a source ignores."""
    mode = rounding_of(modifiers)
    # Here .ftz is only about single precision.
    result_modifiers = modifiers if target == "f32" else modifiers.replace(".ftz", "")
    to_whole = f"{mode}i" in modifiers

    def reference(a):
        if source in INTEGERS:
            a = wrap(a, source)
        elif source == "f32" and ".ftz" in modifiers:
            a = flush(a, source)
        if to_whole and math.isfinite(a):
            a = math.copysign(rounded_quotient(*a.as_integer_ratio(), mode), a)
        if target in FLOATS:
            return finish(a, target, mode, result_modifiers)
        if source in INTEGERS:
            return clamp(a, target) if ".sat" in modifiers else wrap(a, target)
        if math.isnan(a):
            top_bit = wrap(2 ** (width(target) - 1), target)
            return top_bit if source == "f64" or width(target) == 64 else 0
        return int(clamp(a, target))

    def held_in(kind):
        return f"{kind[0]}16" if width(kind) == 8 else kind

    instruction = f"cvt{modifiers}.{target}.{source}"
    return Form(instruction, register or held_in(target), (held_in(source),), reference)


def conversion_modifiers(target, source):
    whole = [f"{mode}i" for mode in ROUNDINGS]
    if source in INTEGERS and target in INTEGERS:
        fits = all(clamp(limit, target) == limit for limit in limits(source))
        return ("",) if fits else ("", ".sat")
    # With integers, one rounding is enough to try a modifier that changes little or nothing.
    if source in INTEGERS:
        return (*ROUNDINGS, ".rn.sat")
    if target in INTEGERS:
        return (*whole, ".rzi.sat", *((".rmi.ftz", ".rpi.ftz") if source == "f32" else ()))
    roundings = ROUNDINGS if width(target) < width(source) else ("",)
    ftz = ("", ".ftz") if "f32" in (target, source) else ("",)
    return joined(("", *whole) if target == source else roundings, ftz, ("", ".sat"))


# The manual leaves the bits that TF32 drops undefined.
TO_TF32 = "cvt.rna.tf32.f32 %word, %a; and.b32 %word, %word, 0xffffe000; mov.b32 %d, %word;"


def nearest_tf32(value):
    """A tie goes away from zero."""
    if not math.isfinite(value):
        return value
    step = last_place(value, "f32") * 2**13
    return rounded(math.copysign(math.floor(abs(value) / step + 0.5) * step, value), "f32")


def conversions():
    kinds = (*INTEGERS, "f16", "f32", "f64")
    for source, target in itertools.product(kinds, kinds):
        for modifiers in conversion_modifiers(target, source):
            yield conversion(modifiers, target, source)
    # The type's sign, not the source's, decides what fills a wider register.
    for target, register in itertools.product(INTEGERS, ("b32", "b64")):
        if width(register) > width(target):
            yield conversion("", target, "s64", register)
            yield conversion("", target, "u16", register)
            yield conversion(".rzi", target, "f32", register)
    yield conversion("", "f32", "bf16")
    yield Form("cvt.rna.tf32.f32", "f32", ("f32",), nearest_tf32, TO_TF32)
    for modifiers, target in itertools.product(
        joined((".rn", ".rz"), ("", ".relu")), ("f16", "bf16")
    ):
        single = conversion(modifiers, target, "f32")
        yield single
        yield Form(
            f"cvt{modifiers}.{target}x2.f32",
            f"{target}x2",
            ("f32", "f32"),
            lambda a, b, convert=single.reference: (convert(b), convert(a)),
        )


def all_forms():
    for kind in FLOATS:
        for opcode in EXACT:
            for modifiers in rounding_modifiers(opcode, kind):
                yield from correctly_rounded(opcode, kind, modifiers)
        yield from signs_and_extremes(kind)
    for opcode, choices, *rest in APPROXIMATE:
        for modifiers in choices:
            yield from approximate(opcode, modifiers, *rest)
    for kind in ("f32", "f64"):
        yield from properties(kind)
    for kind in SET_RESULTS:
        for ftz in ftz_choices(kind):
            yield from comparisons(kind, ftz)
    yield from conversions()


FORMS = by_opcode(all_forms())
OPCODES = set(FORMS)


@pytest.mark.parametrize("opcode", sorted(OPCODES))
def test_a_float_instruction(card, opcode):
    check_forms(card, FORMS[opcode])
