"""A default base that is out of reach, with the small matrix, whose images are on a closed port."""

import socket
import uuid

import pytest
from msgspec.structs import replace

from gpuimg.engine.transfer import is_not_in_registry
from gpuimg.errors import ServiceError
from gpuimg.image.base import obtain_base
from gpuimg.locking.lock import read_lock
from registries import digest_of
from support import ROOT, SMALL_MATRIX

pytestmark = pytest.mark.engine

TARGET = "tf1.12-turing"


@pytest.fixture
def command_on(lenient, tmp_path):
    """Gives gpuimg on an engine, with a series whose names no other test's image answers to."""
    rows = (
        SMALL_MATRIX.read_text()
        .replace("termcolor", "six")
        .replace("tf1.1\n", "tf1.12\n")
        .replace("1.1.0", "1.12.0")
    )
    matrix = tmp_path / "matrix.yaml"
    matrix.write_text(rows)

    def command_line(bench):
        gpuimg = bench.gpuimg.with_environment(
            **lenient, GPUIMG_BASE_MIRROR=f"127.0.0.1:9/{uuid.uuid4().hex}"
        )
        return lambda name, *rest, **options: gpuimg(
            name, "--matrix", matrix, *rest, cwd=tmp_path, **options
        )

    return command_line


@pytest.fixture
def silent_mirror():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"


def test_build_does_without_the_base_and_the_typed_name_finds_that_image(
    bench, command_on, silent_mirror, tmp_path
):
    gpuimg = command_on(bench)
    mirror = f"--base-mirror={silent_mirror}"
    built = gpuimg("build", TARGET, mirror, "--verbose")
    assert f"small-runtime is out of reach, so this builds {TARGET}-scratch" in built.stderr
    assert "no answer in 15 s" in built.stderr
    assert f"gpuimg:{TARGET}-scratch: cpu-tested" in built.stdout
    assert bench.engine.inspect(f"gpuimg:{TARGET}") is None
    again = gpuimg("build", TARGET, mirror, "--verbose").stderr
    assert "could not be pulled before" in again
    assert " pull " not in again
    assert "Nothing has changed" in again

    for command in (
        ["run", "--", "true"],
        ["test"],
        ["receipts"],
        ["export", "--out", tmp_path / "image.tar"],
    ):
        assert (
            f"Using {TARGET}-scratch"
            in gpuimg(command[0], "--base-mirror=127.0.0.1:9/other", TARGET, *command[1:]).stderr
        )
    assert (
        f"`gpuimg build {TARGET} --base cuda`"
        in gpuimg("run", f"{TARGET}-cuda", "--", "true", exits=2).stderr
    )
    assert (
        "has no image" in gpuimg("publish", TARGET, "--registry=127.0.0.1:9/lab/tf", exits=2).stderr
    )
    bench.ask("rmi", f"gpuimg:{TARGET}-scratch")


def test_build_does_without_a_deleted_tag_and_pulls_one_that_is_there(
    docker, command_on, registry, small_mirror
):
    said = command_on(docker)("build", TARGET, f"--base-mirror={registry}/empty").stderr
    assert f"small-runtime is not in its registry, so this builds {TARGET}-scratch" in said
    built = command_on(docker)("build", TARGET, f"--base-mirror={small_mirror}")
    assert "with no base image" not in built.stderr
    assert f"gpuimg:{TARGET}: cpu-tested" in built.stdout
    docker.ask("rmi", f"gpuimg:{TARGET}", f"gpuimg:{TARGET}-scratch")


def test_the_engine_tells_a_registry_that_sends_the_image(bench, small_mirror):
    bench.engine.try_pull(f"{small_mirror}/nvidia/cuda:small-devel", 60)
    with pytest.raises(ServiceError, match="small-gone") as failure:
        bench.engine.try_pull(f"{small_mirror}/nvidia/cuda:small-gone", 60)
    assert is_not_in_registry(failure.value)


@pytest.mark.parametrize("digest", [None, digest_of(b"deleted")], ids=["tag", "digest"])
def test_a_deleted_base_is_not_blamed_on_the_network(bench, registry, digest):
    lock = read_lock(ROOT / "locks/tf2.6-cuda.lock").on_base(f"{registry}/nvidia/cuda:gone")
    with pytest.raises(ServiceError, match="is not in its registry: it was deleted") as failure:
        obtain_base(replace(lock, base_digest=digest), bench.engine)
    message = str(failure.value)
    assert "manifest unknown" in message
    assert "--base scratch" in message
    assert ("`gpuimg lock`" in message) == bool(digest)
    assert "network" not in message


def test_a_base_that_was_chosen_is_never_replaced(docker, command_on, tmp_path):
    gpuimg = command_on(docker)
    gpuimg("lock", TARGET, "--out=given.lock")
    gpuimg("lock", TARGET)
    for options in (
        ["--base=cuda"],
        ["--base=ngc"],
        ["--base-image=127.0.0.1:9/mine"],
        ["--locked"],
        ["--no-fallback"],
        ["--lock=given.lock"],
    ):
        assert "The base image is out of reach" in gpuimg("build", TARGET, *options, exits=4).stderr
    (tmp_path / "gpuimg.yaml").write_text(f"version: 1\ntarget: {TARGET}\n")
    gpuimg("lock")
    assert "The base image is out of reach" in gpuimg("build", exits=4).stderr


@pytest.mark.parametrize("first", [["build"], ["add", "iniconfig"]])
def test_a_project_with_no_lock_does_without_it_too_and_keeps_that_choice(
    docker, command_on, small_mirror, tmp_path, first
):
    gpuimg = command_on(docker)
    (tmp_path / "gpuimg.yaml").write_text(f"version: 1\ntarget: {TARGET}\n")
    assert "out of reach" in gpuimg(*first).stderr
    gpuimg("run", "--", "true")
    for later in (["add", "toml"], ["lock"], ["build", "--locked"]):
        assert "out of reach" not in gpuimg(*later, f"--base-mirror={small_mirror}").stderr
        lock = read_lock(tmp_path / "gpuimg.lock")
        assert lock.stack.name == "tf1.12-scratch"
        assert lock.project.unreachable_base == "127.0.0.1:9/nvidia/cuda:small-runtime"
    assert [path.name for path in tmp_path.glob("*.lock")] == ["gpuimg.lock"]
    (tmp_path / "gpuimg.yaml").write_text(f"version: 1\ntarget: {TARGET}-cuda\n")
    gpuimg("lock")
    assert read_lock(tmp_path / "gpuimg.lock").stack.name == "tf1.12-cuda"
