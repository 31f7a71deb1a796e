"""Which cards are simulated, and what a simulation means for the evidence."""

import ctypes
import os
import sys
from types import SimpleNamespace

import pytest

from environments import compile_so
from gpuimg.checks.audit.facts import ImportAttempt, Survey, TensorFlow
from gpuimg.checks.evidence.level import assess, with_evidence
from gpuimg.checks.evidence.receipt import CheckResult, Simulation
from gpuimg.checks.simulator import simulate
from gpuimg.checks.simulator.describe import describe_modules, simulation_lines
from gpuimg.checks.simulator.events import Events, read_events
from gpuimg.checks.simulator.simulate import Simulations
from gpuimg.checks.simulator.verdict import COULD_NOT_RUN, judge_run, not_simulated, with_modules
from gpuimg.checks.smoke import SimulationOptions, SmokeTest
from gpuimg.errors import ServiceError
from gpuimg.matrix.drivers import describe_driver
from gpuimg.matrix.gpus import Card, Host
from gpuimg.payload.checks import UNCOMPARED, describe_error
from gpuimg.payload.elf_writer import small_library
from receipts import receipt, target_named
from support import output_of

AMPERE = target_named("tf2.6-ampere-scratch")
TURING = target_named("tf2.6-turing-scratch")
A100 = Host((Card(index=0, name="A100", uuid="GPU-0", capability="8.0"),), "535.230.02")


def simulated(status, *, minute=0, capability="8.6", driver="570.26", detail=""):
    run = Simulation(capability=capability, driver=driver, status=status, detail=detail)
    return receipt(
        minute=minute, simulation=(run,), passed=status != "failed", checks=receipt().checks
    )


@pytest.mark.parametrize(
    ("receipts", "expected"),
    [
        ([simulated("passed"), simulated("passed", capability="8.0")], "cpu-tested"),
        ([simulated("unsupported")], "cpu-tested"),
        ([simulated("failed")], "declared"),
        ([simulated("failed"), receipt(minute=1)], "declared"),
        ([simulated("failed"), simulated("unsupported", minute=1)], "declared"),
        ([simulated("failed"), simulated("passed", minute=1, capability="8.0")], "declared"),
        ([simulated("failed"), simulated("passed", minute=1)], "cpu-tested"),
        ([simulated("failed", driver="450.80.02")], "cpu-tested"),
        ([simulated("failed", minute=1), receipt(capability="8.6")], "gpu-tested"),
        ([simulated("failed", minute=1), receipt(capability="8.0")], "declared"),
    ],
)
def test_a_simulation_can_only_lower_the_evidence_of_its_own_capability(receipts, expected):
    assert assess(AMPERE, receipts).evidence == expected
    assert assess(TURING, receipts).evidence == "cpu-tested"


@pytest.mark.parametrize(
    ("host", "simulating", "expected"),
    [
        (Host(), SimulationOptions(None), ["8.0 590.44.01", "8.6 590.44.01"]),
        (A100, SimulationOptions(None), ["8.6 535.230.02"]),
        (A100, SimulationOptions(True, "470"), ["8.0 470.42.01", "8.6 470.42.01"]),
        (A100, SimulationOptions(False), []),
    ],
)
def test_each_capability_that_no_real_card_covers_is_simulated(matrix, host, simulating, expected):
    cards = SmokeTest(matrix, host, simulating=simulating).simulations(AMPERE).cards
    assert [f"{card.capability} {card.driver.version}" for card in cards] == expected


def test_a_receipt_without_the_simulation_does_not_spare_it(matrix):
    smoke_test = SmokeTest(matrix, Host(), simulating=SimulationOptions(None))
    newest = describe_driver(matrix.tables, None)
    assert not smoke_test.passed_on_same_kind(receipt(), TURING)
    assert smoke_test.passed_on_same_kind(
        simulated("passed", capability="7.5", driver=newest.version), TURING
    )
    for detail, is_final in [
        ("it has a CUDA runtime linked in", True),
        (f"{COULD_NOT_RUN}: no network", False),
    ]:
        earlier = simulated("unsupported", capability="7.5", driver=newest.version, detail=detail)
        assert smoke_test.passed_on_same_kind(earlier, TURING) is is_final


def test_a_new_receipt_states_its_own_run_whatever_an_earlier_simulation_showed():
    later = with_evidence(receipt(minute=1), AMPERE, [simulated("failed")])
    assert (later.evidence, later.notes) == ("cpu-tested", receipt().notes)


def test_a_host_whose_driver_is_too_old_may_still_ask_about_a_newer_one(gpuimg):
    host = gpuimg.with_cards(86, driver="470.256.02").with_environment(
        GPUIMG_ENGINE="docker", DOCKER_HOST="unix:///none"
    )
    host("resolve", "tf2.20-ampere-scratch", exits=3)
    # It gets as far as the engine.
    host("test", "tf2.20-ampere-scratch", "--simulate", "--driver=570", exits=4)


@pytest.mark.parametrize(
    ("driver", "cuda", "ptx"),
    [
        ("470.256.02", "11.4", "7.4"),
        ("535", "12.2", "8.2"),
        ("565.77", "12.6", "8.5"),
        ("418.39", "10.1", "6.4"),
    ],
)
def test_the_ptx_that_a_driver_compiles(matrix, driver, cuda, ptx):
    release = describe_driver(matrix.tables, driver)
    assert (release.cuda, release.ptx) == (cuda, ptx)


def test_a_driver_from_before_the_card_says_nothing_against_the_image(matrix):
    [run] = Simulations(matrix, ["12.0"], "550").in_interpreter(
        "none", Survey(python="none", python_version="3")
    )
    assert run.status == "unsupported"
    assert run.detail.endswith("give --driver 570.26 or later")


def test_with_no_index_or_a_remote_engine_it_is_unsupported(matrix, monkeypatch):
    def offline():
        raise ServiceError("The index is out of reach.")

    monkeypatch.setattr(simulate, "install_simulator", offline)
    tensorflow = TensorFlow(
        folder="",
        distributions=(),
        from_conda=False,
        ngc_release=None,
        compiled_cuda=None,
        binaries=(),
        imported=ImportAttempt(version="2.15.1"),
    )
    survey = Survey(python="python", python_version="3", tensorflow=tensorflow)
    cards = Simulations(matrix, ["8.0", "8.6"], None)
    for is_remote, reason in [(False, "index is out of reach"), (True, "another machine")]:
        engine = SimpleNamespace(name="Docker", is_remote=is_remote)
        runs = cards.in_image(engine, SimpleNamespace(id="sha256:0"), survey)
        assert [(run.status, reason in run.detail) for run in runs] == [("unsupported", True)] * 2


def test_what_the_matrix_knows_of_the_stock_wheel_is_not_held_against_a_repaired_one(matrix):
    log = (
        "TensorFlow was not built with CUDA kernel binaries "
        "compatible with compute capability 12.0."
    )
    check = CheckResult(
        name="eager", layer="tensorflow", status="passed", detail="", seconds=0, log=(log,)
    )
    run = judge_run(
        matrix, "2.20", Simulations(matrix, ["12.0"], None).cards[0], [check], Events(())
    )
    assert (run.status, run.findings) == ("passed", ())


def checked(name, detail, status="passed", finding=None, log=()):
    return CheckResult(
        name=name,
        layer="TensorFlow",
        status=status,
        detail=detail,
        seconds=0,
        finding=finding,
        log=log,
    )


def judged(matrix, *checks):
    card = Simulations(matrix, ["8.6"], None).cards[0]
    return judge_run(matrix, "2.15", card, checks, Events(()))


def test_the_record_says_which_checks_were_compared_and_why_others_were_not(matrix):
    run = judged(
        matrix,
        checked("import", "TensorFlow 2.15.1"),
        checked("matmul", describe_error(1e-7)),
        checked("xla", f"{UNCOMPARED}the instruction wgmma"),
        checked("lstm-fit", f"{UNCOMPARED}a call of cudnnOdd", "skipped"),
    )
    assert (run.status, run.compared) == ("passed", ("matmul",))
    assert list(simulation_lines([run]))[1:] == [
        "  xla was not compared, because the card cannot compute the instruction wgmma.",
        "  lstm-fit was not compared, because the card cannot compute a call of cudnnOdd.",
    ]


def test_a_run_in_which_nothing_could_be_computed_is_no_pass(matrix):
    run = judged(matrix, checked("matmul", f"{UNCOMPARED}anything without a connection"))
    assert run.status == "unsupported"
    assert run.detail == "the card cannot compute anything without a connection"


@pytest.mark.parametrize("finding", ["wrong-result", "nan-result"])
def test_a_wrong_number_fails_the_run(matrix, finding):
    run = judged(matrix, checked("fft", "the FFT is off by 1.0e+00", "failed", finding))
    assert (run.status, run.compared) == ("failed", ())
    assert [(found.id, found.severity) for found in run.findings] == [(finding, "error")]


def test_a_known_fault_is_not_hidden_by_something_that_the_card_cannot_compute(matrix):
    log = ("InternalError: libdevice not found at ./libdevice.10.bc",)
    run = judged(matrix, checked("xla", f"{UNCOMPARED}a call of cuOdd", "skipped", log=log))
    assert (run.status, [found.id for found in run.findings]) == ("failed", ["libdevice-missing"])


def test_the_report_names_the_modules_and_estimates_the_rest(matrix, tmp_path):
    lines = [
        f"waiting\t/lib/libtf.so\t{offset}\t\t{size}\t0\t"
        for offset, size in enumerate([10, 20, 3000])
    ]
    lines += ["compiled\t/lib/libtf.so\t0\t_ZN5Eigen4MetaIfEEvT_\t10\t0.5\t"] * 2
    lines += [
        "too-large\t/lib/libtf.so\t1\tSort\t9000000\t20\t",
        "compiled\t\t7f\tfusion\t5\t0.1\t",
        "compi",
    ]
    (tmp_path / "log").write_text("\n".join(lines))
    run = with_modules(
        not_simulated(Simulations(matrix, ["9.0"], None).cards[0], ""),
        read_events(tmp_path / "log"),
    )
    assert list(describe_modules(run)) == [
        "The driver would compile 2 modules from PTX, which took ptxas 0.6 s:",
        "   0.50 s  Meta (libtf.so)",
        "   0.10 s  fusion (made at run time)",
        "Too large to compile in 20 s, and so not judged: Sort (libtf.so), with 9.0 MB of PTX",
        "The run did not need 1 module more with only PTX for this card. "
        "At the same rate, add 2 minutes.",
    ]


def test_the_real_loader_finds_every_generated_function(tmp_path):
    names = [f"cublas{letter}function{number}_v2" for letter in "SDCZ" for number in range(300)]
    (tmp_path / "library.so").write_bytes(
        small_library(soname="libgenerated.so.1", functions=names)
    )
    ctypes.CDLL(tmp_path / "library.so")
    library = ctypes.CDLL("libgenerated.so.1")
    assert {getattr(library, name)() for name in names} == {0}
    assert not hasattr(library, "cublasOther")


def test_a_handled_function_gives_its_name_to_the_handler(tmp_path):
    names = [f"cu{'x' * (number % 50)}{number}" for number in range(700)]
    handler = compile_so(
        tmp_path / "handler.so", "int length(char *name) { return __builtin_strlen(name); }"
    )
    content = small_library(
        soname="libh.so.1",
        needs=[str(handler)],
        functions=names,
        handler="length",
        handled=names[1:],
    )
    (tmp_path / "library.so").write_bytes(content)
    library = ctypes.CDLL(tmp_path / "library.so")
    assert [getattr(library, name)() for name in names] == [0, *map(len, names[1:])]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["audit", "--simulate", "--python", sys.executable], "needs a card"),
        (["audit", "--simulate", "my/image"], "needs a card"),
        (["test", "--simulate", "--host"], "real driver"),
        (["run", "tf2.6-ampere", "--simulate", "--gpus=0"], "use --gpu"),
    ],
)
def test_options_that_do_not_go_together(gpuimg, arguments, message):
    assert message in gpuimg(*arguments, exits=2).stderr


def test_a_replacement_serves_what_was_linked_to_nvidias_versioned_symbols(tmp_path):
    (tmp_path / "versions").write_text("libcudart.so.912 { global: *; };")
    options = [f"-Wl,--version-script={tmp_path}/versions"]
    real = compile_so(
        tmp_path / "libcudart.so.912", "int cudaOdd(void) { return 7; }", options=options
    )
    op = compile_so(tmp_path / "op.so", "int run(void) { return cudaOdd() + 1; }", needs=[real])
    real.write_bytes(small_library(soname=real.name, functions=["cudaOdd"]))
    program = f"import ctypes; print(ctypes.CDLL('{op}').run())"
    assert (
        output_of(sys.executable, "-c", program, env={**os.environ, "LD_PRELOAD": str(real)})
        == "1\n"
    )
