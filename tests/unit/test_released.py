"""What the releases wrote opens whole, and what they answered is still answered."""

import functools
import json

import click
import msgspec
import pytest
import yaml

from contract import RELEASE, recorded, replay, working_copy
from gpuimg.checks.evidence.attached import attached_receipts
from gpuimg.checks.evidence.receipt import read_receipt
from gpuimg.cli.main import gpuimg as command_line
from gpuimg.locking.lock import format_lock, read_lock
from gpuimg.locking.store import stack_lock
from gpuimg.matrix.load import load_matrix
from gpuimg.matrix.request import Flags
from gpuimg.registry import artifacts
from gpuimg.registry.published import PublishedImage
from gpuimg.registry.repository import Repository
from gpuimg.selection import Selection, choose
from hosted_registries import GHCR, HostedRegistry
from registries import digest_of, login_to, serving

SECOND_RELEASE = RELEASE.with_name("42656f0")
NEW_RELEASES = {"tf2.22": "2.22.1"}  # of TensorFlow, since then
SMALL = ["tf1.1-turing-scratch", "--matrix", RELEASE / "small-matrix.yaml"]


@pytest.mark.parametrize(("words", "flags"), recorded("flags").items())
def test_a_command_keeps_its_flags(words, flags):
    command = command_line
    for word in words.split():
        command = command.get_command(click.Context(command), word)
    today = {
        flag
        for parameter in command.params
        for flag in (*parameter.opts, *parameter.secondary_opts)
    }
    assert set(flags.split()) <= today


@pytest.mark.parametrize("step", recorded("answers"), ids=lambda step: step["command"])
def test_a_command_line_keeps_its_exit_code_and_its_keys(gpuimg, tmp_path, step):
    replay(gpuimg, step, working_copy(tmp_path))


@pytest.mark.parametrize(("release", "version"), [(RELEASE, "1"), (SECOND_RELEASE, "2")])
def test_its_matrix_opens_whole(release, version):
    written = yaml.load((release / "matrix.yaml").read_text(), yaml.CBaseLoader)
    tables = json.loads(msgspec.json.encode(load_matrix([release / "matrix.yaml"]).tables))
    assert written.pop("version") == version
    for name, rows in written.items():
        opened = (
            {None: tables[name]} if name == "system" else {row["name"]: row for row in tables[name]}
        )
        for row in [rows] if name == "system" else rows:
            for field, value in row.items():
                assert opened[row.get("name")][field] in (value, value == "true"), (
                    name,
                    row.get("name"),
                    field,
                )


def test_a_lock_with_adaptations_opens_whole_under_the_same_hash():
    path = SECOND_RELEASE / "tf2.10-scratch-recompiled90.lock"
    lock = read_lock(path)
    assert (format_lock(lock), [each.name for each in lock.stack.adaptations]) == (
        path.read_text(),
        ["aliases", "recompiled"],
    )
    assert (
        lock.digest
        == json.loads((SECOND_RELEASE / "lock-hashes.json").read_text())[lock.stack.name]
    )


def test_each_lock_that_was_shipped_keeps_its_hash_and_so_its_tags_unless_its_stack_has_changed(
    matrix,
):
    hashes = json.loads((SECOND_RELEASE / "lock-hashes.json").read_text())
    today = {
        stack.name: stack_lock(stack, stack.image).digest
        for stack in matrix.stacks
        if stack.name in hashes
    }
    assert today.keys() == hashes.keys()
    released = {
        row.name: row.version for row in load_matrix([SECOND_RELEASE / "matrix.yaml"]).tables.wheels
    }
    assert {
        row.name: row.version for row in matrix.tables.wheels if row.version != released[row.name]
    } == NEW_RELEASES
    changed = {name for name in hashes if today[name] != hashes[name]}
    mended = {
        name for name in hashes if name.startswith("tf2.18-scratch-recompiled1")
    }  # Blackwell's flag for XLA
    assert changed == mended | {name for name in hashes if name.partition("-")[0] in NEW_RELEASES}


def test_its_project_builds_from_its_lock_under_the_same_hash(tmp_path, monkeypatch):
    project = working_copy(tmp_path) / "project"
    monkeypatch.chdir(project)
    written = (project / "gpuimg.lock").read_text()
    selection = Selection(Flags(), locked=True)
    lock = choose(selection, None).find()
    assert lock.digest == f"sha256:{recorded('project_lock')}"
    assert format_lock(lock) == (project / "gpuimg.lock").read_text() == written


@pytest.mark.parametrize(
    "path",
    [*sorted(RELEASE.glob("receipts/*.json")), SECOND_RELEASE / "receipt.json"],
    ids=lambda path: path.name,
)
def test_its_receipts_open_whole(path, tmp_path):
    read_receipt(path).save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == path.read_text()


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """Holds what the release published."""
    with serving(HostedRegistry(GHCR)) as server:
        for path in (RELEASE / "published").iterdir():
            content = path.read_bytes()
            server.blobs[digest_of(content)] = content
            if b'"schemaVersion"' in content:
                server.manifests[digest_of(content)] = content, json.loads(content)["mediaType"]
        server.manifests |= {
            tag: server.manifests[digest] for tag, digest in recorded("tags").items()
        }
        (tmp_path / "config.json").write_text(json.dumps({"auths": login_to(server.address)}))
        monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
        monkeypatch.setenv("GPUIMG_REGISTRY", f"{server.address}/lab/tf")
        monkeypatch.setenv("GPUIMG_CACHE", str(tmp_path / "cache"))
        server.repository = Repository(f"{server.address}/lab/tf")
        yield server


def test_its_published_image_opens_whole(registry):
    *_, immutable = recorded("published")["tags"]
    image = PublishedImage.find(registry.repository, immutable)
    assert image.lock.digest.startswith(f"sha256:{immutable.rpartition('-')[2]}")
    files = functools.partial(
        artifacts.download, image.repository, artifacts.listed(image.repository, image.digest)
    )
    assert [format_lock(image.lock).encode()] == files(artifacts.LOCK)
    attached = map(json.loads, files(artifacts.RECEIPT))
    assert (
        [json.loads(msgspec.json.encode(receipt)) for receipt in attached_receipts(image)]
        == list(attached)
        != []
    )


def test_its_published_image_is_found_and_keeps_its_tags(gpuimg, registry):
    published = recorded("published")
    [found] = gpuimg.json("pull", *SMALL, "--dry-run")["images"]
    assert (found["digest"], found["evidence"]) == (published["digest"], published["evidence"])
    [promoted] = gpuimg.json(
        "publish", *SMALL, "--promote", published["digest"], "--allow-untested"
    )["images"]
    assert promoted["tags"] == published["tags"]
    assert {registry.tags[tag] for tag in published["tags"]} == {published["digest"]}
