"""The smoke test in an image with real TensorFlow: passing, and failing in each way it must."""

import json
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from gpuimg.checks.smoke import SmokeTest
from gpuimg.engine.docker import Docker
from gpuimg.matrix.gpus import Card, Host
from gpuimg.matrix.request import Flags, parse_request
from gpuimg.matrix.resolve import resolve
from support import STAND_INS, output_of

pytestmark = pytest.mark.engine

WORKLOAD = [
    "matmul",
    "matmul-half",
    "conv1d-width-3",
    "conv1d-width-4",
    "conv1d-width-5",
    "batch-norm",
    "fft",
    "cholesky",
    "eager",
    "xla",
    "xla-matmul-half",
    "training",
    "conv2d-fit",
    "lstm-fit",
    "keras-fit",
]


def run_with_payload(docker, image, program, *options):
    """The program can import gpuimg_payload, from the image's self-test."""
    script = 'cd /usr/local/lib/gpuimg && python -B -c "$PROGRAM"'
    return docker.shell(image["id"], script, f"--env=PROGRAM={program}", *options)


def test_tf115_turing_is_built_tested_and_tagged(docker, tf115):
    image = docker.engine.inspect("gpuimg:tf1.15-turing")
    assert tf115["tag"] == "gpuimg:tf1.15-turing"
    assert tf115["id"] == image.id
    assert tf115["size"] == image.size
    receipt = json.loads(Path(tf115["receipt"]).read_text())
    assert receipt["version"] == 1
    assert receipt["image_id"] == image.id
    assert receipt["lock"] == image.labels["gpuimg.lock"]
    assert tf115["evidence"] == "cpu-tested"
    assert receipt["evidence"] == "cpu-tested"
    assert receipt["gpu"] is None
    assert receipt["notes"][0].startswith(
        "No GPU ran the test: this machine's NVIDIA driver does not answer"
    )
    passed = {
        check["name"]: check["detail"] for check in receipt["checks"] if check["status"] == "passed"
    }
    assert list(passed)[-len(WORKLOAD) :] == WORKLOAD
    assert {"libcublas.so.10.0", "libcudnn.so.7", "libcupti.so.10.0"} <= set(
        passed["cuda-libraries"].split()
    )


def test_a_first_build_says_in_twenty_lines_what_it_proved_and_what_to_run(
    docker, first_build, tmp_path
):
    assert len((first_build.stderr + first_build.stdout).splitlines()) <= 20
    assert "checks passed on the CPU. Skipped: 4.\n" in first_build.stdout
    assert "No GPU ran the test" in first_build.stdout
    _, *command = shlex.split(first_build.stdout.splitlines()[-1].removeprefix("Next: ").strip("`"))
    (tmp_path / "YOUR_SCRIPT.py").write_text("print('mine')")
    assert docker.gpuimg(*command, cwd=tmp_path).stdout == "mine\n"


def test_an_ampere_card_is_left_out_and_junit_says_what_was_skipped(docker, tf115, tmp_path):
    result = docker.gpuimg.with_cards(86)(
        "test", "tf1.15-turing", "--junit", tmp_path / "junit.xml"
    )
    assert "gpuimg:tf1.15-turing: cpu-tested" in result.stdout
    assert "CUDA 10 on Ampere" in result.stdout
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert (suite.get("failures"), suite.get("skipped")) == ("0", "4")


def test_keras_works_under_a_uid_that_the_image_does_not_know(docker, tf115):
    program = (
        "import numpy, tensorflow as tf; "
        "print(tf.keras.Sequential([tf.keras.layers.Dense(3)])(numpy.eye(1)).shape)"
    )
    assert docker.shell(tf115["id"], f"python -c '{program}'", "--user=12345:12345") == "(1, 3)\n"


@pytest.mark.parametrize(
    ("spoiler", "finding", "check"),
    [
        ("ENV STAND_IN_FAULT=wrong PYTHONPATH=/faulty", "wrong-result", "matmul"),
        ("ENV STAND_IN_FAULT=nan PYTHONPATH=/faulty", "nan-result", "matmul"),
        ("ENV STAND_IN_FAULT=hang PYTHONPATH=/faulty", "smoke-test-stall", "matmul"),
        ("RUN rm /usr/local/cuda/lib64/libcusolver*", "missing-cuda-library", "audit"),
        ("RUN rm /usr/local/cuda/bin/ptxas", "ptxas-missing", "ptxas"),
        ("RUN rm -r /usr/local/cuda/nvvm", "libdevice-missing", "libdevice"),
        (
            "RUN rm -r /opt/conda/lib/python3.7/site-packages/google/protobuf",
            "python-dependency-drift",
            "audit",
        ),
    ],
)
def test_a_spoilt_image_fails_and_gets_no_tag(docker, tf115, tmp_path, spoiler, finding, check):
    shutil.copy(STAND_INS / "faulty_tensorflow.py", tmp_path)
    dockerfile = (
        f"FROM {tf115['tag']}\nCOPY faulty_tensorflow.py /faulty/sitecustomize.py\n{spoiler}\n"
    )
    (tmp_path / "Dockerfile").write_text(dockerfile)
    docker.ask("build", "--network=none", f"--tag=gpuimg-test/{finding}", tmp_path)

    options = [f"--base-image=gpuimg-test/{finding}", "--stall-limit=30"]
    [image] = docker.gpuimg.json("build", "tf1.15-sm60-ngc20.03", *options, exits=1)["images"]
    last = json.loads(Path(image["receipt"]).read_text())["checks"][-1]
    assert (last["name"], last["status"], last["finding"]) == (check, "failed", finding)
    assert docker.engine.inspect("gpuimg:tf1.15-sm60-ngc20.03") is None


def test_where_the_test_itself_breaks_the_image_can_be_used_and_has_no_evidence(
    docker, tf115, tmp_path
):
    (tmp_path / "Dockerfile").write_text(
        f"FROM {tf115['tag']}\nENV TF_XLA_FLAGS=--tf_xla_always_defer_compilation=true"
    )
    docker.ask("build", "--network=none", "--tag=gpuimg-test/never-compiles", tmp_path)
    target = "tf1.15-sm61-ngc20.03"
    [image] = docker.gpuimg.json(
        "build", target, "--base-image=gpuimg-test/never-compiles", exits=1
    )["images"]
    [broken] = [finding for finding in image["findings"] if finding["severity"] == "error"]
    assert broken["id"] == "smoke-test-broken"
    assert image["tag"] is None
    assert image["evidence"] == "declared"
    assert broken["message"].startswith("The check xla failed")

    output_of(*shlex.split(broken["fix"].split("`")[1]))
    assert docker.gpuimg("run", target, "--", "echo", "it runs").stdout == "it runs\n"
    assert docker.gpuimg.json("receipts", target, exits=1)["images"][0]["evidence"] == "declared"


# "wrong" spoils only the last fetch, and only a bridged stack compares the last one of `fft`.
@pytest.mark.parametrize(("fault", "bridged"), [("wrong", True), ("all-wrong", False)])
def test_each_check_notices_a_wrong_number(docker, tf115, fault, bridged):
    """The smoke test stops at its first failure, so here each check runs by itself."""
    program = f"""
import json
from gpuimg_payload import checks, workload
findings = {{}}
for check in workload.checks(checks.Plan(gpu=False, tensorflow="1.15", bridged={bridged})):
    if check.needs_gpu:
        continue
    try:
        check.run()
    except checks.CheckError as error:
        findings[check.name] = error.finding
print(json.dumps(findings))
"""
    faulty = f"--volume={STAND_INS}/faulty_tensorflow.py:/faulty/sitecustomize.py:ro"
    output = run_with_payload(
        docker, tf115, program, faulty, f"--env=STAND_IN_FAULT={fault}", "--env=PYTHONPATH=/faulty"
    )
    assert json.loads(output) == dict.fromkeys(WORKLOAD, "wrong-result")


def test_tf115_has_a_gpu_kernel_for_each_check_and_one_that_it_lacks_is_skipped(docker, tf115):
    program = """
from gpuimg_payload import checks, framework
found = framework.Framework(checks.Plan(gpu=True, tensorflow="1.15"))
found.load()
wanted = [
    ("MatMul", "float16"), ("FusedBatchNormV3", "float32"), ("Cholesky", "float32"),
    ("CudnnRNN", "float32"), ("FFT", "complex64"), ("NcclAllReduce", "float32"),
]
for operation, dtype in [*wanted, ("MatMul", "int64")]:
    try:
        found.require_kernel(operation, T=found.tf.as_dtype(dtype).as_datatype_enum)
    except checks.SkipError as reason:
        print(dtype, reason)
"""
    output = run_with_payload(docker, tf115, program)
    assert output == "int64 this TensorFlow has no GPU kernel for MatMul\n"


def test_the_reference_for_cudnnlstm_agrees_with_kerass_own_conversion_of_its_weights(
    docker, tf115
):
    """CuDNNLSTM runs only on a GPU, but Keras can load its weights into an LSTM."""
    program = """
from gpuimg_payload import reference
from tensorflow import keras
from tensorflow.python.keras.saving.hdf5_format import preprocess_weights_for_loading
shapes = [(8, 6, 4), (4, 32), (8, 32), (64,)]
sequences, *weights = (reference.random_array(*shape) for shape in shapes)
layer = keras.layers.LSTM(8, recurrent_activation="sigmoid", input_shape=(6, 4))
model = keras.Sequential([layer])
model.set_weights(preprocess_weights_for_loading(layer, weights))
print(abs(model.predict(sequences) - reference.cudnn_lstm(sequences, *weights)).max())
"""
    assert float(run_with_payload(docker, tf115, program)) < 1e-5


def test_a_base_with_another_tensorflow_fails(docker, tf115):
    [image] = docker.gpuimg.json(
        "build", "tf2.1-sm60-ngc20.03", "--base-image", tf115["tag"], exits=1
    )["images"]
    assert [found["id"] for found in image["findings"]] == ["wrong-tensorflow"]


def test_stock_tensorflow_in_an_ngc_base_is_rejected_for_ampere_and_only_noted_for_turing(
    docker, tf115
):
    [image] = docker.gpuimg.json(
        "build", "tf1.15-sm86", "--allow-jit", "--base-image", tf115["tag"], exits=1
    )["images"]
    assert (image["tag"], image["verdict"]) == (None, "broken")
    assert [found["id"] for found in image["findings"] if found["severity"] == "error"] == [
        "unsupported-gpu-arch"
    ]

    options = "--base-image", tf115["tag"], "--no-simulate"
    [image] = docker.gpuimg.json("build", "tf1.15-sm75-ngc23.03", *options)["images"]
    [warning] = json.loads(Path(image["receipt"]).read_text())["findings"]
    assert (warning["id"], warning["severity"]) == ("stack-mismatch", "warning")
    assert "CUDA is 10.0, not 12.1.0" in warning["evidence"]


def test_a_target_is_audited_for_its_own_gpu_or_for_another(docker, tf115):
    answer = docker.gpuimg.json("audit", "tf1.15-turing")
    assert (tf115["verdict"], answer["verdict"], answer["findings"]) == ("native", "native", [])
    [cudnn] = [library for library in answer["libraries"] if library["soname"] == "libcudnn.so.7"]
    assert cudnn["sass"] == ["3.0", "3.5", "5.0", "6.0", "6.1", "7.0", "7.5"]
    assert cudnn["ptx"] == ["7.0"]
    answer = docker.gpuimg.json(
        "audit", "tf1.15-turing", "--gpu=RTX 3090", "--driver=470.103.01", exits=1
    )
    assert answer["findings"][0]["fix"] == "`gpuimg build tf1.15-sm86-ngc21.10` avoids this."


def test_a_cudnn_older_than_the_compiled_one_fails(docker, tf115, tmp_path):
    row = {
        "name": "tf1.15",
        "version": "1.15.5",
        "python": "3.7",
        "date": "2021-02-01",
        "cuda": "10.0",
        "cudnn": "7.7",
    }
    platform = {
        "name": "claims",
        "cuda": "10.0",
        "cudnn": "7.7",
        "cublas_sass": ["7.5"],
        "cudnn_sass": ["7.5"],
    }
    row |= {"sass": ["7.0"], "platforms": ["claims"], "source": "a test"}
    path = tmp_path / "matrix.yaml"
    path.write_text(
        json.dumps({"version": 1, "wheels": [row], "platforms": [platform | {"source": "a test"}]})
    )
    [image] = docker.gpuimg.json("test", "tf1.15-turing", "--matrix", path, exits=1)["images"]
    assert [found["id"] for found in image["findings"]] == ["cudnn-version-mismatch"]


def test_tensorflow_falling_back_to_the_cpu_fails(docker, tf115, matrix, stand_in_cuda):
    class DockerWithStandInGpu(Docker):
        def gpu_options(self, request):
            return [f"--volume={stand_in_cuda}:/usr/local/nvidia/lib64:ro"]

    host = Host((Card(index=0, name="Stand-in", uuid="GPU-0", capability="7.5"),), "570.86.10")
    target = resolve(matrix, parse_request(matrix.tables, "tf1.15-turing", Flags(), host))
    receipt = SmokeTest(matrix, host).run(
        DockerWithStandInGpu(), docker.engine.inspect(tf115["id"]), target
    )
    statuses = {check.name: check.status for check in receipt.checks}
    assert (statuses["cudnn-convolution"], statuses["device"]) == ("passed", "failed")
    assert receipt.findings[0].id == "cpu-fallback"
    assert "cuInit" in " ".join(receipt.findings[0].evidence)
    assert receipt.passed is False
    assert receipt.evidence == "declared"


def test_with_its_own_cuda_runtime_it_passes_on_a_simulated_turing_and_is_refused_on_ampere(
    docker, tf115
):
    [run] = tf115["simulation"]
    assert run["capability"] == "7.5"
    assert run["status"] == "passed"
    assert (len(run["compared"]), run["uncompared"]) == (17, {})
    [image] = docker.gpuimg.json("test", "tf1.15-turing", "--simulate", "--gpu=sm86", exits=1)[
        "images"
    ]
    [run] = image["simulation"]
    assert run["status"] == "failed"
    assert [finding["id"] for finding in run["findings"]] == ["unsupported-gpu-arch"]
    told = docker.gpuimg("run", "tf1.15-turing", "--simulate", "--gpu=sm86", "--", "true").stderr
    assert "A real card would fail where this one does not" in told
