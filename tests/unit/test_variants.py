"""A series may have several builds of TensorFlow, and one may come from another index."""

import json

import pytest
import yaml
from msgspec.structs import replace

from gpuimg.errors import NothingFitsError
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import read_lock, version_for
from gpuimg.locking.settings import read_settings
from gpuimg.locking.wheels import WheelSolver
from gpuimg.matrix.load import load_matrix
from gpuimg.matrix.request import Flags
from gpuimg.pipeline.choose import Selection, choose_target
from gpuimg.registry.tags import descriptive_tag
from package_index import serving_index
from support import ROOT

SHIPPED = yaml.load((ROOT / "matrix.yaml").read_text(), yaml.CBaseLoader)
STOCK = next(row for row in SHIPPED["wheels"] if row["name"] == "tf2.6")


@pytest.fixture
def further_wheel(tmp_path):
    """A matrix file with another wheel of TensorFlow 2.6, which also has machine code for Hopper."""

    def write(name="tf2.6-nvidia", **fields):
        row = STOCK | {"name": name, "sass": ["8.0", "9.0"], "cuda": "11.8", "platforms": ["scratch-11.8.0"]}
        (tmp_path / "matrix.yaml").write_text(json.dumps({"version": 2, "wheels": [row | fields]}))
        return tmp_path / "matrix.yaml"

    return write


@pytest.mark.parametrize(("name", "variant"), [("tf2.6-ampere", "stock"), ("tf1.15-ampere", "nvidia")])
def test_every_stack_has_a_variant(gpuimg, name, variant):
    assert gpuimg.json("resolve", name)["variant"] == variant
    assert [target["variant"] for target in gpuimg.json("list", name)["targets"]] == [variant]


@pytest.mark.parametrize(("label", "variant"), [("nvidia", "nvidia"), ("recompiled90", "recompiled")])
def test_a_further_wheel_fills_a_gap_and_takes_no_name_that_resolved(gpuimg, further_wheel, label, variant):
    def stacks(*options):
        return {target["target"]: target["stack"] for target in gpuimg.json("list", "tf2.6-*", *options)["targets"]}

    matrix = further_wheel(f"tf2.6-{label}")
    for options in ([], ["--base", "scratch"]):
        assert stacks(*options).items() <= stacks(*options, "--matrix", matrix).items()
    gpuimg("resolve", "tf2.6-hopper-scratch", exits=3)
    answer = gpuimg.json("resolve", "tf2.6-hopper-scratch", "--matrix", matrix)
    assert (answer["stack"], answer["base"], answer["variant"]) == (f"tf2.6-scratch-{label}", "scratch", variant)


def test_a_wheel_of_no_known_variant_is_refused_with_the_names_that_work(gpuimg, further_wheel):
    assert "tf2.6-nvidia, tf2.6-recompiled" in gpuimg("list", "--matrix", further_wheel("tf2.6-mine"), exits=2).stderr


def test_two_wheels_of_a_series_share_no_tag_and_only_the_further_needs_the_later_lock_format(further_wheel):
    selection = Selection(Flags(driver="any"), (further_wheel(platforms=["scratch-11.8.0"]),))
    further = choose_target(selection, "tf2.6-hopper-scratch")
    lock = read_lock(ROOT / "locks/tf2.6-scratch.lock")
    twin = replace(lock, stack=replace(lock.stack, name=further.stack.name))
    assert descriptive_tag(twin, further) == f"{descriptive_tag(lock, further)}-nvidia"
    assert (version_for(lock.stack), version_for(further.stack)) == (1, 2)


def test_tensorflow_alone_comes_from_the_other_index(further_wheel, monkeypatch):
    with serving_index() as pypi, serving_index() as other:
        monkeypatch.setenv("GPUIMG_PYPI", pypi.url)
        pypi.wheel("numbers", "1.0")
        pypi.wheel("their-tensorflow", "2.6.5")
        other.wheel("numbers", "2.0")
        for version in ("2.6.5+nv21.9", "2.6.5+nv21.10", "2.7.0+nv21.12"):
            other.wheel("their-tensorflow", version, "numbers")

        def solve(**fields):
            matrix = load_matrix([further_wheel(package="their-tensorflow", index=other.url, pins=[], **fields)])
            [stack] = (stack for stack in matrix.stacks if stack.name == "tf2.6-scratch-nvidia")
            return WheelSolver(Indexes(read_settings()), replace(stack.recipe, installers=())).environment()

        found = [(package.name, package.version, package.origin) for package in solve()]
        assert found == [("numbers", "1.0", None), ("their-tensorflow", "2.6.5+nv21.10", other.url)]
        with pytest.raises(NothingFitsError, match=r"has no wheel of their-tensorflow==2\.6\.4"):
            solve(version="2.6.4")
