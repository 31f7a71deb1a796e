"""Runs forms of PTX instructions on the card and compares them with exact references.

One kernel holds many forms. A thread takes one row of inputs, and a form writes one column.
References work on Python's ints, floats and bools; a packed pair is a tuple, low half first.
"""

import ctypes
import functools
import itertools
import math
import random
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

HEADER = ".version 7.8\n.target sm_80\n.address_size 64\n"
ROWS, BLOCK = 1024, 128
UNWRITTEN = 0xA5A5A5A5A5A5A5A5
SOURCES = ("%a", "%b", "%c", "%e")
P_AND_Q_AS_BITS = "selp.u32 %d, 1, 0, %p; selp.u32 %word, 2, 0, %q; or.b32 %d, %d, %word;"
# Bits of precision, and the largest exponent.
FLOATS = {"f16": (11, 15), "bf16": (8, 127), "f32": (24, 127), "f64": (53, 1023)}
# Inputs that are a u32 to the kernel, but have values of their own.
SPECIAL_INPUTS = {
    "thread": range(ROWS),
    "position": (0, 1, 5, 8, 15, 16, 24, 31, 32, 33, 48, 63, 64, 65, 128, 255),
    "shift": (0, 1, 5, 15, 16, 17, 31, 32, 33, 63, 64, 65, 256, 257, 2**16, 2**31, 2**32 - 1),
}


class Form(NamedTuple):
    """An instruction that writes %d from the SOURCES, with %p and %q as spare predicates.

    The reference returns None where the manual defines nothing. Integers are wrapped for it.
    """

    instruction: str
    result: str
    sources: tuple[str, ...]
    reference: Callable
    lines: str = ""  # where it takes more than the instruction and its operands in order

    @property
    def opcode(self):
        return self.instruction.split(".")[0]

    @property
    def text(self):
        return self.lines or f"{self.instruction} %d, {', '.join(SOURCES[: len(self.sources)])};"


class Between(NamedTuple):
    """An expected value that is only known to lie in a range. Either zero counts as 0."""

    low: float
    high: float


def by_opcode(forms):
    table = {}
    for form in forms:
        table.setdefault(form.opcode, []).append(form)
    return table


@functools.cache
def width(kind):
    if kind == "pred" or kind in SPECIAL_INPUTS or kind.endswith("x2"):
        return 32
    return int(kind.lstrip("bfsu"))


@functools.cache
def limits(kind):
    lowest = -(2 ** (width(kind) - 1)) if kind[0] == "s" else 0
    return lowest, lowest + 2 ** width(kind) - 1


def wrap(value, kind):
    lowest, highest = limits(kind)
    return (value - lowest) % (highest - lowest + 1) + lowest


def clamp(value, kind):
    lowest, highest = limits(kind)
    return min(max(value, lowest), highest)


def smallest_normal(kind):
    return 2.0 ** (1 - FLOATS[kind][1])


def largest(kind):
    precision, top = FLOATS[kind]
    return (2 - 2.0 ** (1 - precision)) * 2.0**top


def last_place(value, kind):
    """The distance from a value to the next one of that type, away from zero."""
    return math.ldexp(1, math.frexp(max(abs(value), smallest_normal(kind)))[1] - FLOATS[kind][0])


def flush(value, kind):
    return math.copysign(0, value) if abs(value) < smallest_normal(kind) else value


def rounded_quotient(numerator, denominator, mode):
    floor, rest = divmod(numerator, denominator)
    if mode == "rn":
        return floor + (2 * rest + floor % 2 > denominator)
    return floor + (rest > 0 and (mode == "rp" or (mode == "rz" and floor < 0)))


def rounded(exact, kind, mode="rn"):
    """Round an int, float or Fraction once, to a float that the type holds."""
    if not exact or (isinstance(exact, float) and not math.isfinite(exact)):
        return float(exact)
    precision, top = FLOATS[kind]
    numerator, denominator = exact.as_integer_ratio()
    sign = -1.0 if numerator < 0 else 1.0
    exponent = numerator.bit_length() - denominator.bit_length()
    exponent -= abs(numerator) << max(-exponent, 0) < denominator << max(exponent, 0)
    place = max(exponent, 1 - top) - precision + 1
    steps = rounded_quotient(numerator << max(-place, 0), denominator << max(place, 0), mode)
    if steps and steps.bit_length() + place > top + 1:
        outwards = mode in ("rn", "rm" if sign < 0 else "rp")
        return sign * (math.inf if outwards else largest(kind))
    return sign * math.ldexp(abs(steps), place)


@functools.lru_cache(ROWS)
def _exact_fma(a, b, c):
    return Fraction(a) * Fraction(b) + Fraction(c)


def exact_fma(a, b, c, mode="rn"):
    """a * b + c before rounding. The mode only decides the sign of a sum that cancels."""
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    return _exact_fma(a, b, c) or (-(-a * b - c) if mode == "rm" else a * b + c)


def on_halves(reference):
    return lambda *pairs: tuple(map(reference, *pairs))


def edge_values(kind):
    if kind in SPECIAL_INPUTS:
        return list(SPECIAL_INPUTS[kind])
    if kind == "pred":
        return [False, True]
    if kind in FLOATS:
        step, normal = last_place(1, kind), smallest_normal(kind)
        sizes = [0.0, normal * step, normal * (1 - step), normal, step / 2, 0.5, 1.0, 1 + step]
        sizes += [1.5, 3.0, largest(kind), math.inf]
        return [math.nan, *sizes, *(-size for size in sizes)]
    half, top = 2 ** (width(kind) // 2), 2 ** (width(kind) - 1)
    values = [0, 1, 2, 7, -1, -2, -7, half - 1, half, -half, top - 1, top, top + 1, 2**23, 2**24]
    return sorted({wrap(value, kind) for value in values})


def conversion_edges(kind):
    """Ties and limits of every other type, with their neighbours, which a double rounding loses."""
    points = [2**bits for bits in (7, 8, 15, 16, 31, 32, 63, 64)] + [65504, 65520]
    if kind not in FLOATS:
        ties = itertools.product((11, 24, 53), (11, 24, 30, 53, 62), (1, 3))
        points += [2**top + (odd << top - bits) for bits, top, odd in ties if top >= bits]
        near = [point + step for point in points for step in (-1, 0, 1)]
        return sorted({wrap(sign * value, kind) for value in near for sign in (1, -1)})
    points += [0.5, 1.5, 2.5, 127.5, 128.5, 255.5, 32767.5, 65535.5, 2**31 - 0.5, 2**32 - 0.5]
    for other in ("f16", "bf16", "f32"):
        for value in (0, smallest_normal(other), 1, 1 + last_place(1, other), largest(other)):
            points += [value + side * last_place(value, other) / 2 for side in (-1, 1)]
    near = [point + step * last_place(point, kind) for point in points for step in (-1, 0, 1)]
    return [sign * size for size in sorted({rounded(x, kind) for x in near}) for sign in (1, -1)]


def random_value(kind, generator):
    if kind == "pred" or kind in SPECIAL_INPUTS:
        return generator.choice(edge_values(kind))
    if kind in FLOATS:
        # Mostly of like size, so that sums round; some from the whole range.
        precision, top = FLOATS[kind]
        exponent = generator.randint(*generator.choice([(-3, 3), (-9, 9), (-top - precision, top)]))
        return rounded(math.ldexp(generator.uniform(-2, 2), exponent), kind)
    bits = generator.choice([width(kind), generator.randint(1, width(kind))])
    return wrap(generator.choice([1, -1]) * generator.getrandbits(bits), kind)


@functools.cache
def input_rows(kinds):
    generator = random.Random(" ".join(kinds))
    if any(kind.endswith("x2") for kind in kinds):
        low = input_rows(tuple(kind.removesuffix("x2") for kind in kinds))
        return [
            tuple(
                pair if kind.endswith("x2") else pair[0]
                for kind, pair in zip(kinds, zip(*halves, strict=True), strict=True)
            )
            for halves in zip(low, generator.sample(low, ROWS), strict=True)
        ]
    if kinds == ("thread",):
        return [(thread,) for thread in range(ROWS)]
    edges = [edge_values(kind) for kind in kinds]
    if len(kinds) == 1 and kinds[0] != "pred":
        edges[0] += conversion_edges(kinds[0])
    # Every pair of edges in the first two operands, with any edges in the others.
    rows = [(*first, *map(generator.choice, edges[2:])) for first in itertools.product(*edges[:2])]
    if kinds[0] in FLOATS and kinds == kinds[:1] * 3:
        # What tells a fused product from a rounded one: a tie that c breaks, and its own error.
        kind = kinds[0]
        for steps, sign in itertools.product((1, 3), (1, -1)):
            rows.append((1 + steps * last_place(1, kind), 1.5, sign * last_place(0, kind)))
        for _ in range(50):
            a, b = random_value(kind, generator), random_value(kind, generator)
            rows.append((a, b, -rounded(a * b, kind)))
    return rows + [
        tuple(random_value(kind, generator) for kind in kinds) for _ in range(ROWS - len(rows))
    ]


def to_bits(values, kind):
    if kind.endswith("x2"):
        low, high = (to_bits(half, kind[:-2]) for half in zip(*values, strict=True))
        return low | high << np.uint64(16)
    if kind == "bf16":
        return to_bits(values, "f32") >> np.uint64(16)
    if kind in FLOATS:
        size = width(kind) // 8
        return np.array(values, f"f{size}").view(f"u{size}").astype("u8")
    return np.array([value % 2**64 for value in values], "u8")


def from_bits(bits, kind):
    if kind.endswith("x2"):
        halves = (from_bits(half, kind[:-2]) for half in (bits, bits >> np.uint64(16)))
        return list(zip(*halves, strict=True))
    if kind == "bf16":
        return from_bits(bits << np.uint64(16), "f32")
    size = width(kind) // 8
    letter = {"f": "f", "s": "i"}.get(kind[0], "u")
    return bits.astype(f"u{size}").view(f"{letter}{size}").tolist()


def matches(came, expected, kind):
    if expected is None:
        return True
    if isinstance(expected, Between):
        return expected.low <= came <= expected.high
    if isinstance(expected, tuple):
        return all(map(matches, came, expected, [kind[:-2]] * 2))
    if kind not in FLOATS:
        return came == (expected if kind == "pred" else wrap(expected, kind))
    if math.isnan(expected):
        return math.isnan(came)
    return came == expected and math.copysign(1, came) == math.copysign(1, expected)


def register_type(kind):
    return kind if kind in ("f32", "f64", "pred") else f"b{width(kind)}"


def load(register, kind, column):
    place = f"[%inputs+{8 * ROWS * column}]"
    if kind == "pred":
        return f"ld.global.u32 %word, {place}; setp.ne.u32 {register}, %word, 0;"
    return f"ld.global.{register_type(kind)} {register}, {place};"


def store(kind, column):
    place = f"[%outputs+{8 * ROWS * column}]"
    if kind == "pred":
        return f"selp.u32 %word, 1, 0, %d; st.global.u32 {place}, %word;"
    return f"st.global.{register_type(kind)} {place}, %d;"


def kernel_text(forms, columns, declarations, prologue):
    lines = [
        HEADER + declarations,
        ".visible .entry test(.param .u64 inputs, .param .u64 outputs) {",
        ".reg .b64 %inputs, %outputs; .reg .b32 %thread, %word; .reg .pred %p, %q;",
        f"mov.u32 %thread, %tid.x; mov.u32 %word, %ctaid.x;"
        f" mad.lo.u32 %thread, %word, {BLOCK}, %thread;",
    ]
    for name in ("inputs", "outputs"):
        lines.append(f"ld.param.u64 %{name}, [{name}]; cvta.to.global.u64 %{name}, %{name};")
        lines.append(f"mad.wide.u32 %{name}, %thread, 8, %{name};")
    lines.append(prologue)
    for kinds, group in itertools.groupby(enumerate(forms), lambda item: item[1].sources):
        lines.append("{")
        for index, (register, kind) in enumerate(zip(SOURCES, kinds, strict=False)):
            lines.append(f".reg .{register_type(kind)} {register};")
            lines.append(load(register, kind, columns.index((kinds, index))))
        for column, form in group:
            lines += [f"{{ .reg .{register_type(form.result)} %d;", form.text]
            lines.append(store(form.result, column) + " }")
        lines.append("}")
    return "\n".join([*lines, "ret;", "}", ""])


def launch(card, text, arguments, grid, block, shared_bytes=0):
    """Run the kernel named `test` to its end. The arguments are ctypes objects."""
    module, function = ctypes.c_void_p(), ctypes.c_void_p()
    card.call("cuModuleLoadData", ctypes.byref(module), text.encode())
    card.call("cuModuleGetFunction", ctypes.byref(function), module, b"test")
    places = (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
    card.call("cuLaunchKernel", function, *grid, *block, shared_bytes, None, places, None)
    card.call("cuCtxSynchronize")


def check_forms(card, forms, declarations="", prologue="", shared_bytes=0):
    """Run the forms in order, in one kernel, and fail with the first wrong row of each."""
    columns = sorted({(form.sources, i) for form in forms for i in range(len(form.sources))})
    bits = [to_bits([row[i] for row in input_rows(kinds)], kinds[i]) for kinds, i in columns]
    inputs = card.upload(bits, "u8")
    outputs = card.upload(np.full((len(forms), ROWS), UNWRITTEN, "u8"), "u8")
    text = kernel_text(forms, columns, declarations, prologue)
    arguments = [ctypes.c_uint64(inputs), ctypes.c_uint64(outputs)]
    launch(card, text, arguments, (ROWS // BLOCK, 1, 1), (BLOCK, 1, 1), shared_bytes)
    failures = []
    with np.errstate(all="ignore"):
        for form, column in zip(
            forms, card.download(outputs, (len(forms), ROWS), "u8"), strict=True
        ):
            results = zip(input_rows(form.sources), from_bits(column, form.result), strict=True)
            wrong = [
                (row, came, expected)
                for row, came in results
                if not matches(came, expected := form.reference(*row), form.result)
            ]
            if wrong:
                row, came, expected = wrong[0]
                if isinstance(expected, int) and form.result != "pred":
                    expected = wrap(expected, form.result)
                failures.append(
                    f"{' '.join(form.text.split())}\n    of {row} gave {came}, not {expected}"
                    f" ({len(wrong)} of {ROWS} rows are wrong)"
                )
    assert not failures, "\n".join([f"{len(failures)} of {len(forms)} forms fail:", *failures[:30]])


def comparison_forms(kind, comparisons, set_results, ftz=""):
    """setp and set of one scalar type, for a table of each comparison's name and reference."""
    pair = (kind, kind)
    for name, compare in comparisons.items():
        yield Form(f"setp.{name}{ftz}.{kind}", "pred", pair, compare)
        for result, true in set_results.items():
            yield Form(
                f"set.{name}{ftz}.{result}.{kind}",
                result,
                pair,
                lambda a, b, compare=compare, true=true: true * compare(a, b),
            )
    name, compare = next(iter(comparisons.items()))
    result, true = next(iter(set_results.items()))
    for logic, negation in itertools.product(("and", "or", "xor"), ("", "!")):

        def combined(holds, c, logic=logic, negation=negation):
            return getattr(bool(holds), f"__{logic}__")(c != bool(negation))

        def first(a, b, c, combined=combined):
            return combined(compare(a, b), c)

        def both(a, b, c, combined=combined):
            return combined(compare(a, b), c) + 2 * combined(not compare(a, b), c)

        triple, operands = (*pair, "pred"), f"%a, %b, {negation}%c;"
        setp, set_ = f"setp.{name}.{logic}{ftz}.{kind}", f"set.{name}.{logic}{ftz}.{result}.{kind}"
        yield Form(setp, "pred", triple, first, f"{setp} %d, {operands}")
        yield Form(
            set_, result, triple, lambda *row, f=first: true * f(*row), f"{set_} %d, {operands}"
        )
        if kind != "f16":
            yield Form(setp, "u32", triple, both, f"{setp} %p|%q, {operands} {P_AND_Q_AS_BITS}")
