"""On Ada every target has a cuFFT that knows the card, and other GPUs keep their stacks."""

import pytest

from environments import Environment
from gpuimg.image.render import render_dockerfile
from gpuimg.locking.lock import read_lock
from gpuimg.matrix.values import at_least
from support import ROOT

SERIES = ["2.4", "2.5", "2.6", "2.7", "2.8", "2.9", "2.10", "2.11"]


@pytest.mark.parametrize("driver", ["any", "520.56.06", "535.104.05"])
@pytest.mark.parametrize("options", [[], ["--base=scratch"], ["--allow-jit"]])
def test_every_series_runs_there_on_cuda_11_8_or_later(gpuimg, options, driver):
    targets = gpuimg.json("list", "--gpu=4090", f"--driver={driver}", *options)["targets"]
    listed = {target["target"].partition("-")[0].removeprefix("tf") for target in targets}
    assert set(SERIES) <= listed
    assert [target["target"] for target in targets if not at_least(target["cuda"], "11.8")] == []


@pytest.mark.parametrize("series", SERIES)
@pytest.mark.parametrize(
    ("suffix", "base"), [("", "cuda"), ("-devel", "cuda"), ("-scratch", "scratch")]
)
def test_a_target_keeps_its_name_and_its_kind_of_base(gpuimg, series, suffix, base):
    name = f"tf{series}-ada{suffix}"
    answer = gpuimg.json("resolve", name)
    assert answer["target"] == name
    assert answer["base"] == base
    assert answer["cuda"] == "11.8.0"
    assert answer["variant"] == "stock"


def test_an_ngc_release_with_the_faulty_cufft_is_refused(gpuimg):
    refusal = gpuimg("resolve", "tf1.15", "--gpu=4090", "--base=ngc22.08", exits=3).stderr
    assert "Why: cuFFT" in refusal
    assert "Try: tf1.15-sm89 " in refusal


@pytest.mark.parametrize(
    ("name", "stack"),
    [
        ("tf2.4-ampere", "tf2.4-ngc21.05"),
        ("tf2.4-ampere-scratch", "tf2.4-scratch-stock11.2"),
        ("tf2.6-ampere", "tf2.6-cuda"),
        ("tf2.6-hopper-jit", "tf2.6-scratch-stock11.8"),
        ("tf2.10-hopper-jit", "tf2.10-ngc22.12"),
    ],
)
def test_other_gpus_keep_their_stacks(gpuimg, name, stack):
    assert gpuimg.json("resolve", name)["stack"] == stack


def test_an_older_lock_still_serves_and_names_the_way_on(gpuimg):
    result = gpuimg("resolve", "tf2.6-ada", "--lock", ROOT / "locks/tf2.6-cuda.lock")
    assert "CUDA 11.2.2" in result.stdout
    assert "cuFFT" in result.stderr
    assert "run `gpuimg lock tf2.6-ada --out FILE`" in result.stderr


def test_cufft_is_not_blamed_for_another_failure(gpuimg, tmp_path):
    log = tmp_path / "run.log"
    log.write_text(
        "TensorFlow version: 2.10.1\n"
        "Created device /device:GPU:0 -> device: 0, name: NVIDIA GeForce RTX 4090, "
        "compute capability: 8.9\n"
        "Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR\n"
    )
    findings = gpuimg.json("diagnose", log, exits=None)["findings"]
    assert findings
    assert "cuFFT" not in str(findings)


def test_on_a_base_the_older_names_lead_to_cuda_11_8():
    dockerfile = render_dockerfile(read_lock(ROOT / "locks/tf2.4-cuda-stock11.8.lock"))
    assert "ln -s cuda /usr/local/cuda-11.0 " in dockerfile
    assert "ln -s /usr/local/cuda/lib64/libcusolver.so /usr/lib/libcusolver.so.10 " in dockerfile


def test_the_audit_warns_of_an_old_cufft(gpuimg, tmp_path):
    findings = Environment(tmp_path, gpuimg).audit("--gpu=4090", verdict="native")["findings"]
    [finding] = [finding for finding in findings if "cuFFT" in finding["message"]]
    assert finding["severity"] == "warning"
    assert "`gpuimg build tf2.6-sm89`" in finding["fix"]
