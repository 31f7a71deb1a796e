"""Checks `gpuimg cache` on files.

The engine is the embedded one, which is not installed, so no test comes near an image.
"""

import os
import subprocess
import sys

import pytest

from gpuimg.cache.folders import claimed_folder, temporary_folder

HASH = "ab" * 32
OURS = {
    "packages": f"packages/{HASH}/a.whl",
    "metadata": "metadata/uv/simple-v9/a",
    "compiled": f"compiled/0123/{HASH}/a-90.cubin",
    "logs": "logs/gpuimg-20260102-030405-0123ab.log",
    "temporary": f"tmp/gpuimg-{HASH[:12]}/context/Dockerfile",
    "installs": f"installs/{HASH[:16]}/files/a",
    "homes": f"homes/{os.getuid()}-gpuimg/.keras/mnist",
    "locks": f"locks/tf2.6-scratch-{HASH[:12]}.lock",
    "receipts": f"receipts/{HASH}/a.json",
    "trust": f"trust/{HASH}.yaml",
    "simulator": f"simulator/{HASH[:12]}/ptxas",
    "apptainer": f"apptainer/programs-{HASH[:12]}/bin/apptainer",
    "engine": "engine/storage/a",
}
THEIRS = [
    "notes",
    "packages/mine/a.whl",
    "tmp/draft",
    "locks/poetry.lock",
    "homes/me/a",
    "uv/simple-v9/a",
    "data/a",
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Make a cache with one file of each kind, and some of the user's own among them."""
    monkeypatch.setenv("GPUIMG_CACHE", str(tmp_path))
    monkeypatch.setenv("GPUIMG_ENGINE", "embedded")
    for name in (*OURS.values(), *THEIRS):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("12345")
    return tmp_path


def remaining(folder):
    """Return the kinds whose file is still there, and check that the user's files all are."""
    assert all((folder / name).exists() for name in THEIRS)
    return {kind for kind, name in OURS.items() if (folder / name).exists()}


def test_it_shows_only_gpuimgs_own(gpuimg, folder):
    kinds = {row["kind"]: (row["count"], row["size"]) for row in gpuimg.json("cache")["kinds"]}
    in_the_engine = dict.fromkeys(["images", "untagged", "build-cache"], (0, 0))
    assert kinds == dict.fromkeys(OURS, (1, 5)) | in_the_engine
    assert gpuimg("cache").stdout == gpuimg("cache", "show").stdout
    assert remaining(folder) == set(OURS)


@pytest.mark.parametrize(
    ("arguments", "gone"),
    [
        ([], {"packages", "metadata", "compiled", "logs", "temporary"}),
        (["Receipts", "locks"], {"receipts", "locks"}),
        (["--all"], set(OURS)),
    ],
)
def test_it_prunes_only_the_kinds_chosen(gpuimg, folder, arguments, gone):
    planned = gpuimg.json("cache", "prune", "--dry-run", *arguments)
    assert remaining(folder) == set(OURS)
    assert gpuimg.json("cache", "prune", *arguments) == planned | {"dry_run": False}
    assert {row["kind"] for row in planned["kinds"] if row["size"]} == gone
    assert set(OURS) - remaining(folder) == gone


def test_a_file_counts_once_whatever_links_to_it(gpuimg, folder):
    file = folder / OURS["engine"]
    (file.parent / "layer").mkdir()
    os.link(file, file.parent / "layer/same")
    (file.parent / "up").symlink_to("..")
    sizes = {row["kind"]: row["size"] for row in gpuimg.json("cache")["kinds"]}
    assert sizes["engine"] == len("12345") + len("..")


def test_it_follows_no_link(gpuimg, folder):
    (folder / OURS["homes"]).with_name("datasets").symlink_to(folder / "data")
    (folder / "packages" / ("cd" * 32)).symlink_to(folder / "data")
    gpuimg("cache", "prune", "--all")
    assert remaining(folder) == set()


def test_it_spares_what_is_in_use(gpuimg, folder):
    with temporary_folder() as temporary, claimed_folder("containers"):
        [planned] = gpuimg.json("cache", "prune", "temporary", "--dry-run")["kinds"]
        assert planned["count"] == len(list(folder.glob("tmp/gpuimg-*/"))) - 1
        assert gpuimg.json("cache", "prune")["kept"] == [
            f"{temporary}, which is in use or another user's"
        ]
        assert temporary.exists()
        assert "Prune when it has finished" in gpuimg("cache", "prune", "homes", exits=4).stderr


def test_it_is_refused_while_a_build_counts_on_its_packages(gpuimg, folder):
    code = "from gpuimg.locking.fetch import fetch; fetch([], None); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as build:
        build.stdout.readline()
        gpuimg("cache", "prune", exits=4)
        gpuimg("cache", "prune", "--dry-run", exits=4)
        build.communicate(b"\n")
    assert remaining(folder) == set(OURS)
