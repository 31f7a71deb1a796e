import ctypes.util
import os
import shutil

import pytest
from hypothesis import settings

from bridge_tools import BridgeCompiler
from gpuimg.locking.fetch import fetch, unpacked
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.store import tool_packages
from gpuimg.matrix.load import load_matrix
from real_code import Maker
from support import Gpuimg, compile_library, free_port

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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    engine_tests = [item for item in items if item.get_closest_marker("engine")]
    for (
        item
    ) in engine_tests:  # they share images and count containers, so one process runs them all
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group("engine"))
    chosen_by_hand = config.args_source == config.ArgsSource.ARGS or config.option.keyword
    if not (config.getoption("--all") or chosen_by_hand or config.option.markexpr != "not slow"):
        left_out = [item for item in engine_tests if not item.get_closest_marker("quick")]
        left_out += [item for item in items if item.get_closest_marker("downloads")]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    excused = item.get_closest_marker("gpu") or not item.get_closest_marker("engine")
    if report.skipped and item.config.getoption("--no-engine-skips") and not excused:
        report.outcome, report.longrepr = (
            "failed",
            f"an engine test may not skip: {report.longrepr[2]}",
        )
    return report


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """Keeps the tests away from the user's cache and settings."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPUIMG_CACHE", str(folder))
        patch.setenv("GPUIMG_CONFIG", os.devnull)
        for name in (
            "GPUIMG_ENGINE",
            "GPUIMG_BASE_MIRROR",
            "GPUIMG_REGISTRY",
            "CUDA_VISIBLE_DEVICES",
        ):
            patch.delenv(name, raising=False)
        yield folder


@pytest.fixture(scope="session")
def matrix():
    return load_matrix()


@pytest.fixture(scope="session")
def gpuimg(tmp_path_factory):
    """The command on a machine with no driver, whatever this one has; `with_cards` gives it stand-in cards."""
    folder = tmp_path_factory.mktemp("nvml")
    compile_library("nvml.c", folder / "libnvidia-ml.so.1")
    ctypes.CDLL(folder / "libnvidia-ml.so.1")  # from now on this process finds it by its name
    search_path = os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))
    return Gpuimg({"LD_LIBRARY_PATH": search_path})


@pytest.fixture(scope="session")
def stand_in_cuda(tmp_path_factory):
    """A folder with the stand-in driver, cuBLAS and cuDNN, under each name that the tests meet."""
    folder = tmp_path_factory.mktemp("cuda")
    compile_library("cuda.c", folder / "libcuda.so.1")
    names = {"libcublas.so", "libcublas.so.10.0", "libcudnn.so", "libcudnn.so.7"}
    for name in names | set(filter(None, map(ctypes.util.find_library, ["cublas", "cudnn"]))):
        (folder / name).symlink_to("libcuda.so.1")
    return folder


@pytest.fixture(scope="session")
def nvcc_tools(tmp_path_factory):
    [package] = (
        package for package in tool_packages("simulator") if package.name == "cuda-nvcc-tools"
    )
    fetch([package], Indexes())
    with unpacked(package) as folder:
        return shutil.copytree(folder / "bin", tmp_path_factory.mktemp("nvcc") / "bin")


@pytest.fixture(scope="session")
def bridge_compiler(tmp_path_factory):
    return BridgeCompiler(tmp_path_factory.mktemp("bridge"))


@pytest.fixture
def make(nvcc_tools, tmp_path):
    return Maker(nvcc_tools, tmp_path)


@pytest.fixture
def closed_port():
    return free_port()
