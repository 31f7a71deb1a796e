"""gpuimg works outside the checkout, however it was installed."""

import os
import re
import shutil
import sys

import pytest
import uv

from support import ROOT, STAND_INS, output_of

UV = uv.find_uv_bin()
DATA_NAMES = ("locks", "matrix.yaml", "receipts.yaml", "templates")
FILES = output_of(
    "git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT
).splitlines()
# From "Naming Files, Paths, and Namespaces" in Windows' manual.
FORBIDDEN_ON_WINDOWS = r'[<>:"\\|?*]|[. ](/|$)|(^|/)(con|prn|aux|nul|com[1-9]|lpt[1-9])([./]|$)'


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A repository of the project's files as they are now."""
    folder = tmp_path_factory.mktemp("repository")
    for name in FILES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    for command in (
        "init",
        "add --all",
        "-c user.name=test -c user.email=test@example.invalid commit --message=copy",
    ):
        output_of("git", *command.split(), cwd=folder)
    return folder


@pytest.fixture
def clone(repository, tmp_path):
    """A clone as Git for Windows makes it by default."""
    settings = ["--config=core.symlinks=false", "--config=core.autocrlf=true"]
    output_of("git", "clone", *settings, repository, tmp_path / "clone")
    return tmp_path / "clone"


def built_wheel(clone):
    output_of(UV, "build", clone)  # by way of the source archive
    return next(clone.glob("dist/*.whl"))


def git_url(clone):
    return f"git+{clone.as_uri()}"


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_windows_and_macos_can_hold_every_file():
    names = [name.lower() for name in FILES]
    assert [name for name in names if re.search(FORBIDDEN_ON_WINDOWS, name)] == []
    assert len(set(names)) == len(names), "two names differ only in their letter case"
    assert [name for name in FILES if (ROOT / name).is_symlink()] == []


def test_a_clone_made_on_windows_has_the_same_bytes_and_finds_its_data(repository, clone, tmp_path):
    for name in FILES:
        assert (clone / name).read_bytes() == (repository / name).read_bytes(), name
    (clone / "matrix.yaml").write_text(
        (ROOT / "matrix.yaml").read_text().replace("1.15.5", "1.15.9")
    )
    command = [sys.executable, STAND_INS / "other_host.py", "windows", "resolve", "tf1.15-turing"]
    environment = os.environ | {"PYTHONPATH": str(clone / "builder")}
    assert "TensorFlow 1.15.9" in output_of(*command, "--driver=any", env=environment, cwd=tmp_path)


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_an_installed_gpuimg_has_every_file_and_renders_what_the_checkout_does(
    gpuimg, clone, tmp_path, source
):
    output_of(UV, "venv", "--python", sys.executable, tmp_path / "venv")
    output_of(UV, "pip", "install", "--python", tmp_path / "venv", source(clone))
    shutil.rmtree(clone)

    expected = {}
    for name in FILES:
        if name.startswith("builder/gpuimg/"):
            expected[name.removeprefix("builder/gpuimg/")] = (ROOT / name).read_bytes()
        elif name.startswith(DATA_NAMES):
            expected[f"data/{name}"] = (ROOT / name).read_bytes()
    [package] = tmp_path.glob("venv/lib/*/site-packages/gpuimg")
    assert contents(package) == expected

    # The second is what the first becomes where NVIDIA's base is out of reach.
    installed = tmp_path / "venv/bin/gpuimg"
    for target in ("tf1.15-ampere", "tf1.15-ampere-bridged"):
        ours, theirs = tmp_path / "ours" / target, tmp_path / "theirs" / target
        gpuimg("render", target, "--driver=any", "--out", ours)
        output_of(installed, "render", target, "--driver=any", "--out", theirs, cwd=tmp_path)
        assert "Dockerfile" in contents(ours)
        assert contents(theirs) == contents(ours)

    listing = ["list", "tf1.15-turing", "--driver=any", "--json"]
    assert output_of(installed, *listing, cwd=tmp_path) == gpuimg(*listing).stdout
