"""A whole release, published with empty images: what each card and driver then gets from it.

Whether an image fits is judged here from NVIDIA's rules and the matrix's rows, by none of gpuimg's
own rules.
"""

import functools
import json
import re
from collections import Counter, defaultdict
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import yaml

from gpuimg.checks.evidence.receipt import CheckResult
from gpuimg.errors import NothingFitsError, RefusedError
from gpuimg.locking.lock import read_lock
from gpuimg.matrix.gpus import Host
from gpuimg.matrix.request import Flags, parse_request
from gpuimg.matrix.resolve import resolve
from gpuimg.pipeline.jobs import Runners
from gpuimg.pipeline.locker import Locker
from gpuimg.pipeline.publish import Publisher
from gpuimg.pipeline.pull import as_released, find_published
from gpuimg.pipeline.release import Release
from gpuimg.pipeline.release_plan import release_jobs
from gpuimg.pipeline.stack_lock import StackLock
from gpuimg.pipeline.tag_table import choose_tags
from gpuimg.registry import oci
from gpuimg.registry.repository import Repository, StoredManifest
from gpuimg.registry.tags import descriptive_tag
from hosted_registries import ARTIFACTORY, HostedRegistry
from receipts import few_packages, receipt, target_named
from registries import digest_of, login_to, serving
from support import ROOT

ROWS = yaml.load((ROOT / "matrix.yaml").read_text(), yaml.CBaseLoader)
CAPABILITIES = [capability for row in ROWS["families"] for capability in row["capabilities"]]
# By CUDA's release notes: the first driver of each branch that came with a CUDA, the oldest branch
# that runs each major, and the branch of each release from 12.2 on.
DRIVERS = ["535.54.03", "550.54.14", "570.26", "580.65.06"]
FLOORS = {10: 410, 11: 450, 12: 525, 13: 580}
OWN_BRANCHES = {(12, 2): 535, (12, 3): 545, (12, 4): 550, (12, 5): 555, (12, 6): 560}
OWN_BRANCHES |= {(12, 8): 570, (12, 9): 575, (13, 0): 580}


def version(text):
    return tuple(map(int, text.split(".")))


def has_code(built_for, capability):
    major, minor = version(capability)
    return any(version(each)[0] == major and version(each)[1] <= minor for each in built_for)


def applies(row, stack, capability):
    """Tell whether a row of `known_bad` is about this stack on this card."""
    return (
        stack.series in row.get("tensorflow", [stack.series])
        and capability in row.get("capabilities", [capability])
        and version(capability) >= version(row.get("from_capability", "0"))
        and version(stack.cuda) < version(row.get("cuda_below", "99"))
        and version(stack.cudnn) < version(row.get("cudnn_below", "99"))
        and not ("stock_only" in row and has_code(stack.tensorflow_sass, capability))
    )


def suits_card(stack, capability):
    if any(applies(row, stack, capability) for row in ROWS["known_bad"]):
        return False
    libraries = (stack.tensorflow_sass, stack.cublas_sass, stack.cudnn_sass)
    return all(has_code(code, capability) for code in libraries)


def driver_knows_card(capability, branch):
    is_kepler, is_blackwell = version(capability) < (5,), version(capability) >= (10,)
    return not (is_kepler and branch > 470) and not (is_blackwell and branch < 570)


def suits_driver(stack, capability, branch):
    if not driver_knows_card(capability, branch) or branch < FLOORS[version(stack.cuda)[0]]:
        return False
    if stack.base == "cuda" and branch < OWN_BRANCHES.get(version(stack.cuda)[:2], 0):
        return False  # NVIDIA_REQUIRE_CUDA
    for row in reversed(ROWS["generated_kernels"]):  # each holds from its series on
        is_left_to_driver = stack.variant == "stock" and not has_code(row["sass"], capability)
        if version(row["name"]) <= version(stack.series):
            compilers = [each for each in ROWS["toolkits"] if each.get("ptx") == row["ptx_version"]]
            return not is_left_to_driver or branch >= version(compilers[0]["driver"])[0]
    return True


def fits(stack, capability, driver):
    return suits_card(stack, capability) and suits_driver(stack, capability, version(driver)[0])


def is_nvidias(stack):
    return "ngc" in stack.name or "nvidia" in stack.name


class RepositoryInMemory(Repository):
    """Spares thousands of requests. test_registry.py covers the protocol."""

    def __init__(self):
        self.name = "registry.example/lab/tf"
        self.manifests = {}
        self.blobs = {}

    def is_hidden(self):
        return False

    def manifest(self, reference):
        return self.manifests.get(reference)

    def digest(self, reference):
        stored = self.manifest(reference)
        return stored and stored.descriptor.digest

    def put_manifest(self, reference, manifest):
        self.manifests[reference] = self.manifests[digest_of(manifest.content)] = manifest
        return False

    def blob(self, digest):
        return self.blobs[digest]

    def put_blob(self, content):
        self.blobs[digest_of(content)] = content

    def tags(self):
        return [name for name in self.manifests if ":" not in name]

    def referrers(self, _):
        return []


@functools.cache
def short_lock(stack_name):
    """Return the shipped lock with few packages, which is quicker to publish and to read."""
    lock = read_lock(ROOT / f"locks/{stack_name}.lock")
    return lock if lock.stack.base == "ngc" else few_packages(lock)


def empty_image(repository, targets, **receipt_fields):
    """Return a release of the targets' stack, whose engine pushes only a manifest."""
    first = targets[0]
    lock = short_lock(first.stack.name)
    labels = {"gpuimg.lock": lock.digest, "gpuimg.stack": first.stack.name}
    configuration = json.dumps({"config": {"Labels": labels}}).encode()
    image_id = digest_of(configuration)

    def push(_, reference):
        blob = {"mediaType": oci.CONFIGURATION, "digest": image_id, "size": 1}
        manifest = json.dumps({"schemaVersion": 2, "config": blob, "layers": []}).encode()
        repository.put_blob(configuration)
        tag = reference.rpartition(":")[2]
        repository.put_manifest(tag, StoredManifest(manifest, oci.MANIFEST))

    receipts = (receipt(image_id=image_id, **receipt_fields),) if receipt_fields else ()
    return Release((image_id,), lock, None, tuple(targets), receipts, SimpleNamespace(push=push))


def plan(matrix, *, allow_ngc):
    runners = Runners(("cpu",), {})
    return release_jobs(matrix, Flags(), (), runners, allow_ngc=allow_ngc, allow_untested=True)


@pytest.fixture(scope="module")
def released(matrix):
    repository = RepositoryInMemory()
    images = [empty_image(repository, job) for job in plan(matrix, allow_ngc=False)]
    Publisher(repository=repository, allow_untested=True).publish(images)
    return repository


def pulled_stack(matrix, repository, name, **flags):
    """Take the steps of `gpuimg pull`, and return the stack in the lock of the image."""
    flags = Flags(already_built=True, **flags)
    target = resolve(matrix, parse_request(matrix.tables, name, flags, Host()))
    lock_source = as_released(StackLock(target, matrix, flags, Locker()), repository)
    return find_published([lock_source], repository, None).lock.stack


def test_every_series_card_and_driver_pulls_a_fitting_image_or_gets_a_true_reason(matrix, released):
    outcomes = Counter()
    for series, stacks in matrix.stacks_by_series.items():
        for capability in CAPABILITIES:
            for driver in DRIVERS:
                case = (series, capability, driver)
                try:
                    stack = pulled_stack(
                        matrix, released, f"tf{series}", gpu=capability, driver=driver
                    )
                except NothingFitsError as refusal:
                    assert not any(fits(stack, capability, driver) for stack in stacks), case
                    outcomes[true_reason(str(refusal), stacks, capability, driver)] += 1
                else:
                    assert stack.series == series, case
                    assert fits(stack, capability, driver), case
                    assert not is_nvidias(stack), case
                    outcomes["pulled"] += 1
    print(dict(outcomes))  # for `pytest -s`
    assert len(outcomes) == 5  # an image, and each of the four kinds of reason


def true_reason(refusal, stacks, capability, driver):
    """Return the kind of reason that the refusal gives, after checking that it holds."""
    reason = re.search("Why: (.*)", refusal)[1]
    if "470 is the last branch" in reason:
        assert capability in ("3.5", "3.7")
        return "the driver has dropped the card"
    if f"capability {capability} came with driver 570" in reason:
        assert capability in ("10.0", "12.0")
        assert version(driver) < (570,)
        assert any(fits(stack, capability, "570") for stack in stacks)  # so upgrading will help
        return "the driver predates the card"
    assert not any(suits_card(stack, capability) for stack in stacks), refusal
    if lacking := re.fullmatch(rf"no machine code for capability {capability} in (.*)\.", reason):
        fields = [f"{library.lower()}_sass" for library in lacking[1].split(", ")]
        assert any(
            not any(has_code(getattr(stack, field), capability) for field in fields)
            for stack in stacks
        )
        return "no machine code"
    [row] = [row for row in ROWS["known_bad"] if row["reason"] in reason]
    assert any(applies(row, stack, capability) for stack in stacks)
    return "a known fault"


@pytest.mark.parametrize("allow_ngc", [False, True])
def test_a_plan_fits_github_and_each_tag_means_one_stack_on_any_runner(matrix, allow_ngc):
    jobs = plan(matrix, allow_ngc=allow_ngc)
    assert len(jobs) <= 256
    assert re.search(rf"makes.* {len(jobs)} ", (ROOT / "docs/ci.md").read_text())
    assert any(is_nvidias(job[0].stack) for job in jobs) == allow_ngc
    images_by_tag = defaultdict(list)
    for job in jobs:
        stack = job[0].stack
        images_by_tag[descriptive_tag(short_lock(stack.name), job[0])].append(stack.name)
        for target in job:
            images_by_tag[target.name].append(stack.name)
            for already_built in (False, True):  # as `build` and as `publish` read the name
                on_runner = target_named(target.name, driver="any", already_built=already_built)
                assert (on_runner.name, on_runner.stack) == (target.name, stack)
    assert {tag: names for tag, names in images_by_tag.items() if len(names) > 1} == {}


def test_planning_publishing_and_the_docs_withhold_the_same_images(matrix):
    allowed = {job[0].image_name for job in plan(matrix, allow_ngc=False)}
    repository = RepositoryInMemory()
    publisher = Publisher(repository=repository, stage=True)
    for job in plan(matrix, allow_ngc=True):
        is_withheld = job[0].image_name not in allowed
        assert is_withheld == (job[0].stack.variant == "nvidia")
        with pytest.raises(RefusedError, match="--allow-ngc") if is_withheld else nullcontext():
            publisher.plan([empty_image(repository, job)])
    assert "whose `variant` is `nvidia`" in (ROOT / "docs/publishing.md").read_text()


def test_the_table_of_a_release_has_a_fitting_tag_wherever_a_stack_fits(matrix, released):
    stacks = {stack.name: stack for stack in matrix.stacks}
    table = {
        (choice.series, choice.capability, choice.driver): choice.tag
        for choice in choose_tags(matrix, Flags(), released, ())
    }
    for series, of_series in matrix.stacks_by_series.items():
        for capability in CAPABILITIES:
            for branch in ("535", "550", "570", "580"):
                exists = any(fits(stack, capability, branch) for stack in of_series)
                assert bool(table.get((series, capability, branch))) == exists
    for (_, capability, branch), tag in table.items():
        if tag:
            manifest = json.loads(released.manifests[tag].content)
            labels = json.loads(released.blobs[manifest["config"]["digest"]])["config"]["Labels"]
            assert fits(stacks[labels["gpuimg.stack"]], capability, branch)
    assert table["1.15", "3.7", "470"] == "tf1.15-kepler"


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Publishes an empty image to a registry on loopback, which GPUIMG_REGISTRY names."""
    with serving(HostedRegistry(ARTIFACTORY)) as server:
        (tmp_path / "config.json").write_text(json.dumps({"auths": login_to(server.address)}))
        monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
        monkeypatch.setenv("GPUIMG_REGISTRY", f"{server.address}/lab/tf")
        repository = Repository(f"{server.address}/lab/tf", writing=True)
        publisher = Publisher(repository=repository, allow_untested=True, allow_ngc=True)

        def publish(*names, **receipt_fields):
            targets = [target_named(name, already_built=True) for name in names]
            publisher.publish([empty_image(repository, targets, **receipt_fields)])
            return SimpleNamespace(name=repository.name, manifests=server.manifests)

        yield publish


def test_pull_offers_only_what_it_would_then_take(gpuimg, publish):
    def pull(name, gpu, exits):
        return gpuimg("pull", name, "--gpu", gpu, "--driver=550.54.14", "--dry-run", exits=exits)

    publish("tf2.19-ampere")
    assert "It has" not in pull("tf2.19", "RTX 3090", exits=3).stderr
    # NVIDIA's base makes an exception for an A100 on 535, where the plain name means `scratch`.
    on_a100 = ("--gpu=A100", "--driver=535.54.03", "--dry-run")
    refusal = gpuimg("pull", "tf2.19", *on_a100, exits=3).stderr
    assert "It has tf2.19-sm80-cuda for this GPU on driver 535.54.03" in refusal
    gpuimg("pull", "tf2.19-sm80-cuda", *on_a100)

    publish("tf2.19-ampere-scratch")
    assert "tf2.19-sm86-scratch: declared" in pull("tf2.19", "RTX 3090", exits=0).stdout


def test_pull_offers_an_image_whose_base_nvidia_has_deleted(gpuimg, publish):
    publish("tf1.15-turing-cuda")
    assert "It has tf1.15-turing-cuda" in gpuimg("pull", "tf1.15-turing", exits=3).stderr


def test_pull_and_the_table_offer_no_image_that_has_failed_for_the_gpu(gpuimg, publish):
    audit = CheckResult(name="audit", layer="image", status="passed", detail="", seconds=0)
    name = "tf2.6-turing-scratch"
    registry = publish(name, target=name, checks=(audit,), verdicts={"ampere": "broken"})
    assert f"It has {name}" in gpuimg("pull", "tf2.6-turing", exits=3).stderr
    assert "It has" not in gpuimg("pull", "tf2.6-ampere", exits=3).stderr
    choices = gpuimg.json("list", "--registry", registry.name, "--tags")["tags"]
    capabilities = {choice["capability"] for choice in choices}
    assert "7.5" in capabilities
    assert not capabilities & {"8.0", "8.6"}


def test_pull_goes_from_a_withheld_default_to_the_released_image(gpuimg, publish):
    def pulled(name):
        return gpuimg.json("pull", name, "--dry-run")["images"][0]["target"]

    publish("tf1.15-ampere-bridged")
    assert pulled("tf1.15-ampere") == "tf1.15-ampere-bridged"
    assert "NVIDIA's own TensorFlow" in gpuimg("pull", "tf1.15-ampere", "--dry-run").stderr
    for base in ("ngc", "scratch"):  # a named base means that very image
        refusal = gpuimg("pull", "tf1.15-ampere", "--base", base, exits=3).stderr
        assert "It has tf1.15-ampere-bridged for this GPU" in refusal
    publish("tf1.15-ampere")
    assert pulled("tf1.15-ampere") == "tf1.15-ampere"


def test_the_table_shows_what_the_registry_really_holds(gpuimg, publish):
    def table(*options, exits=0):
        return gpuimg("list", "--registry", registry.name, "--tags", *options, exits=exits).stdout

    registry = publish("tf2.19-ampere")
    assert "| 2.19 | - | - | `tf2.19-ampere` | `tf2.19-ampere` |" in table("--gpu=RTX 3090")
    registry.manifests["tf2.19-ampere-scratch"] = registry.manifests["tf2.19-ampere"]
    assert "scratch" not in table("--gpu=RTX 3090")

    publish("tf2.19-ampere-scratch")
    section = table("tf2.19").partition("### Capability 8.6 (ampere)")[2]
    assert "RTX 3090" in section
    assert "| TensorFlow | Driver 535 | Driver 550 | Driver 570 | Driver 580 |" in section
    assert (
        "| 2.19 | `tf2.19-ampere-scratch` | `tf2.19-ampere-scratch` | `tf2.19-ampere` |" in section
    )
    assert json.loads(table("--gpu=8.6", "--driver=550", "--json"))["tags"] == [
        {"series": "2.19", "capability": "8.6", "driver": "550", "tag": "tf2.19-ampere-scratch"}
    ]
    table("--gpu=blackwell", exits=3)
    assert "Give --registry" in gpuimg("list", "--tags", exits=2).stderr
