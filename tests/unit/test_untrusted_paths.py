"""A repository reaches nothing outside its folder and nothing in .git, however its links change."""

import os
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuimg.engine.protocol import Image
from gpuimg.errors import InputError
from gpuimg.project.config import Project, ProjectSettings, RunSettings
from gpuimg.project.run_settings import read_preferences
from gpuimg.run.container import plan_container, ready_to_start, run_project_code
from receipts import target_named
from repositories import write_files

# Its lock has no package, so nothing is solved or downloaded.
NGC = ("tf1.15-ampere", "--driver=any")
NAMES = ["data", "data/sub", "file", "other"]
LINK_TARGETS = [
    *NAMES,
    ".",
    "..",
    "../outside",
    "../outside/key",
    ".git",
    ".git/new",
    "/workspace/.git",
    "/alias/.git/new",
]
LINKS = st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from(LINK_TARGETS)), max_size=2)
SOURCES = st.sampled_from([*NAMES, ".", "data/..", ".git", ".git/hooks", "../outside"])
PLACES = st.sampled_from(
    ["/data", "/alias", "/home/gpuimg", "/alias/.git/new", ".git/new", "data/new", *NAMES]
)
MOUNTS = st.lists(
    st.builds("{}:{}{}".format, SOURCES, PLACES, st.sampled_from(["", ":ro"])), max_size=3
)
# The bad port ends the run before it needs an engine.
READS_A_VARIABLE = "version: 1\ntarget: tf2.6-turing\nrun: {env: [KEY], ports: [web]}"
TARGET = target_named("tf2.6-turing")


@contextmanager
def repository():
    """Yield a repository beside a folder `outside`, as the current folder.

    Meanwhile `run_project_code` returns its container in place of starting it.
    """
    with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as patch:
        files = [
            "outside/key",
            "repo/.git/hooks/sample",
            "repo/data/sub/file",
            "repo/file",
            "repo/other/file",
        ]
        folder = write_files(Path(name).resolve(), dict.fromkeys(files, "mine")) / "repo"
        patch.chdir(folder)
        patch.setattr("gpuimg.run.container.run_captured", lambda _, container, timeout: container)
        yield folder


def make_links(folder, links):
    """Put each link in the place of whatever has its name."""
    for name, target in links:
        if (folder / name).parent.is_dir() and not (folder / name).parent.is_symlink():
            with suppress(FileNotFoundError):
                (folder / name).rename(Path(tempfile.mkdtemp(dir=folder)) / "moved")
            (folder / name).symlink_to(target)


def protected_files(folder):
    """Return all that is in .git or outside the repository, with the content of each file."""
    paths = [
        *(folder / ".git").rglob("*"),
        *(folder.parent / "outside").rglob("*"),
        *folder.parent.iterdir(),
    ]
    return {path: path.read_bytes() if path.is_file() else None for path in paths}


@given(MOUNTS, LINKS, LINKS, st.booleans())
def test_no_mount_reaches_beyond_whatever_changes_between_two_steps(
    cache, mounts, at_first, later, typed
):
    with repository() as folder:
        before = protected_files(folder)
        make_links(folder, at_first)
        run_settings = RunSettings(mounts=tuple(mounts))
        project = Project(folder, ProjectSettings(version=1, target=TARGET.name, run=run_settings))
        try:
            preferences = read_preferences(project, RunSettings())
            planned = plan_container(Image("id", 0, (), {}), TARGET, preferences, None)
            make_links(folder, later)
            if typed:
                container = ready_to_start(planned, ["true"])
            else:
                container = run_project_code(None, planned, ["true"], 1)
        except InputError:
            assert mounts
            assert protected_files(folder) == before
            return
        assert protected_files(folder) == before
        for inside, source in container.mounts.items():
            real = Path(os.path.realpath(source))  # which is what an engine mounts
            assert real.is_relative_to(folder) or real.is_relative_to(cache)
            if real.is_relative_to(folder / ".git"):
                assert typed
                assert inside in container.read_only
            if real == folder:
                assert f"{inside}/.git" in container.mounts


@pytest.mark.parametrize(
    ("link", "target", "arguments"),
    [
        ("out", "../outside", ["render", *NGC, "--out=out"]),
        ("out/Dockerfile", "../../outside/new", ["render", *NGC, "--out=out"]),
        ("out/tools", "../../outside", ["render", *NGC, "--out=out"]),
        ("out/.gpuimg.sha256", "../../outside/key", ["render", *NGC, "--out=out"]),
        ("my.lock", "../outside/key", ["lock", *NGC, "--out=my.lock"]),
        ("locks", ".git/hooks", ["lock", *NGC, "--out=locks/pre-commit"]),
        (
            "report.xml",
            "../outside/key",
            ["build", "tf0.1-ampere", "tf0.2-ampere", "--junit=report.xml"],
        ),
    ],
)
def test_nothing_is_written_through_a_link_of_the_repositorys(
    gpuimg, docker_daemon, link, target, arguments
):
    with repository() as folder:
        before = protected_files(folder)
        (folder / link).parent.mkdir(exist_ok=True)
        (folder / link).symlink_to(target)
        result = gpuimg.with_environment(GPUIMG_ENGINE="docker")(*arguments, exits=None)
        assert protected_files(folder) == before
        assert result.returncode == 2
        assert " is a link" in result.stderr


@pytest.mark.parametrize(
    "settings", ["requirements: [.git/hooks/sample]", "hook: link", "requirements: [link]"]
)
def test_no_setting_reads_a_file_in_git(gpuimg, settings):
    with repository() as folder:
        (folder / "link").symlink_to(".git/hooks/sample")
        (folder / "gpuimg.yaml").write_text(f"version: 1\ntarget: tf2.6-turing\n{settings}")
        assert "outside the project" in gpuimg("run", exits=2).stderr


@pytest.mark.parametrize("damage", [b"", b"version: 1\n", b"\0\xff{"])
def test_a_damaged_record_of_trust_is_asked_for_again(gpuimg, tmp_path, damage):
    folder = write_files(tmp_path / "project", {"gpuimg.yaml": READS_A_VARIABLE})
    gpuimg = gpuimg.with_environment(GPUIMG_CACHE=tmp_path / "cache")
    assert "Trusting" in gpuimg("run", "--trust", cwd=folder, exits=2).stderr
    [record] = tmp_path.glob("cache/trust/*")
    record.write_bytes(damage)
    assert "again with --trust" in gpuimg("run", cwd=folder, exits=2).stderr
    assert "Trusting" in gpuimg("run", "--trust", cwd=folder, exits=2).stderr


def test_a_record_of_trust_inside_the_project_grants_nothing(gpuimg, tmp_path):
    folder = write_files(tmp_path, {"gpuimg.yaml": READS_A_VARIABLE})
    gpuimg = gpuimg.with_environment(GPUIMG_CACHE=folder / ".cache")
    assert "Trusting" in gpuimg("run", "--trust", cwd=folder, exits=2).stderr
    assert "give --trust each time" in gpuimg("run", cwd=folder, exits=2).stderr


def test_a_project_that_is_the_home_folder_is_still_a_repository(gpuimg):
    with repository() as folder:
        (folder / "gpuimg.yaml").touch()
        (folder / "my.lock").symlink_to("../outside/key")
        result = gpuimg.with_environment(HOME=folder)("lock", *NGC, "--out=my.lock", exits=2)
        assert "is a link" in result.stderr
