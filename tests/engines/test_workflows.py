"""The files in .github/: linted, and run here with a real registry in GHCR's place."""

import json
import os
import re
import shutil
import sys
from functools import partial

import pytest
import yaml

from github_actions import Run
from gpuimg.registry import artifacts
from registries import PASSWORD, USER, login_to
from repositories import write_files
from support import ROOT, SMALL_MATRIX, output_of

pytestmark = pytest.mark.engine

WORKFLOWS = {
    path.stem: yaml.safe_load(path.read_text())
    for path in (ROOT / ".github/workflows").glob("*.yml")
}
ACTION = yaml.safe_load((ROOT / ".github/actions/gpuimg/action.yml").read_text())
JOBS = WORKFLOWS["images"]["jobs"] | WORKFLOWS["release-image"]["jobs"]
STEPS = [
    step
    for workflow in WORKFLOWS.values()
    for job in workflow["jobs"].values()
    for step in job.get("steps", ())
]
TARGETS = ["tf1.1-turing-scratch", "tf1.1-ampere-scratch"]
WITH_SMALL_MATRIX = """#!/bin/bash
options=()
while [[ $# -gt 0 && $1 != -- ]]; do options+=("$1"); shift; done
exec {python} -m gpuimg "${{options[@]}}" --matrix {folder}/matrix.yaml --base scratch "$@"
"""


def test_actionlint_and_shellcheck_pass(conda_programs):
    programs = conda_programs("actionlint", "shellcheck")
    linter = [programs / "actionlint", f"-shellcheck={programs}/shellcheck"]
    output_of(*linter, *(ROOT / ".github/workflows").glob("*.yml"), cwd=ROOT)
    for step in ACTION["runs"]["steps"]:  # actionlint reads only an action's inputs
        output_of(programs / "shellcheck", "--shell=bash", "-", input=step["run"])


def test_actions_are_pinned_no_text_becomes_code_and_pull_requests_get_no_rights():
    for step in STEPS + ACTION["runs"]["steps"]:
        assert "${{" not in step.get("run", "")
        assert re.fullmatch(r"\./.*|.*@[0-9a-f]{40}", step.get("uses", "./"))
    assert "secrets" not in json.dumps(list(WORKFLOWS.values()), default=str)
    assert {
        access for job in ("plan", "build", "test") for access in JOBS[job]["permissions"].values()
    } == {"read"}


@pytest.fixture
def project(repository):
    """OWNER/REPO, with a capital as on GitHub."""
    return repository.partition("/")[2].title()


@pytest.fixture
def run_images(tmp_path, cache, lenient, podman, docker, guarded_registry, project, logged_in):
    """Runs images.yml. gpuimg is installed already, and cosign only notes what it was given."""
    if shutil.which("jq") is None:
        pytest.skip("needs jq")
    logged_in(auths=login_to("earlier.example"))
    checkout = tmp_path / "checkout"
    programs = tmp_path / "bin"
    # A matrix of its own gives an image of its own. Other tests share only the downloads.
    matrix = SMALL_MATRIX.read_text().replace("[7.0, 8.0]", "[7.5, 8.0]")
    write_files(checkout, {"matrix.yaml": matrix, ".github/gpuimg-config.yaml": "version: 1"})
    cosign = f"""
        #!/bin/sh
        grep -q earlier.example "$DOCKER_CONFIG/config.json" && echo "$3" >> {tmp_path}/signed
    """
    write_files(
        programs,
        {
            "gpuimg": WITH_SMALL_MATRIX.format(python=sys.executable, folder=checkout),
            "cosign": cosign,
        },
    )
    for program in programs.iterdir():
        program.chmod(0o755)

    def machine(gpuimg, job, temporary):
        (temporary / "cache").mkdir()
        for downloads in ("packages", "repodata", "metadata"):
            (cache / downloads).mkdir(exist_ok=True)
            (temporary / "cache" / downloads).symlink_to(cache / downloads)
        path = f"{programs}:{gpuimg.environment.get('PATH', os.environ['PATH'])}"
        own = {"GPUIMG_CACHE": temporary / "cache", "PATH": path}
        if job == "promote":  # it must need no engine
            own |= {"GPUIMG_ENGINE": "docker", "DOCKER_HOST": f"unix://{temporary}/absent"}
        return gpuimg.environment | lenient | own

    def run(
        event="workflow_dispatch",
        *,
        globs="tf1.1-turing tf1.1-ampere",
        branch="main",
        skipped_steps=(),
        **variables,
    ):
        run = Run(
            checkout=checkout,
            machines={
                "ubuntu-24.04": partial(machine, podman.gpuimg),
                "t4": partial(machine, docker.gpuimg.with_cards(75)),
            },
            github={
                "event_name": event,
                "ref": f"refs/heads/{branch}",
                "repository": project,
                "actor": USER,
                "token": PASSWORD,
                "server_url": "https://github.example",
            },
            variables=variables | {"GPUIMG_TARGETS": globs},  # the shipped matrix would take hours
            replacements={"ghcr.io": guarded_registry.address},
            skipped_steps=("Install", *skipped_steps),
        )
        inputs = WORKFLOWS["images"][True]["workflow_dispatch"]["inputs"]  # YAML reads `on` as true
        defaults = {name: declared.get("default", "") for name, declared in inputs.items()}
        run.workflow(
            ".github/workflows/images.yml", defaults if event == "workflow_dispatch" else {}
        )
        return run

    yield run
    for bench in (docker, podman):
        bench.remove_if_present(*(f"gpuimg:{name}" for name in TARGETS))


def ran(run):
    """Return the jobs that succeeded in a run that must be green."""
    assert run.is_green, run.log
    return {name for name, result in run.results.items() if result == "success"}


def test_one_manual_run_releases_and_the_next_finishes_it_or_does_nothing(
    run_images, docker, guarded_registry, repository, project, logged_in, tmp_path
):
    (tmp_path / "signed").mkdir()  # so that the release fails after the push
    assert run_images().results["promote"] == "failure"
    assert guarded_registry.release_tags(repository) == {}
    (tmp_path / "signed").rmdir()

    release = run_images()
    assert ran(release) == {"plan", "release", "stage", "promote"}
    assert f"{TARGETS[1]}: cpu-tested" in release.summaries["stage"]
    tags = guarded_registry.release_tags(repository)
    [digest] = set(tags.values())
    assert tags.keys() > set(TARGETS)
    assert (tmp_path / "signed").read_text() == f"{repository}@{digest}\n"
    assert ran(run_images()) == ran(run_images("push", GPUIMG_REGISTRY=repository)) == {"plan"}

    logged_in(auths=login_to(guarded_registry.address))
    user = docker.gpuimg.with_environment(GPUIMG_CACHE=tmp_path / "user")
    options = ("--matrix", tmp_path / "checkout/matrix.yaml")
    program = ("python", "-c", "print(6 * 7)")
    [offer] = user.with_cards(86).json("list", "--registry", repository, *options)["targets"]
    assert docker.ask("run", "--rm", "--network=none", offer["reference"], *program) == "42\n"
    docker.ask("rmi", offer["reference"])
    [pulled] = user.json("pull", TARGETS[1], "--registry", repository, *options)["images"]
    assert pulled["evidence"] == "cpu-tested"
    assert user("run", TARGETS[1], *options, "--", *program).stdout == "42\n"
    labels = docker.engine.inspect(pulled["id"]).labels
    assert labels["org.opencontainers.image.source"] == f"https://github.example/{project}"


def test_a_push_catches_up_on_what_was_withheld(run_images, guarded_registry, repository, tmp_path):
    refused = run_images(GPUIMG_ALLOW_UNTESTED="false")
    assert not refused.is_green
    assert "Nothing can be released" in refused.log

    write_files(
        tmp_path / "checkout",
        {".github/gpuimg.yaml": "version: 1\nrunners: {turing: [self-hosted, t4]}"},
    )
    no_receipts = run_images(
        GPUIMG_ALLOW_UNTESTED="false", skipped_steps=["actions/download-artifact"]
    )
    assert (no_receipts.results["test"], no_receipts.results["promote"]) == ("success", "failure")
    assert "has no passing receipt from one of its GPUs" in no_receipts.log
    assert guarded_registry.release_tags(repository) == {}

    with_receipts = run_images(GPUIMG_ALLOW_UNTESTED="false")
    assert {"test", "promote"} <= ran(with_receipts)
    assert f"{TARGETS[0]}: gpu-tested" in with_receipts.summaries["promote"]
    assert guarded_registry.release_tags(repository).keys() & set(TARGETS) == {TARGETS[0]}

    assert "promote" in ran(run_images("push", GPUIMG_REGISTRY=repository))
    [digest] = set(guarded_registry.release_tags(repository).values())
    files = guarded_registry.attachments(repository, digest)
    statement = json.loads(files[artifacts.EVIDENCE][-1])
    assert [target["evidence"] for target in statement["targets"]] == ["gpu-tested", "cpu-tested"]


@pytest.mark.parametrize("event", ["push", "pull_request"])
def test_what_was_not_asked_to_release_only_builds_and_takes_globs_as_text(
    run_images, repository, tmp_path, event
):
    variables = {"GPUIMG_REGISTRY": repository} if event == "pull_request" else {}
    run = run_images(event, globs="tf1.1-turing\r\n$(>ran)\r\ntf1.1-amp*\r\n", **variables)
    assert ran(run) == {"plan", "build"}
    assert not (tmp_path / "checkout/ran").exists()
    assert " ".join(TARGETS) in run.log


def test_only_main_is_released(run_images):
    run = run_images(branch="trial")
    assert not run.is_green
    assert "Only main is released" in run.log
