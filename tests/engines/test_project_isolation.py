"""A stranger's project on real engines: what it can reach or leak, and when it has evidence."""

import json
import os
import shutil
import signal
import uuid

import pytest
import requests

from repositories import write_files
from support import SMALL_MATRIX, as_foreground_job, wait_for

pytestmark = pytest.mark.engine

MATRIX = "--matrix", SMALL_MATRIX
SECRET = "hunter2-planted"
SWAP = """
import os, setuptools
if not os.path.islink("data"):
    os.rename("data", "before")
    os.symlink({outside!r}, "data")
setuptools.setup(name="mine", version="1", py_modules=[])
"""


class Project:
    def __init__(self, gpuimg, folder):
        self.gpuimg, self.folder = gpuimg, folder

    def write(self, settings, files=None):
        text = f"version: 1\ntarget: tf1.1-turing-scratch\ndate: 2020-06-01\n{settings}\n"
        write_files(self.folder, {"gpuimg.yaml": text, **(files or {})})
        return self

    def __call__(self, command, *arguments, exits=0):
        options = ["--no-simulate"] if command in ("build", "test") else []
        return self.gpuimg(command, *MATRIX, *options, *arguments, cwd=self.folder, exits=exits)

    def evidence(self):
        return json.loads(self("receipts", "--json", exits=None).stdout)["images"][0]["evidence"]

    def may_publish(self):
        answer = self(
            "publish", "--dry-run", "--allow-untested", "--registry=127.0.0.1:9/lab/tf", exits=None
        )
        return answer.returncode == 0


@pytest.fixture
def project(docker, lenient, tmp_path):
    return Project(docker.gpuimg.with_environment(**lenient), tmp_path / "project")


@pytest.fixture
def on_each_engine(bench, lenient, tmp_path):
    return Project(bench.gpuimg.with_environment(**lenient), tmp_path / "project")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("command", ["build", "run"])
def test_a_setup_script_cannot_swap_a_mounted_folder_for_a_link(project, tmp_path, command):
    outside = write_files(tmp_path / "outside", {"key": SECRET})
    script = "cp /data/key copied; touch /data/written"
    mounts = "run: {mounts: ['data:/data']}"
    project.write(mounts, {"setup.py": SWAP.format(outside=str(outside)), "data/.keep": ""})(
        "build"
    )
    project.write(f"{mounts}\ninstall: true\ncheck: {script}")
    result = project(command, *(["--", "sh", "-c", script] if command == "run" else []), exits=None)
    assert list(contents(outside)) == [outside / "key"]
    assert not (project.folder / "copied").exists()
    assert result.returncode != 0
    assert f"has become a link to {outside}" in result.stderr
    assert "--trust" in project(command, exits=2).stderr


@pytest.mark.parametrize(
    "mounts",
    [
        "'.git/hooks:/home/gpuimg'",
        "'.git:/g', 'file:/g/index.lock'",
        "'file:.git/index.lock'",
        "'.:/alias', 'file:/alias/.git/index.lock'",
        "'file:to-git/index.lock'",
        "'file:to-lock'",
    ],
)
def test_no_mount_creates_a_file_in_git(project, mounts):
    project.write(
        f"check: 'true'\nrun: {{mounts: [{mounts}]}}", {".git/hooks/sample": "", "file": ""}
    )
    (project.folder / "to-git").symlink_to(".git")
    (project.folder / "to-lock").symlink_to("/workspace/.git/index.lock")
    before = contents(project.folder / ".git")
    code = project("build", exits=None).returncode
    assert contents(project.folder / ".git") == before
    assert code != 0


def test_git_is_hidden_from_a_check_and_read_only_for_a_command_unless_it_is_mounted(
    on_each_engine,
):
    files = {".git/config": SECRET, "vendored/tool/.git/config": SECRET}
    project = on_each_engine.write("check: cat .git/config */*/.git/config > seen || true", files)
    project("build")
    assert (project.folder / "seen").read_text() == ""
    refused = project("run", "--", "sh", "-c", "cat .git/config && touch .git/hook", exits=1)
    assert refused.stdout == SECRET
    assert "--mount .git:.git" in refused.stderr
    project("run", "--", "touch", "vendored/tool/.git/hook", exits=1)
    project("run", "--mount", ".git:.git", "--", "touch", ".git/hook")
    assert (project.folder / ".git/hook").exists()
    project.write("check: cat .git/config */*/.git/config > seen\nrun: {mounts: ['.git:ro']}")(
        "test", "--trust"
    )
    assert (project.folder / "seen").read_text() == SECRET * 2


def test_a_check_leaves_no_git_folder_of_its_own(project):
    script = (
        "rm .git; mv vendor moved; mkdir -p .git vendor/lib/.git; "
        "touch .git/config vendor/lib/.git/config"
    )
    project.write(f"check: {script}", {"vendor/lib/.git": "gitdir: elsewhere"})
    (project.folder / ".git").symlink_to("../elsewhere")
    assert project("build").stderr.count("whose settings git would obey") == 2
    assert list(project.folder.rglob(".git")) == [project.folder / "moved/lib/.git"]


def test_a_check_does_not_rest_on_what_a_run_has_installed(project):
    setup = "import setuptools; setuptools.setup(name='mine', version='1', py_modules=[])"
    project.write("install: true\ncheck: python -c 'import extra'", {"setup.py": setup})(
        "build", exits=1
    )
    project(
        "run",
        "--",
        "sh",
        "-c",
        "touch $(python -m site --user-site)/extra.py && python -c 'import extra'",
    )
    project("test", exits=1)


def test_a_mounted_home_is_left_as_it_is(project, tmp_path):
    home = write_files(tmp_path / "home", {".gpuimg-init.py": "mine"})
    project.write("")("build")
    assert project("run", f"--mount={home}:/home/gpuimg:ro", "--", "echo", "ran").stdout == "ran\n"
    assert contents(home) == {home / ".gpuimg-init.py": b"mine"}


def test_a_container_gets_a_proxy_only_if_it_is_passed(on_each_engine, logged_in):
    project = on_each_engine.write("check: env > seen")
    project("lock")
    project("build")
    proxy = f"http://me:{SECRET}@127.0.0.1:9"
    logged_in(proxies={"default": {"ftpProxy": proxy}})
    project.gpuimg = project.gpuimg.with_environment(ftp_proxy=proxy)
    project("build")
    assert SECRET not in (project.folder / "seen").read_text() + project("run", "--", "env").stdout
    assert f"ftp_proxy={proxy}" in project("run", "--env=ftp_proxy", "--", "env").stdout
    write_files(project.folder, {".env": "ftp_proxy=mine"})
    assert "ftp_proxy=mine" in project("run", "--env-file=.env", "--", "env").stdout


def test_an_env_file_is_read_as_people_write_it(on_each_engine):
    project = on_each_engine.write("")
    project("build")
    text = 'export A=1\r\nB = "two words" # why\r\nC="first\\nsecond"\r\n'
    show = "--", "sh", "-c", 'printf "%s|" "$A" "$B" "$C"'
    (project.folder / ".env").write_text(text, "utf-16", newline="")
    assert project("run", "--env-file=.env", *show).stdout == "1|two words|first\nsecond|"
    piped = project.gpuimg(
        "run", *MATRIX, "--env-file=/dev/stdin", *show, stdin=text, cwd=project.folder
    )
    assert piped.stdout == "1|two words|first\nsecond|"


def test_no_file_and_no_registry_gets_what_a_check_prints(project, registry, cache, tmp_path):
    project.gpuimg = project.gpuimg.with_environment(KEY=SECRET)
    project.write('check: echo "$KEY"; test -e ready\nrun: {env: [KEY]}')
    assert SECRET in project("build", "--trust", "--junit", tmp_path / "failed.xml", exits=1).stderr
    (project.folder / "ready").touch()
    project("build", "--junit", tmp_path / "passed.xml")
    project("receipts", "--out", tmp_path / "shared")
    name = f"lab/{uuid.uuid4().hex[:8]}"
    published = project("publish", "--allow-untested", "--json", f"--registry={registry}/{name}")

    def get(path):
        return requests.get(
            f"http://{registry}/v2/{name}/{path}", headers={"Accept": ", ".join(types)}
        )

    types = [f"application/vnd.oci.image.{kind}.v1+json" for kind in ("index", "manifest")]
    digest = json.loads(published.stdout)["images"][0]["digest"]
    entries = get(f"manifests/{digest.replace(':', '-')}").json()["manifests"]
    texts = [get(f"blobs/{entry['annotations']['gpuimg.file']}").text for entry in entries]
    files = [*tmp_path.rglob("*"), *cache.glob("receipts/**/*")]
    texts += [path.read_text() for path in files if path.is_file()]
    assert sum('"layer": "project"' in text for text in texts) >= 3
    assert [text for text in texts if SECRET in text] == []

    elsewhere = Project(project.gpuimg, shutil.copytree(project.folder, tmp_path / "elsewhere"))
    elsewhere("pull", f"--registry={registry}/{name}")
    assert elsewhere.evidence() == "cpu-tested"


def test_a_project_has_evidence_only_while_its_own_check_has_passed(project, tmp_path):
    def has_evidence(project):
        evidence = project.evidence()
        may_publish = project.may_publish()
        assert (evidence, may_publish) in [("cpu-tested", True), ("declared", False)]
        return may_publish

    project.write(
        "check: sh proof.sh",
        {"proof.sh": 'touch started; sh -c "$(cat outcome)"', "outcome": "exit 1"},
    )
    project("build", exits=1)
    project("test", exits=None)
    assert not has_evidence(project)

    twin = Project(project.gpuimg, shutil.copytree(project.folder, tmp_path / "twin"))
    write_files(twin.folder, {"outcome": "true"})
    twin("build")
    assert has_evidence(twin) is True
    assert has_evidence(project) is False
    project("build", exits=1)
    assert has_evidence(twin)

    (twin.folder / "started").unlink()
    write_files(twin.folder, {"outcome": "sleep 600"})
    process = twin.gpuimg.start(
        "build", *MATRIX, "--no-simulate", cwd=twin.folder, **as_foreground_job()
    )
    wait_for((twin.folder / "started").exists)
    os.killpg(process.pid, signal.SIGINT)
    process.communicate()
    assert not has_evidence(twin)

    write_files(twin.folder, {"outcome": "true"})
    twin("test")
    assert has_evidence(twin)
    write_files(twin.folder, {"proof.sh": "exit 1"})
    assert not has_evidence(twin)
    twin.write("check: 'true'\nrun: {mounts: ['absent:/data']}")("build", exits=2)
    assert not has_evidence(twin)


def test_two_adds_at_once_both_keep_their_package(project):
    project.write("")("build")
    adds = [
        project.gpuimg.start("add", *MATRIX, name, cwd=project.folder) for name in ("six", "idna")
    ]
    said = [add.communicate() for add in adds]
    assert [add.returncode for add in adds] == [0, 0], said
    for file in ("gpuimg.yaml", "gpuimg.lock"):
        assert all(name in (project.folder / file).read_text() for name in ("six", "idna"))
    project("run", "--", "python", "-c", "import six, idna")
