"""The README's first command, on a machine that cannot reach NVIDIA's base."""

import pytest

pytestmark = [pytest.mark.engine, pytest.mark.xdist_group("simulator")]

TARGET = "tf1.15-ampere"
LIBRARIES = "/usr/local/cuda/lib64"
# It also prints which cuFFT was loaded. The simulation replaces the current one, and must leave the
# bridge in place.
TRAIN = """
import numpy as np, tensorflow as tf
x = tf.placeholder(tf.float32, (6, 2, 4))
y, _ = tf.contrib.cudnn_rnn.CudnnGRU(1, 8)(x)
with tf.Session() as session:
    session.run(tf.signal.irfft(tf.signal.rfft(x)), {x: np.ones((6, 2, 4))})
loaded = {line.split("/")[-1].strip() for line in open("/proc/self/maps") if "/libcufft" in line}
print(tf.__version__, type(y).__name__, *loaded)
"""


@pytest.fixture(scope="module")
def gpuimg_without_ngc(podman):
    return podman.gpuimg.with_environment(GPUIMG_BASE_MIRROR="127.0.0.1:9")


@pytest.fixture(scope="module")
def built(podman, gpuimg_without_ngc):
    [image] = gpuimg_without_ngc.json("build", TARGET)["images"]
    yield image
    podman.ask("rmi", image["tag"])


def test_it_is_built_from_public_packages_and_passes_on_simulated_cards(podman, built):
    assert built["tag"] == f"gpuimg:{TARGET}-bridged"
    assert built["evidence"] == "cpu-tested"
    assert built["verdict"] == "native"
    runs = [
        (run["capability"], run["status"], run["detail"][:13], run.get("modules", []))
        for run in built["simulation"]
    ]
    assert runs == [(capability, "passed", "20 checks ran", []) for capability in ("8.0", "8.6")]
    assert [finding["id"] for finding in built["findings"]] == ["multi-gpu-failure"]
    assert built["size"] < 5_000_000_000
    assert (
        podman.shell(
            built["id"], "find / -xdev -name '*gcc' -o -name cudnn.h; echo $NVIDIA_TF32_OVERRIDE"
        )
        == "0\n"
    )


def test_the_typed_name_runs_it_and_still_resolves_to_ngc(gpuimg_without_ngc, built, tmp_path):
    result = gpuimg_without_ngc(
        "run", TARGET, "--simulate", "--", "python", "-c", TRAIN, cwd=tmp_path
    )
    assert result.stdout == "1.15.5 Tensor libcufft.so.10.0\n"
    assert f"Using {TARGET}-bridged" in result.stderr
    assert gpuimg_without_ngc.json("resolve", TARGET)["base"] == "ngc"
    gpuimg_without_ngc("build", TARGET, "--base=ngc", exits=4)


def test_the_audit_judges_the_libraries_behind_the_bridge(gpuimg_without_ngc, built):
    answer = gpuimg_without_ngc.json("audit", TARGET, "--driver=470.103.01", exits=1)
    assert (answer["cuda"], answer["cudnn"]) == ("12.9", "9.10.2")
    assert [finding["id"] for finding in answer["findings"] if finding["severity"] == "error"] == [
        "driver-too-old"
    ]
    verdicts = gpuimg_without_ngc.json("audit", TARGET)["verdicts"]
    assert [verdicts[family] for family in ("ampere", "ada", "hopper")] == [
        "native",
        "native",
        "jit",
    ]


def test_the_audit_names_a_library_that_the_bridge_misses(podman, built, tmp_path):
    (tmp_path / "Dockerfile").write_text(
        f"FROM {built['tag']}\nRUN rm {LIBRARIES}/libcufft.so.11\n"
    )
    podman.ask("build", "--network=none", "--tag=gpuimg-test/spoilt", tmp_path)
    findings = podman.gpuimg.json("audit", "gpuimg-test/spoilt", "--gpu=ampere", exits=1)[
        "findings"
    ]
    podman.ask("rmi", "gpuimg-test/spoilt")
    assert findings[0]["id"] == "missing-cuda-library"
    assert findings[0]["evidence"] == ["libcufft.so.11, which the bridge needs"]
