"""The command lines of release 7559661 that need an engine end as they did, with the same keys."""

import pytest

from contract import recorded, replay, working_copy
from support import copy_of_cache

pytestmark = [pytest.mark.engine, pytest.mark.usefixtures("logged_in")]


def test_from_lock_to_registry(private_docker, lenient, repository, cache, tmp_path):
    private_docker.build_small("tf1.1-turing-scratch")
    own_cache = copy_of_cache(cache, tmp_path / "cache")
    gpuimg = private_docker.gpuimg.with_environment(
        GPUIMG_CACHE=own_cache, GPUIMG_REGISTRY=repository, **lenient
    )
    folder = working_copy(tmp_path)
    for step in recorded("answers_with_engine"):
        replay(gpuimg, step, folder)
