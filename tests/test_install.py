"""gpuimg works outside the checkout, however it was installed."""

import json
import shutil
import sys

import pytest
import uv

from support import ROOT, output_of

UV = uv.find_uv_bin()


@pytest.fixture
def copy(tmp_path):
    """The project's files as they are now, in a repository that is gone before gpuimg runs."""
    folder = tmp_path / "copy"
    for name in output_of(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT
    ).splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    return folder


def built_wheel(copy):
    output_of(UV, "build", copy)  # by way of the source archive
    return next(copy.glob("dist/*.whl"))


def git_url(copy):
    for command in (
        "init",
        "add --all",
        "-c user.name=test -c user.email=test@example.invalid commit --message=copy",
    ):
        output_of("git", *command.split(), cwd=copy)
    return f"git+{copy.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_an_installed_gpuimg_has_its_matrix_locks_receipts_and_templates(
    gpuimg, copy, tmp_path, source
):
    output_of(UV, "venv", "--python", sys.executable, tmp_path / "venv")
    output_of(UV, "pip", "install", "--python", tmp_path / "venv", source(copy))
    shutil.rmtree(copy)
    command = [
        tmp_path / "venv/bin/gpuimg",
        "render",
        "tf2.6-ampere",
        "--driver=any",
        "--json",
        "--out=out",
    ]
    result = output_of(*command, cwd=tmp_path)
    assert "tensorflow-2.6.5-cp39" in json.loads(result)["dockerfile"]
    tools = {
        "bytecode.py",
        "layer.sh",
        "lbzip2",
        "micromamba",
        "symbols.py",
        "unpack-cuda",
        "unzip",
    }
    assert {path.name for path in (tmp_path / "out/tools").iterdir()} == tools
    listed = output_of(command[0], "list", "tf1.15-turing", "--driver=any", "--json", cwd=tmp_path)
    assert (
        json.loads(listed)["targets"]
        == gpuimg.json("list", "tf1.15-turing", "--driver=any")["targets"]
    )
    [data] = tmp_path.glob("venv/lib/*/site-packages/gpuimg/data")
    assert len(list(data.glob("locks/*"))) == len(list(ROOT.glob("locks/*"))) > 0
    assert (data / "receipts.yaml").read_bytes() == (ROOT / "receipts.yaml").read_bytes()
