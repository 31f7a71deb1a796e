"""Several targets in one run, and builds that have nothing to do."""

import json
from pathlib import Path

import pytest

from support import SMALL_MATRIX, copy_of_cache

pytestmark = pytest.mark.engine


def test_a_build_with_nothing_changed_reuses_the_image_and_its_receipt(docker, tf115):
    first, second = (docker.gpuimg("build", "tf1.15-turing", "--json") for _ in range(2))
    assert json.loads(first.stdout) == json.loads(second.stdout)
    assert json.loads(second.stdout)["images"][0]["id"] == tf115["id"]
    assert "Nothing has changed" in second.stderr
    assert "Building the image" not in second.stderr


def test_a_build_carries_on_past_failures_and_sums_them_up(docker, tf115, tmp_path):
    targets = ["tf2.4-hopper", "tf1.1-turing-scratch", "tf1.15-turing"]
    result = docker.gpuimg(
        "build", *targets, "--matrix", SMALL_MATRIX, "--junit", tmp_path / "junit.xml", exits=3
    )
    summary = [line.split()[:2] for line in result.stdout.splitlines()[-3:]]
    assert summary == [[targets[0], "not"], [targets[1], "failed"], [targets[2], "cpu-tested"]]
    assert (tmp_path / "junit.xml").read_text().count("<failure") == 2


def test_a_sweep_resumes_and_keeps_an_image_that_was_there_before(private_docker, tf115, tmp_path):
    docker = private_docker
    answer = docker.gpuimg.json("sweep", "tf1.15", "--out", tmp_path)
    assert [image["evidence"] for image in answer["images"]] == ["cpu-tested"]
    assert json.loads((tmp_path / "tf1.15-scratch-cpu.json").read_text())["image_id"] == tf115["id"]
    assert docker.engine.inspect(tf115["tag"])
    again = docker.gpuimg.json("sweep", "tf1.15", "--out", tmp_path)
    assert (again["images"], again["skipped"]) == ([], ["tf1.15-turing"])


def test_a_sweep_removes_what_it_brought_and_nothing_else(private_docker, cache, tmp_path):
    docker = private_docker
    before = docker.build_small("tf1.1-turing-scratch")
    row = (
        SMALL_MATRIX.read_text()
        .replace("tf1.1\n", "tf1.12\n")
        .replace("version: 1.1.0", "version: 1.12.0")
    )
    (tmp_path / "row.yaml").write_text(row.replace("package: termcolor", "package: six"))
    # A sweep removes nothing from the shared cache, since this process counts on its packages.
    cache = copy_of_cache(cache, tmp_path / "cache")
    folders_and_files = "packages/**/[!.]*"  # a download's .lock is no package
    packages = set(cache.glob(folders_and_files))
    gpuimg = docker.gpuimg.with_environment(GPUIMG_CACHE=cache)
    answer = gpuimg.json("sweep", "tf1.12", "--matrix", tmp_path / "row.yaml", exits=1)
    assert docker.engine.inspect(answer["images"][0]["id"]) is None
    assert docker.engine.inspect(before)
    assert set(cache.glob(folders_and_files)) == packages
    assert (
        json.loads(Path(answer["folder"], "tf1.12-scratch-cpu.json").read_text())["passed"] is False
    )
