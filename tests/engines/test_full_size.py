"""Full-size builds on scratch and on a `cuda` base, which is a stand-in and not NVIDIA's image."""

import pytest

pytestmark = [pytest.mark.engine, pytest.mark.slow]


def build(bench, *arguments):
    [image] = bench.gpuimg.json("build", *arguments)["images"]
    assert (image["verdict"], image["evidence"]) == ("native", "cpu-tested")
    return image


@pytest.fixture(scope="module")
def tf26(docker):
    return build(docker, "tf2.6-ampere", "--base=scratch")


def test_tf26_on_scratch(tf26):
    assert tf26["tag"] == "gpuimg:tf2.6-ampere-scratch"


def test_the_newest_tensorflow_on_scratch(docker, matrix):
    image = build(docker, f"tf{matrix.series[-1]}-hopper-scratch")
    assert "/usr/local/cuda/lib64/libnccl.so.2" in docker.shell(image["id"], "ldconfig -p")


def test_tf115_on_the_embedded_engine(podman):
    assert build(podman, "tf1.15-turing", "--engine=embedded")["tag"] == "gpuimg:tf1.15-turing"


def test_the_cuda_template(docker, tf26, serve_stand_in):
    base = serve_stand_in("runtime", tf26["tag"], "nvidia/cuda:11.2.2-stand-in", cuda="11.2")
    image = build(docker, "tf2.6-ampere", "--base-image", base)
    assert f"The base is {base}, in place of NVIDIA's image" in image["notes"][1]
    copies = docker.shell(
        image["id"], "find /usr /opt -type f -name 'libcu*.so*' -printf '%f\n'"
    ).split()
    assert len(copies) == len({name.partition(".")[0] for name in copies})


def test_tf221_replaces_the_cudnn_of_its_cuda_base(docker, build_stand_in):
    with_old_cudnn = build(docker, "tf2.20-ampere-scratch")
    base = build_stand_in(
        "runtime", with_old_cudnn["tag"], "gpuimg-test/cuda:with-cudnn-9.3", cuda="12.5"
    )
    image = build(docker, "tf2.21-ampere", "--base-image", base)
    assert docker.gpuimg.json("audit", image["target"])["cudnn"] == "9.24.0"
    folders = docker.shell(
        image["id"], "find /usr /opt -type f -name 'libcudnn*' -printf '%h\n'"
    ).split()
    assert len(set(folders)) == 1
