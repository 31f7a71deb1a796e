"""Parsing and translating PTX. tests/card shows that the translations compute the right numbers."""

import re

import pytest

from card import (
    test_float_instructions,
    test_integer_instructions,
    test_tensor_core_instructions,
    test_thread_instructions,
)
from gpuimg.checks.simulator.ptx.syntax import PtxSource, UntranslatableError
from gpuimg.checks.simulator.ptx.translation import (
    INSTRUCTIONS,
    initial_content,
    translate_kernel,
)
from real_code import ptx


def read(text):
    source = PtxSource()
    source.add(text)
    return source


def translated(body, before=""):
    registers = ".reg .b32 %r<4>; .reg .b64 %rd<2>; .reg .pred %p;"
    return translate_kernel(read(before + ptx(body=registers + body)), "twice")


def test_every_instruction_has_a_test_against_numpy():
    modules = (
        test_float_instructions,
        test_integer_instructions,
        test_tensor_core_instructions,
        test_thread_instructions,
    )
    # trap would spoil a real card's context for the other tests. test_simulated_kernels.py has it.
    assert set(INSTRUCTIONS) - {"trap"} == set().union(*(module.OPCODES for module in modules))


@pytest.mark.parametrize(
    ("body", "lacked"),
    [
        ("wgmma.fence.sync.aligned;", "the instruction wgmma.fence.sync.aligned"),
        ("add.novel.s32 %r0, %r1, %r2;", "the instruction add.novel.s32"),
        ("add.s32 %r0, %r1, %r2, %r3;", "the instruction add.s32"),
        ("prmt.b32.f4e %r0, %r1, %r2, %r3;", "the instruction prmt.b32.f4e"),
        ("cvt.rn.satfinite.f16.f32 %r0, %r1;", "the instruction cvt.rn.satfinite.f16.f32"),
        ("shfl.up.b32 %r0, %r1, 1, 0;", "the instruction shfl.up.b32"),
        ("ld.shared::cluster.u32 %r0, [%rd1];", "the instruction ld.shared::cluster.u32"),
        ("ld.global.u32 %r0, [%r1];", "a 32-bit address in global memory"),
        ("mov.u64 %rd0, %clock64;", "the use of %clock64"),
        ("mov.u32 %r0, %r4;", "the use of %r4"),
        ("call.uni vprintf, ();", "a call of vprintf"),
    ],
)
def test_what_is_not_known_is_named_and_never_guessed(body, lacked):
    assert re.findall(r'gpuimg_lacks\("(.*?)"', translated(body)) == [lacked]


@pytest.mark.parametrize(
    "body",
    [
        '// }\n#include "secret"\n',
        'mov.u32 %r0, "secret";',
        "secret: bra secret;",
        ".reg .b32 secret; mov.u32 secret, 1;",
        "mov.u32 %r0, 1secret;",
        '.pragma "\\"\n#include <secret>"; ret;',
    ],
)
def test_no_text_of_the_ptx_reaches_the_compiler_as_code(body):
    try:
        code = translated(body)
    except UntranslatableError:
        return
    assert "secret" not in re.sub(r'gpuimg_lacks\("[^"\\\n]*"\)', "", code)


def test_comments_and_debugging_information_change_nothing():
    body = "add.s32 %r0, %r1, -1;\n"
    noisy = f'/* }} */ .loc 1 7 3, function_name $L0\n.pragma "nounroll"; // {{\n{body}'
    before = '.file 1 "a{.cu"\n.section .debug_str { $L0: .b8 95 }\n.extern .func other();\n'
    assert translated(noisy, before) == translated(body)


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        (".global .align 4 .b8 v[8] = {1, 0xff};", (8, b"\x01\xff")),
        (".const .s16 v[][2] = {{-1, 010}, {2, 3}};", (8, b"\xff\xff\x08\0\x02\0\x03\0")),
        (".visible .global .f32 v = -1.5;", (4, b"\0\0\xc0\xbf")),
        (".global .u64 v;", (8, b"")),
    ],
)
def test_how_a_variable_starts(declaration, expected):
    source = read(declaration)
    assert initial_content(source, source.variables["v"]) == expected
