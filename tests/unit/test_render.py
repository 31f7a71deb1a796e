"""A lock renders as a Dockerfile that takes each package by its checksum."""

import re
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from gpuimg.image.render import download_urls, package_stages, render_dockerfile
from gpuimg.locking.lock import read_lock
from gpuimg.locking.pages import IndexFile
from gpuimg.locking.sources import Source
from support import ROOT


def shipped(name):
    return read_lock(ROOT / "locks" / f"{name}.lock")


def steps(dockerfile, instruction):
    return [
        line
        for line in dockerfile.replace("\\\n", "").splitlines()
        if line.startswith(f"{instruction} ")
    ]


def mirror(address, folder=""):
    """Return a stand-in for `Indexes` that finds every package at this address."""

    def locate(package):
        file = IndexFile(package.file, f"{address}{folder}/{package.file}")
        return Source(address, setting="a mirror"), file

    return SimpleNamespace(locate=locate)


@pytest.mark.parametrize("name", ["tf1.15-scratch", "tf2.6-cuda", "tf2.22-scratch"])
def test_every_package_comes_by_checksum_and_no_step_has_a_network(name):
    lock = shipped(name)
    dockerfile = render_dockerfile(lock, download_urls(lock, mirror("https://mirror.example")))
    expected = {
        package.sha256 for package in set(lock.layers.packages) - set(lock.layers.bootstrap)
    }
    assert set(re.findall(r"ADD --checksum=sha256:(\w+)", dockerfile)) == expected
    assert all(step.startswith("RUN --network=none ") for step in steps(dockerfile, "RUN"))
    layers = re.findall(r"--mount=from=([a-z]+)-", dockerfile)
    assert layers[-3:] == ["cuda", "python", "tensorflow"]


def test_ngc_gets_only_the_selftest_the_last_step_and_settings():
    digest = "sha256:" + "a" * 64
    dockerfile = render_dockerfile(replace(shipped("tf1.15-ngc23.03"), base_digest=digest))
    instructions = re.findall(r"^[A-Z]+", dockerfile, re.MULTILINE)
    assert instructions == ["FROM", "ADD", "ENV", "ENV", "RUN", "LABEL"]
    assert steps(dockerfile, "FROM") == [f"FROM nvcr.io/nvidia/tensorflow:23.03-tf1-py3@{digest}"]


def test_a_changed_wheel_renames_only_its_own_stage():
    lock = shipped("tf1.15-scratch")
    changed = replace(lock, layers=replace(lock.layers, tensorflow=lock.layers.tensorflow[1:]))
    before, after = package_stages(lock), package_stages(changed)
    assert [layer for layer in before if before[layer].name != after[layer].name] == ["tensorflow"]


def test_a_mirrors_address_stays_text_and_its_login_stays_out():
    lock = shipped("tf2.6-cuda")
    indexes = mirror("https://me:secret@mirror.example", "/$HOME a\rRUN b")
    dockerfile = render_dockerfile(lock, download_urls(lock, indexes))
    assert "secret" not in dockerfile
    assert "ARG GPUIMG_SOURCE_1\nADD" in dockerfile
    assert "${GPUIMG_SOURCE_1}/%24HOME%20a%0DRUN%20b/" in dockerfile
