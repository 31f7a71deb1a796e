"""Images on stand-ins for NVIDIA's bases. tests/stand_ins/base.Dockerfile gives their sources."""

import json
import zipfile
from io import BytesIO

import pytest

from environments import compile_so
from gpuimg.locking.lock import read_lock
from package_index import serving_index, wheel_bytes
from repositories import write_files
from support import SMALL_MATRIX

pytestmark = pytest.mark.engine

SMALL_NGC = "tf1.1-turing-ngc99.01"
RUN_A_CLUSTER = """
import tensorflow as tf

x = tf.placeholder(tf.float32, [4])
with tf.xla.experimental.jit_scope():
    y = tf.sin(x) * tf.exp(x)
options = tf.RunOptions(trace_level=tf.RunOptions.SOFTWARE_TRACE, output_partition_graphs=True)
with tf.Session() as session:
    for _ in range(4):
        metadata = tf.RunMetadata()
        session.run(y, {x: [1, 2, 3, 4]}, options=options, run_metadata=metadata)
        devices = metadata.step_stats.dev_stats
        ran = {node.node_name for device in devices for node in device.node_stats}
        nodes = [node for graph in metadata.partition_graphs for node in graph.node]
        operations = {node.op for node in nodes if node.name in ran}
        print("xla" if "_XlaRun" in operations else "plain")
"""


def test_the_ngc_stand_in_compiles_a_cluster_at_its_third_run(docker, tf115, ngc_tf1):
    def runs(image, *options):
        return docker.shell(
            image, 'python -c "$SCRIPT"', f"--env=SCRIPT={RUN_A_CLUSTER}", *options
        ).split()

    assert runs(tf115["tag"]) == ["xla"] * 4
    assert runs(ngc_tf1) == ["plain", "plain", "xla", "xla"]
    assert runs(ngc_tf1, "--env=TF_XLA_FLAGS=--tf_xla_enable_lazy_compilation=false") == ["xla"] * 4


def test_the_ngc_template(on_ngc):
    assert on_ngc["tag"] == "gpuimg:tf1.15-turing-ngc23.03"
    assert (on_ngc["verdict"], on_ngc["evidence"]) == ("native", "cpu-tested")
    # The stand-in has stock's Python and CUDA.
    assert [finding["id"] for finding in on_ngc["findings"]] == ["stack-mismatch"]


def test_the_selftest_on_ngc(docker, on_ngc):
    """As under `apptainer exec`: no entrypoint, and a user whom the image does not know."""
    receipt = json.loads(docker.shell(on_ngc["id"], "gpuimg-selftest", "--user=12345"))
    statuses = {check["name"]: check["status"] for check in receipt["checks"]}
    assert statuses["cuda-libraries"] == "passed"
    assert statuses["xla"] == "passed"
    assert statuses["keras-fit"] == "passed"


def test_the_audit_judges_an_ngc_base_by_its_files_and_not_its_name(docker, ngc_tf1):
    [image] = docker.gpuimg.json("build", "tf1.15-ampere", "--base-image", ngc_tf1, exits=1)[
        "images"
    ]
    assert (image["tag"], image["verdict"]) == (None, "broken")
    assert "CUDA 10 on Ampere" in str(image["findings"])


def test_a_project_on_ngc_gets_nvidias_tensorflow_by_any_name(docker, ngc_tf1, tmp_path):
    setup = "from setuptools import setup\nsetup(name='old', version='1.0', py_modules=['old'])"
    with serving_index() as index:
        index.wheel("models", "1.0", "tensorflow==1.15.5", "tensorflow-gpu>=1.15,<2")
        index.source("old", "1.0", {"setup.py": setup, "old.py": ""})
        settings = f"version: 1\ntarget: tf1.15-turing-ngc23.03\nindexes: ['{index.url}']\n"
        packages = "packages: [tensorflow-gpu==1.15.5, nvidia-tensorflow, models, old]\n"
        folder = write_files(tmp_path, {"gpuimg.yaml": settings + packages})
        options = "--json", "--trust", "--no-simulate", "--base-image", ngc_tf1
        result = docker.gpuimg("build", *options, cwd=folder)
    lock = read_lock(folder / "gpuimg.lock")
    assert [package.name for package in lock.layers.project] == ["models", "old"]
    assert lock.project.changes == ()
    [image] = json.loads(result.stdout)["images"]
    script = """
        python -c 'import models, old'
        pip list --format=freeze | grep -E '^(nvidia-)?tensorflow(-gpu)?='
    """
    assert docker.shell(image["id"], script) == "tensorflow==1.15.5+nv23.3\n"


def test_requirements_are_held_against_the_version_in_the_base(docker, small_mirror, tmp_path):
    """The matrix knows only the series of some NGC releases. This row says 1.1.0."""
    context = tmp_path / "base"
    base = "gpuimg-test/ngc-with-a-patch-release"
    zipfile.ZipFile(BytesIO(wheel_bytes("tensorflow", "1.1.2+nv"))).extractall(context / "site")
    dockerfile = f"""
        FROM {small_mirror}/nvidia/tensorflow:small
        COPY site /usr/local/lib/python3.6/dist-packages
    """
    docker.ask(
        "build", "--network=none", "-t", base, write_files(context, {"Dockerfile": dockerfile})
    )
    with serving_index() as index:
        index.wheel("models", "1.0", "tensorflow")
        index.wheel("models", "2.0", "tensorflow>=1.1.2")
        settings = f"""
            version: 1
            target: {SMALL_NGC}
            indexes: ['{index.url}']
            packages: [tensorflow==1.1.2, models]
        """
        folder = write_files(tmp_path / "project", {"gpuimg.yaml": settings})
        docker.gpuimg("lock", "--trust", "--matrix", SMALL_MATRIX, "--base-image", base, cwd=folder)
    lock = read_lock(folder / "gpuimg.lock")
    assert [package.version for package in lock.layers.project] == ["2.0"]
    assert lock.project.changes == ()


@pytest.mark.parametrize("flavour", ["runtime", "runtime-12.9"])
def test_a_driver_mounted_as_on_gke_is_found_on_any_cuda_base(
    docker, build_stand_in, flavour, tmp_path
):
    base = build_stand_in(
        flavour, docker.build_small("tf1.1-turing-scratch"), f"gpuimg-test/cuda:{flavour}"
    )
    image = docker.build_small("tf1.1-sm80", "--base-image", base)
    compile_so(tmp_path / "lib64/libcuda.so.1", "int cuInit(int flags) { return 42; }")
    write_files(tmp_path, {"bin/nvidia-smi": "#!/bin/sh\necho mounted\n"})
    (tmp_path / "bin/nvidia-smi").chmod(0o755)
    script = """
        nvidia-smi
        python -c 'import ctypes; print(ctypes.CDLL("libcuda.so.1").cuInit(0))'
        echo $LD_LIBRARY_PATH
    """
    *found, search_path = docker.shell(
        image, script, f"--volume={tmp_path}:/usr/local/nvidia:ro"
    ).split()
    assert found == ["mounted", "42"]
    assert search_path.startswith(docker.shell(base, "echo $LD_LIBRARY_PATH").strip())


def test_cudas_cache_is_on_behind_ngcs_entrypoint_and_hooks(docker, small_mirror, tmp_path):
    image = docker.build_small(SMALL_NGC, "--base-mirror", small_mirror)
    script = "echo $STAND_IN_HOOK $CUDA_CACHE_DISABLE $CUDA_CACHE_PATH"
    assert docker.shell(image, script) == "ran 1\n"
    expected = "ran 0 /home/gpuimg/.nv/ComputeCache"

    run = ("run", SMALL_NGC, "--matrix", SMALL_MATRIX)
    assert (
        docker.gpuimg(*run, "--", "bash", "-c", script, cwd=tmp_path).stdout.splitlines()[-1]
        == expected
    )

    # An editor replaces the entrypoint, and sets containerEnv.
    docker.gpuimg(*run, "--devcontainer", cwd=tmp_path)
    settings = json.loads((tmp_path / ".devcontainer/devcontainer.json").read_text())
    variables = [f"--env={name}={value}" for name, value in settings["containerEnv"].items()]
    assert docker.shell(settings["image"], script, *variables).strip() == expected
