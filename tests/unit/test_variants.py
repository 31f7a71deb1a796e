"""A series may have several builds of TensorFlow, and one may come from another index."""

import dataclasses
import json
import re

import pytest
import yaml
from msgspec.structs import replace

from gpuimg.errors import InputError, NothingFitsError
from gpuimg.image.render import render_dockerfile
from gpuimg.locking.fetch import cached_path
from gpuimg.locking.lock import read_lock, version_for
from gpuimg.locking.store import cache_stack_lock, stack_lock
from gpuimg.matrix.gpus import Host
from gpuimg.matrix.grid import grid
from gpuimg.matrix.load import load_matrix
from gpuimg.matrix.request import Flags
from gpuimg.matrix.siblings import sibling_tags
from gpuimg.pipeline.sweep import targets_to_sweep
from gpuimg.registry.sbom import format_sbom
from gpuimg.registry.tags import descriptive_tag
from gpuimg.selection import Selection, choose
from package_index import serving_index, wheel_bytes
from support import ROOT

SHIPPED = yaml.load((ROOT / "matrix.yaml").read_text(), yaml.CBaseLoader)
STOCK = next(row for row in SHIPPED["wheels"] if row["name"] == "tf2.6")


@pytest.fixture
def further_wheel(tmp_path):
    """Write a matrix file with another wheel of TensorFlow 2.6, with machine code for Hopper."""

    def write(name="tf2.6-nvidia", **fields):
        row = STOCK | {
            "name": name,
            "sass": ["8.0", "9.0"],
            "cuda": "11.8",
            "platforms": ["scratch-11.8.0"],
        }
        (tmp_path / "matrix.yaml").write_text(json.dumps({"version": 2, "wheels": [row | fields]}))
        return tmp_path / "matrix.yaml"

    return write


@pytest.mark.parametrize(
    ("name", "variant"), [("tf2.6-ampere", "stock"), ("tf1.15-ampere", "nvidia")]
)
def test_every_stack_has_a_variant(gpuimg, name, variant):
    assert gpuimg.json("resolve", name)["variant"] == variant
    assert [target["variant"] for target in gpuimg.json("list", name)["targets"]] == [variant]


@pytest.mark.parametrize(
    ("label", "variant"), [("nvidia", "nvidia"), ("recompiled90", "recompiled")]
)
def test_a_further_wheel_fills_a_gap_and_takes_no_name_that_resolved(
    gpuimg, further_wheel, label, variant
):
    def stacks(*options):
        return {
            target["target"]: target["stack"]
            for target in gpuimg.json("list", "tf2.4-*", *options)["targets"]
        }

    matrix = further_wheel(f"tf2.4-{label}", version="2.4.4", sass=["9.0"])
    for options in ([], ["--base", "scratch"]):
        assert stacks(*options).items() <= stacks(*options, "--matrix", matrix).items()
    gpuimg("resolve", "tf2.4-hopper-scratch", exits=3)
    answer = gpuimg.json("resolve", "tf2.4-hopper-scratch", "--matrix", matrix)
    assert answer["stack"] == f"tf2.4-scratch-{label}"
    assert answer["base"] == "scratch"
    assert answer["variant"] == variant


def test_a_wheel_of_no_known_variant_is_refused_with_the_names_that_work(gpuimg, further_wheel):
    refusal = gpuimg("list", "--matrix", further_wheel("tf2.6-mine"), exits=2).stderr
    assert "tf2.6-nvidia, tf2.6-recompiled" in refusal


def test_two_wheels_of_a_series_share_no_tag_and_only_the_further_needs_the_later_lock_format(
    further_wheel,
):
    selection = Selection(Flags(driver="any"), (further_wheel(platforms=["scratch-11.8.0"]),))
    further = choose(selection, "tf2.6-hopper-scratch").target
    lock = read_lock(ROOT / "locks/tf2.6-scratch.lock")
    twin = replace(lock, stack=replace(lock.stack, name=further.stack.name))
    assert descriptive_tag(twin, further) == f"{descriptive_tag(lock, further)}-nvidia"
    assert (version_for(lock.stack), version_for(further.stack)) == (1, 2)


@pytest.mark.parametrize(
    ("name", "stack"),
    [
        ("tf1.15-ampere", "tf1.15-ngc23.03"),
        ("tf1.15-ampere-scratch", "tf1.15-scratch-nvidia"),
        ("tf2.4-ampere-scratch", "tf2.4-scratch-stock11.2"),
        ("tf2.6-hopper", "tf2.6-scratch-recompiled90"),
        ("tf2.6-hopper-jit", "tf2.6-scratch-stock11.8"),
        ("tf2.10-hopper", "tf2.10-ngc22.12"),
        ("tf2.10-hopper-scratch", "tf2.10-scratch-recompiled90"),
        ("tf2.15-hopper-scratch-jit", "tf2.15-scratch"),
        ("tf2.20-hopper-scratch", "tf2.20-scratch"),
        ("tf2.20-sm120", "tf2.20-scratch-recompiled120"),
        ("tf2.20-sm120-jit", "tf2.20-scratch-recompiled100.120jit"),
        ("tf2.21-blackwell", "tf2.21-scratch-recompiled100.120"),
        ("tf2.22-sm120", "tf2.22-scratch-recompiled120"),
    ],
)
def test_the_further_builds_fill_the_gaps(gpuimg, name, stack):
    assert gpuimg.json("resolve", name)["stack"] == stack


def test_most_series_have_a_stack_for_todays_cards(matrix):
    def served(**flags):
        cards = ("a100", "rtx4090", "h100", "rtx5090")
        return sum(len(grid(matrix, Flags(gpu=card, **flags), Host())) for card in cards)

    assert served() >= 90
    assert served(base="scratch") >= 89


def test_a_recompiled_stack_says_so_and_shares_no_tag(gpuimg):
    targets = [
        choose(Selection(Flags(driver="any")), f"tf2.20-{gpu}").target
        for gpu in ("sm100", "sm120", "sm120-jit")
    ]
    locks = [stack_lock(target.stack, None) for target in targets]
    tags = {descriptive_tag(lock, target) for lock, target in zip(locks, targets, strict=True)}
    assert len(tags) == len(targets)
    answer = gpuimg("resolve", "tf2.20-sm120").stdout
    for text in (
        answer,
        render_dockerfile(locks[1]).partition("gpuimg.recompiled")[2],
        format_sbom(locks[1]),
    ):
        assert "changes TensorFlow's binaries" in text
        assert "No card has run the result" in text
    assert "several GPUs needs `tf.distribute.ReductionToOneDevice`" in answer
    assert "several GPUs" not in gpuimg("resolve", "tf2.21-sm120").stdout


def test_a_further_build_never_passes_for_the_stock_one(gpuimg, matrix):
    gpuimg("render", "tf2.6-hopper", "--lock", ROOT / "locks/tf2.6-scratch.lock", exits=3)
    stock = choose(Selection(Flags(driver="any")), "tf2.6-ampere-scratch").target
    assert [tag for tag in sibling_tags(matrix, stock) if "hopper" in tag or "sm90" in tag] == []


def test_a_sweep_takes_further_builds_only_for_a_chosen_card():
    def stacks(**flags):
        targets = targets_to_sweep(load_matrix(), Flags(**flags), ["tf2.6"], require_gpu=False)
        return [target.stack.name for target in targets]

    assert (stacks(), stacks(gpu="hopper")) == (["tf2.6-scratch"], ["tf2.6-scratch-recompiled90"])


def test_a_sweep_takes_the_bridge_where_no_base_would_need_nvidias_wheel():
    [target] = targets_to_sweep(load_matrix(), Flags(gpu="A100"), ["tf1.15"], require_gpu=False)
    assert target.stack.name == "tf1.15-scratch-bridged80"


@pytest.mark.parametrize(
    ("name", "folder"), [("tf2.4-scratch-stock11.2", "11.0"), ("tf2.5-scratch-stock11.8", "11.2")]
)
def test_a_tensorflow_that_looks_only_where_it_was_built_finds_libdevice(name, folder):
    assert f"ln -s cuda /usr/local/cuda-{folder} " in render_dockerfile(
        read_lock(ROOT / f"locks/{name}.lock")
    )


def test_the_quick_repair_serves_the_first_driver_for_blackwell(gpuimg):
    assert gpuimg.json("resolve", "tf2.20-sm120-jit", "--driver=570.86.10")["stack"].endswith("jit")


@pytest.mark.parametrize("name", ["tf2.10-scratch-recompiled90", "tf1.15-scratch-nvidia"])
def test_the_image_that_builds_source_packages_changes_no_tensorflow(name):
    lock = read_lock(ROOT / f"locks/{name}.lock")
    steps = re.compile("recompiler.recompile|METADATA")
    assert steps.search(render_dockerfile(lock))
    assert not steps.search(render_dockerfile(lock.with_only(replace(lock.layers, cuda=()))))


def test_a_users_refit_wins_and_must_name_a_series(gpuimg, tmp_path):
    row = {
        "name": "mine",
        "platform": "scratch-11.8.0",
        "recompile_for": ["9.0"],
        "tools": ["mine"],
        "source": "a test",
    }
    path = tmp_path / "matrix.yaml"
    path.write_text(json.dumps({"version": 2, "refits": [row | {"tensorflow": ["2.10"]}]}))
    target = choose(Selection(Flags(driver="any"), (path,)), "tf2.10-hopper-scratch").target
    assert target.stack.recipe.recompiler == ("mine",)
    path.write_text(json.dumps({"version": 2, "refits": [row | {"tensorflow": ["2.10.1"]}]}))
    assert "no series with a wheel" in gpuimg("list", "--matrix", path, exits=2).stderr


def test_a_lock_that_still_lacks_its_tensorflow_is_refused(gpuimg):
    lock = ROOT / "locks/tf1.15-scratch-nvidia.lock"
    assert (
        "has no TensorFlow yet" in gpuimg("render", "tf1.15-ampere", "--lock", lock, exits=2).stderr
    )


class TestNvidiasWheel:
    TAG = "cp38-cp38-linux_x86_64"

    @pytest.fixture
    def index(self, tmp_path, monkeypatch):
        """Serve an index on loopback, and keep the shipped lock as that index's."""
        monkeypatch.setenv("GPUIMG_CACHE", str(tmp_path / "cache"))
        with serving_index() as index:
            shipped = next(row for row in SHIPPED["wheels"] if row["name"] == "tf1.15-nvidia")
            row = shipped | {"index": index.url}
            (tmp_path / "matrix.yaml").write_text(json.dumps({"version": 2, "wheels": [row]}))
            index.selection = Selection(Flags(driver="any"), (tmp_path / "matrix.yaml",))
            index.target = choose(index.selection, "tf1.15-ampere-scratch").target
            lock = read_lock(ROOT / "locks/tf1.15-scratch-nvidia.lock")
            cache_stack_lock(replace(lock, stack=index.target.stack))
            yield index

    @staticmethod
    def locked(index, **choices):
        return (
            choose(dataclasses.replace(index.selection, **choices), "tf1.15-ampere-scratch")
            .find()
            .layers.tensorflow[-1]
        )

    @pytest.mark.parametrize("states_hashes", [True, False])
    def test_it_is_locked_by_its_hash_at_first_need_and_only_then(self, index, states_hashes):
        index.wheel("nvidia-tensorflow", "1.15.5+nv23.02", tag=self.TAG)
        wanted = index.wheel("nvidia-tensorflow", "1.15.5+nv23.03", tag=self.TAG)
        if not states_hashes:
            for file in index.projects["nvidia-tensorflow"]:
                file["hashes"] = {}
        with pytest.raises(InputError, match="has no TensorFlow yet"):
            self.locked(index, locked=True)
        found = self.locked(index)
        assert (found.file, found.sha256, found.origin) == (wanted.file, wanted.sha256, index.url)
        index.requests.clear()
        assert (self.locked(index, locked=True), index.requests) == (found, [])

    def test_the_users_own_file_needs_no_index(self, index, tmp_path):
        path = tmp_path / f"nvidia_tensorflow-1.15.5+nv23.03-7472065-{self.TAG}.whl"
        path.write_bytes(b"theirs")
        assert cached_path(self.locked(index, wheel_file=path)).read_bytes() == b"theirs"
        assert index.requests == []
        path.write_bytes(b"another")
        with pytest.raises(InputError, match="The lock holds another wheel"):
            self.locked(index, wheel_file=path)

    def test_a_project_keeps_its_wheel_when_it_is_locked_again(self, index, gpuimg, tmp_path):
        (tmp_path / "gpuimg.yaml").write_text("version: 1\ntarget: tf1.15-ampere-scratch\n")
        path = tmp_path / f"nvidia_tensorflow-1.15.5+nv23.03-{self.TAG}.whl"
        path.write_bytes(wheel_bytes("nvidia-tensorflow", "1.15.5+nv23.03", tag=self.TAG))
        for options in (["--wheel", path], []):
            gpuimg("lock", "--matrix", tmp_path / "matrix.yaml", *options, "--trust", cwd=tmp_path)
        assert read_lock(tmp_path / "gpuimg.lock").layers.tensorflow[-1].file == path.name
        assert index.requests == []

    def test_another_wheel_is_refused(self, index, tmp_path):
        path = tmp_path / "nvidia_tensorflow-1.15.4+nv20.10-cp36-cp36m-linux_x86_64.whl"
        path.touch()
        with pytest.raises(InputError, match=r"no wheel of nvidia-tensorflow.* for Python 3\.8"):
            self.locked(index, wheel_file=path)
        index.wheel("nvidia-tensorflow", "1.15.5+nv23.02", tag=self.TAG)
        with pytest.raises(NothingFitsError, match="--wheel FILE"):
            self.locked(index)
