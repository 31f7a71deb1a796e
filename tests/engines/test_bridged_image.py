"""The README's first command, on a machine that cannot reach NVIDIA's base."""

import shutil

import pytest

from bridge_tools import LOCK
from planted_faults import IN_THE_BRIDGE, with_a_sum_changed
from prepare_card_tests import module_of_kernel
from support import ROOT

pytestmark = [pytest.mark.engine, pytest.mark.xdist_group("simulator")]

TARGET = "tf1.15-ampere"
LIBRARIES = "/usr/local/cuda/lib64"
KERNELS = (
    "/opt/conda/lib/python3.7/site-packages/tensorflow_core/python/_pywrap_tensorflow_internal.so"
)
# On a GPU, TensorFlow moves a convolution's channels first, so its bias takes this kernel.
ADD_BIAS = "_ZN10tensorflow14BiasNCHWKernelIfE"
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
        (run["capability"], run["status"], len(run["compared"]), run["uncompared"], run["modules"])
        for run in built["simulation"]
    ]
    assert runs == [(capability, "passed", 18, {}, []) for capability in ("8.0", "8.6")]
    assert [finding["id"] for finding in built["findings"]] == ["multi-gpu-failure"]
    assert built["size"] < 5_000_000_000
    script = "find / -xdev ! -type d -name '*gcc' -o -name cudnn.h; echo $NVIDIA_TF32_OVERRIDE"
    assert podman.shell(built["id"], script) == "0\n"


def test_the_typed_name_runs_it_and_still_resolves_to_ngc(gpuimg_without_ngc, built, tmp_path):
    result = gpuimg_without_ngc(
        "run", TARGET, "--simulate", "--", "python", "-c", TRAIN, cwd=tmp_path
    )
    assert result.stdout == "1.15.5 Tensor libcufft.so.10.0\n"
    assert f"Using {TARGET}-bridged" in result.stderr
    assert gpuimg_without_ngc.json("resolve", TARGET)["base"] == "ngc"
    gpuimg_without_ngc("build", TARGET, "--base=ngc", exits=4)


def test_each_call_of_a_library_gives_the_cpus_numbers(gpuimg_without_ngc, built, tmp_path):
    program = shutil.copy(ROOT / "tests/library_calls.py", tmp_path / "calls.py")
    result = gpuimg_without_ngc(
        "run", TARGET, "--simulate", "--", "python", program.name, cwd=tmp_path
    )
    lines = result.stdout.splitlines()
    assert len(lines) > 30
    assert [line for line in lines if not line.endswith(" right")] == []
    assert "The simulated card computed all that the command asked of it." in result.stderr


def failure_with(podman, built, folder):
    """Return why a simulation fails once the files under root/ are put into the image."""
    (folder / "Dockerfile").write_text(f"FROM {built['tag']}\nCOPY root /\n")
    podman.ask("build", "--network=none", "--tag=gpuimg-test/spoilt", folder)
    answer = podman.gpuimg.json("audit", "gpuimg-test/spoilt", "--simulate", "--gpu=8.6", exits=1)
    podman.ask("rmi", "gpuimg-test/spoilt")
    [run] = answer["simulation"]
    return run["status"], run["detail"], [finding["id"] for finding in run["findings"]]


# tests/test_card_kit.py plants the same faults in every run, without an image.
@pytest.mark.slow
@pytest.mark.parametrize("fault", IN_THE_BRIDGE.values(), ids=IN_THE_BRIDGE)
def test_the_smoke_test_catches_a_fault_in_the_bridge(
    podman, built, bridge_compiler, tmp_path, fault
):
    pairs = {library.old: library.current for library in LOCK.stack.bridge.libraries}
    bridge_compiler.compile(tmp_path / f"root{LIBRARIES}", fault.pick_library(pairs), fault)
    detail = f"the check {fault.check} got wrong numbers"
    assert failure_with(podman, built, tmp_path) == ("failed", detail, ["wrong-result"])


@pytest.mark.slow
def test_the_smoke_test_catches_one_changed_instruction(podman, built, make, tmp_path):
    library = tmp_path / f"root{KERNELS}"
    library.parent.mkdir(parents=True)
    container = podman.ask("create", built["tag"]).strip()
    podman.ask("cp", f"{container}:{KERNELS}", library)
    podman.ask("rm", container)
    module = module_of_kernel(library)
    with library.open("r+b") as file:
        file.seek(module.place.offset)
        file.write(with_a_sum_changed(module, ADD_BIAS, make).ljust(module.place.size, b"\0"))
    detail = "the check conv2d-fit got wrong numbers"
    assert failure_with(podman, built, tmp_path) == ("failed", detail, ["wrong-result"])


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
