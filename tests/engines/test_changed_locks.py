"""An image whose lock has changed since: `run` and `pull` say so, `verify` and `publish` refuse."""

import json
import re
import shlex

import pytest

from package_index import serving_index
from repositories import write_files
from support import SMALL_MATRIX, copy_of_cache

pytestmark = [pytest.mark.engine, pytest.mark.usefixtures("logged_in")]

TARGET = "tf1.1-turing-scratch"
ANOTHER = "was built from another lock than"


@pytest.fixture
def own_cache(docker, cache, tmp_path):
    """The made-up receipts must not reach other tests of the same image."""
    docker.build_small(TARGET)
    return copy_of_cache(cache, tmp_path / "cache")


@pytest.fixture
def command(docker, lenient, own_cache, tmp_path, repository):
    gpuimg = docker.gpuimg.with_environment(
        GPUIMG_CACHE=own_cache, GPUIMG_REGISTRY=repository, **lenient
    )
    folder = tmp_path / "project"
    folder.mkdir()

    def run(name, *arguments, exits=0):
        return gpuimg(
            name, "--matrix", SMALL_MATRIX, "--trust", *arguments, cwd=folder, exits=exits
        )

    run.folder = folder
    return run


def test_a_projects_image_after_gpuimg_lock(command, guarded_registry, repository):
    with serving_index() as index:
        settings = (
            f"version: 1\ntarget: {TARGET}\ndate: 2021-06-01\n"
            f"indexes: ['{index.url}']\npackages: [plots]\n"
        )
        write_files(command.folder, {"gpuimg.yaml": settings})
        index.wheel("plots", "1.0")
        command("build")
        command("build", "--locked")
        assert ANOTHER not in command("run", "--", "true").stderr
        command("publish", "--allow-untested")
        released = guarded_registry.release_tags(repository)

        index.wheel("plots", "1.1")
        command("lock", "--out", "other.lock")
        assert (
            f"{ANOTHER} other.lock" in command("run", "--lock", "other.lock", "--", "true").stderr
        )
        command("lock")
        result = command("run", "--", "python", "-c", "import plots; print(plots.VERSION)")
        assert result.stdout == "1.0\n"
        assert f"{ANOTHER} gpuimg.lock" in result.stderr
        assert f"{ANOTHER} gpuimg.lock" in command("pull").stderr
        assert ANOTHER in command("verify", exits=1).stderr
        refusal = command("publish", "--allow-untested", exits=1).stderr
        assert ANOTHER in refusal
        assert guarded_registry.release_tags(repository) == released
        command("publish", "--allow-untested", "--lock", re.search(r"--lock (\S+)", refusal)[1])

        command("build", "--locked")
        assert ANOTHER not in command("run", "--", "true").stderr
        [image] = json.loads(command("publish", "--allow-untested", "--json").stdout)["images"]
        assert image["digest"] not in released.values()


def test_a_targets_image_after_gpuimg_lock(command, own_cache):
    command("build", TARGET)
    [kept] = (
        path
        for path in own_cache.glob("locks/tf1.1-scratch-*.lock")
        if "\nproject:" not in path.read_text()
    )
    text = kept.read_text()
    kept.write_text(text)  # as if solving had given the same again
    command("publish", TARGET, "--allow-untested")
    kept.write_text(re.sub(r"(name: termcolor, version: )[^,]+", r"\g<1>9.9", text))
    assert ANOTHER in command("run", TARGET, "--", "true").stderr
    assert ANOTHER in command("publish", TARGET, "--allow-untested", exits=1).stderr
    command("pull", TARGET)
    assert ANOTHER not in command("run", TARGET, "--", "true").stderr


def test_the_pull_that_a_refused_publish_suggests_for_a_project_works(command):
    settings = f"version: 1\ntarget: {TARGET}\nhook: hook.sh\n"
    write_files(
        command.folder, {"gpuimg.yaml": settings, "hook.sh": "echo $RANDOM$RANDOM > /random"}
    )
    command("build")
    command("publish", "--allow-untested")
    command("build", "--no-cache")
    refusal = command("publish", "--allow-untested", exits=1).stderr
    command(*shlex.split(re.search("`gpuimg (pull .*?)`", refusal)[1]))
    command("publish", "--allow-untested")
