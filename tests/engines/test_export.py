"""Exported images, and the self-test whose receipt comes back."""

import hashlib
import json
import os
import pwd
import shutil
import tarfile
import tempfile
from pathlib import Path

import pytest

from support import SMALL_MATRIX, output_of

pytestmark = pytest.mark.engine

SMALL = ["tf1.1-turing-scratch", "--matrix", SMALL_MATRIX]


def test_an_oci_archive_is_the_very_image(bench, podman, tmp_path):
    image = bench.engine.inspect(bench.build_small(SMALL[0]))
    archive = tmp_path / "an image.tar"
    bench.gpuimg("export", *SMALL, "--out", archive)
    assert "exists" in bench.gpuimg("export", *SMALL, "--out", archive, exits=2).stderr
    assert list(tmp_path.iterdir()) == [archive]
    with tarfile.open(archive) as files:
        for blob in (entry for entry in files if entry.name.startswith("blobs/sha256/")):
            assert blob.name.endswith(hashlib.sha256(files.extractfile(blob).read()).hexdigest())
    loaded = podman.ask("pull", "--quiet", f"oci-archive:{archive}").strip()
    assert f"sha256:{loaded}" == image.id


def test_an_export_follows_no_link_and_tells_the_self_test_the_id(docker, tmp_path):
    image = docker.engine.inspect(docker.build_small(SMALL[0]))
    (tmp_path / "thesis").write_text("mine")
    (tmp_path / ".image.tar.part").symlink_to("thesis")
    result = docker.gpuimg("export", *SMALL, "--out", tmp_path / "image.tar")
    assert (tmp_path / "thesis").read_bytes() == b"mine"
    assert (
        f"--env GPUIMG_IMAGE_ID={image.id} oci-archive:image.tar gpuimg-selftest" in result.stdout
    )
    (tmp_path / "image.tar").unlink()


def test_the_self_test_runs_on_python_3_6_and_its_failure_is_taken_back(docker, tmp_path):
    image = docker.build_small(SMALL[0])
    (tmp_path / "receipt.json").write_text(
        docker.shell(image, "! gpuimg-selftest", "--read-only", "--tmpfs=/tmp")
    )
    result = docker.gpuimg("receipts", *SMALL, "--add", tmp_path / "receipt.json", exits=1)
    assert "Failed: the smoke test on the CPU" in result.stdout
    assert "missing-cuda-library" in result.stderr


def test_the_self_test_passes_with_real_tensorflow_as_any_user(docker, tf115, cache, tmp_path):
    # A cache without the failed receipts of other tests.
    shutil.copytree(cache / "locks", tmp_path / "cache/locks")
    gpuimg = docker.gpuimg.with_environment(GPUIMG_CACHE=tmp_path / "cache")
    (tmp_path / "receipt.json").write_text(
        docker.shell(tf115["id"], "gpuimg-selftest", "--user=12345")
    )
    [image] = gpuimg.json("receipts", "tf1.15-turing", "--add", tmp_path / "receipt.json")["images"]
    assert image["evidence"] == "cpu-tested"
    assert "The image tested itself, on another machine." in image["notes"]


@pytest.mark.slow
def test_a_sif_passes_the_smoke_test_under_apptainer_as_an_ordinary_user(
    docker, tf115, conda_programs, request
):
    # Not under pytest's own folder, which other users cannot enter.
    folder = Path(tempfile.mkdtemp())
    request.addfinalizer(lambda: shutil.rmtree(folder))
    folder.chmod(0o777)
    path = f"{conda_programs('apptainer', prefix=folder / 'programs')}:{os.environ['PATH']}"
    docker.gpuimg("export", "tf1.15-turing", "--out", folder / "image.sif")

    user = pwd.getpwnam("nobody")
    as_user = {} if os.getuid() else {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
    command = ["apptainer", "exec", "--unsquash", "--no-home", "image.sif", "gpuimg-selftest"]
    receipt = output_of(*command, cwd=folder, env={"PATH": path, "HOME": str(folder)}, **as_user)
    assert json.loads(receipt)["image_id"] == tf115["id"]
    (folder / "receipt.json").write_text(receipt)
    assert (
        "cpu-tested"
        in docker.gpuimg("receipts", "tf1.15-turing", "--add", folder / "receipt.json").stdout
    )


def test_a_sif_is_written_on_a_machine_with_no_apptainer(docker, tmp_path):
    docker.build_small(SMALL[0])
    docker.gpuimg("export", *SMALL, "--out", tmp_path / "image.sif")
    with (tmp_path / "image.sif").open("rb") as file:
        assert b"SIF_MAGIC" in file.read(64)


def test_an_export_to_a_link_is_written_through_it(docker, tmp_path):
    docker.build_small(SMALL[0])
    (tmp_path / "latest.tar").symlink_to("dated.tar")
    docker.gpuimg("export", *SMALL, "--out", tmp_path / "latest.tar")
    assert (tmp_path / "latest.tar").is_symlink()
    assert tarfile.is_tarfile(tmp_path / "dated.tar")
