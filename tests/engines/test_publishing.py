"""Publishing and pulling with real engines, against a real registry with a password."""

import json
import os
import signal
import time

import pytest
import yaml
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from gpuimg.locking.lock import fingerprint, read_lock
from gpuimg.locking.store import remember_built
from gpuimg.registry import artifacts
from hosted_registries import SERVICES, HostedRegistry
from receipts import receipt
from registries import PASSWORD, USER, SlowUpload, encoded_login, login_to, serving
from support import ROOT, SMALL_MATRIX, as_foreground_job, copy_of_cache

pytestmark = [pytest.mark.engine, pytest.mark.usefixtures("logged_in")]

LOCK = read_lock(ROOT / "locks/tf2.6-scratch.lock")
TARGET = "tf2.6-turing-scratch"


@pytest.fixture
def noise(bench, tmp_path):
    """The id of an image of random bytes, which claims a lock and has a made-up GPU receipt."""
    (tmp_path / "noise").write_bytes(os.urandom(16 << 20))
    (tmp_path / "Dockerfile").write_text(
        f"FROM scratch\nCOPY noise /\nLABEL gpuimg.lock=sha256:{fingerprint(LOCK)}\n"
    )
    bench.ask("build", f"--tag=gpuimg:{TARGET}", tmp_path)
    image_id = bench.engine.inspect(f"gpuimg:{TARGET}").id
    remember_built(LOCK)
    receipt(image_id=image_id, target=TARGET, capability="7.5").save()
    yield image_id
    bench.ask("rmi", "--force", image_id)


def names_in(bench):
    return set(bench.ask("images", "--format={{.Repository}}:{{.Tag}}").split())


def round_trip(bench, builder, target, registry, repository, new_cache):
    """Build, publish, remove the image and pull it into an empty cache. Return that gpuimg."""
    [built] = builder.json("build", *target)["images"]
    assert (
        "no passing receipt"
        in bench.gpuimg("publish", *target, "--registry", repository, exits=1).stderr
    )
    [published] = bench.gpuimg.json(
        "publish", *target, "--registry", repository, "--allow-untested"
    )["images"]
    assert published["evidence"] == "cpu-tested"
    assert registry.release_tags(repository) == dict.fromkeys(
        published["tags"], published["digest"]
    )

    files = registry.attachments(repository, published["digest"])
    assert {json.loads(text)["image_id"] for text in files[artifacts.RECEIPT]} == {built["id"]}
    assert yaml.safe_load(files[artifacts.LOCK][0])["stack"]["base"] == "scratch"
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(files[artifacts.SBOM][0]) is None
    assert '"name": "xorg-libx11"' in files[artifacts.SBOM][0]  # which no lock of a stack names
    [statement] = json.loads(files[artifacts.EVIDENCE][0])["targets"]
    assert statement["not_run"] == ["the smoke test on a GPU of capability 7.5"]

    names = bench.ask(
        "image", "inspect", "--format={{range .RepoTags}}{{.}} {{end}}", built["id"]
    ).split()
    bench.ask("rmi", "--force", built["id"])
    assert bench.engine.inspect(built["id"]) is None
    elsewhere = bench.gpuimg.with_environment(GPUIMG_CACHE=new_cache, GPUIMG_REGISTRY=repository)
    [pulled] = elsewhere.json("pull", *target)["images"]
    assert pulled["id"] == built["id"]
    assert pulled["digest"] == published["digest"]
    assert pulled["evidence"] == "cpu-tested"
    for name in names:  # other tests share the image
        bench.engine.tag(built["id"], name)
    return elsewhere


def test_build_publish_remove_pull_and_run(bench, lenient, guarded_registry, repository, tmp_path):
    # A matrix of its own gives an image of its own, which no other test's failed receipts name.
    matrix = tmp_path / "matrix.yaml"
    matrix.write_text(SMALL_MATRIX.read_text().replace("sass: [7.0, 8.0]", "sass: [7.0]"))
    target = ["tf1.1-sm75-scratch", "--matrix", matrix]
    builder = bench.gpuimg.with_environment(**lenient)
    elsewhere = round_trip(bench, builder, target, guarded_registry, repository, tmp_path / "cache")
    assert (
        elsewhere("run", *target, "--", "python", "-c", "import termcolor; print(6 * 7)").stdout
        == "42\n"
    )
    bench.ask("rmi", "gpuimg:tf1.1-sm75-scratch")


@pytest.mark.parametrize("service", SERVICES, ids=lambda service: service.name)
def test_an_engine_publishes_to_and_pulls_from_each_hosted_registry(
    bench, noise, logged_in, service
):
    with serving(HostedRegistry(service)) as server:
        logged_in(auths=login_to(server.address))
        gpuimg = bench.gpuimg.with_environment(GPUIMG_REGISTRY=f"{server.address}/lab/tf")
        gpuimg("publish", TARGET)
        bench.ask("rmi", "--force", noise)
        [pulled] = gpuimg.json("pull", TARGET)["images"]
        assert (pulled["id"], pulled["evidence"]) == (noise, "gpu-tested")


def test_a_build_prefers_the_published_image_and_tests_it_here(
    docker, lenient, repository, closed_port, cache, tmp_path
):
    matrix = tmp_path / "matrix.yaml"
    matrix.write_text(SMALL_MATRIX.read_text().replace("sass: [7.0, 8.0]", "sass: [7.0, 7.5]"))
    target = ["tf1.1-sm75-scratch", "--matrix", matrix]
    gpuimg = docker.gpuimg.with_environment(**lenient)
    build = ["build", *target, "--json", "--prefer-published", "--registry"]
    assert "cannot take a published image" in gpuimg(*build, f"127.0.0.1:{closed_port}/tf").stderr
    first = gpuimg(*build, repository, "--source=https://me:secret@example.org/a $b")
    assert "has no passing image of this lock" in first.stderr
    [built] = json.loads(first.stdout)["images"]
    assert (
        docker.engine.inspect(built["id"]).labels["org.opencontainers.image.source"]
        == "https://example.org/a%20%24b"
    )
    gpuimg("verify", *target)
    gpuimg("publish", *target, "--registry", repository, "--allow-untested")
    docker.ask("rmi", "--force", built["id"])

    # With the same lock, as if gpuimg shipped it.
    elsewhere = gpuimg.with_environment(GPUIMG_CACHE=copy_of_cache(cache, tmp_path / "cache"))
    second = elsewhere(*build, repository)
    assert ("Building" in second.stderr, "Auditing" in second.stderr) == (False, True), (
        second.stderr
    )
    [taken] = json.loads(second.stdout)["images"]
    assert (taken["id"], taken["tag"]) == (built["id"], "gpuimg:tf1.1-sm75-scratch")
    assert len(list(tmp_path.glob("cache/receipts/*/*"))) == 1
    docker.ask("rmi", "--force", built["id"])


@pytest.mark.slow
def test_the_same_with_real_tensorflow(bench, guarded_registry, repository, tmp_path):
    bench.skip_unless_private()  # it removes the image by its id, which yours may share
    elsewhere = round_trip(
        bench, bench.gpuimg, ["tf1.15-turing"], guarded_registry, repository, tmp_path / "cache"
    )
    program = "import tensorflow; print(tensorflow.__version__)"
    assert elsewhere("run", "tf1.15-turing", "--", "python", "-c", program).stdout == "1.15.5\n"


def test_a_wrong_password_is_named_and_a_helpers_is_used_and_neither_is_shown(
    bench, noise, guarded_registry, repository, logged_in, tmp_path
):
    logged_in(auths=login_to(guarded_registry.address, "mistyped"))
    outputs = [
        bench.gpuimg(verb, TARGET, "--registry", repository, exits=4)
        for verb in ("publish", "pull")
    ]
    assert all(f"refused the login of {USER}" in output.stderr for output in outputs)
    assert guarded_registry.release_tags(repository) == {}

    helper = tmp_path / "docker-credential-test"
    helper.write_text(f"#!/bin/sh\necho '{json.dumps({'Username': USER, 'Secret': PASSWORD})}'\n")
    helper.chmod(0o755)
    logged_in(credsStore="test")
    gpuimg = bench.gpuimg.with_environment(
        PATH=f"{tmp_path}:{bench.gpuimg.environment.get('PATH', os.environ['PATH'])}"
    )
    outputs.append(gpuimg("publish", TARGET, "--registry", repository))
    bench.ask("rmi", "--force", noise)
    outputs.append(gpuimg("pull", TARGET, "--registry", repository))
    assert bench.engine.inspect(f"gpuimg:{TARGET}").id == noise
    shown = "".join(output.stdout + output.stderr for output in outputs)
    assert not [
        secret
        for secret in ("mistyped", encoded_login("mistyped"), PASSWORD, encoded_login())
        if secret in shown
    ]


def test_a_receipt_of_another_digest_promotes_nothing(
    bench, noise, guarded_registry, repository, tmp_path
):
    [staged] = bench.gpuimg.json("publish", TARGET, "--registry", repository, "--stage")["images"]
    elsewhere = bench.gpuimg.with_environment(
        GPUIMG_CACHE=tmp_path / "cache", GPUIMG_REGISTRY=repository
    )
    promote = ["publish", "tf2.6-ampere-scratch", "--promote", staged["digest"], "--receipt"]
    foreign = receipt(capability="8.6")
    own = receipt(capability="8.6", image_id=noise)
    foreign.save()
    own.save()
    assert "belongs to another image" in elsewhere(*promote, foreign.path, exits=1).stderr
    assert guarded_registry.release_tags(repository) == {}
    assert "tf2.6-ampere-scratch: gpu-tested" in elsewhere(*promote, own.path).stdout
    assert set(guarded_registry.release_tags(repository).values()) == {staged["digest"]}


@pytest.fixture
def cut_push(bench, noise, guarded_registry, repository, logged_in, cache):
    """A publish held in the middle of a layer. Whatever the test does, a second must finish."""
    before = names_in(bench)
    with serving(SlowUpload(guarded_registry.address)) as proxy:
        logged_in(auths=login_to(proxy.address))
        arguments = [TARGET, "--registry", f"{proxy.address}/{repository.partition('/')[2]}"]
        with bench.gpuimg.start("publish", *arguments, **as_foreground_job()) as process:
            assert proxy.holding.wait(120)
            yield process, proxy
        assert guarded_registry.release_tags(repository) == {}
        proxy.resume.set()
        [image] = bench.gpuimg.json("publish", *arguments)["images"]
    assert guarded_registry.release_tags(repository) == dict.fromkeys(
        image["tags"], image["digest"]
    )
    assert names_in(bench) == before
    assert not list(cache.glob("tmp/*"))


def test_a_registry_stopped_in_the_middle_of_a_push(bench, cut_push, guarded_registry):
    process, proxy = cut_push
    with guarded_registry.stopped():
        proxy.resume.set()
        _, stderr = process.communicate(timeout=180)
    assert process.returncode == 4
    assert "tags have not moved" in stderr
    assert "Traceback" not in stderr


@pytest.mark.parametrize(
    ("number", "send"), [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill)]
)
def test_ctrl_c_or_a_cancelled_job_in_the_middle_of_a_push(bench, cut_push, number, send):
    process, _ = cut_push
    send(process.pid, number)
    _, stderr = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "Traceback" not in stderr
    assert not [name for name in names_in(bench) if "staged-" in name]
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


def test_a_kill_in_the_middle_of_a_push(cut_push):
    process, proxy = cut_push
    process.kill()
    assert process.wait() == -signal.SIGKILL
    proxy.resume.set()
    time.sleep(1)  # for the engine's own client, which outlives gpuimg until it next prints
