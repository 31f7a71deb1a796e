"""`gpuimg ci matrix` and `gpuimg ci check`."""

import functools
import json
import os
import re
import shutil
import subprocess
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from github_actions import Run
from gpuimg.image.disk import BASE_ALLOWANCE, storage_needed
from gpuimg.image.render import package_stages
from gpuimg.locking.lock import read_lock
from hosted_registries import GHCR, QUAY, HostedRegistry
from registries import login_to, serving
from repositories import commit_files, write_files
from support import ROOT, output_of


def names(gpuimg, *arguments, **options):
    return [
        job["name"]
        for job in json.loads(gpuimg("ci", "matrix", *arguments, **options).stdout)["include"]
    ]


def test_each_target_is_in_one_job_and_each_image_has_one_whatever_the_planners_gpu(gpuimg):
    targets = gpuimg.json("list")["targets"]
    matrix = json.loads(gpuimg.with_cards(86, driver="460.32")("ci", "matrix").stdout)
    assert list(matrix) == ["include"]
    assert sorted(job["name"] for job in matrix["include"]) == sorted(
        {target["stack"] for target in targets}
    )
    planned = [name for job in matrix["include"] for name in job["targets"].split()]
    assert sorted(planned) == sorted(target["target"] for target in targets)


@pytest.fixture
def plan_release(gpuimg, tmp_path):
    """Against a registry that hides a new repository, so that no lock is needed."""
    with serving(HostedRegistry(QUAY)) as server:
        yield functools.partial(
            gpuimg, "ci", "matrix", "--release", f"--registry={server.address}/lab/tf"
        )


def test_a_release_holds_an_image_for_every_card_that_can_do_without_nvidias(plan_release, gpuimg):
    result = plan_release("--allow-untested")
    jobs = {job["name"]: job["targets"].split() for job in json.loads(result.stdout)["include"]}
    assert jobs["tf2.10-scratch-recompiled90"] == ["tf2.10-hopper-scratch"]
    for card in ("7.5", "8.6", "9.0", "10.0", "12.0"):
        chosen = {target["stack"] for target in gpuimg.json("list", f"--gpu={card}")["targets"]}
        assert {stack for stack in chosen - set(jobs) if "ngc" not in stack} == set()
    assert not [name for name in jobs if "ngc" in name or "nvidia" in name]
    assert re.search("Withheld.*GPUIMG_ALLOW_NGC.* tf1.15-ampere-scratch", result.stderr)


def test_a_release_that_would_hold_nothing_says_why(plan_release):
    assert "no runner has their GPU" in plan_release("tf2.6", exits=3).stderr
    only_ngc = plan_release("tf1.15-ampere", "--base=ngc", "--allow-untested", exits=3)
    assert "NVIDIA's own TensorFlow" in only_ngc.stderr
    assert "No target matches" in plan_release("tf9.*", "--allow-untested", exits=3).stderr


def test_a_release_serves_older_drivers_unless_one_driver_is_named(plan_release):
    def planned(*options):
        result = plan_release("tf2.19", "--gpu=RTX 3090", "--allow-untested", "--lines", *options)
        return result.stdout.split()

    assert planned() == ["tf2.19-sm86", "tf2.19-sm86-scratch"]
    assert planned("--driver=550") == ["tf2.19-sm86-scratch"]
    assert planned("--driver=any") == ["tf2.19-sm86"]


def test_each_image_of_a_release_fits_a_hosted_runner_and_ghcr(plan_release):
    """The limits and their sources are in docs/ci.md."""
    for job in json.loads(plan_release("--allow-untested").stdout)["include"]:
        lock = read_lock(ROOT / f"locks/{job['name']}.lock")
        stages = [
            sum(package.size for package in stage.packages)
            for stage in package_stages(lock).values()
        ]
        assert sum(stages) + storage_needed(lock) + BASE_ALLOWANCE[lock.stack.base] < 40e9
        assert 3 * max(stages) < 10e9  # unpacked, and so more than is uploaded


def test_a_sample_has_every_base_and_adaptation(gpuimg, matrix):
    def features(stack_names):
        stacks = [stack for stack in matrix.stacks if stack.name in stack_names]
        adaptations = {adaptation.name for stack in stacks for adaptation in stack.adaptations}
        return adaptations | {stack.base for stack in stacks}

    everything, sample = names(gpuimg), names(gpuimg, "--sample-over=10")
    assert len(sample) < len(everything) / 4
    assert features(sample) == features(everything)
    assert names(gpuimg, "tf2.1?-turing", "--sample-over=10") == names(gpuimg, "tf2.1?-turing")


def test_a_push_builds_only_against_an_earlier_commit_of_gpuimg(tmp_path):
    if shutil.which("jq") is None:
        pytest.skip("needs jq")
    checkout = tmp_path / "checkout"
    only_readme = commit_files(checkout, {"README.md": "As GitHub makes it"})
    earlier = commit_files(checkout, {"matrix.yaml": ""})
    stub = f"""#!/bin/sh\necho "$@" > {tmp_path}/asked; echo '{{"include": []}}'\n"""
    (write_files(tmp_path / "bin", {"gpuimg": stub}) / "gpuimg").chmod(0o755)

    def planned(event_name, **event):
        (tmp_path / "asked").write_text("")
        run = Run(
            checkout=checkout,
            machines={"ubuntu-24.04": lambda *_: {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}},
            github={"event_name": event_name, "event": event, "actor": "a"},
            variables={},
            replacements={},
            skipped_steps=("Install",),
        )
        run.workflow(".github/workflows/images.yml", {})
        assert run.is_green, run.log
        return (tmp_path / "asked").read_text()

    # By GitHub's "Webhook events and payloads", `before` is all zeros for a new branch.
    assert planned("push", before="0" * 40) == ""
    assert planned("push", before=only_readme) == ""
    assert planned("push", before="1" * 40, forced=True) == ""
    assert planned("push", before=earlier, forced=True) == ""
    assert f"--changed-since {earlier} --sample-over" in planned(
        "push", before=earlier, forced=False
    )
    assert planned("workflow_dispatch") == "ci matrix --config .github/gpuimg-config.yaml --\n"


def test_cgroups_are_nested_only_in_a_containers_own_root(tmp_path):
    """Plain files stand in for cgroupfs, with the names in the kernel's cgroup-v2.rst."""

    def nest(name, files):
        root = write_files(tmp_path / name, files)
        if name == "busy":  # every write fails, as it does while the cgroup has a process
            (root / "cgroup.subtree_control").symlink_to("/dev/full")
        result = subprocess.run([ROOT / ".ci/nest-cgroups", root], capture_output=True, text=True)
        return root, result

    machine = {"cgroup.controllers": "cpu memory pids\n", "cgroup.procs": "1\n27\n"}
    container = machine | {"cgroup.type": "domain\n"}
    root, result = nest("container", container)
    assert result.returncode == 0
    assert (root / "init/cgroup.procs").read_text() == "1\n27\n"
    assert (root / "cgroup.subtree_control").read_text() == "+cpu +memory +pids\n"
    assert "--privileged" in nest("busy", container)[1].stderr

    untouched = {"v1": {"cpu": ""}, "machine": machine, "done": container | {"cgroup.procs": ""}}
    for name, files in untouched.items():
        root, result = nest(name, files)
        assert (result.returncode, {path.name for path in root.iterdir()}) == (0, set(files))


def test_shards_make_up_the_whole(gpuimg):
    def lines(shard):
        return gpuimg("ci", "matrix", "tf1.*", "--lines", f"--shard={shard}").stdout.splitlines()

    assert sorted(lines("1/2") + lines("2/2")) == sorted(lines("1/1"))
    assert lines("99/99") == []
    assert "counts from 1" in gpuimg("ci", "matrix", "--shard=0/2", exits=2).stderr


def test_runners_come_from_the_settings(gpuimg, tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text(
        "version: 1\nrunners:\n  cpu: big\n  Turing: t4\n"
        "  RTX 3090: [self-hosted, '$(odd) \"one']\n"
    )
    [job, *_] = json.loads(gpuimg("ci", "matrix", "tf2.6", "--json", "--config", path).stdout)[
        "include"
    ]
    assert (job["runner"], job["gpu_targets"]) == (["big"], "tf2.6-turing tf2.6-ampere")
    assert [test["runner"] for test in job["gpu_tests"]] == [["t4"], ["self-hosted", '$(odd) "one']]
    path.write_text("version: 1\nrunners: {amper: a}\n")
    assert "Did you mean ampere" in gpuimg("ci", "matrix", "--config", path, exits=2).stderr
    path.write_text("version: 1\nrunners:\n  turing: self-hosted, t4\n")
    assert f"{path}:3" in gpuimg("ci", "matrix", "--config", path, exits=2).stderr


@pytest.mark.parametrize(
    ("value", "runners"), [("", []), ("null", []), ("~", []), ("'null'", [["null"]])]
)
def test_a_null_is_as_if_left_out(gpuimg, tmp_path, value, runners):
    path = tmp_path / "config.yaml"
    path.write_text(f"version: 1\nrunners:\n  turing: {value}\n")
    [job, *_] = json.loads(gpuimg("ci", "matrix", "tf2.6", "--json", "--config", path).stdout)[
        "include"
    ]
    assert [test["runner"] for test in job["gpu_tests"]] == runners


def test_only_what_a_checkout_changed(gpuimg, tmp_path):
    for name in ("builder", "locks", "templates"):
        shutil.copytree(
            ROOT / name,
            tmp_path / name,
            symlinks=True,
            ignore=shutil.ignore_patterns("__pycache__"),
        )
    shutil.copy(ROOT / "matrix.yaml", tmp_path)
    (tmp_path / ".gitignore").write_text("__pycache__\n")
    checkout = gpuimg.with_environment(PYTHONPATH=tmp_path / "builder")
    assert (
        "needs a git checkout"
        in checkout("ci", "matrix", "--changed-since=HEAD", cwd=tmp_path, exits=2).stderr
    )
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "-mA"],
    ):
        output_of("git", *command, cwd=tmp_path)

    def after(name, old, new):
        (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new, 1))
        return names(checkout, "*-turing", "--changed-since=HEAD", cwd=tmp_path / "locks")

    assert after("matrix.yaml", "\n", "\n# Only a remark\n") == []
    assert after("locks/tf2.6-cuda.lock", "\n", "\n\n") == ["tf2.6-cuda"]
    assert after("matrix.yaml", "version: 1.15.5", "version: 1.15.4") == [
        "tf1.15-scratch",
        "tf2.6-cuda",
    ]
    assert after("locks/basics.lock", "\n", "\n\n") == names(gpuimg, "*-turing")
    assert after("templates/layers.j2", "\n", "\n\n") == names(gpuimg, "*-turing")
    assert (
        "fetch-depth"
        in checkout("ci", "matrix", "--changed-since=--help", cwd=tmp_path, exits=2).stderr
    )


def test_a_base_that_has_gone_is_told_from_a_registry_that_is_down(
    gpuimg, matrix, tmp_path, closed_port
):
    [stack] = [stack for stack in matrix.stacks if stack.name == "tf2.6-cuda"]
    check = ["ci", "check", stack.name, "--only=bases", "--json", "--base-mirror"]
    with serving(HostedRegistry(GHCR)) as server:
        (tmp_path / "config.json").write_text(json.dumps({"auths": login_to(server.address)}))
        server.manifests[stack.image.rpartition(":")[2]] = b"{}", "application/json"
        answer = json.loads(
            gpuimg.with_environment(DOCKER_CONFIG=tmp_path)(*check, server.address, exits=1).stdout
        )
    [problem] = answer["problems"]
    assert (answer["checked"], problem["status"], problem["used_by"]) == (
        2,
        "missing",
        [stack.name],
    )
    assert problem["name"].endswith(stack.devel_image.partition("/")[2])
    assert "unreachable" in gpuimg(*check, f"127.0.0.1:{closed_port}", exits=4).stdout


@pytest.mark.parametrize(
    ("spoilt", "answer_to_head"), [(False, None), (True, None), (False, 403), (True, 405)]
)
def test_locked_files_that_have_gone_or_changed(gpuimg, tmp_path, spoilt, answer_to_head):
    class Handler(SimpleHTTPRequestHandler):
        def do_HEAD(self):
            """Refuse it as RFC 9110 says, or as S3 does for an address that is signed for GET."""
            if answer_to_head:
                self.send_error(answer_to_head)
            else:
                super().do_HEAD()

    layers = read_lock(ROOT / "locks/tf2.6-cuda.lock").layers
    gone, changed = (layers.python[0], layers.tensorflow[0]), layers.tensorflow[1]
    for package in set(layers.packages) - set(gone * spoilt):
        folder = tmp_path / package.index / (package.name if package.index == "pypi" else "")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / package.file).touch()
        sha256 = "0" * 64 if spoilt and package == changed else package.sha256
        (folder / "index.html").write_text(
            f'<a href="{package.file}#sha256={sha256}">{package.file}</a>'
        )
    handler = functools.partial(Handler, directory=tmp_path)
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), handler)) as server:
        mirrors = {"GPUIMG_PYPI": "pypi", "GPUIMG_CONDA_FORGE": "conda-forge"}
        mirrored = gpuimg.with_environment(
            **{name: f"http://{server.address}/{at}" for name, at in mirrors.items()}
        )
        answer = json.loads(
            mirrored(
                "ci", "check", "tf2.6-cuda", "--only=files", "--json", exits=int(spoilt)
            ).stdout
        )
    assert answer["checked"] == len(set(layers.packages))
    assert {each["name"]: each["status"] for each in answer["problems"]} == {
        package.file: "missing" for package in (*gone, changed) if spoilt
    }


def test_own_runners_are_shown_only_for_a_private_repository():
    """On a public one, a fork can add a job for them, says GitHub's "Secure use reference"."""
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob(".github/*.yaml")]
    showing = [text for text in map(Path.read_text, pages) if "[self-hosted" in text]
    assert showing
    for text in showing:
        assert "only to a private repository" in text.partition("[self-hosted")[0]
