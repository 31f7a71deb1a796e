"""The ctypes step by itself, against a stand-in driver, cuBLAS and cuDNN."""

from xml.etree import ElementTree

import pytest


@pytest.fixture
def on_stand_in(gpuimg, stand_in_cuda):
    return gpuimg.with_environment(
        LD_LIBRARY_PATH=f"{stand_in_cuda}:{gpuimg.environment['LD_LIBRARY_PATH']}"
    )


def test_sound_libraries_pass(on_stand_in):
    checks = on_stand_in.json("test", "--host")["checks"]
    assert [(check["layer"], check["status"]) for check in checks] == [
        ("driver", "passed"),
        ("cuBLAS", "passed"),
        ("cuDNN", "passed"),
    ]
    assert checks[0]["detail"] == "Stand-in, capability 7.5, driver for CUDA 12.4"


@pytest.mark.parametrize(
    ("fault", "layer", "finding", "detail"),
    [
        ("no-device", "driver", "driver-not-loaded", "cuInit returned CUDA_ERROR_NO_DEVICE"),
        ("cublas-wrong", "cuBLAS", "wrong-result", "is off by"),
        ("cublas-no-memory", "cuBLAS", "gpu-memory", "CUBLAS_STATUS_ALLOC_FAILED"),
        ("cublas-hang", "cuBLAS", "ptx-jit-stall", "no answer in 5 s"),
        ("cudnn-nan", "cuDNN", "nan-result", "NaN"),
        ("cudnn-other-gpu", "cuDNN", "unsupported-gpu-arch", "CUDNN_STATUS_ARCH_MISMATCH"),
        ("cudnn-crash", "cuDNN", "smoke-test-error", "died with SIGSEGV"),
    ],
)
def test_a_failure_names_its_layer(on_stand_in, tmp_path, fault, layer, finding, detail):
    faulty = on_stand_in.with_environment(STAND_IN_FAULT=fault)
    junit = tmp_path / "junit.xml"
    answer = faulty.json("test", "--host", "--stall-limit", 5, "--junit", junit, exits=1)
    [found] = answer["findings"]
    assert found["id"] == finding
    assert f"in the {layer} layer" in found["message"]
    assert detail in found["message"]
    report = ElementTree.parse(junit)
    assert report.find("testsuite").get("failures") == "1"
    assert report.find(f".//testcase[@classname='host.{layer}']/failure").get("type") == finding
