"""Checks the lock format, and that the shipped locks agree with the matrix."""

import re
from typing import get_args

import pytest
from msgspec.structs import replace

from gpuimg.errors import InputError
from gpuimg.locking.lock import fingerprint, format_lock, read_lock
from gpuimg.locking.store import (
    KEY_DIGITS,
    Tool,
    cache_stack_lock,
    shipped_path,
    shipped_requirements,
    stack_lock,
)
from gpuimg.matrix.load import load_matrix
from support import ROOT

STACKS = {stack.name: stack for stack in load_matrix().stacks}


def shipped(name):
    return read_lock(shipped_path(STACKS[name]))


@pytest.mark.parametrize("name", STACKS)
def test_the_shipped_lock_is_what_its_stack_declares(name):
    stack = STACKS[name]
    lock = shipped(name)
    assert lock.stack.with_facts_of(stack) == stack, "run scripts/update_locks.py"
    assert lock.base_digest is None
    assert format_lock(lock) == shipped_path(stack).read_text()
    with_addresses = [line for line in format_lock(lock).splitlines() if "://" in line]
    assert [line for line in with_addresses if "nvidia.com" not in line] == []
    versions = {
        re.sub(r"^nvidia-|-cu1\d$|-gpu$", "", p.name): f"{p.version}." for p in lock.layers.packages
    }
    if stack.base != "ngc":
        # A TensorFlow from outside PyPI is locked only once it is needed.
        tensorflow = None if stack.recipe.index else f"{stack.tensorflow}."
        assert versions.get("tensorflow") == tensorflow
        assert versions["python"].startswith(f"{stack.python}.")
        assert "cuda-nvcc" in versions
        assert not any(package.name.startswith("nvidia") for package in lock.layers.tensorflow)
    if stack.base == "scratch":
        assert versions["cudnn"].startswith(f"{stack.cudnn}.")


def test_stacks_on_one_platform_share_their_first_layers():
    first, second = shipped("tf2.5-scratch").layers, shipped("tf2.11-scratch").layers
    assert first.bootstrap == second.bootstrap
    assert first.shell == second.shell
    assert first.cuda == second.cuda


def test_a_kept_lock_serves_only_its_own_base_image(monkeypatch, tmp_path):
    monkeypatch.setenv("GPUIMG_CACHE", str(tmp_path))
    stack = STACKS["tf2.6-cuda"]
    digest = "sha256:" + "1" * 64
    cache_stack_lock(replace(shipped(stack.name), base_digest=digest))
    assert stack_lock(stack, stack.image).pinned_base == f"{stack.image}@{digest}"
    assert stack_lock(stack, stack.devel_image).pinned_base == stack.devel_image


def test_a_locks_hash_ignores_its_layout(tmp_path):
    lock = shipped("tf1.15-scratch")
    path = tmp_path / "copy.lock"
    path.write_bytes(b"# mine\r\n" + format_lock(lock).replace("\n", "\r\n").encode())
    assert fingerprint(read_lock(path)) == fingerprint(lock)
    assert fingerprint(lock) != fingerprint(shipped("tf2.0-scratch"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("file: gast-0.2.2.tar.gz", "file: ../gast.tar.gz", "is not valid here"),
        ("file: gast-0.2.2.tar.gz", "file: 'a; rm -r b'", "is not valid here"),
        ("tensorflow: 1.15.5", 'tensorflow: "1.15\\nRUN false"', "is not valid here"),
        ("libcublas*", "'$(false)'", "is not valid here"),
        ("name: pip,", "name: pop,", "needs pip"),
        ("name: micromamba,", "name: minimamba,", "needs micromamba"),
        (
            "version: 1\n",
            "version: 1\nbase_image: example/cuda\n",
            "belongs in every lock but those on scratch",
        ),
    ],
)
def test_a_spoilt_lock_is_refused(tmp_path, old, new, message):
    path = tmp_path / "spoilt.lock"
    path.write_text(format_lock(shipped("tf1.15-scratch")).replace(old, new))
    with pytest.raises(InputError, match=message):
        read_lock(path)


def test_no_lock_is_left_without_a_stack():
    names = {path.stem for path in (ROOT / "locks").iterdir()}
    assert names == {*STACKS, *get_args(Tool), "requirements"}


def test_the_requirements_of_every_shipped_wheel_are_shipped_too():
    wheels = []
    for path in (ROOT / "locks").glob("tf*.lock"):
        packages = read_lock(path).layers.tensorflow
        wheels += [package for package in packages if package.file.endswith(".whl")]
    assert {package.sha256[:KEY_DIGITS] for package in wheels} == set(shipped_requirements())
