"""Real TensorFlow 2.20 on simulated cards."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

# They need no Docker, so they can always run beside the other engine tests.
pytestmark = [pytest.mark.engine, pytest.mark.xdist_group("simulator")]

TARGET = "tf2.20-hopper-scratch"
# Keras 3 has XLA compile the step, which gathers it into a CUDA graph and launches that again.
TRAIN = """
import numpy as np, tensorflow as tf
def losses(device):
    with tf.device(device):
        tf.keras.utils.set_random_seed(0)
        layers = [tf.keras.layers.Dense(4, "tanh"), tf.keras.layers.Dense(1)]
        model = tf.keras.Sequential([tf.keras.Input([3]), *layers])
        model.compile("adam", "mse", jit_compile=device == "GPU")
        assert device in model.weights[0].value.device
        return [model.train_on_batch(x, x[:, :1] ** 2) for x in np.random.rand(4, 8, 3)]
print(np.allclose(losses("GPU"), losses("CPU"), rtol=1e-2, atol=0))
"""


@pytest.fixture(scope="module")
def built(podman):
    [image] = podman.gpuimg.json("build", TARGET)["images"]
    return image


def errors(answer):
    return [finding for finding in answer["findings"] if finding["severity"] == "error"]


def test_a_build_runs_the_gpu_branch_and_gains_no_evidence_from_it(podman, built):
    [run] = built["simulation"]
    assert run["capability"] == "9.0"
    assert run["status"] == "passed"
    assert len(run["compared"]) + len(run["uncompared"]) == 17
    assert set(run["uncompared"]) <= {"xla-matmul-half"}  # Triton uses Hopper's own instructions
    assert (built["evidence"], built["gpu"]) == ("cpu-tested", None)
    assert json.loads(Path(built["receipt"]).read_text())["simulation"] == [run]
    cast = next(module for module in run["modules"] if module["kernel"].startswith("Cast_GPU"))
    assert cast["library"] == "libtensorflow_cc.so.2"
    assert cast["outcome"] == "compiled"
    assert cast["seconds"] > 0
    assert (
        podman.shell(built["id"], "find / -xdev -iname '*gpuimg-simul*'; echo $LD_PRELOAD") == "\n"
    )


def test_an_unchanged_build_simulates_nothing(podman, built):
    result = podman.gpuimg("build", TARGET)
    assert "Nothing has changed" in result.stderr
    assert "Trying a simulated card" not in result.stderr


def test_on_an_rtx_5090_it_fails_as_users_report(podman, built):
    """github.com/tensorflow/tensorflow/issues/99592"""
    answer = podman.gpuimg.json("audit", TARGET, "--simulate", "--gpu", "RTX 5090", exits=1)
    [run] = answer["simulation"]
    assert (answer["verdict"], run["capability"], run["status"]) == ("broken", "12.0", "failed")
    evidence = "\n".join(errors(run)[0]["evidence"])
    assert "'cuModuleLoadData(&module, data)' failed with 'CUDA_ERROR_INVALID_PTX'" in evidence
    call = "cuModuleGetFunction(&function, module, kernel_name)"
    assert f"'{call}' failed with 'CUDA_ERROR_INVALID_HANDLE'" in evidence
    assert run["unused_modules"] > 100


def test_a_driver_that_is_too_old_fails_the_test_but_costs_the_image_nothing(
    podman, built, tmp_path
):
    options = "--simulate", "--driver=535", f"--junit={tmp_path}/junit.xml"
    [image] = podman.gpuimg.json("test", TARGET, *options, exits=1)["images"]
    assert "PTX 8.5, and driver 535.54.03 compiles up to 8.2" in errors(image)[0]["evidence"][0]
    [failure] = ElementTree.parse(tmp_path / "junit.xml").iter("failure")
    assert failure.get("type") == "driver-too-old"
    assert podman.gpuimg.json("receipts", TARGET)["images"][0]["evidence"] == "cpu-tested"


def causes_once_spoilt(podman, folder, image, spoiler, capability):
    (folder / "Dockerfile").write_text(f"FROM {image['tag']}\n{spoiler}\nUSER 12345\n")
    podman.ask("build", "--network=none", "--tag=gpuimg-test/spoilt", folder)
    [run] = podman.gpuimg.json(
        "audit", "gpuimg-test/spoilt", "--simulate", "--gpu", capability, exits=1
    )["simulation"]
    podman.ask("rmi", "gpuimg-test/spoilt")
    return run["status"], [finding["id"] for finding in errors(run)]


def test_a_missing_libdevice_is_diagnosed(podman, built, tmp_path):
    spoiler = "RUN rm -r /usr/local/cuda/nvvm"
    assert causes_once_spoilt(podman, tmp_path, built, spoiler, "9.0") == (
        "failed",
        ["libdevice-missing"],
    )


def test_the_repaired_wheel_passes_on_an_rtx_5090_but_not_with_an_older_ptxas(
    podman, built, tmp_path
):
    [repaired] = podman.gpuimg.json("build", "tf2.20-sm120-jit")["images"]
    assert [(run["status"], run["findings"]) for run in repaired["simulation"]] == [("passed", [])]
    spoiler = f"COPY --from={built['tag']} /usr/local/cuda/bin/ptxas /usr/local/cuda/bin/"
    assert causes_once_spoilt(podman, tmp_path, repaired, spoiler, "12.0") == (
        "failed",
        ["ptxas-missing"],
    )
    podman.ask("rmi", repaired["tag"])


def test_the_users_own_program_gets_the_cpus_losses(podman, built, tmp_path):
    result = podman.gpuimg(
        "run", TARGET, "--simulate", "--gpu=a100", "--", "python", "-c", TRAIN, cwd=tmp_path
    )
    assert result.stdout == "True\n"
    assert "It is no GPU" in result.stderr.partition("tensorflow/")[0]
    assert "computed all that the command asked" in result.stderr
