"""Publishing follows its rules on stand-ins for the hosted registries. No engine takes part."""

import dataclasses
import itertools
import json
import time
from types import SimpleNamespace

import msgspec
import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from msgspec.structs import replace

from gpuimg.checks.evidence.attached import attached_receipts
from gpuimg.checks.evidence.receipt import CheckResult
from gpuimg.errors import InputError, RefusedError, ServiceError
from gpuimg.image.render import builder_digest
from gpuimg.locking.lock import Package, fingerprint, read_lock
from gpuimg.matrix.request import Flags
from gpuimg.pipeline.publish import Publisher
from gpuimg.pipeline.release import Release, staged_release
from gpuimg.pipeline.release_plan import is_published
from gpuimg.registry import artifacts, oci
from gpuimg.registry.published import PublishedImage
from gpuimg.registry.repository import Repository, StoredManifest
from gpuimg.registry.sbom import format_sbom
from gpuimg.selection import Selection, choose
from hosted_registries import ARTIFACTORY, DOCKER_HUB, GHCR, SERVICES, HostedRegistry
from receipts import few_packages, receipt, target_named
from registries import digest_of, login_to, serving, use_tls
from support import ROOT

LOCK = few_packages(read_lock(ROOT / "locks/tf2.6-scratch.lock"))
TURING, AMPERE = "tf2.6-turing-scratch", "tf2.6-ampere-scratch"
stack = LOCK.stack
DESCRIPTIVE = f"tf{stack.tensorflow}-py{stack.python}-cuda{stack.cuda}-cudnn{stack.cudnn}-scratch"
IMMUTABLE = f"{DESCRIPTIVE}-{fingerprint(LOCK)[:12]}"


@pytest.fixture
def server(request, tmp_path, monkeypatch):
    with serving(HostedRegistry(getattr(request, "param", ARTIFACTORY))) as server:
        (tmp_path / "config.json").write_text(json.dumps({"auths": login_to(server.address)}))
        monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
        monkeypatch.setenv("GPUIMG_REGISTRY", f"{server.address}/lab/tf")
        server.repository = Repository(f"{server.address}/lab/tf", writing=True)
        server.pushes = []
        yield server


every_service = pytest.mark.parametrize(
    "server", SERVICES, ids=lambda service: service.name, indirect=True
)


def release(server, *names, lock=LOCK, build="first", cards=("7.5",), passed=True, builder=None):
    """Return a release of these targets, whose engine pushes only a manifest."""
    labels = {"gpuimg.lock": lock.digest, "build": build}
    if builder:
        labels["gpuimg.builder"] = builder
    configuration = json.dumps({"config": {"Labels": labels}}).encode()
    image_id = digest_of(configuration)

    def push(_, reference):
        blob = {"mediaType": oci.CONFIGURATION, "digest": image_id, "size": 7_000_000}
        manifest = json.dumps({"schemaVersion": 2, "config": blob, "layers": [blob]}).encode()
        server.repository.put_blob(configuration)
        server.repository.put_manifest(
            reference.rpartition(":")[2], StoredManifest(manifest, oci.MANIFEST)
        )
        server.pushes.append(image_id)

    receipts = tuple(receipt(image_id=image_id, capability=card, passed=passed) for card in cards)
    return Release(
        (image_id,),
        lock,
        builder,
        tuple(map(target_named, names)),
        receipts,
        SimpleNamespace(push=push),
    )


def publish(server, *releases, **options):
    return Publisher(repository=server.repository, **options).publish(releases)


def released(server):
    return {
        tag: digest
        for tag, digest in server.tags.items()
        if not tag.startswith(("staged-", "sha256-"))
    }


@every_service
def test_targets_share_one_push_and_each_has_its_own_evidence(server):
    turing, ampere = publish(server, release(server, TURING, AMPERE), allow_untested=True)
    assert (turing.assessment.evidence, ampere.assessment.evidence) == ("gpu-tested", "cpu-tested")
    assert released(server) == dict.fromkeys(
        [TURING, AMPERE, DESCRIPTIVE, IMMUTABLE], turing.digest
    )
    assert any(tag.startswith("sha256-") for tag in server.tags) != server.service.tells_subject
    image = PublishedImage.find(server.repository, AMPERE)
    assert (image.lock, [found.gpu.uuid for found in attached_receipts(image)]) == (LOCK, [""])

    before = dict(server.manifests)
    publish(server, release(server, TURING, AMPERE), allow_untested=True)
    assert (server.manifests, len(server.pushes)) == (before, 1)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ({"cards": [None]}, {}, "no passing receipt"),
        ({"cards": ["8.6"]}, {}, "no passing receipt"),
        ({"passed": False}, {"allow_untested": True}, "never published"),
        ({"passed": False}, {"stage": True}, "never published"),
        (
            {"lock": replace(LOCK, stack=target_named("tf1.15-ampere").stack, base_image="a/b")},
            {},
            "--allow-ngc",
        ),
        (
            {"lock": replace(LOCK, stack=target_named("tf1.15-ampere-scratch-nvidia").stack)},
            {},
            "--allow-ngc",
        ),
        ({"build": "second"}, {}, "two builds of one lock"),
    ],
)
def test_one_refusal_stops_every_push(server, arguments, options, message):
    sound = release(
        server,
        AMPERE,
        cards=["8.0"],
        lock=LOCK if "build" in arguments else replace(LOCK, version=0),
    )
    with pytest.raises(RefusedError, match=message):
        publish(server, sound, release(server, TURING, **arguments), **options)
    assert server.manifests == {}


def test_the_immutable_tag_keeps_its_image_even_against_a_publisher_that_comes_between(server):
    slow = release(server, TURING, build="slow")
    push = slow.source.push

    def push_while_another_publishes(*arguments):
        push(*arguments)
        publish(server, release(server, TURING))

    slow.source.push = push_while_another_publishes
    for _ in range(2):
        with pytest.raises(RefusedError, match="never overwritten"):
            publish(server, slow)
    assert len(server.pushes) == 2
    assert {PublishedImage.find(server.repository, tag).ids[0] for tag in released(server)} == {
        server.pushes[1]
    }


def test_a_later_gpuimg_publishes_the_same_lock_and_no_immutable_tag_moves(server):
    later, latest = digest_of(b"a changed template"), digest_of(b"a changed self-test")
    [first] = publish(server, release(server, TURING))
    [second] = publish(server, release(server, TURING, builder=later))
    [third] = publish(server, release(server, TURING, builder=latest))
    assert released(server) == {
        IMMUTABLE: first.digest,
        f"{IMMUTABLE}-{later[7:19]}": second.digest,
        f"{IMMUTABLE}-{latest[7:19]}": third.digest,
        DESCRIPTIVE: third.digest,
        TURING: third.digest,
    }
    assert publish(server, release(server, TURING, builder=latest)) == [third]
    with pytest.raises(
        RefusedError, match=f"{IMMUTABLE}-{later[7:19]} already holds another build"
    ):
        publish(server, release(server, TURING, builder=later, build="again"))
    assert len(server.pushes) == 3


def test_the_first_image_of_a_lock_has_the_tag_without_the_builder(server):
    builder = digest_of(b"this gpuimg")
    assert publish(server, release(server, TURING, builder=builder))[0].tags == (
        TURING,
        DESCRIPTIVE,
        IMMUTABLE,
    )
    with pytest.raises(RefusedError, match=f"{IMMUTABLE} already holds another build"):
        publish(server, release(server, TURING, builder=builder, build="again"))


@every_service
def test_wherever_it_is_cut_off_no_tag_lacks_evidence_and_a_second_run_finishes(server):
    for writes in itertools.count():
        server.blobs = {}
        server.manifests = {}
        server.cached = {}
        server.pulls = 0
        server.writes_left = writes
        try:
            publish(server, release(server, TURING))
            break
        except ServiceError:
            assert all(
                attached_receipts(PublishedImage.find(server.repository, tag))
                for tag in released(server)
            )
            assert not released(server).keys() & {TURING}  # or a plan would take it for done
        server.writes_left = 100
        publish(server, release(server, TURING))
        assert set(released(server)) == {TURING, DESCRIPTIVE, IMMUTABLE}
    assert writes > 15


@every_service
def test_a_plan_holds_what_is_missing_or_was_built_otherwise(server, gpuimg):
    def planned(option):
        return gpuimg(
            "ci", "matrix", "tf2.6-turing", "--base=scratch", "--lines", *option.split()
        ).stdout.split()

    shipped = read_lock(ROOT / "locks/tf2.6-scratch.lock")
    to_release = "--release --allow-untested"
    assert planned("--unpublished") == planned(to_release) == [TURING]
    publish(server, release(server, TURING, lock=shipped, builder=digest_of(b"an earlier gpuimg")))
    assert (planned("--unpublished"), planned(to_release)) == ([], [TURING])
    publish(server, release(server, TURING, lock=shipped, builder=builder_digest(shipped)))
    assert planned(to_release) == []


@every_service
def test_anyone_lists_what_fits_their_card_once_it_is_public(server, gpuimg, tmp_path):
    publish(server, release(server, TURING))
    (tmp_path / "config.json").write_text("{}")
    listing = ("list", "--registry", server.repository.name)
    assert "may be private, or not exist" in gpuimg(*listing, exits=4).stderr
    server.is_public = True
    [found] = gpuimg.with_cards(86).json(*listing)["targets"]
    assert found["target"] == "tf2.6-sm86-scratch"
    assert found["reference"] == f"{server.repository.name}:{TURING}"
    assert (
        gpuimg.with_cards(86).json("pull", found["target"], "--dry-run")["images"][0]["evidence"]
        == "cpu-tested"
    )
    assert "no such image for this card" in gpuimg.with_cards(120)(*listing, exits=3).stderr
    assert (
        "no such image for this card"
        in gpuimg.with_cards(86, driver="440.33")(*listing, exits=3).stderr
    )
    assert TURING in gpuimg(*listing, "tf2.6").stdout


@every_service
def test_a_pull_and_a_plan_read_few_manifests(server, gpuimg):
    names = [
        f"tf2.6-{family}-scratch" for family in ("maxwell", "pascal", "volta", "turing", "ampere")
    ]
    publish(server, release(server, *names, cards=["5.2", "6.1", "7.0", "7.5", "8.0"]))
    server.pulls = 0
    assert len(gpuimg.json("pull", TURING, "--dry-run")["images"][0]["tags"]) == 7
    assert server.pulls <= 2
    assert is_published(list(map(target_named, names)), LOCK, server.repository)
    assert server.pulls <= 4


def test_a_listing_names_the_cards_own_family_and_without_a_card_every_image(server, gpuimg):
    publish(server, release(server, "tf2.6-kepler-scratch", AMPERE), allow_untested=True)
    server.manifests["tf2.22-sm120"] = server.manifests[AMPERE]

    def listed(*options):
        targets = gpuimg.json("list", "--registry", server.repository.name, *options)["targets"]
        return {target["reference"].rpartition(":")[2]: target["target"] for target in targets}

    assert listed("--gpu=RTX 3090") == {AMPERE: "tf2.6-sm86-scratch"}
    assert listed() == {tag: tag for tag in ("tf2.6-kepler-scratch", AMPERE, "tf2.22-sm120")}


@pytest.mark.parametrize("server", [GHCR], indirect=True)
def test_an_image_that_has_lost_its_lock_is_released_again(server):
    for _ in range(2):
        [outcome] = publish(server, release(server, TURING))
        assert is_published([target_named(TURING)], LOCK, server.repository)
        del server.manifests[outcome.digest.replace(":", "-")]
        assert not is_published([target_named(TURING)], LOCK, server.repository)


def test_what_the_first_release_attached_is_still_read(server):
    """Its artifacts had no annotations."""
    publish(server, release(server, TURING))
    for name, (content, media_type) in list(server.manifests.items()):
        manifest = json.loads(content)
        if manifest.pop("annotations", None):
            del server.manifests[name]
            plain = json.dumps(manifest).encode()
            server.manifests[digest_of(plain)] = plain, media_type
    for _ in range(2):
        image = PublishedImage.find(server.repository, TURING)
        assert (image.lock, len(attached_receipts(image))) == (LOCK, 1)
        publish(server, release(server, TURING))


@pytest.mark.parametrize("server", [DOCKER_HUB], indirect=True)
def test_a_wrong_or_missing_login_is_not_taken_for_a_new_repository(server, tmp_path):
    for auths, cause in [
        (login_to(server.address, "wrong"), "refused the login of lab"),
        ({}, "wants a login"),
    ]:
        (tmp_path / "config.json").write_text(json.dumps({"auths": auths}))
        with pytest.raises(ServiceError, match=cause):
            publish(server, release(server, TURING))
    assert server.uploads == {}


def test_a_long_pause_is_cut_short_and_announced(server, monkeypatch, capsys):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    server.retry_after = "3600"
    with pytest.raises(ServiceError, match="has reached the limit"):
        server.repository.tags()
    assert pauses == [30] * 4
    assert capsys.readouterr().err.count("a pause of 3600 s. Trying again in 30 s") == 4


@pytest.mark.parametrize("reply", [[], {}, {"token": 1}, b"<html>Sign in</html>"], ids=str)
def test_a_reply_that_holds_no_token(server, reply):
    server.token_reply = reply
    with pytest.raises(ServiceError, match="answered the login with no token"):
        server.repository.tags()


def test_podmans_lasting_login_is_found(server, tmp_path, monkeypatch):
    (tmp_path / "containers").mkdir()
    (tmp_path / "config.json").rename(tmp_path / "containers/auth.json")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    publish(server, release(server, TURING))
    assert TURING in server.tags


def test_an_image_that_changes_on_the_way_gets_no_tag(server):
    with pytest.raises(ServiceError, match="not the image that was tested"):
        publish(server, dataclasses.replace(release(server, TURING), ids=("sha256:0",)))
    assert released(server) == {}


def test_a_staged_image_is_promoted_only_as_what_it_is(server):
    [staged] = publish(server, release(server, TURING), stage=True)
    assert (staged.tags, released(server)) == ((), {})
    with pytest.raises(InputError, match=r"is the image of tf2\.6-scratch"):
        staged_release(
            [choose(Selection(Flags(driver="any")), "tf2.5-turing-scratch")],
            server.repository,
            staged.digest,
        )
    publish(
        server,
        staged_release(
            [choose(Selection(Flags(driver="any")), TURING)], server.repository, staged.digest
        ),
    )
    assert released(server)[TURING] == staged.digest


def test_a_projects_image_never_takes_its_stacks_tags(server):
    target = dataclasses.replace(target_named(TURING), project_image="gpuimg-thesis-0")
    publish(server, dataclasses.replace(release(server, TURING), targets=(target,)))
    assert set(released(server)) == {f"project-{tag}" for tag in (TURING, DESCRIPTIVE, IMMUTABLE)}


@every_service
def test_pull_picks_by_card_and_believes_no_receipt_of_another_image(server, gpuimg):
    [outcome] = publish(server, release(server, TURING))
    foreign = receipt(capability="8.6")
    foreign.save()
    subject = PublishedImage.find(server.repository, TURING).stored.descriptor
    artifacts.attach(
        server.repository,
        subject,
        [artifacts.Artifact(artifacts.RECEIPT, "a", foreign.path.read_bytes())],
    )
    for card, evidence in [(75, "gpu-tested"), (86, "cpu-tested")]:
        answer = gpuimg.with_cards(card).json("pull", "tf2.6", "--base=scratch", "--dry-run")
        [image] = answer["images"]
        assert image["digest"] == outcome.digest
        assert image["evidence"] == evidence
        assert image["download_size"] == 7_000_000
    assert (
        "It has tf2.6-turing-scratch for this GPU" in gpuimg("pull", "tf2.6-turing", exits=3).stderr
    )


@pytest.mark.parametrize("server", [GHCR], indirect=True)
@pytest.mark.parametrize("embedded", ["as published", "absent", "of another artifact"])
def test_an_artifact_counts_only_for_the_image_that_is_its_subject(server, embedded):
    """The list under the tag sha256-DIGEST can name any manifest, as a copy of another's does."""
    [ours] = publish(server, release(server, TURING))
    other_lock = replace(LOCK, version=0)
    [theirs] = publish(server, release(server, AMPERE, cards=["8.0"], lock=other_lock))
    own_files = PublishedImage.find(server.repository, TURING).receipt_files()
    assert len(own_files) == 1

    def entries_of(image):
        content, _ = server.manifests[image.digest.replace(":", "-")]
        return json.loads(content)["manifests"]

    entries = entries_of(ours) + entries_of(theirs)
    for entry in entries:
        if embedded == "absent":
            entry.pop("data", None)
        elif embedded == "of another artifact":
            entry["data"] = entries[0].get("data")
    index = json.dumps({"schemaVersion": 2, "mediaType": oci.INDEX, "manifests": entries})
    server.manifests[ours.digest.replace(":", "-")] = index.encode(), oci.INDEX
    assert PublishedImage.find(server.repository, TURING).receipt_files() == own_files


def test_pull_refuses_a_siblings_image_that_the_audit_found_broken_for_this_gpu(server, gpuimg):
    sound = release(server, TURING)
    check = CheckResult(name="audit", layer="image", status="passed", detail="", seconds=0)
    audit = receipt(
        image_id=sound.ids[0], target=TURING, checks=(check,), verdicts={"ampere": "broken"}
    )
    [outcome] = publish(server, dataclasses.replace(sound, receipts=(*sound.receipts, audit)))
    assert "verdict for ampere is broken" in gpuimg("pull", AMPERE, "--dry-run", exits=1).stdout
    [image] = gpuimg.json("pull", AMPERE, "--dry-run", "--digest", outcome.digest)["images"]
    assert image["failed"]


def test_a_failure_that_only_the_registry_knows_also_stops_every_push(server):
    failing = release(server, TURING)
    publish(server, failing)
    content = msgspec.json.encode(
        receipt(image_id=failing.ids[0], capability="7.5", passed=False, minute=1)
    )
    subject = PublishedImage.find(server.repository, TURING).stored.descriptor
    artifacts.attach(
        server.repository, subject, [artifacts.Artifact(artifacts.RECEIPT, "a", content)]
    )
    with pytest.raises(RefusedError, match="never published"):
        publish(
            server, release(server, AMPERE, cards=["8.0"], lock=replace(LOCK, version=0)), failing
        )
    assert len(server.pushes) == 1


def test_altered_evidence_is_noticed(server):
    publish(server, release(server, TURING))
    server.blobs = {
        name: content.replace(b'"7.5"', b'"8.6"') for name, content in server.blobs.items()
    }
    with pytest.raises(ServiceError, match="lost or altered"):
        attached_receipts(PublishedImage.find(server.repository, TURING))


def test_published_means_this_lock_under_every_target_on_any_digest_of_an_unpinned_base(server):
    shipped = read_lock(ROOT / "locks/tf2.6-cuda.lock")
    job = [target_named("tf2.6-turing")]
    publish(
        server,
        release(server, "tf2.6-turing", lock=replace(shipped, base_digest=digest_of(b"base"))),
    )
    assert is_published(job, shipped, server.repository)
    with pytest.raises(InputError, match="-devel"):
        staged_release(
            [choose(Selection(Flags(driver="any")), "tf2.6-turing-devel")],
            server.repository,
            server.tags["tf2.6-turing"],
        )
    assert not is_published([*job, target_named("tf2.6-ampere")], shipped, server.repository)
    assert not is_published(
        job, replace(shipped, base_digest=digest_of(b"later")), server.repository
    )


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ({"identitytoken": "identity"}, None),
        ({}, "wants a login"),
        ({"auth": "c2VjcmV0"}, "Cannot read the login"),
    ],
)
def test_other_kinds_of_login(server, tmp_path, entry, problem):
    (tmp_path / "config.json").write_text(json.dumps({"auths": {server.address: entry}}))
    if problem is None:
        assert server.repository.tags() == []
    else:
        with pytest.raises((InputError, ServiceError), match=problem):
            server.repository.tags()


def test_a_host_that_the_registry_redirects_to_cannot_ask_for_its_login(server, tmp_path):
    with serving(HostedRegistry(GHCR)) as front:
        front.redirect = f"http://{server.address}"
        address = front.address.replace("127.0.0.1", "localhost")
        (tmp_path / "config.json").write_text(json.dumps({"auths": login_to(address)}))
        with pytest.raises(ServiceError, match=r"redirects to 127\.0\.0\.1"):
            Repository(f"{address}/lab/tf").tags()
    assert server.logins == []


# SSL_CERT_DIR moves the system's store.
@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "SSL_CERT_DIR"])
def test_tls_with_a_private_authority(server, tmp_path, monkeypatch, variable):
    secure = HostedRegistry(GHCR)
    certificate = use_tls(secure, tmp_path)
    secure.scheme = "https"
    with serving(secure):
        (tmp_path / "config.json").write_text(json.dumps({"auths": login_to(secure.address)}))
        with pytest.raises(ServiceError, match="Put its certificate authority"):
            Repository(f"https://{secure.address}/lab/tf").tags()
        monkeypatch.setenv(
            variable, str(certificate.parent if variable == "SSL_CERT_DIR" else certificate)
        )
        assert Repository(f"https://{secure.address}/lab/tf").tags() == []


@pytest.mark.parametrize("typed", ["ghcr.io/Lab/TF", " https://ghcr.io/lab/tf/\n"])
def test_a_repository_as_people_type_it(typed):
    assert Repository(typed).name == "ghcr.io/lab/tf"


@pytest.mark.parametrize(
    "typed",
    [
        "lab/tf",
        "ghcr.io",
        "ghcr.io/tf:1",
        "ghcr.io/a/../b",
        "ghcr.io/a b",
        "me:pw@a.b/c",
        "me:pw@a.b",
        "me:p@/pw@a.b/c@sha256:0",
        pytest.param(f"me:{'pw' * 200}@a.b/c", id="token"),
    ],
)
def test_what_is_no_repository(typed):
    with pytest.raises(InputError, match="HOST") as refusal:
        Repository(typed)
    assert "pw" not in str(refusal.value)


def test_there_is_no_default_registry_and_settings_can_name_one(gpuimg, tmp_path, closed_port):
    assert "no public one" in gpuimg("pull", TURING, exits=2).stderr
    (tmp_path / "config.yaml").write_text(f"version: 1\nregistry: 127.0.0.1:{closed_port}/tf\n")
    result = gpuimg("pull", TURING, "--config", tmp_path / "config.yaml", exits=4)
    assert f"Cannot reach 127.0.0.1:{closed_port}: [Errno 111] Connection refused" in result.stderr


def test_the_sbom_is_valid_lists_every_file_and_holds_no_time():
    shipped = read_lock(ROOT / "locks/tf2.6-cuda.lock")
    source = {"index": "git", "origin": "https://me:secret@example.org/a.git", "commit": "a" * 40}
    own = Package(name="a", version="1+b", file="a.tar.gz", size=1, sha256="0" * 64, **source)
    lock = replace(shipped, layers=replace(shipped.layers, project=(own,)))
    text = format_sbom(lock)
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    assert text == format_sbom(lock)
    assert "timestamp" not in text
    assert "secret" not in text
    hashes = {
        entry["content"]
        for component in json.loads(text)["components"]
        for entry in component.get("hashes", ())
    }
    assert hashes == {package.sha256 for package in lock.layers.packages}


def test_no_attachment_holds_what_a_check_printed(server):
    made = release(server, TURING)
    [sound] = made.receipts
    unfinished = CheckResult(
        name="all-reduce",
        layer="NCCL",
        status="skipped",
        detail="PLANTED",
        seconds=1,
        finding="multi-gpu-failure",
    )
    marked = replace(
        sound, checks=(*sound.checks, unfinished), notes=("Some GPUs were left out: PLANTED.",)
    )
    publish(server, dataclasses.replace(made, receipts=(marked,)))
    assert any(b"all-reduce gave no result" in blob for blob in server.blobs.values())
    assert not any(b"PLANTED" in blob for blob in server.blobs.values())
