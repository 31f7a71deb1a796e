"""The simulated driver's rules, on small modules made by NVIDIA's own ptxas and fatbinary."""

import filecmp
import json
import shutil
import sys
import textwrap

import pytest

from environments import Environment, compile_so, fatbin
from gpuimg.checks.audit.facts import Survey
from gpuimg.checks.simulator import compile as install
from gpuimg.checks.simulator import stage as staging
from gpuimg.checks.simulator.compile import CARD_LIBRARY, install_simulator
from gpuimg.checks.simulator.events import read_events
from gpuimg.checks.simulator.stage import SimulatedCard, StagedCard
from gpuimg.checks.simulator.verdict import judge_run, refusals, what_was_lacking
from gpuimg.matrix.drivers import describe_driver
from gpuimg.payload import REPORT_MARK
from real_code import ptx
from support import output_of

pytestmark = [pytest.mark.downloads, pytest.mark.xdist_group("simulator")]

# From cuda.h.
SUCCESS = 0
INSUFFICIENT_DRIVER = 35
NO_BINARY = 209
INVALID_PTX = 218
UNSUPPORTED_PTX = 222
NOT_SUPPORTED = 801

LOAD = """
import ctypes, sys
module = ctypes.c_void_p()
content = open(sys.argv[1], "rb").read()
print(ctypes.CDLL("libcuda.so.1").cuModuleLoadData(ctypes.byref(module), content))
"""
# What nvcc writes around a kernel: see crt/host_runtime.h and fatbinary_section.h in the toolkit.
CUSTOM_OP = """
struct dim3 { unsigned x, y, z; };
void *__cudaRegisterFatBinary(void *);
extern const char code[];
static struct { int magic, version; const void *data, *unused; } wrapper = {0x466243b1, 1, code, 0};
static void twice(void) {}
__attribute__((constructor)) static void add(void) {
    const char *name = "_ZN3ops5twiceEPf";
    __cudaRegisterFunction(__cudaRegisterFatBinary(&wrapper), twice, name, name);
}
int launch(void) {
    cudaLaunchKernel(twice, (struct dim3){1, 1, 1}, (struct dim3){1, 1, 1}, 0l, 0l, 0l);
    return cudaGetLastError();
}
"""


@pytest.fixture
def load(on_card, tmp_path):
    def run(module, capability, driver=None):
        (tmp_path / "loaded").write_bytes(module if isinstance(module, bytes) else module.encode())
        status, events = on_card(capability, "-c", LOAD, tmp_path / "loaded", driver=driver)
        return int(status), [event.kind for event in events.all]

    return run


@pytest.mark.parametrize(
    ("parts", "capability", "expected"),
    [
        (["sm_80"], "8.0", (SUCCESS, [])),
        (["sm_80"], "8.9", (SUCCESS, [])),
        (["sm_86"], "8.0", (NO_BINARY, ["refused"])),
        (["sm_80"], "9.0", (NO_BINARY, ["refused"])),
        (["sm_100"], "12.0", (NO_BINARY, ["refused"])),
        (["sm_100"], "10.3", (SUCCESS, [])),
        (["sm_100a"], "10.3", (NO_BINARY, ["refused"])),
        (["sm_90a"], "9.0", (SUCCESS, [])),
        (["sm_75", "sm_80", ptx(body="nonsense;")], "8.6", (SUCCESS, [])),
        (["sm_75", ptx()], "8.6", (SUCCESS, ["compiled"])),
        ([ptx("sm_80")], "7.5", (NO_BINARY, ["refused"])),
        ([ptx(body="nonsense;"), ptx("sm_80")], "9.0", (SUCCESS, ["compiled"])),
        ([ptx(body="nonsense;")], "8.6", (INVALID_PTX, ["refused"])),
        ([ptx("sm_90a", "8.0")], "9.0", (SUCCESS, ["compiled"])),
        ([ptx("sm_90a", "8.0")], "12.0", (NO_BINARY, ["refused"])),
    ],
)
def test_machine_code_that_fits_else_ptx_else_an_error(make, load, parts, capability, expected):
    assert load(make(*parts), capability) == expected


@pytest.mark.parametrize(
    ("options", "flag"),
    [(["--compress=false"], 0), (["--compress-all"], 0x2000), (["--compress-mode=size"], 0x8000)],
)
def test_ptx_is_judged_however_it_is_packed(make, load, options, flag):
    sound, unsound = (
        make(ptx(body=f"{'ret;' * 500}{end}"), options=options) for end in ("", "nonsense;")
    )
    assert int.from_bytes(sound[56:64], "little") & 0xA000 == flag
    assert load(sound, "8.6") == (SUCCESS, ["compiled"])
    assert load(unsound, "8.6") == (INVALID_PTX, ["refused"])


def test_the_ptx_itself_counts_where_its_header_is_wrong(make, load):
    """As in the generated kernels of TensorFlow 2.16 to 2.20."""
    module = bytearray(make(ptx("sm_90a", "8.0")))
    module[58] &= ~0x10  # the flag for the suffix
    assert load(bytes(module), "9.0") == (SUCCESS, ["compiled"])
    assert load(bytes(module), "12.0") == (INVALID_PTX, ["refused"])


@pytest.mark.parametrize(
    ("version", "driver", "status"),
    [
        ("8.2", "535", SUCCESS),
        ("8.3", "535.230.02", UNSUPPORTED_PTX),
        ("8.3", "545", SUCCESS),
        ("7.4", "470", SUCCESS),
    ],
)
def test_a_driver_compiles_no_ptx_newer_than_itself(load, version, driver, status):
    assert load(ptx(version=version), "8.0", driver)[0] == status


@pytest.mark.parametrize(
    ("target", "capability", "status"),
    [
        ("sm_80", "8.6", SUCCESS),
        ("sm_80", "9.0", NO_BINARY),
        ("sm_120", "12.1", SUCCESS),
        ("sm_120", "10.0", NO_BINARY),
    ],
)
def test_bare_machine_code_as_xla_loads_it(make, load, target, capability, status):
    assert load(make.machine_code(target), capability)[0] == status


@pytest.mark.parametrize(
    ("module", "capability"), [(ptx("sm_35", "6.0"), "3.5"), (ptx(version="9.0"), "8.6")]
)
def test_what_our_ptxas_does_not_know_is_not_refused(load, module, capability):
    assert load(module, capability) == (SUCCESS, ["unjudged"])


def test_a_module_that_takes_too_long_is_loaded_and_named(load, monkeypatch):
    monkeypatch.setattr(staging, "PTXAS_SECONDS", 0)
    assert load(ptx(), "8.6") == (SUCCESS, ["too-large"])


@pytest.mark.parametrize(
    "script",
    [
        "echo 'ptxas fatal   : Memory allocation failure' >&2; exit 255",
        "kill -9 $$",
        "exit 127",
        None,
    ],
)
def test_trouble_with_our_own_ptxas_neither_fails_nor_passes_a_card(
    simulator, matrix, tmp_path, script
):
    card = SimulatedCard("8.6", describe_driver(matrix.tables, None))
    stage = StagedCard(tmp_path, simulator, Survey(python=sys.executable, python_version="3"), card)
    (tmp_path / "module").write_text(ptx())
    (tmp_path / "ptxas").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "ptxas").chmod(0o755 if script else 0o644)
    environment = stage.variables() | {"GPUIMG_SIMULATED_PTXAS": str(tmp_path / "ptxas")}
    assert (
        int(output_of(sys.executable, "-c", LOAD, tmp_path / "module", env=environment)) == SUCCESS
    )
    run = judge_run(matrix, "2.20", card, (), read_events(stage.log))
    assert run.status == "unsupported"
    assert "its ptxas gave no verdict" in run.detail


@pytest.mark.parametrize("name", [CARD_LIBRARY, "ptxas"])
def test_a_damaged_file_of_the_simulator_is_made_again(simulator, monkeypatch, tmp_path, name):
    """In a copy of its folder, since other tests are using the real one."""
    monkeypatch.setattr(install, "cache_folder", lambda _: tmp_path)
    (tmp_path / simulator.tools.name).symlink_to(simulator.tools)
    monkeypatch.setattr(
        install, "_compile", lambda _, result: shutil.copytree(simulator.folder, result)
    )
    copy = shutil.copytree(simulator.folder, tmp_path / simulator.folder.name)
    with (copy / name).open("r+b") as file:
        file.seek(5000)
        file.write(b"damage")
    assert filecmp.cmp(install_simulator().folder / name, simulator.folder / name, shallow=False)


def test_the_environment_keeps_its_own_preloads_and_sees_the_card(simulator, matrix, tmp_path):
    own = compile_so(tmp_path / "own.so", "int answer(void) { return 42; }")
    survey = Survey(python=sys.executable, python_version="3", preloaded=str(own))
    stage = StagedCard(
        tmp_path, simulator, survey, SimulatedCard("8.6", describe_driver(matrix.tables, None))
    )
    program = (
        "import ctypes; print(ctypes.CDLL(None).answer(), ctypes.CDLL('libcuda.so.1').cuInit(0))"
    )
    environment = {"CUDA_VISIBLE_DEVICES": "1"} | stage.variables()
    assert output_of(sys.executable, "-c", program, env=environment).split() == ["42", "0"]


def test_a_custom_op_for_another_card_fails_at_its_first_launch(make, on_card, matrix, tmp_path):
    library = compile_so(tmp_path / "twice_op.so", CUSTOM_OP, code=make("sm_75"))
    program = "-c", f"import ctypes; print(ctypes.CDLL('{library}').launch())"
    status, events = on_card("7.5", *program)
    assert (int(status), [event.kind for event in events.all]) == (SUCCESS, ["uncomputed"])
    assert events.all[0].detail == "machine code that comes without its PTX"

    status, events = on_card("8.6", *program)
    [finding] = refusals(
        matrix, "2.15", SimulatedCard("8.6", describe_driver(matrix.tables, None)), events
    )
    assert int(status) == NO_BINARY
    assert finding.id == "unsupported-gpu-arch"
    assert finding.evidence == ("its code is for sm_75",)
    assert "the module of twice in twice_op.so" in finding.message
    assert "arch=compute_86,code=sm_86" in finding.fix


def test_a_module_is_compiled_only_when_it_is_launched_and_then_once(make, on_card, tmp_path):
    used, unused = (
        compile_so(tmp_path / name, CUSTOM_OP, code=make(ptx(kernel="_ZN3ops5twiceEPf")))
        for name in ("used.so", "unused.so")
    )
    program = (
        f"import ctypes; ctypes.CDLL('{unused}'); op = ctypes.CDLL('{used}'); "
        "op.launch(); op.launch()"
    )
    _, events = on_card("8.6", "-c", program)
    assert [(event.kernel, event.library) for event in events.of_kind("compiled")] == [
        ("_ZN3ops5twiceEPf", "used.so")
    ]
    assert events.unused()[0] == 1


@pytest.mark.parametrize(
    ("cuda", "driver", "status"),
    [
        ("12.5", "525", SUCCESS),
        ("12.5", "470", INSUFFICIENT_DRIVER),
        ("10.2", "418", INSUFFICIENT_DRIVER),
    ],
)
def test_the_runtime_needs_a_driver_of_its_major(on_card, cuda, driver, status):
    program = "import ctypes; print(ctypes.CDLL(None).cudaSetDevice(0))"
    assert int(on_card("7.0", "-c", program, driver=driver, cuda=cuda)[0]) == status


def test_the_check_that_the_driver_is_nvidias_is_not_answered(on_card):
    table_id = "bytes.fromhex('d4082055').ljust(16)"
    program = (
        f"import ctypes; print(ctypes.CDLL('libcuda.so.1').cuGetExportTable(None, {table_id}))"
    )
    status, events = on_card("8.6", "-c", program)
    assert int(status) == NOT_SUPPORTED
    assert "does not document" in what_was_lacking(events)


@pytest.mark.parametrize(("cuda", "answers"), [("11.8", "0 0"), ("12.2", "0 7")])
def test_a_graph_is_updated_with_the_arguments_of_the_runtimes_version(on_card, cuda, answers):
    """CUDA 11 takes a node and a result. CUDA 12 takes a structure that begins with the result."""
    program = """
from ctypes import CDLL, byref, c_int
third, fourth = (c_int * 6)(7), c_int(7)
CDLL(None).cudaGraphExecUpdate(None, None, third, byref(fourth))
print(third[0], fourth.value)
"""
    assert on_card("9.0", "-c", program, cuda=cuda)[0] == answers


@pytest.mark.parametrize(
    ("function", "owes_an_answer"),
    [
        ("cuGraphGetEdges", True),
        ("cuLibraryLoadData", True),
        ("cuCtxGetSharedMemConfig", True),
        ("nvmlDeviceGetTemperature", True),
        ("cuLaunchCooperativeKernel", True),
        ("cuMemcpy2D_v2", True),
        ("cuMemsetD2D8_v2", True),
        ("cuGraphAddDependencies", True),
        ("cuStreamSynchronize", False),
        ("cuEventDestroy_v2", False),
    ],
)
def test_a_failure_after_a_call_that_got_no_answer_is_put_down_to_the_simulation(
    on_card, gpuimg, tmp_path, function, owes_an_answer
):
    program = (
        "import ctypes, os; os.dup2(1, 2); "
        f"call = ctypes.CDLL(None).{function}; print(call(), call())"
    )
    printed, _ = on_card("9.0", "-c", program)
    assert (printed.count(function), printed[-3:]) == (owes_an_answer, "0 0")
    (tmp_path / "log").write_text(f"{printed}\nInternalError: the stream is in a bad state")
    findings = gpuimg.json("diagnose", tmp_path / "log", exits=int(owes_an_answer))["findings"]
    assert ("simulation-stopped" in [finding["id"] for finding in findings]) == owes_an_answer


def test_it_is_taken_for_no_gpu_on_the_loaders_path(on_card):
    found, _ = on_card(
        "8.6", "-c", "from gpuimg.host import detect_host; print(detect_host().cards)"
    )
    assert found == "()"
    found, _ = on_card(
        "8.6", "-c", "from gpuimg.payload.selftest import _first_card; print(_first_card()[0])"
    )
    assert found == "None"
    report, _ = on_card("8.6", "-m", "gpuimg.payload")
    [check] = json.loads(report.removeprefix(REPORT_MARK))
    assert (check["status"], check["finding"]) == ("failed", "gpu-required")


@pytest.fixture
def environment(simulator, gpuimg, tmp_path):
    """Its TensorFlow does the given thing once the simulated card is there."""
    environment = Environment(tmp_path, gpuimg)

    def simulate(action, *, verdict):
        on_the_card = "import ctypes, os\nif 'GPUIMG_SIMULATED_LOG' in os.environ:\n"
        on_the_card += textwrap.indent(action, "  ")
        environment.on_import(
            f"__version__ = '2.6.5'\nclass keras:\n  class layers: Dense = 1\n{on_the_card}"
        )
        return environment.audit("--simulate", "--gpu=8.6", "--stall-limit=5", verdict=verdict)

    functions = "int cublasCreate_v2(void) { return 1; } int cublasSgemm_v2(void) { return 1; }"
    compile_so(environment.lib / "libcublas.so.911", functions, code=fatbin("80"))
    names = [
        "CreateTensorDescriptor",
        "CreateFilterDescriptor",
        "CreateConvolutionDescriptor",
        "SetTensor4dDescriptor",
        "SetFilter4dDescriptor",
        "SetConvolution2dDescriptor",
        "SoftmaxForward",
    ]
    functions = "".join(f"int cudnn{name}(void) {{ return 0; }}" for name in names)
    functions += "int cudnnGetProperty(int part, int *v) { *v = (int[]){8, 1, 7}[part]; return 0; }"
    functions += "int cudnnGetVersion(void) { return 8107; }"
    compile_so(environment.lib / "libcudnn.so.8", functions)
    return simulate


@pytest.mark.parametrize(
    ("action", "detail"),
    [
        ("ctypes.string_at(0)", "died with SIGSEGV"),
        ("import time; time.sleep(600)", "no answer in 5 s"),
    ],
)
def test_a_crash_or_a_hang_ends_in_a_finding_and_fails_nothing(environment, action, detail):
    answer = environment(action, verdict="native")
    [run] = answer["simulation"]
    assert run["status"] == "unsupported"
    assert detail in run["detail"]
    assert ("simulation-stopped", "warning") in [
        (found["id"], found["severity"]) for found in answer["findings"]
    ]


def test_an_abort_with_a_known_cause_makes_the_verdict_broken(environment):
    line = (
        "LLVM ERROR: PTX version 8.5 does not support target 'sm_100'. "
        "Minimum required PTX version is 8.6."
    )
    answer = environment(f"os.write(2, b{line!r}); os.abort()", verdict="broken")
    assert (answer["simulation"][0]["status"], answer["verdicts"]["ampere"]) == ("failed", "broken")
    assert answer["findings"][0]["id"] == "unsupported-gpu-arch"


def test_it_states_the_environments_cudnn_and_supplies_nothing_that_is_missing(environment):
    action = """
cudnn = ctypes.CDLL("libcudnn.so.8")
os.write(2, f"{cudnn.cudnnGetVersion()} {hasattr(cudnn, 'cudnnSoftmaxBackward')}".encode())
os.abort()
"""
    [run] = environment(action, verdict="native")["simulation"]
    [finding] = run["findings"]
    assert finding["evidence"] == ["8107 False"]
    # This cuDNN keeps no descriptors, which fails nothing.
    assert run["compared"] == ["cublas-sgemm"]
    assert "does not give back" in run["uncompared"]["cudnn-convolution"]
