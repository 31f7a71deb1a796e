"""The one real build of a quick run."""

import pytest

from gpuimg.engine.select import open_engine
from gpuimg.errors import ServiceError
from support import SMALL_MATRIX

pytestmark = [pytest.mark.engine, pytest.mark.quick]

TARGET = "tf1.1-turing-scratch"


@pytest.fixture
def bench(request):
    """Docker if it runs, and else the embedded Podman."""
    try:
        open_engine("docker")
    except ServiceError:
        return request.getfixturevalue("podman")
    return request.getfixturevalue("docker")


def test_a_small_image_is_locked_built_audited_and_run(bench):
    bench.build_small(TARGET)
    script = "import ctypes, termcolor; ctypes.CDLL('libcudart.so.11.0'); print(termcolor.VERSION)"
    result = bench.gpuimg(
        "run", TARGET, "--matrix", SMALL_MATRIX, "--verbose", "--", "python", "-c", script
    )
    assert result.stdout == "(1, 1, 0)\n"
    assert " run --rm --interactive " in result.stderr
