"""PTX's memory, control flow, barrier, warp and atomic instructions."""

import ctypes
import itertools
import math
import operator
import struct

import numpy as np
import pytest

from card.ptx_kernels import (
    BLOCK,
    HEADER,
    ROWS,
    SOURCES,
    UNWRITTEN,
    Form,
    check_forms,
    exact_fma,
    flush,
    launch,
    on_halves,
    rounded,
    width,
    wrap,
)

pytestmark = pytest.mark.gpu

INTEGERS = ("u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64")
CELL = 16
TABLE = bytes(range(113, 145))  # so that some values have their sign bit set
DECLARATIONS = f"""
.global .align 16 .b8 global_cells[{ROWS * CELL}];
.shared .align 16 .b8 shared_cells[{BLOCK * CELL}];
.extern .shared .align 16 .b8 dynamic_cells[];
.global .align 16 .b8 global_table[32] = {{{", ".join(map(str, TABLE))}}};
.const .align 16 .b8 const_table[32] = {{{", ".join(map(str, TABLE))}}};
.global .align 4 .s32 partly_given[4] = {{-5, 0x10}};
.global .align 4 .u32 not_given;
.global .align 4 .f32 single = 0f3FC00000;
.const .align 8 .f64 doubles[2] = {{0d3FF0000000000000, 0dC004000000000000}};
"""
# Each thread has a cell in each space, with its address there and its generic address.
PROLOGUE = f"""
.local .align 16 .b8 local_cell[{CELL}];
.reg .b64 %global, %shared, %local, %generic_global, %generic_shared, %generic_local, %address;
.reg .b32 %in_block, %lane, %x, %y;
mov.u32 %in_block, %tid.x; and.b32 %lane, %in_block, 31;
mov.u64 %global, global_cells; mad.wide.u32 %global, %thread, {CELL}, %global;
mov.u64 %shared, shared_cells; mad.wide.u32 %shared, %in_block, {CELL}, %shared;
mov.u64 %local, local_cell;
cvta.global.u64 %generic_global, %global;
cvta.shared.u64 %generic_shared, %shared;
cvta.local.u64 %generic_local, %local;
"""
SPACES = ("global", "shared", "local")
# An instruction's modifier for the space, and the register with the address.
CELLS = [(f".{space}", f"%{space}") for space in SPACES]
CELLS += [("", f"%generic_{space}") for space in SPACES]
COMMON_CELLS = [cell for cell in CELLS if "local" not in cell[1]]


def per_thread(opcode, lines, reference, result="u32"):
    """A form whose only input, %a, is the thread's index in the grid."""
    return Form(opcode, result, ("thread",), reference, lines)


def constant(opcode, lines, value, result="u32"):
    return per_thread(opcode, lines, lambda _: value, result)


def scalar_accesses(space, cell, kind):
    size = width(kind)
    shift, mask = size % 64, 2**size - 1
    fill, place = f"st{space}.u64 [{cell}], %a;", f"[{cell}+{shift // 8}]"
    for register in ("b16", "b32", "b64"):
        if width(register) >= size:
            lines = f"{fill} ld{space}.{kind} %d, {place};"
            yield Form("ld", register, ("u64", "u64"), lambda a, _: wrap(a >> shift, kind), lines)
    # A narrow store takes the register's low bits, and leaves the bytes around it alone.
    yield Form(
        "st",
        "u64",
        ("u64", "u64"),
        lambda a, b: a & ~(mask << shift) | (b & mask) << shift,
        f"{fill} st{space}.{kind} {place}, %b; ld{space}.u64 %d, [{cell}];",
    )


def vector_accesses(space, cell, count, kind):
    register = f"b{max(width(kind), 16)}"
    write = f"st{space}.v{count}.{kind} [{cell}], {{{', '.join(SOURCES[:count])}}};"
    for place in range(count):
        targets = ", ".join("%d" if i == place else f"%other{i}" for i in range(count))
        reads = {
            "st": f"ld{space}.{kind} %d, [{cell}+{place * width(kind) // 8}];",
            "ld": f".reg .{register} %other<4>; ld{space}.v{count}.{kind} {{{targets}}}, [{cell}];",
        }
        for opcode, read in reads.items():
            yield Form(
                opcode,
                register,
                (register,) * count,
                lambda *row, place=place: wrap(row[place], kind),
                f"{write} {read}",
            )


def loads_and_stores():
    for space, cell in CELLS:
        for kind in INTEGERS:
            yield from scalar_accesses(space, cell, kind)
        for count, kind in ((2, "u32"), (2, "f64"), (4, "s8"), (4, "u16"), (4, "f32")):
            yield from vector_accesses(space, cell, count, kind)
    for space, cell in COMMON_CELLS:
        yield from scalar_accesses(f".volatile{space}", cell, "s32")


def table_value(offset, kind):
    return wrap(int.from_bytes(TABLE[offset:], "little"), kind)


def variables():
    for instruction, table in (
        ("ld.const", "const_table"),
        ("ld.global", "global_table"),
        ("ld.global.nc", "global_table"),
        ("ldu.global", "global_table"),
    ):
        for kind in INTEGERS:
            lines = f"{instruction}.{kind} %d, [{table}+16];"
            yield constant(instruction, lines, table_value(16, kind), "b64")
        lines = f"{instruction}.v4.u32 {{%x, %y, %d, %word}}, [{table}+16];"
        yield constant(instruction, lines, table_value(24, "u32"))
    yield per_thread(
        "ld",
        "mov.u64 %address, const_table; mad.wide.u32 %address, %lane, 1, %address;"
        " add.s64 %address, %address, 3; ld.const.u8 %d, [%address+-3];",
        lambda thread: TABLE[thread % 32],
    )
    for opcode, space in (("ld", "const"), ("ld", "global"), ("ldu", "global")):
        lines = f"cvta.{space}.u64 %address, {space}_table; {opcode}.u32 %d, [%address+4];"
        yield constant("cvta", lines, table_value(4, "u32"))
    for place, value in enumerate((-5, 16, 0, 0)):
        yield constant("ld", f"ld.global.s32 %d, [partly_given+{4 * place}];", value)
    yield constant("ld", "ld.global.u32 %d, [not_given];", 0)
    yield constant("ld", "ld.global.f32 %d, [single];", 1.5, "f32")
    yield constant("ld", "ld.const.f64 %d, [doubles+8];", -2.5, "f64")
    # Dynamic shared memory must not overlap the static.
    yield per_thread(
        "st",
        f"""mov.u32 %x, dynamic_cells; mad.lo.u32 %x, %in_block, {CELL}, %x;
        st.shared.u32 [%x], %a; st.shared.u32 [%shared], 7; bar.sync 0;
        ld.shared.u32 %d, [dynamic_cells+{CELL * (BLOCK - 1)}];
        ld.shared.u32 %y, [shared_cells]; add.u32 %d, %d, %y; bar.sync 0;""",
        lambda thread: (thread | BLOCK - 1) + 7,
    )


def addresses():
    for space in SPACES:
        generic = f"%generic_{space}"
        yield per_thread("cvta", f"st.{space}.u32 [%{space}], %a; ld.u32 %d, [{generic}];", int)
        yield per_thread(
            "cvta",
            f"st.u32 [{generic}+4], %a; cvta.to.{space}.u64 %address, {generic};"
            f" ld.{space}.u32 %d, [%address+4];",
            int,
        )
        for asked in SPACES:
            yield constant("isspacep", f"isspacep.{asked} %d, {generic};", asked == space, "pred")
    # One thread can see no more of these than that they keep its values.
    for line in (
        *(f"membar.{level}" for level in ("cta", "gl", "sys")),
        *(f"fence.{order}" for order in ("sc.cta", "sc.gpu", "acq_rel.gpu", "acq_rel.sys")),
        "nanosleep.u32 20",
        "nanosleep.u32 %lane",
        "prefetch.global.L1 [%global]",
        "prefetch.global.L2 [%global]",
        "prefetch.local.L1 [%local]",
        "prefetch.L2 [%generic_global]",
    ):
        yield per_thread(
            line, f"st.global.u32 [%global], %a; {line}; ld.u32 %d, [%generic_global];", int
        )


FUNCTIONS = """
.func (.param .b32 result) factorial(.param .b32 number) {
    .reg .b32 %n, %rest; .reg .pred %p;
    .local .align 4 .b8 kept[4];
    ld.param.u32 %n, [number];
    setp.gt.u32 %p, %n, 1;
    @%p bra RECURSE;
    st.param.b32 [result], 1;
    ret;
RECURSE:
    st.local.u32 [kept], %n;  // each call needs a frame of its own
    sub.u32 %n, %n, 1;
    {
        .param .b32 argument; .param .b32 answer;
        st.param.b32 [argument], %n;
        call (answer), factorial, (argument);
        ld.param.b32 %rest, [answer];
    }
    ld.local.u32 %n, [kept];
    mul.lo.u32 %n, %n, %rest;
    st.param.b32 [result], %n;
    ret;
}
.func (.param .align 8 .b8 result[16]) swap(.param .align 8 .b8 pair[16], .param .b32 step) {
    .reg .b64 %first, %second, %step;
    ld.param.u64 %first, [pair]; ld.param.u64 %second, [pair+8]; ld.param.s32 %step, [step];
    add.s64 %first, %first, %step;
    st.param.b64 [result], %second; st.param.b64 [result+8], %first;
    ret;
}
.func store_lane(.param .b64 place) {
    .reg .b64 %place; .reg .b32 %lane;
    ld.param.u64 %place, [place]; mov.u32 %lane, %laneid; st.u32 [%place], %lane;
    ret;
}
"""


def control_flow():
    odd = "and.b32 %x, %a, 1; setp.eq.u32 %p, %x, 1;"
    yield per_thread(
        "mov", f"{odd} @%p mov.u32 %d, 5; @!%p mov.u32 %d, 9;", lambda t: (9, 5)[t % 2]
    )
    yield per_thread(
        "bra",
        """mov.u32 %d, 0; mov.u32 %x, %lane;
        AGAIN: setp.ne.u32 %p, %x, 0; @!%p bra DONE;
        add.u32 %d, %d, %x; sub.u32 %x, %x, 1; bra AGAIN;
        DONE: bra.uni PAST; mov.u32 %d, 0; PAST:""",
        lambda thread: sum(range(thread % 32 + 1)),
    )
    yield per_thread(
        "brx",
        """rem.u32 %x, %a, 4;
        CASES: .branchtargets FIRST, SECOND, THIRD, FIRST;
        brx.idx %x, CASES;
        THIRD: mov.u32 %d, 30; bra CHOSEN;
        FIRST: mov.u32 %d, 10; bra CHOSEN;
        SECOND: mov.u32 %d, 20;
        CHOSEN:""",
        lambda thread: (10, 20, 30, 10)[thread % 4],
    )
    # Inline assembly repeats the names of its registers and labels in scopes like these.
    yield per_thread(
        "mov",
        """.reg .b32 value; mov.u32 value, %a;
        { .reg .b32 value; mov.u32 value, 1000;
          { .reg .b64 value; mov.u64 value, 7; cvt.u32.u64 %d, value; }
          add.u32 %d, %d, value; }
        { .reg .pred value; setp.lt.u32 value, %a, 9; @value bra SKIP; add.u32 %d, %d, 1; SKIP: }
        { .reg .pred value; setp.lt.u32 value, %a, 5; @value bra SKIP; add.u32 %d, %d, 1; SKIP: }
        add.u32 %d, %d, value;""",
        lambda thread: 1007 + (thread >= 9) + (thread >= 5) + thread,
    )
    yield per_thread(
        "call",
        """.param .b32 argument; .param .b32 answer; and.b32 %x, %a, 7;
        st.param.b32 [argument], %x; call (answer), factorial, (argument);
        ld.param.b32 %d, [answer];""",
        lambda thread: math.factorial(thread % 8),
    )
    for offset, reference in ((0, lambda a, b, c: b), (8, lambda a, b, c: a + c)):
        lines = f""".param .align 8 .b8 pair[16]; .param .b32 step; .param .align 8 .b8 answer[16];
        st.param.b64 [pair], %a; st.param.b64 [pair+8], %b; st.param.b32 [step], %c;
        call.uni (answer), swap, (pair, step); ld.param.b64 %d, [answer+{offset}];"""
        yield Form("call", "u64", ("u64", "u64", "s32"), reference, lines)
    for space in SPACES:
        lines = f""".param .b64 place; st.param.b64 [place], %generic_{space};
        call.uni store_lane, (place); ld.{space}.u32 %d, [%{space}];"""
        yield per_thread("call", lines, lambda thread: thread % 32)


def early_ends():
    """The last warp and the top lanes of the others leave, and nothing waits for them."""

    def unless_gone(reference):
        return lambda t: UNWRITTEN if t % BLOCK >= 96 or t % 32 >= 24 else reference(t)

    yield per_thread(
        "exit",
        "setp.ge.u32 %p, %in_block, 96; setp.ge.or.u32 %p, %lane, 24, %p; @%p exit; mov.u32 %d, 1;",
        unless_gone(lambda _: 1),
    )
    yield per_thread(
        "barrier",
        "st.shared.u32 [%shared], %a; barrier.sync 0;"
        f" ld.shared.u32 %d, [shared_cells+{70 * CELL}];",
        unless_gone(lambda thread: thread - thread % BLOCK + 70),
    )
    yield per_thread(
        "vote", "vote.sync.all.pred %q, !%p, -1; selp.u32 %d, 1, 0, %q;", unless_gone(lambda _: 1)
    )
    yield per_thread(
        "ret",
        "setp.lt.u32 %p, %lane, 3; @%p ret; mov.u32 %d, 2;",
        unless_gone(lambda thread: UNWRITTEN if thread % 32 < 3 else 2),
    )


def exchange(barrier, distance):
    """Each thread reads what another wrote. No two of these may use the same distance."""
    return per_thread(
        barrier,
        f"""add.u32 %y, %a, {1000 * distance}; st.shared.u32 [%shared], %y; {barrier};
        xor.b32 %x, %in_block, {distance}; mov.u64 %address, shared_cells;
        mad.wide.u32 %address, %x, {CELL}, %address; ld.shared.u32 %d, [%address]; {barrier};""",
        lambda thread: (thread ^ distance) + 1000 * distance,
    )


def votes_of(thread, group, limit, negation):
    first = thread - thread % group
    return [(other < limit) != bool(negation) for other in range(first, first + group)]


def barrier_reductions(opcode, negation):
    # The limit gives blocks in which all, some and no threads hold.
    start, operands = "setp.lt.u32 %p, %a, 300;", f"%d, 0, {negation}%p;"
    for name, result, combine in (("popc", "u32", sum), ("and", "pred", all), ("or", "pred", any)):
        yield per_thread(
            opcode,
            f"{start} {opcode}.red.{name}.{result} {operands}",
            lambda thread, combine=combine: combine(votes_of(thread, BLOCK, 300, negation)),
            result,
        )


def barriers():
    yield exchange("bar.sync 0", 127)
    yield exchange("barrier.sync 1", 65)
    yield exchange("barrier.sync.aligned 15", 96)
    yield exchange("bar.warp.sync -1", 31)
    for opcode, negation in itertools.product(("bar", "barrier"), ("", "!")):
        yield from barrier_reductions(opcode, negation)


def counted_barriers():
    yield exchange(f"bar.sync 1, {BLOCK}", 127)
    # Each half of the block has a barrier of its own.
    half = exchange("bar.sync %half, 64", 63)
    choose = ".reg .b32 %half; shr.u32 %half, %in_block, 6; add.u32 %half, %half, 2;"
    yield half._replace(lines=f"{choose} {half.lines}")


def shuffles(mode, segment, offset):
    """An offset of None differs from lane to lane."""

    def source(thread):
        lane, b = thread % 32, (thread * 7 // 3 if offset is None else offset) % 32
        first = lane - lane % segment
        other = {"up": lane - b, "down": lane + b, "bfly": lane ^ b, "idx": first + b % segment}
        # Only `up` has a lower bound, so `bfly` reads from earlier segments.
        valid = other[mode] >= first if mode == "up" else other[mode] < first + segment
        return thread - lane + other[mode] if valid else thread, valid

    control = (32 - segment) << 8 | (0 if mode == "up" else 31)
    start = "mul.lo.u32 %x, %a, 7; div.u32 %x, %x, 3;" if offset is None else ""
    operands = f"%a, {'%x' if offset is None else offset}, {control}, 0xffffffff;"
    instruction = f"{start} shfl.sync.{mode}.b32"
    yield per_thread("shfl", f"{instruction} %d, {operands}", lambda t: source(t)[0])
    yield per_thread("shfl", f"{instruction} %y|%d, {operands}", lambda t: source(t)[1], "pred")


def votes(group, negation):
    # In groups of 16, the halves of a warp vote apart, each with its own mask.
    mask = "setp.lt.u32 %q, %lane, 16; selp.b32 %y, 0xffff, 0xffff0000, %q;"
    start = f"{mask if group == 16 else 'mov.b32 %y, -1;'} setp.lt.u32 %p, %a, 300;"
    modes = {"all": all, "any": any, "uni": lambda held: len(set(held)) == 1}
    for mode, combine in modes.items():
        yield per_thread(
            "vote",
            f"{start} vote.sync.{mode}.pred %d, {negation}%p, %y;",
            lambda thread, combine=combine: combine(votes_of(thread, group, 300, negation)),
            "pred",
        )
    yield per_thread(
        "vote",
        f"{start} vote.sync.ballot.b32 %d, {negation}%p, %y;",
        lambda thread: sum(
            held << lane
            for lane, held in enumerate(votes_of(thread, group, 300, negation), thread & 32 - group)
        ),
    )


def warps():
    for case in itertools.product(("up", "down", "bfly", "idx"), (32, 8), (1, 11, None)):
        yield from shuffles(*case)
    yield per_thread(
        "shfl", "mov.u32 %d, %a; shfl.sync.bfly.b32 %d, %d, 1, 31, -1;", lambda thread: thread ^ 1
    )
    yield per_thread(
        "shfl",
        """and.b32 %x, %a, 1; setp.eq.u32 %p, %x, 1; @%p bra ODD;
        shfl.sync.bfly.b32 %d, %a, 2, 31, 0x55555555; bra JOINED;
        ODD: shfl.sync.idx.b32 %d, %a, 5, 31, 0xaaaaaaaa;
        JOINED:""",
        lambda thread: thread - thread % 32 + 5 if thread % 2 else thread ^ 2,
    )
    for group, negation in itertools.product((32, 16), ("", "!")):
        yield from votes(group, negation)
    # Which other lanes run along is up to the card.
    yield constant("activemask", "activemask.b32 %d; shr.u32 %d, %d, %lane; and.b32 %d, %d, 1;", 1)
    for name, reference in {
        "laneid": lambda thread: thread % 32,
        "lanemask_eq": lambda thread: 1 << thread % 32,
        "lanemask_lt": lambda thread: (1 << thread % 32) - 1,
        "lanemask_le": lambda thread: (2 << thread % 32) - 1,
        "lanemask_ge": lambda thread: -1 << thread % 32,
        "lanemask_gt": lambda thread: -2 << thread % 32,
    }.items():
        yield per_thread("mov", f"mov.u32 %d, %{name};", reference)


def float_sum(kind):
    return lambda a, b: rounded(exact_fma(a, 1.0, b), kind)


def flushed_sum(a, b):
    return flush(float_sum("f32")(flush(a, "f32"), flush(b, "f32")), "f32")


ATOMICS = [
    ("add", ("u32", "s32", "u64"), operator.add),
    ("add", ("f32",), float_sum("f32")),
    ("add", ("f64",), float_sum("f64")),
    ("add.noftz", ("f16",), float_sum("f16")),
    ("add.noftz", ("f16x2",), on_halves(float_sum("f16"))),
    ("min", ("u32", "s32", "u64", "s64"), min),
    ("max", ("u32", "s32", "u64", "s64"), max),
    ("and", ("b32", "b64"), operator.and_),
    ("or", ("b32", "b64"), operator.or_),
    ("xor", ("b32", "b64"), operator.xor),
    ("inc", ("u32",), lambda old, b: 0 if old >= b else old + 1),
    ("dec", ("u32",), lambda old, b: b if old == 0 or old > b else old - 1),
    ("exch", ("b32", "b64"), lambda _, b: b),
    ("cas", ("b16", "b32", "b64"), lambda old, b, c: c if old == b else old),
]


def lone_atomics(space, cell, name, kind, reference):
    if kind == "f32" and "global" in cell:  # in shared memory it keeps subnormals
        reference = flushed_sum
    sources, operands = ((kind,) * 3, "%b, %c") if name == "cas" else ((kind,) * 2, "%b")
    fill = f"st{space}.b{width(kind)} [{cell}], %a;"
    read = f"ld{space}.b{width(kind)} %d, [{cell}];"
    atom = f"atom{space}.{name}.{kind} %d, [{cell}], {operands};"
    yield Form("atom", kind, sources, lambda old, *_: old, f"{fill} {atom}")
    yield Form("atom", kind, sources, reference, f"{fill} {atom} {read}")
    if name not in ("exch", "cas"):
        red = f"red{space}.{name}.{kind} [{cell}], %b;"
        yield Form("red", kind, sources, reference, f"{fill} {red} {read}")


def contended_atomics(space, cell):
    """A whole block works on the cell of its first thread, and the total is in the second word."""
    for lines, total in (
        (f"red{space}.add.u32 [%address+4], %in_block;", sum(range(BLOCK))),
        (
            f"atom{space}.add.u32 %x, [%address], 1; mul.lo.u32 %x, %x, %x;"
            f" red{space}.add.u32 [%address+4], %x;",
            sum(ticket**2 for ticket in range(BLOCK)),
        ),
        (
            "mov.u32 %y, 0; RETRY: mov.u32 %x, %y; add.u32 %y, %x, 3;"
            f" atom{space}.cas.b32 %y, [%address+4], %x, %y;"
            " setp.ne.u32 %p, %x, %y; @%p bra RETRY;",
            3 * BLOCK,
        ),
    ):
        yield constant(
            "atom",
            f"""mad.wide.s32 %address, %in_block, -{CELL}, {cell};
            st{space}.u64 [{cell}], 0; barrier.sync 0; {lines} barrier.sync 0;
            ld{space}.u32 %d, [%address+4]; barrier.sync 0;""",
            total,
        )


def atomics():
    for space, cell in COMMON_CELLS:
        for name, kinds, reference in ATOMICS:
            for kind in kinds:
                yield from lone_atomics(space, cell, name, kind, reference)
        yield from contended_atomics(space, cell)


FORMS = {
    group.__name__: list(group())
    for group in (
        loads_and_stores,
        variables,
        addresses,
        control_flow,
        early_ends,
        barriers,
        counted_barriers,
        warps,
        atomics,
    )
}
OPCODES = {form.opcode for forms in FORMS.values() for form in forms}


@pytest.mark.parametrize("group", FORMS)
def test_thread_instructions(card, group):
    declarations = DECLARATIONS + (FUNCTIONS if group == "control_flow" else "")
    check_forms(card, FORMS[group], declarations, PROLOGUE, shared_bytes=BLOCK * CELL)


def test_each_thread_knows_its_place_in_three_dimensions(card):
    grid, block = (2, 3, 4), (5, 3, 7)  # the last warp of a block is not full
    names = [f"{name}.{axis}" for name in ("ctaid", "tid", "nctaid", "ntid") for axis in "xyz"]
    names.append("laneid")
    stores = "".join(
        f"mov.u32 %x, %{name}; st.u32 [%row+{4 * column}], %x;\n"
        for column, name in enumerate(names)
    )
    # Threads take rows from a counter, which also tries an atomic across blocks.
    text = f"""{HEADER}.visible .entry test(.param .u64 counter, .param .u64 rows) {{
        .reg .b64 %counter, %row; .reg .b32 %x;
        ld.param.u64 %counter, [counter]; ld.param.u64 %row, [rows];
        atom.add.u32 %x, [%counter], 1; mad.wide.u32 %row, %x, {4 * len(names)}, %row;
        {stores} ret;
    }}"""
    expected = [
        [*place, x, y, z, *grid, *block, (x + block[0] * (y + block[1] * z)) % 32]
        for place in np.ndindex(grid)
        for x, y, z in np.ndindex(block)
    ]
    counter, rows = card.upload([0], "u4"), card.upload(np.zeros_like(expected), "u4")
    launch(card, text, [ctypes.c_uint64(counter), ctypes.c_uint64(rows)], grid, block)
    assert sorted(card.download(rows, np.shape(expected), "u4").tolist()) == expected


@pytest.mark.parametrize("load", ["ld.param", "ld.param::entry"])
def test_parameters_of_every_size_and_alignment(card, load):
    text = f"""{HEADER.replace("7.8", "8.3")}.visible .entry test(
        .param .s8 byte, .param .u64 results, .param .u16 half, .param .f64 real,
        .param .s32 word, .param .align 16 .b8 record[32]
    ) {{
        .reg .b64 %results, %x, %y;
        ld.param.u64 %results, [results];
        ld.param.s8 %x, [byte]; st.u64 [%results], %x;
        ld.param.u16 %x, [half]; st.u64 [%results+8], %x;
        ld.param.f64 %x, [real]; st.u64 [%results+16], %x;
        ld.param.s32 %x, [word]; st.u64 [%results+24], %x;
        ld.param.v2.u64 {{%x, %y}}, [record+16]; st.v2.u64 [%results+32], {{%x, %y}};
        mov.u64 %y, record; ld.param.s16 %x, [%y+14]; st.u64 [%results+48], %x;
        ret;
    }}""".replace("ld.param", load)
    expected = [-3, 65000, *struct.unpack("q", struct.pack("d", 0.1)), -70000]
    expected += [table_value(16, "s64"), table_value(24, "s64"), table_value(14, "s16")]
    results = card.upload(np.zeros(len(expected)), "i8")
    arguments = [ctypes.c_int8(-3), ctypes.c_uint64(results), ctypes.c_uint16(65000)]
    arguments += [ctypes.c_double(0.1), ctypes.c_int32(-70000), ctypes.create_string_buffer(TABLE)]
    launch(card, text, arguments, (1, 1, 1), (1, 1, 1))
    assert card.download(results, len(expected), "i8").tolist() == expected
