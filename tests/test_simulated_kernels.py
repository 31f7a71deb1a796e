"""How the simulated card runs kernels and graphs, and what it does where it cannot."""

import hashlib
from unittest.mock import Mock

import pytest

from environments import compile_so
from gpuimg.checks.simulator import service
from gpuimg.checks.simulator import stage as staging
from gpuimg.checks.simulator.compile import MATHS_LIBRARY
from gpuimg.checks.simulator.kernel_cache import compiled_kernel
from gpuimg.checks.simulator.stage import SimulatedCard
from gpuimg.checks.simulator.verdict import COULD_NOT_RUN, judge_run
from gpuimg.matrix.drivers import describe_driver
from gpuimg.payload.recompile import SET_ASIDE, Compiler, recompile
from support import ROOT

pytestmark = [pytest.mark.downloads, pytest.mark.xdist_group("simulator")]

# `launch` gives the kernel the address of the card's one number, and returns the driver's status.
PROGRAM = """
import sys
from ctypes import *
sys.path.insert(0, {tests!r})
from card.machine import Card
card = Card()
number = card.upload([5], "u4")

def load(code):
    module, function = c_void_p(), c_void_p()
    card.call("cuModuleLoadData", byref(module), code)
    card.call("cuModuleGetFunction", byref(function), module, b"test")
    return function

def arguments(address):
    return (POINTER(c_uint64) * 1)(pointer(c_uint64(address)))

def launch(function, threads=1):
    sizes = 1, 1, 1, threads, 1, 1, 0
    return card.driver.cuLaunchKernel(function, *sizes, None, arguments(number), None)

def value(address=number):
    return card.download(address, 1, "u4")[0]
"""
DOUBLE = "ld.u32 %r, [%number]; shl.b32 %r, %r, 1; st.u32 [%number], %r;"
UNKNOWN = "mov.u32 %r, %clock;"
FAILED, TIMED_OUT = 719, 702  # from cuda.h


def kernel(body):
    return f"""//\n.version 7.0\n.target sm_70\n.address_size 64
    .visible .entry test(.param .u64 number) {{
        .reg .b64 %number; .reg .b32 %r; .reg .pred %p; .shared .u32 cell;
        ld.param.u64 %number, [number]; {body}
    }}""".encode()


@pytest.fixture
def run(on_card):
    return lambda code: on_card("8.6", "-c", PROGRAM.format(tests=str(ROOT / "tests")) + code)


@pytest.fixture
def judge(matrix):
    card = SimulatedCard("8.6", describe_driver(matrix.tables, None))

    def outcome(events):
        result = judge_run(matrix, "2.15", card, (), events)
        return result.status, [str(finding) for finding in result.findings]

    return outcome


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("st.u32 [%number+4096], 1;", "4 bytes at the address 0x"),
        ("ld.u32 %r, [%number+-4];", "which is not allocated"),
        ("ld.u32 %r, [%number+2];", "which is not aligned"),
        ("mov.u64 %number, 0; ld.global.u32 %r, [%number];", "at the address 0, which"),
        ("st.shared.u32 [cell+2048], 1;", "0x800 of shared memory"),
        ("trap;", "the instruction trap"),
    ],
)
def test_a_kernel_that_reaches_outside_its_memory_fails_the_run(run, judge, body, cause):
    printed, events = run(f"print(launch(load({kernel(body)})), launch(load({kernel(DOUBLE)})))")
    status, [finding] = judge(events)
    assert (printed, status) == (f"{FAILED} 0", "failed")
    assert "[kernel-fault]" in finding
    assert cause in finding


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("again: bra again;", "ran for more than 1 s"),
        ("again: bar.sync 0; bra again;", "ran for more than 1 s"),
        ("mov.u32 %r, %tid.x; shr.u32 %r, %r, 5; bar.sync %r;", "all wait for each other"),
    ],
)
def test_a_kernel_that_hangs_ends_in_a_warning(run, judge, monkeypatch, body, cause):
    monkeypatch.setattr(staging, "BLOCK_SECONDS", 1)
    printed, events = run(f"print(launch(load({kernel(body)}), threads=64))")
    status, [finding] = judge(events)
    assert (int(printed), status) == (TIMED_OUT, "unsupported")
    assert cause in finding


def test_a_recompiled_kernel_runs_though_its_ptx_had_no_room(make, nvcc_tools, on_card, tmp_path):
    # These names do not compress, and leave no trace in the machine code.
    names = (hashlib.sha256(bytes([number])).hexdigest() for number in range(250))
    filling = "".join(f".reg .b32 r{name};\n" for name in names)
    stock = [
        make(
            kernel(filling + DOUBLE.replace(", 1;", f", {bits};")).decode(),
            options=["--compress-all"],
        )
        for bits in (1, 2)
    ]
    library = compile_so(tmp_path / "package/libkernels.so", code=b"".join(stock))
    starts = [library.read_bytes().index(code) for code in stock]
    tools = nvcc_tools / "ptxas", nvcc_tools / "fatbinary"
    recompile(library.parent, Compiler(*tools, tmp_path, ["12.0"]), only_repairs=False)
    program = PROGRAM.format(tests=str(ROOT / "tests")) + (
        f"for start in {starts}:\n"
        f"    launch(load(open({str(library)!r}, 'rb').read()[start:]))\n"
        "    print(value())"
    )
    tensorflow = Mock(folder=library.parent)
    assert on_card("12.0", "-c", program, tensorflow=tensorflow)[0].split() == ["10", "40"]
    (library.parent / SET_ASIDE).unlink()
    assert on_card("12.0", "-c", program, tensorflow=tensorflow)[0].split() == ["5", "5"]


def test_a_thread_that_spins_lets_a_later_one_run(run):
    body = """mov.u32 %r, %tid.x; setp.eq.u32 %p, %r, 63; @%p st.volatile.u32 [%number], 9;
        again: ld.volatile.u32 %r, [%number]; setp.ne.u32 %p, %r, 9; @%p bra again;"""
    assert run(f"print(launch(load({kernel(body)}), threads=64), value())")[0] == "0 9"


def test_an_unknown_instruction_counts_only_if_it_is_reached(run):
    printed, events = run(f"launch(load({kernel(f'{DOUBLE} ret; {UNKNOWN}')})); print(value())")
    assert (printed, events.of_kind("uncomputed")) == ("10", [])


def test_after_what_it_cannot_compute_no_kernel_is_blamed_until_that_is_taken_note_of(run, judge):
    printed, events = run(f"""
take = CDLL(None).gpuimg_take_uncomputed
take.restype = c_char_p
unknown, faulty = load({kernel(UNKNOWN)}), load({kernel("trap;")})
print(launch(unknown), launch(faulty), take(), take(), launch(unknown), take())
""")
    assert printed == "0 0 b'the use of %clock' None 0 b'the use of %clock'"
    assert [event.detail for event in events.of_kind("uncomputed")] == ["the use of %clock"]
    assert judge(events) == ("passed", [])


def test_machine_code_runs_as_the_ptx_from_which_ptxas_has_just_made_it(run, simulator, tmp_path):
    (tmp_path / "in.ptx").write_bytes(kernel(DOUBLE))
    command = [f"{simulator.folder}/ptxas", "-arch=sm_86", "in.ptx", "-o", "out"]
    printed, events = run(f"""
import subprocess
subprocess.run({command}, cwd="{tmp_path}", check=True)
launch(load(open("{tmp_path}/out", "rb").read()))
print(value())
""")
    assert (printed, [event.kind for event in events.all]) == ("10", ["launched"])


def test_a_graph_does_its_work_at_each_launch_and_not_when_it_is_captured(run):
    """As XLA's command buffers go about it, in stream_executor/cuda/cuda_command_buffer.cc."""
    printed, _ = run(f"""
double, copy = load({kernel(DOUBLE)}), card.upload([0], "u4")

def captured(*steps):
    graph = c_void_p()
    card.call("cuStreamBeginCapture_v2", None, 1)
    for step in steps:
        step()
    card.call("cuStreamEndCapture", None, byref(graph))
    return graph

def copy_number():
    card.call("cuMemcpyDtoDAsync_v2", c_uint64(copy), c_uint64(number), c_size_t(4), None)

graph, node, ready = c_void_p(), c_void_p(), c_void_p()
card.call("cuGraphCreate", byref(graph), 0)
child = captured(lambda: launch(double), copy_number)
card.call("cuGraphAddChildGraphNode", byref(node), graph, None, c_size_t(0), child)
card.call("cuGraphInstantiateWithFlags", byref(ready), graph, c_uint64(0))
print(value(), value(copy))
card.call("cuGraphLaunch", ready, None)
print(value(), value(copy))
other = captured(copy_number, lambda: launch(double))
card.call("cuGraphExecChildGraphNodeSetParams", ready, node, other)
card.call("cuGraphLaunch", ready, None)
print(value(), value(copy))
""")
    assert printed.splitlines() == ["5 0", "10 10", "20 10"]


def test_without_gpuimg_outside_it_says_that_it_cannot_compute(run):
    printed, events = run(f"""
import os
os.unlink(os.environ["GPUIMG_SIMULATED_FOLDER"] + "/socket")
print(launch(load({kernel(DOUBLE)})), value())
""")
    assert printed == "0 5"
    assert "without a connection" in events.first("uncomputed").detail


def test_a_kernel_is_compiled_once_for_its_content_and_again_if_it_is_damaged(
    simulator, monkeypatch, tmp_path
):
    monkeypatch.setenv("GPUIMG_CACHE", str(tmp_path))
    library = compiled_kernel(simulator, [kernel(DOUBLE)], "test")
    content, first_file = library.read_bytes(), library.stat().st_ino
    assert compiled_kernel(simulator, [kernel(DOUBLE)], "test").stat().st_ino == first_file
    assert compiled_kernel(simulator, [kernel(DOUBLE.replace("shl", "shr"))], "test") != library
    library.write_bytes(content[:5000] + b"damage" + content[5006:])
    assert compiled_kernel(simulator, [kernel(DOUBLE)], "test").read_bytes() == content


def test_a_fork_gets_its_own_copy_of_the_hosts_memory_and_cannot_use_the_card(run):
    printed, _ = run(f"""
import os
pinned, other, double = POINTER(c_int)(), c_uint64(), load({kernel(DOUBLE)})
card.call("cuMemHostAlloc", byref(pinned), c_size_t(4), 0)
pinned[0] = 2
reader, writer = os.pipe()
if os.fork() == 0:
    os.read(reader, 1)
    allocated = card.driver.cuMemAlloc_v2(byref(other), c_size_t(4))
    freed = card.driver.cuMemFree_v2(c_uint64(number))
    print(pinned[0], launch(double), allocated, freed, flush=True)
    pinned[0] = 100
    os._exit(0)
pinned[0] = 3
os.write(writer, b"x")
os.wait()
print(pinned[0], value())
""")
    assert printed.splitlines() == ["2 3 3 3", "3 5"]  # 3 is CUDA_ERROR_NOT_INITIALIZED


@pytest.mark.parametrize(
    ("a", "size", "cause"),
    [("number", 4096, "outside the card's memory"), ("0", 1, "a null pointer")],
)
def test_a_call_that_a_real_library_would_refuse_fails_the_run(
    run, judge, simulator, a, size, cause
):
    printed, events = run(f"""
one, on_card = byref(c_float(1)), c_uint64(number)
sizes = 0, 0, {size}, 1, 1
arrays = c_uint64({a}), {size}, on_card, 1, one, on_card, {size}
cublas = CDLL("{simulator.folder / MATHS_LIBRARY}")
print(cublas.cublasSgemm_v2(None, *sizes, one, *arrays))
""")
    status, [finding] = judge(events)
    assert (int(printed) != 0, status) == (True, "failed")
    assert cause in finding


def test_trouble_with_the_compiler_is_no_pass_and_is_tried_again(run, matrix, monkeypatch):
    monkeypatch.setattr(service, "compiled_kernel", Mock(side_effect=OSError("the disk is full")))
    _, events = run(f"launch(load({kernel(DOUBLE)}))")
    card = SimulatedCard("8.6", describe_driver(matrix.tables, None))
    result = judge_run(matrix, "2.15", card, (), events)
    assert result.status == "unsupported"
    assert result.detail.startswith(COULD_NOT_RUN)
    assert "the disk is full" in result.detail
