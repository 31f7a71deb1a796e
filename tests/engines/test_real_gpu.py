"""gpuimg's own tests on this machine's GPU, if it has one."""

import ctypes.util

import pytest

from gpuimg.host import detect_host
from support import Gpuimg

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(
        not detect_host().cards, reason=f"needs an NVIDIA GPU: {detect_host().problem}"
    ),
]


def test_the_cuda_step_passes_on_this_machine():
    if not ctypes.util.find_library("cudnn"):
        pytest.skip("needs cuBLAS and cuDNN on this machine")
    assert [check["status"] for check in Gpuimg().json("test", "--host")["checks"]] == [
        "passed"
    ] * 3


@pytest.mark.engine
@pytest.mark.slow
def test_a_stock_stack_passes_on_this_machines_gpu(docker):
    targets = Gpuimg().json("list", "--base=scratch", "--gpu", detect_host().cards[0].capability)[
        "targets"
    ]
    if not targets:
        pytest.skip("no stock stack fits this GPU and driver")
    [image] = Gpuimg().json("build", targets[-1]["target"], "--require-gpu")["images"]
    assert image["evidence"] == "gpu-tested"
