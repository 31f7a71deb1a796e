"""NVIDIA's own libcuda, added to images as nvidia-container-toolkit adds it. It needs no GPU."""

import json
import os
import shutil

import pytest

from apt_mirror import unpack_package
from docker_daemons import docker_with_toolkit
from support import output_of

pytestmark = pytest.mark.engine

TARGETS = ["tf1.1-turing-scratch", "tf1.1-turing"]
HOST_LIBRARIES = "/usr/lib/x86_64-linux-gnu"  # where a Debian or Ubuntu host has the driver
CUDA_OF_DRIVER_550, NO_DEVICE = 12040, 100
ASK_DRIVER = """
import ctypes, json, os, sys
driver, version = ctypes.CDLL(sys.argv[1]), ctypes.c_int()
driver.cuDriverGetVersion(ctypes.byref(version))
print(json.dumps([os.getuid(), version.value, driver.cuInit(0)]))
"""


@pytest.fixture(scope="module")
def libcuda(tmp_path_factory):
    """Driver 550, from Debian 13."""
    if shutil.which("apt-get") is None:
        pytest.skip("needs apt-get to download NVIDIA's driver")
    folder = tmp_path_factory.mktemp("driver")
    files = unpack_package("libcuda1", folder, suite="trixie", component="non-free")
    [library] = files.glob("**/libcuda.so.550.*")
    return library


@pytest.fixture(scope="module")
def images(docker, small_mirror):
    return {target: docker.build_small(target, "--base-mirror", small_mirror) for target in TARGETS}


@pytest.fixture(scope="module")
def through_cdi(docker, podman, images, libcuda, tmp_path_factory):
    """The file keeps the host's path, and only the loader's cache leads to it.

    NVIDIA/nvidia-container-toolkit@d34b304: internal/discover/mounts.go and
    internal/ldconfig/ldconfig.go. The link libcuda.so leads nowhere until ldconfig has run, as in
    v1.17.8's internal/discover/symlinks.go.
    """
    folder = tmp_path_factory.mktemp("real-cdi")
    for tag in images.values():
        docker.ask("save", "--output", folder / "image.tar", tag)
        podman.ask("load", "--input", folder / "image.tar")
        (folder / "image.tar").unlink()
    update_cache = (
        """root=$(jq -r .root.path "$(jq -r .bundle)/config.json") && """
        f"""ln -s libcuda.so.1 "$root{HOST_LIBRARIES}/libcuda.so" && """
        f"""echo {HOST_LIBRARIES} >"$root/etc/ld.so.conf.d/00-nvcr.conf" && """
        """/sbin/ldconfig -r "$root" """
    )
    mount = {"hostPath": str(libcuda), "containerPath": f"{HOST_LIBRARIES}/{libcuda.name}"}
    hook = {"hookName": "createContainer", "path": "/bin/sh", "args": ["sh", "-c", update_cache]}
    specification = {
        "cdiVersion": "0.5.0",
        "kind": "nvidia.com/gpu",
        "devices": [{"name": "all", "containerEdits": {"env": ["NVIDIA_VISIBLE_DEVICES=void"]}}],
        "containerEdits": {
            "mounts": [mount | {"options": ["ro", "nosuid", "nodev", "rbind", "rprivate"]}],
            "hooks": [hook | {"env": [f"PATH={os.environ['PATH']}"]}],
        },
    }
    (folder / "nvidia.json").write_text(json.dumps(specification))
    yield [
        podman.engine.executable,
        f"--cdi-spec-dir={folder}",
        "run",
        "--device=nvidia.com/gpu=all",
    ]
    podman.ask("rmi", *(f"docker.io/library/{tag}" for tag in images.values()))


@pytest.fixture(scope="module")
def through_hook(docker, images, libcuda, tmp_path_factory):
    with docker_with_toolkit(tmp_path_factory.mktemp("real-hook"), libcuda) as daemon:
        for tag in images.values():
            daemon.copy_image(docker, tag)
        yield ["docker", "--host", daemon.host, "run", "--gpus=all"]


def ask_driver(run, image, name, uid):
    options = ["--rm", "--pull=never", "--network=none", "--entrypoint=", f"--user={uid}"]
    return json.loads(output_of(*run, *options, image, "python", "-c", ASK_DRIVER, name))


@pytest.mark.parametrize("uid", [0, 1234])
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("route", ["through_cdi", "through_hook"])
def test_the_real_driver_loads_and_answers(request, images, route, target, uid):
    answer = ask_driver(request.getfixturevalue(route), images[target], "libcuda.so.1", uid)
    assert answer == [uid, CUDA_OF_DRIVER_550, NO_DEVICE]


@pytest.mark.parametrize("route", ["through_cdi", "through_hook"])
def test_the_unversioned_name_leads_to_it_on_scratch(request, images, route):
    answer = ask_driver(
        request.getfixturevalue(route), images["tf1.1-turing-scratch"], "libcuda.so", 1234
    )
    assert answer == [1234, CUDA_OF_DRIVER_550, NO_DEVICE]


def test_with_no_driver_there_is_no_such_name(docker, images):
    program = (
        "import ctypes.util; print(ctypes.util.find_library('cuda')); ctypes.CDLL('libcuda.so')"
    )
    printed = docker.shell(images["tf1.1-turing-scratch"], f'python -c "{program}" 2>&1 || true')
    assert "None" in printed.split()
    assert "libcuda.so: cannot open shared object file" in printed
