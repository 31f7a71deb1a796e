"""The embedded Podman, on a machine that runs no engine."""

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
