"""The options of a test run, its groups of tests, and the fixtures that any test may use."""

import ctypes.util
import os
import re
import shutil
import subprocess
import sys

import pytest
from hypothesis import settings

from bridge_tools import BridgeCompiler, fetched, unzip
from gpuimg.checks.audit.facts import Survey
from gpuimg.checks.simulator.compile import install_simulator
from gpuimg.checks.simulator.events import read_events
from gpuimg.checks.simulator.stage import SimulatedCard, StagedCard
from gpuimg.locking.fetch import fetch, unpacked
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.store import tool_packages
from gpuimg.matrix.drivers import describe_driver
from gpuimg.matrix.load import load_matrix
from real_code import GpuCodeMaker
from support import Gpuimg, compile_stand_in, free_port

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--all", action="store_true", help="Also run the long tests, but for those marked `slow`."
    )
    parser.addoption(
        "--no-engine-skips", action="store_true", help="Fail an engine test that would be skipped."
    )
    parser.addoption(
        "--private-docker",
        action="store_true",
        help="Start a Docker for each worker, in place of the machine's. It needs root.",
    )


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("engine") and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(_engine_group(item)))

    is_chosen_by_hand = (
        config.args_source == config.ArgsSource.ARGS
        or config.option.keyword
        or config.option.markexpr != "not slow"
    )
    if not (config.getoption("--all") or is_chosen_by_hand):
        config.hook.pytest_deselected(items=[item for item in items if _is_long(item)])
        items[:] = [item for item in items if not _is_long(item)]


def _engine_group(item):
    """Return the name of an engine test's group, all of which runs in one worker.

    Each worker has its own cache and Podman, so tests that need the same images belong together.
    Those with the largest images name their group, "simulator", themselves.
    """
    if not item.config.getoption("--private-docker"):
        return "docker"  # tests move tags and count containers, so only one may run at a time
    if "first_build" in item.fixturenames:
        return "tf1.15"
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    engine = parameters.get("bench") or parameters.get("toolkit")
    if engine:
        return engine
    return "podman" if "podman" in item.fixturenames else "docker"


def _is_long(item):
    if item.get_closest_marker("engine"):
        return not item.get_closest_marker("quick")
    return bool(item.get_closest_marker("downloads"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    may_skip = item.get_closest_marker("gpu") or not item.get_closest_marker("engine")
    if report.skipped and item.config.getoption("--no-engine-skips") and not may_skip:
        report.outcome = "failed"
        report.longrepr = f"an engine test may not skip: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """A cache of the tests' own. They also ignore the user's settings."""
    folder = tmp_path_factory.mktemp("cache")
    unset = ("GPUIMG_ENGINE", "GPUIMG_BASE_MIRROR", "GPUIMG_REGISTRY", "CUDA_VISIBLE_DEVICES")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPUIMG_CACHE", str(folder))
        patch.setenv("GPUIMG_CONFIG", os.devnull)
        for name in unset:
            patch.delenv(name, raising=False)
        yield folder
    # These are gigabytes, and pytest keeps the folders of its last three runs.
    shutil.rmtree(folder / "packages", ignore_errors=True)


@pytest.fixture(scope="session")
def matrix():
    return load_matrix()


@pytest.fixture(scope="session")
def gpuimg(tmp_path_factory):
    """The command, on a machine with no driver whatever this one has. See `with_cards`."""
    folder = tmp_path_factory.mktemp("nvml")
    compile_stand_in("nvml.c", folder / "libnvidia-ml.so.1")
    ctypes.CDLL(folder / "libnvidia-ml.so.1")  # from now on this process finds it by its name
    search_path = os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))
    return Gpuimg({"LD_LIBRARY_PATH": search_path})


@pytest.fixture(scope="session")
def stand_in_cuda(tmp_path_factory):
    """A folder with the stand-in driver, cuBLAS and cuDNN, under each name that the tests meet."""
    folder = tmp_path_factory.mktemp("cuda")
    compile_stand_in("cuda.c", folder / "libcuda.so.1")
    names = {"libcublas.so", "libcublas.so.10.0", "libcudnn.so", "libcudnn.so.7"}
    for name in names | set(filter(None, map(ctypes.util.find_library, ["cublas", "cudnn"]))):
        (folder / name).symlink_to("libcuda.so.1")
    return folder


@pytest.fixture(scope="session")
def nvcc_tools(tmp_path_factory):
    """The folder that holds NVIDIA's ptxas and fatbinary."""
    [package] = (
        package for package in tool_packages("simulator") if package.name == "cuda-nvcc-tools"
    )
    fetch([package], Indexes())
    with unpacked(package) as folder:
        return shutil.copytree(folder / "bin", tmp_path_factory.mktemp("nvcc") / "bin")


@pytest.fixture(scope="session")
def bridge_compiler(tmp_path_factory):
    return BridgeCompiler(tmp_path_factory.mktemp("bridge"))


@pytest.fixture(scope="session")
def cudnn9(tmp_path_factory):
    """A folder with those parts of the real cuDNN 9 that keep descriptors."""
    folder = tmp_path_factory.mktemp("cudnn9")
    parts = re.compile(r"libcudnn(_graph|_ops|_cnn|_adv)?\.so")
    yield unzip(fetched("nvidia-cudnn-cu12"), folder, parts)[0].parent
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def simulator():
    return install_simulator()


@pytest.fixture
def on_card(simulator, matrix, tmp_path_factory):
    """Runs Python on a simulated card, and returns what it printed and the card's events."""

    def run(capability, *arguments, driver=None, cuda="12.2", tensorflow=None):
        card = SimulatedCard(capability, describe_driver(matrix.tables, driver))
        survey = Survey(
            python=sys.executable,
            python_version="3",
            versions={"cudart": cuda},
            tensorflow=tensorflow,
        )
        stage = StagedCard(tmp_path_factory.mktemp("stage"), simulator, survey, card)
        environment = os.environ | stage.variables()
        with stage.serving():
            result = subprocess.run(
                [sys.executable, *arguments], env=environment, stdout=subprocess.PIPE, text=True
            )
        return result.stdout.strip(), read_events(stage.log)

    return run


@pytest.fixture
def make(nvcc_tools, tmp_path):
    """Makes real GPU code: a fat binary when it is called, or bare `machine_code`."""
    return GpuCodeMaker(nvcc_tools, tmp_path)


@pytest.fixture
def closed_port():
    return free_port()
