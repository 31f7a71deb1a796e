"""The same lock gives the same image."""

import json
import shutil

import pytest

from docker_daemons import PrivateDocker
from gpuimg.clock import FILE_TIME
from gpuimg.engine.protocol import BuildContext
from gpuimg.image.basics import basic_packages
from gpuimg.locking.store import built_lock, tool_packages
from support import SMALL_MATRIX, copy_packages, empty_embedded_podman

pytestmark = pytest.mark.engine

TARGET = "tf1.1-turing-scratch"
SCRATCH = f"gpuimg:{TARGET}"
SECOND_STACK = """
version: 1
wheels:
  - {name: tf1.16, version: 1.16.0, package: six, python: 3.6, date: 2021-06-01,
     cuda: 11.8, cudnn: 8.9, sass: [7.0], platforms: [small-scratch], source: a test}
"""


def layers_of(bench, image):
    return json.loads(bench.ask("inspect", image))[0]["RootFS"]["Layers"]


def id_when_built_elsewhere(gpuimg, image, folder, *arguments):
    """Build an image again from another folder, time zone, umask, cache and embedded engine."""
    other_cache = folder / "another cäche"
    lock = built_lock(image.labels["gpuimg.lock"])
    tools = [*basic_packages(lock.stack.base), *tool_packages("embedded-engine")]
    copy_packages([*lock.layers.packages, *tools], other_cache)
    elsewhere = gpuimg.with_environment(GPUIMG_CACHE=other_cache, TZ="Pacific/Kiritimati")
    process = elsewhere.start(
        "build", *arguments, "--engine=embedded", "--json", cwd=folder, umask=0o077
    )
    stdout, stderr = process.communicate()
    empty_embedded_podman(other_cache)
    shutil.rmtree(other_cache / "packages")  # gigabytes, for a full-size image
    assert "images" in json.loads(stdout), stderr
    return json.loads(stdout)["images"][0]["id"]


def test_the_embedded_engine_gives_one_id_wherever_it_builds(podman, tmp_path):
    first = podman.engine.inspect(podman.build_small(TARGET))
    arguments = TARGET, "--matrix", SMALL_MATRIX
    assert id_when_built_elsewhere(podman.gpuimg, first, tmp_path, *arguments) == first.id


@pytest.mark.slow
@pytest.mark.parametrize("target", ["tf1.15-turing", "tf2.6-ampere-scratch", "tf2.20-sm120-jit"])
def test_full_size_images_have_one_id(podman, tmp_path, target):
    [built] = podman.gpuimg.json("build", target, "--engine=embedded")["images"]
    first = podman.engine.inspect(built["id"])
    assert id_when_built_elsewhere(podman.gpuimg, first, tmp_path, target) == built["id"]


def test_verify_lists_exactly_the_files_and_settings_that_a_new_build_does_not_share(
    docker, tmp_path
):
    steps = (
        "rm /etc/nsswitch.conf; touch /extra /etc/group; chmod 600 /etc/passwd; "
        "chown 7 /opt; echo >> /etc/ld.so.conf"
    )
    settings = "ENV LANG=C MINE=1\nUSER 7\n"
    (tmp_path / "Dockerfile").write_text(
        f"FROM {docker.build_small(TARGET)}\nRUN {steps}\n{settings}"
    )
    docker.engine.tag(
        docker.engine.build(BuildContext(tmp_path, {}), no_cache=False).id,
        "gpuimg:tf1.1-sm70-scratch",
    )
    answer = docker.gpuimg.json("verify", "tf1.1-sm70-scratch", "--matrix", SMALL_MATRIX, exits=1)
    assert {difference["path"]: difference["changes"] for difference in answer["differences"]} == {
        "/etc/ld.so.conf": ["content"],
        "/etc/nsswitch.conf": ["added"],
        "/etc/passwd": ["mode"],
        "/extra": ["removed"],
        "/opt": ["owner"],
        "ENV LANG": ["content"],
        "ENV MINE": ["removed"],
        "USER": ["removed"],
    }
    assert layers_of(docker, answer["rebuilt_id"])[:2] == layers_of(docker, SCRATCH)[:2]


def test_verify_does_not_take_another_lock_for_the_images_own(docker, tmp_path):
    (tmp_path / "Dockerfile").write_text(
        f"FROM {docker.build_small(TARGET)}\nLABEL gpuimg.lock=sha256:0\n"
    )
    docker.engine.tag(
        docker.engine.build(BuildContext(tmp_path, {}), no_cache=False).id,
        "gpuimg:tf1.1-sm70-scratch",
    )
    result = docker.gpuimg("verify", "tf1.1-sm70-scratch", "--matrix", SMALL_MATRIX, exits=2)
    assert "does not have the lock" in result.stderr


def test_every_file_has_the_one_time_and_its_bytecode_is_used(bench, small_image):
    assert set(bench.shell(SCRATCH, "find /opt /usr /var /workspace -printf '%Ts\n'").split()) == {
        str(FILE_TIME)
    }
    imports = bench.shell(SCRATCH, "python -v -c 'import json, termcolor' 2>&1")
    assert "termcolor.cpython-36.pyc matches" in imports
    assert "bytecode is stale" not in imports


def test_no_step_leaves_a_temporary_file(docker, tf115):
    """Building wrapt from source does."""
    assert docker.shell(tf115["id"], "ls -A /tmp") == ""


def test_stacks_on_one_cuda_share_its_layer(bench, small_image, tmp_path):
    (tmp_path / "second.yaml").write_text(SECOND_STACK)
    second = bench.build_small("tf1.16-turing", "--matrix", tmp_path / "second.yaml")
    assert layers_of(bench, second)[:2] == layers_of(bench, SCRATCH)[:2]
    assert layers_of(bench, second)[3] != layers_of(bench, SCRATCH)[3]


@pytest.mark.slow
def test_dockers_containerd_store_builds_and_verifies(docker, tmp_path_factory):
    PrivateDocker.skip_unless_possible()
    daemon = PrivateDocker(tmp_path_factory.mktemp("store"))
    (daemon.folder / "daemon.json").write_text('{"features": {"containerd-snapshotter": true}}')
    with daemon:
        gpuimg = docker.gpuimg.with_environment(DOCKER_HOST=daemon.host)
        [image] = gpuimg.json("build", TARGET, "--matrix", SMALL_MATRIX, exits=1)["images"]
        assert [finding["id"] for finding in image["findings"]] == ["tensorflow-missing"]
        docker.ask("--host", daemon.host, "tag", image["id"], SCRATCH)
        assert gpuimg.json("verify", TARGET, "--matrix", SMALL_MATRIX)["reproduced"]
