"""The embedded Podman, on a machine that runs no engine."""

import json
import os
import tarfile
import uuid
from pathlib import Path

import pytest

from support import SMALL_MATRIX

pytestmark = pytest.mark.engine


def test_with_no_engine_running_the_embedded_one_is_used_and_announced(gpuimg, podman, tmp_path):
    podman.build_small("tf1.1-turing-scratch")
    for program in ("docker", "podman"):
        (tmp_path / program).write_text("#!/bin/sh\necho stopped >&2; exit 125\n")
        (tmp_path / program).chmod(0o755)
    bare = gpuimg.with_environment(
        PATH=f"{tmp_path}:/usr/bin:/bin", DOCKER_HOST=f"unix://{tmp_path}/none"
    )
    result = bare("run", "tf1.1-turing-scratch", "--matrix", SMALL_MATRIX, "--", "echo", "hello")
    assert result.stdout == "hello\n"
    assert "Docker is not running and Podman does not start (stopped)" in result.stderr
    assert "so gpuimg uses its own Podman" in result.stderr


@pytest.fixture
def megabyte_image(podman, tmp_path):
    (tmp_path / "data").write_bytes(bytes(1_000_000))
    with tarfile.open(tmp_path / "root.tar", "w") as archive:
        archive.add(tmp_path / "data", "data")
    podman.ask("import", tmp_path / "root.tar", "megabyte")
    yield "megabyte"
    podman.ask("rmi", "--force", "megabyte")


def test_it_works_after_a_restart_that_kept_its_runtime_folder(podman, megabyte_image):
    container = podman.ask("create", megabyte_image, "/data").strip()
    run_root = Path(json.loads(podman.ask("info", "--format=json"))["store"]["runRoot"])
    (run_root.parent / "libpod/alive").write_text(f"{uuid.uuid4()}\n")
    assert container in podman.ask("ps", "--all", "--quiet", "--no-trunc")
    assert podman.engine.inspect(megabyte_image)


@pytest.mark.skipif(os.getuid() != 0, reason="without root, only Podman itself sees its mounts")
def test_the_cache_does_not_count_a_mounted_image_again(gpuimg, podman, megabyte_image):
    def size_of_engine():
        kinds = gpuimg.json("cache", "--engine=embedded")["kinds"]
        return next(row["size"] for row in kinds if row["kind"] == "engine")

    container = podman.ask("create", megabyte_image, "/data").strip()
    before = size_of_engine()
    assert Path(podman.ask("mount", container).strip(), "data").exists()
    assert abs(size_of_engine() - before) < 500_000  # Podman's own records change a little
