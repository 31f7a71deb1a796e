"""The tests for a real GPU, run on a simulated one."""

import os
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from card import test_kernels_on_card as kernels
from environments import compile_so
from gpuimg.checks.audit.facts import Library, Survey
from gpuimg.checks.simulator.compile import MATHS_LIBRARY, install_simulator
from gpuimg.checks.simulator.events import read_events
from gpuimg.checks.simulator.stage import SimulatedCard, StagedCard
from gpuimg.image.adaptations.bridge.generate import bridge_sources
from gpuimg.matrix.drivers import describe_driver
from gpuimg.payload.elf import ElfFile
from gpuimg.payload.fatbin import containers, start_of
from planted_faults import IN_THE_BRIDGE, with_a_sum_changed
from prepare_card_tests import CURRENT_BY_OLD, module_of_kernel, prepare
from support import ROOT

pytestmark = [pytest.mark.downloads, pytest.mark.xdist_group("simulator")]


@pytest.fixture(scope="module")
def kit(bridge_compiler, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    prepare(folder, bridge_compiler, tmp_path_factory.mktemp("work"))
    return folder


def run_card_tests(kit, folder, variables, *selection):
    """Returns each test's outcome and message."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])  # noqa: PTH120
    environment = os.environ | variables | {"GPUIMG_CARD_KIT": str(kit), "PATH": path}
    options = (
        f"--junit-xml={folder}/results.xml",
        f"--basetemp={folder}/temporary",
        "-p",
        "no:cacheprovider",
    )
    subprocess.run(
        [ROOT / "scripts/check-card", *options, *selection], env=environment, capture_output=True
    )
    cases = ElementTree.parse(folder / "results.xml").iter("testcase")
    return [
        (case[0].tag, case[0].get("message")) if len(case) else ("passed", "") for case in cases
    ]


def test_the_kit_is_small_and_has_the_kernels_that_the_tests_launch(kit, tmp_path):
    assert sum(path.stat().st_size for path in kit.iterdir()) < 10_000_000
    with compile_so(
        tmp_path / "libkernels.so", code=(kit / "kernels-9.0.fatbin").read_bytes()
    ).open("rb") as file:
        elf = ElfFile(file)
        [(_, entries)] = containers(elf)
        [text] = (start_of(elf, entry, entry.size) for entry in entries if entry.kind == "ptx")
    assert [(entry.kind, entry.target) for entry in entries] == [("sass", "9.0"), ("ptx", "7.0")]
    launched = {kernels.ADD_BIAS, kernels.SUM_BY_ATOMICS, kernels.SUM_BY_SHUFFLES}
    assert launched <= set(re.findall(r"\.entry (\w+)", text.decode()))


def test_without_a_card_they_skip_and_say_why(kit, tmp_path):
    outcomes = run_card_tests(kit, tmp_path, {"CUDA_VISIBLE_DEVICES": ""}, "-k", "not instructions")
    assert {(outcome, message.partition(":")[0]) for outcome, message in outcomes} == {
        ("skipped", "needs an NVIDIA GPU")
    }


def library(soname, functions, path=None):
    return Library(
        name=soname.removeprefix("lib").partition(".")[0],
        soname=soname,
        path=path,
        real_path=path,
        error=None,
        timed_out=False,
        needs={},
        copies=(),
        code=None,
        functions=tuple(functions),
    )


@pytest.fixture
def on_simulated_card(cudnn9, matrix, tmp_path):
    """Runs some of the tests with a kit. Returns their outcomes, and the card's events."""
    text = "".join(bridge_sources().values())
    called = {*re.findall(r"CALL\((cu\w+),", text), *re.findall(r"cudnnGetConvolution\w+", text)}
    libraries = [
        library(soname, [name for name in called if name.startswith(soname[3:].split(".")[0])])
        for soname in ("libcublas.so.13", "libcufft.so.12", "libcusolver.so.12")
    ]
    of_cudnn = [name for name in called if name.startswith("cudnn")]
    libraries.append(library("libcudnn.so.9", of_cudnn, str(cudnn9 / "libcudnn.so.9")))
    survey = Survey(
        python=sys.executable,
        python_version="3",
        libraries=tuple(libraries),
        bridges=tuple(libraries),
        versions={"cublas": "13.0"},
    )
    card = SimulatedCard("9.0", describe_driver(matrix.tables, None))
    stage = StagedCard(tmp_path, install_simulator(), survey, card)
    (tmp_path / "machine").mkdir()
    for number, replaced in enumerate(libraries, 1):
        replacement = tmp_path / f"libraries/{MATHS_LIBRARY}.replacement-{number}"
        (tmp_path / "machine" / replaced.soname).symlink_to(replacement)
    variables = stage.variables() | {"LD_LIBRARY_PATH": str(tmp_path / "machine")}

    def run(kit, *selection):
        with stage.serving():
            outcomes = run_card_tests(kit, tmp_path, variables, *selection)
        return outcomes, read_events(stage.log)

    return run


def test_the_bridge_and_its_kernels_pass_on_a_simulated_card(kit, on_simulated_card):
    outcomes, events = on_simulated_card(kit, "-k", "not instructions")
    assert len(outcomes) > 30
    assert set(outcomes) == {("passed", "")}
    # The old runtime got as far as the driver, which took the machine code and compiled nothing.
    assert [event.kind for event in events.all] == ["launched"]


def test_each_instruction_is_right_on_a_simulated_card(on_simulated_card, tmp_path):
    outcomes, events = on_simulated_card(tmp_path, "-k", "instructions")
    assert len(outcomes) > 80
    assert set(outcomes) == {("passed", "")}
    assert {event.kind for event in events.all} == {"compiled", "launched"}


def causes(outcomes):
    return {(outcome, message.partition(": off by")[0]) for outcome, message in outcomes}


@pytest.mark.parametrize("fault", IN_THE_BRIDGE.values(), ids=IN_THE_BRIDGE)
def test_a_fault_in_the_bridge_gives_wrong_numbers(
    kit, bridge_compiler, on_simulated_card, tmp_path, fault
):
    spoilt = shutil.copytree(kit, tmp_path / "spoilt")
    bridge_compiler.compile(spoilt, fault.pick_library(CURRENT_BY_OLD), fault)
    outcomes, _ = on_simulated_card(spoilt, "-k", fault.card_test)
    assert causes(outcomes) == {("failure", "AssertionError: wrong numbers")}


def test_one_changed_instruction_gives_wrong_numbers(kit, make, on_simulated_card, tmp_path):
    spoilt = shutil.copytree(kit, tmp_path / "spoilt")
    fatbin = spoilt / "kernels-9.0.fatbin"
    module = module_of_kernel(compile_so(tmp_path / "libkernels.so", code=fatbin.read_bytes()))
    fatbin.write_bytes(with_a_sum_changed(module, kernels.ADD_BIAS, make))
    outcomes, _ = on_simulated_card(spoilt, "-k", "plain_kernel")
    assert causes(outcomes) == {("failure", "AssertionError: wrong numbers")}
