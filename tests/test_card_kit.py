"""The tests for a real GPU, as far as they can be tried without one."""

import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from card import test_kernels_on_card as kernels
from environments import compile_so
from gpuimg.checks.audit.facts import Survey
from gpuimg.checks.simulator.compile import MATHS_LIBRARY, install_simulator
from gpuimg.checks.simulator.events import read_events
from gpuimg.checks.simulator.stage import SimulatedCard, StagedCard
from gpuimg.image.adaptations.bridge.generate import bridge_sources
from gpuimg.matrix.drivers import describe_driver
from gpuimg.payload.elf import ElfFile
from gpuimg.payload.elf_writer import small_library
from gpuimg.payload.fatbin import containers, start_of
from prepare_card_tests import prepare
from support import ROOT

pytestmark = [pytest.mark.downloads, pytest.mark.xdist_group("simulator")]


@pytest.fixture(scope="module")
def kit(bridge_compiler, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    prepare(folder, bridge_compiler, tmp_path_factory.mktemp("work"))
    return folder


def run_card_tests(kit, folder, variables):
    """Returns each test's outcome and message."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])  # noqa: PTH120
    environment = os.environ | variables | {"GPUIMG_CARD_KIT": str(kit), "PATH": path}
    options = (
        f"--junit-xml={folder}/results.xml",
        f"--basetemp={folder}/temporary",
        "-p",
        "no:cacheprovider",
    )
    subprocess.run([ROOT / "scripts/check-card", *options], env=environment, capture_output=True)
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
    outcomes = run_card_tests(kit, tmp_path, {"CUDA_VISIBLE_DEVICES": ""})
    assert {(outcome, message.partition(":")[0]) for outcome, message in outcomes} == {
        ("skipped", "needs an NVIDIA GPU")
    }


def test_on_a_card_that_computes_nothing_each_gets_to_its_numbers_and_fails_there(
    kit, matrix, tmp_path
):
    simulator = install_simulator()
    libraries = tmp_path / "machine"
    card = SimulatedCard("9.0", describe_driver(matrix.tables, None))
    stage = StagedCard(tmp_path, simulator, Survey(python=sys.executable, python_version="3"), card)
    libraries.mkdir()
    (libraries / MATHS_LIBRARY).symlink_to(simulator.folder / MATHS_LIBRARY)
    text = "".join(bridge_sources().values())
    called = {*re.findall(r"CALL\((cu\w+),", text), *re.findall(r"cudnnGetConvolution\w+", text)}
    for soname in ("libcublas.so.13", "libcudnn.so.9", "libcufft.so.12", "libcusolver.so.12"):
        functions = sorted(called - simulator.own_functions())
        (libraries / soname).write_bytes(
            small_library(soname=soname, needs=MATHS_LIBRARY, functions=functions)
        )

    outcomes = run_card_tests(
        kit, tmp_path, stage.variables() | {"LD_LIBRARY_PATH": str(libraries)}
    )
    assert len(outcomes) > 30
    assert {(outcome, message.partition(": off by")[0]) for outcome, message in outcomes} == {
        ("failure", "AssertionError: wrong numbers")
    }
    # The old runtime got as far as the driver, which took the machine code and compiled nothing.
    assert [event.kind for event in read_events(stage.log).all] == ["launched"]
