"""PTX's integer, logic, comparison and move instructions, against Python's integers."""

import operator
from functools import partial

import pytest

from card.ptx_kernels import (
    P_AND_Q_AS_BITS,
    Form,
    by_opcode,
    check_forms,
    clamp,
    comparison_forms,
    flush,
    limits,
    width,
    wrap,
)

pytestmark = pytest.mark.gpu

NUMBERS = ("u16", "s16", "u32", "s32", "u64", "s64")
WORDS = NUMBERS[2:]
BITS = ("b16", "b32", "b64")


def quotient(kind, a, b):
    """Towards zero. The manual leaves that to the machine, but CUDA C's / and % rely on it."""
    if b == 0 or (a, b) == (limits(kind)[0], -1):
        return None
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def remainder(kind, a, b):
    whole = quotient(kind, a, b)
    return None if whole is None else a - b * whole


def arithmetic(kind):
    size, two, three = width(kind), (kind,) * 2, (kind,) * 3
    yield Form(f"add.{kind}", kind, two, operator.add)
    yield Form(f"sub.{kind}", kind, two, operator.sub)
    yield Form(f"mul.lo.{kind}", kind, two, operator.mul)
    yield Form(f"mul.hi.{kind}", kind, two, lambda a, b: a * b >> size)
    yield Form(f"mad.lo.{kind}", kind, three, lambda a, b, c: a * b + c)
    yield Form(f"mad.hi.{kind}", kind, three, lambda a, b, c: (a * b >> size) + c)
    yield Form(f"sad.{kind}", kind, three, lambda a, b, c: abs(a - b) + c)
    yield Form(f"div.{kind}", kind, two, partial(quotient, kind))
    yield Form(f"rem.{kind}", kind, two, partial(remainder, kind))
    yield Form(f"min.{kind}", kind, two, min)
    yield Form(f"max.{kind}", kind, two, max)
    yield Form(f"shr.{kind}", kind, (kind, "shift"), lambda a, b: a >> min(b, size))
    if size < 64:
        wide = f"{kind[0]}{2 * size}"
        yield Form(f"mul.wide.{kind}", wide, two, operator.mul)
        yield Form(f"mad.wide.{kind}", wide, (*two, wide), lambda a, b, c: a * b + c)
    if kind[0] == "s":
        yield Form(f"abs.{kind}", kind, (kind,), abs)
        yield Form(f"neg.{kind}", kind, (kind,), operator.neg)
        yield Form("add", kind, (kind,), lambda a: a - 3, f"add.{kind} %d, %a, -3;")
        yield Form("max", kind, (kind,), lambda a: max(a, -3), f"max.{kind} %d, %a, -3;")
    if kind == "s32":
        yield Form("add.sat.s32", kind, two, lambda a, b: clamp(a + b, kind))
        yield Form("sub.sat.s32", kind, two, lambda a, b: clamp(a - b, kind))


def products_of_24_bits(kind, half):
    def product(a, b):
        # CUDA's __mul24, which is this instruction, ignores the top 8 bits.
        return wrap(a, f"{kind[0]}24") * wrap(b, f"{kind[0]}24") >> (16 if half == "hi" else 0)

    yield Form(f"mul24.{half}.{kind}", kind, (kind,) * 2, product)
    yield Form(f"mad24.{half}.{kind}", kind, (kind,) * 3, lambda a, b, c: product(a, b) + c)


def carries(kind, opcode, half=""):
    """The carry goes in from a predicate, and comes out as 0 + 0 + carry or 0 - 0 - borrow."""
    size, mask = width(kind), 2 ** width(kind) - 1
    sources = (kind,) * (3 if opcode == "mad" else 2)
    operands, flag = ("%a, %b, %c", "%e") if opcode == "mad" else ("%a, %b", "%c")
    reader = "subc" if opcode == "sub" else "addc"
    read = f"{reader}.{kind} %d, 0, 0;"
    write = f"selp.{kind} %d, 1, 0, {flag}; "
    write += f"sub.cc.{kind} %d, 0, %d;" if opcode == "sub" else f"add.cc.{kind} %d, %d, -1;"

    def total(a, b, *rest):
        if opcode == "mad":
            a, b, rest = a * b >> (size if half == ".hi" else 0), rest[0], rest[1:]
        sign = -1 if opcode == "sub" else 1
        return (a & mask) + sign * ((b & mask) + sum(rest))

    def carry(*row):
        return total(*row) >> size

    first = f"{opcode}{half}.cc.{kind}"
    yield Form(first, kind, sources, total)
    yield Form(first, kind, sources, carry, f"{first} %d, {operands}; {read}")
    sources = (*sources, "pred")
    middle, last = f"{opcode}c{half}.cc.{kind}", f"{opcode}c{half}.{kind}"
    yield Form(middle, kind, sources, total, f"{write} {middle} %d, {operands};")
    yield Form(middle, kind, sources, carry, f"{write} {middle} %d, {operands}; {read}")
    yield Form(last, kind, sources, total, f"{write} {last} %d, {operands};")


def bit_searches_and_fields(kind):
    size = width(kind)

    def highest(a):
        return (~a if a < 0 else a).bit_length() - 1

    def field(a, start, length):
        # Python's >> already repeats the sign past the top bit.
        return wrap(a >> start, f"{kind[0]}{length}") if length else 0

    yield Form(f"bfind.{kind}", "u32", (kind,), highest)
    yield Form(
        f"bfind.shiftamt.{kind}",
        "u32",
        (kind,),
        lambda a: -1 if highest(a) < 0 else size - 1 - highest(a),
    )
    yield Form(f"bfe.{kind}", kind, (kind, "position", "position"), field)


def insert_field(a, b, start, length):
    mask = (2**length - 1) << start
    return b & ~mask | a << start & mask


def logic(kind):
    for name, reference in (("and", operator.and_), ("or", operator.or_), ("xor", operator.xor)):
        yield Form(f"{name}.{kind}", kind, (kind, kind), reference)
    yield Form(f"not.{kind}", kind, (kind,), operator.not_ if kind == "pred" else operator.invert)
    if kind == "pred":
        return
    size = width(kind)
    yield Form(f"cnot.{kind}", kind, (kind,), operator.not_)
    yield Form(f"shl.{kind}", kind, (kind, "shift"), lambda a, b: a << min(b, size))
    yield Form(f"shr.{kind}", kind, (kind, "shift"), lambda a, b: a >> min(b, size))
    if size > 16:
        yield Form(f"popc.{kind}", "u32", (kind,), int.bit_count)
        yield Form(f"clz.{kind}", "u32", (kind,), lambda a: size - a.bit_length())
        yield Form(f"brev.{kind}", kind, (kind,), lambda a: int(f"{a:0{size}b}"[::-1], 2))
        yield Form(f"bfi.{kind}", kind, (kind, kind, "position", "position"), insert_field)


def look_up_bits(table, a, b, c):
    return sum(
        (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
        for row in range(8)
        if table >> row & 1
    )


def funnel_shift(direction, mode, low, high, amount):
    amount = min(amount, 32) if mode == "clamp" else amount % 32
    return (high << 32 | low) >> (32 - amount if direction == "l" else amount)


def permute(low, high, selectors):
    result = 0
    for place in range(4):
        selector = selectors >> 4 * place
        byte = (high << 32 | low) >> 8 * (selector & 7) & 255
        result |= (255 * (byte >> 7) if selector & 8 else byte) << 8 * place
    return result


def rearrangements():
    words = ("b32",) * 3
    for table in (0x00, 0x01, 0x1A, 0x80, 0x96, 0xCA, 0xE8, 0xFF):
        lines = f"lop3.b32 %d, %a, %b, %c, {table:#x};"
        yield Form("lop3", "b32", words, partial(look_up_bits, table), lines)
    for direction in "lr":
        for mode in ("wrap", "clamp"):
            reference = partial(funnel_shift, direction, mode)
            yield Form(f"shf.{direction}.{mode}.b32", "b32", ("b32", "b32", "shift"), reference)
    yield Form("prmt.b32", "b32", words, permute)


def comparisons(kind):
    names = {"eq": "eq", "ne": "ne"}
    if kind[0] != "b":
        names = {name: name for name in ("lt", "le", "gt", "ge")} | names
    if kind[0] == "u":
        names |= {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
    table = {name: getattr(operator, meaning) for name, meaning in names.items()}
    results = {"u32": -1, "s32": -1, "f32": 1.0} if kind == "s32" else {"u32": -1}
    yield from comparison_forms(kind, table, results)
    lines = f"setp.eq.{kind} %p|%q, %a, %b; {P_AND_Q_AS_BITS}"
    yield Form("setp", "u32", (kind, kind), lambda a, b: 1 if a == b else 2, lines)


def selections(kind):
    def by_sign(a, b, c):
        return a if c >= 0 else b

    yield Form(f"mov.{kind}", kind, (kind,), lambda a: a)
    yield Form(f"selp.{kind}", kind, (kind, kind, "pred"), lambda a, b, c: a if c else b)
    yield Form(f"slct.{kind}.s32", kind, (kind, kind, "s32"), by_sign)
    yield Form(f"slct.{kind}.f32", kind, (kind, kind, "f32"), by_sign)
    yield Form(
        f"slct.ftz.{kind}.f32",
        kind,
        (kind, kind, "f32"),
        lambda a, b, c: by_sign(a, b, flush(c, "f32")),
    )


def packing(whole, part):
    size, count = width(part), width(whole) // width(part)
    yield Form(
        "mov",
        whole,
        (part,) * count,
        lambda *parts: sum(value << size * place for place, value in enumerate(parts)),
        f"mov.{whole} %d, {{{', '.join(['%a', '%b', '%c', '%e'][:count])}}};",
    )
    for place in range(count):
        registers = ", ".join("%d" if i == place else f"%other{i}" for i in range(count))
        lines = f".reg .{part} %other<4>; mov.{whole} {{{registers}}}, %a;"
        yield Form("mov", part, (whole,), lambda a, place=place: a >> size * place, lines)


IMMEDIATES = [
    ("pred", "1", True),
    ("pred", "0", False),
    ("u16", "65535", 65535),
    ("s16", "-32768", -32768),
    ("u32", "-1", 2**32 - 1),
    ("u32", "4000000000U", 4000000000),
    ("b32", "0xDEADbeef", 0xDEADBEEF),
    ("s64", "-1", -1),
    ("s64", "-9223372036854775808", -(2**63)),
    ("u64", "0xFEDCBA9876543210", 0xFEDCBA9876543210),
    ("f32", "0fBFC00000", -1.5),
    ("f32", "0f80000000", -0.0),
    ("f32", "0f00000001", 2.0**-149),
    ("f32", "0F7F800000", float("inf")),
    ("f32", "0d3FF8000000000000", 1.5),
    ("f32", "0.375", 0.375),
    ("f64", "0d3FB999999999999A", 0.1),
    ("f64", "0dFFF8000000000000", float("nan")),
    ("f64", "-2.5e-3", -2.5e-3),
]


def all_forms():
    for kind in NUMBERS:
        yield from arithmetic(kind)
    for kind in WORDS:
        yield from bit_searches_and_fields(kind)
        for operation in (("add",), ("sub",), ("mad", ".lo"), ("mad", ".hi")):
            yield from carries(kind, *operation)
    for kind in ("u32", "s32"):
        for half in ("lo", "hi"):
            yield from products_of_24_bits(kind, half)
    for kind in (*BITS, "pred"):
        yield from logic(kind)
    yield from rearrangements()
    for kind in NUMBERS + BITS:
        yield from comparisons(kind)
    for kind in (*NUMBERS, *BITS, "f32", "f64"):
        yield from selections(kind)
    for whole, part in (("b32", "b16"), ("b64", "b32"), ("b64", "b16")):
        yield from packing(whole, part)
    yield Form("mov.pred", "pred", ("pred",), bool)
    for kind, text, value in IMMEDIATES:
        yield Form("mov", kind, ("thread",), lambda _, v=value: v, f"mov.{kind} %d, {text};")


FORMS = by_opcode(all_forms())
OPCODES = set(FORMS)


@pytest.mark.parametrize("opcode", sorted(OPCODES))
def test_an_integer_instruction(card, opcode):
    check_forms(card, FORMS[opcode])
