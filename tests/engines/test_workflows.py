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
from gpuimg.cache.writing import write_atomically
from gpuimg.engine.building import build_marker
from gpuimg.registry import artifacts
from registries import PASSWORD, USER, login_to
from repositories import commit_files, write_files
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
if [[ $2 == snapshot ]]; then exec {python} -m gpuimg "$@"; fi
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
    output_of(programs / "shellcheck", ROOT / ".ci/nest-cgroups")


def test_actions_are_pinned_no_text_becomes_code_and_pull_requests_get_no_rights():
    for step in STEPS + ACTION["runs"]["steps"]:
        assert "${{" not in step.get("run", "")
        assert re.fullmatch(r"\./.*|.*@[0-9a-f]{40}", step.get("uses", "./"))
    assert "secrets" not in json.dumps(list(WORKFLOWS.values()), default=str)
    assert {
        access
        for job in ("plan", "build", "test", "tags")
        for access in JOBS[job]["permissions"].values()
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
        if job in ("promote", "tags"):  # they must need no engine
            own |= {"GPUIMG_ENGINE": "docker", "DOCKER_HOST": f"unix://{temporary}/absent"}
        return gpuimg.environment | lenient | own

    def run(
        event="workflow_dispatch",
        *,
        globs="tf1.1-turing tf1.1-ampere",
        branch="main",
        payload=None,
        workflow=".github/workflows/images.yml",
        skipped_steps=(),
        **variables,
    ):
        run = Run(
            checkout=checkout,
            machines={
                "ubuntu-24.04": partial(machine, podman.gpuimg),
                "desk": partial(machine, podman.gpuimg),
                "t4": partial(machine, docker.gpuimg.with_cards(75)),
            },
            github={
                "event_name": event,
                "event": payload or {},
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
        run.workflow(workflow, defaults if event == "workflow_dispatch" else {})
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
    assert ran(release) == {"plan", "release", "stage", "promote", "tags"}
    assert f"| 1.1 |{f' `{TARGETS[1]}` |' * 4}" in release.summaries["tags"]
    assert f"{TARGETS[1]}: cpu-tested" in release.summaries["stage"]
    tags = guarded_registry.release_tags(repository)
    [digest] = set(tags.values())
    assert tags.keys() > set(TARGETS)
    assert (tmp_path / "signed").read_text() == f"{repository}@{digest}\n"
    assert ran(run_images("push", GPUIMG_REGISTRY=repository)) == {"plan", "tags"}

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


def test_a_push_catches_up_on_what_was_withheld(
    run_images, docker, guarded_registry, repository, tmp_path
):
    refused = run_images(GPUIMG_ALLOW_UNTESTED="false")
    assert not refused.is_green
    assert "Nothing can be released" in refused.log

    write_files(
        tmp_path / "checkout",
        {".github/gpuimg-config.yaml": "version: 1\nrunners: {turing: [self-hosted, t4]}"},
    )
    no_receipts = run_images(
        GPUIMG_ALLOW_UNTESTED="false", skipped_steps=["actions/download-artifact"]
    )
    assert (no_receipts.results["test"], no_receipts.results["promote"]) == ("success", "failure")
    assert "has no passing receipt from one of its GPUs" in no_receipts.log
    assert guarded_registry.release_tags(repository) == {}

    with_receipts = run_images(GPUIMG_ALLOW_UNTESTED="false")
    assert {"test", "promote"} <= ran(with_receipts)
    assert "Removed 1 image(s)" in with_receipts.log
    assert repository not in docker.ask("images", "--all", "--digests")
    assert f"{TARGETS[0]}: gpu-tested" in with_receipts.summaries["promote"]
    assert guarded_registry.release_tags(repository).keys() & set(TARGETS) == {TARGETS[0]}

    assert "promote" in ran(run_images("push", GPUIMG_REGISTRY=repository))
    [digest] = set(guarded_registry.release_tags(repository).values())
    files = guarded_registry.attachments(repository, digest)
    statement = json.loads(files[artifacts.EVIDENCE][-1])
    assert [target["evidence"] for target in statement["targets"]] == ["gpu-tested", "cpu-tested"]


def test_a_pull_request_only_builds_and_takes_globs_as_text(run_images, repository, tmp_path):
    checkout = tmp_path / "checkout"
    matrix = (checkout / "matrix.yaml").read_text()
    base = commit_files(checkout, {"matrix.yaml": "version: 1"})
    write_files(checkout, {"matrix.yaml": matrix})
    run = run_images(
        "pull_request",
        payload={"pull_request": {"base": {"sha": base}}},
        globs="tf1.1-turing\r\n$(>ran)\r\ntf1.1-amp*\r\n",
        GPUIMG_REGISTRY=repository,
    )
    assert ran(run) == {"plan", "build"}
    assert not (tmp_path / "checkout/ran").exists()
    assert " ".join(TARGETS) in run.log


def test_only_main_is_released(run_images):
    run = run_images(branch="trial")
    assert not run.is_green
    assert "Only main is released" in run.log


def test_the_actions_example_stays_green_with_a_hook_and_leaves_a_runner_no_image(
    run_images, podman, guarded_registry, repository, tmp_path
):
    example = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)[-1]
    job = yaml.safe_load(re.sub(r"OWNER/gpuimg/(\S+)@COMMIT", r"./\1", example))
    job["runs-on"] = ["self-hosted", "desk"]
    files = {
        "workflow.yml": yaml.safe_dump({"jobs": {"image": job}}),
        "gpuimg.yaml": f"version: 1\ntarget: {TARGETS[0]}\ndate: 2021-02-01\nhook: hook.sh\n",
        "hook.sh": "head -c 16 /dev/urandom > /different-each-time\n",
    }
    checkout = write_files(tmp_path / "checkout", files)
    list_images = ("images", "--all", "--quiet", "--filter=label=gpuimg.stack")
    before = podman.ask(*list_images)
    digests = set()
    for is_second_push in (False, True):
        run = run_images("push", workflow=checkout / "workflow.yml")
        assert ran(run) == {"image"}
        assert (f"Taking {TARGETS[0]} from {repository}" in run.log) == is_second_push
        assert podman.ask(*list_images) == before
        digests |= set(guarded_registry.release_tags(repository).values())
    assert len(digests) == 1


def test_clean_removes_only_what_the_job_added_for_its_targets(bench, tmp_path):
    def image(*tags, stack=None):
        (tmp_path / "noise").write_bytes(os.urandom(16))
        label = f"LABEL gpuimg.stack={stack}" if stack else ""
        (tmp_path / "Dockerfile").write_text(f"FROM scratch\nCOPY noise /\n{label}")
        made.append(bench.ask("build", "--quiet", tmp_path).split()[-1])
        for tag in tags:
            bench.ask("tag", made[-1], tag)
        return bench.engine.inspect(made[-1]).id

    made = []
    target, base = "tf1.1-sm70", f"127.0.0.1:9/cleaned/cuda:{os.getpid()}"
    snapshot = tmp_path / "snapshot"
    clean = ("ci", "clean", snapshot, target, "--matrix", SMALL_MATRIX, "--base-image", base)
    try:
        assert "Run `gpuimg ci snapshot" in bench.gpuimg(*clean, exits=2).stderr
        owners = image(f"gpuimg:{target}", stack="tf1.1-cuda")
        bench.gpuimg("ci", "snapshot", snapshot)
        own = {image(base), image(f"gpuimg:{target}", stack="tf1.1-cuda")}
        if "podman" in str(
            bench.engine.executable
        ):  # on Docker this would prune the shared build cache
            failed_build = image(stack="tf1.1-cuda")
            write_atomically(build_marker(failed_build), "")
            own.add(failed_build)
        others = [
            image(stack="tf1.1-cuda"),  # with no tag, as if built FROM one of ours
            image("gpuimg:tf1.1-sm80", stack="tf1.1-cuda"),
            image(stack="tf9.9-cuda"),
            image(),
        ]

        assert set(json.loads(bench.gpuimg(*clean, "--json").stdout)["removed"]) == own
        assert not any(map(bench.engine.inspect, own))
        assert all(map(bench.engine.inspect, others))
        assert bench.engine.inspect(f"gpuimg:{target}").id == owners
    finally:
        bench.remove_if_present(*made)
