"""What receipts show of the matrix's targets, and when a build may reuse one."""

import runpy
import shutil

import pytest
from msgspec.structs import replace

from gpuimg import __version__
from gpuimg.checks.evidence.level import assess
from gpuimg.checks.evidence.receipt import CheckResult, read_receipt
from gpuimg.checks.evidence.sweep_results import SweepResults, sweep_file
from gpuimg.checks.smoke import SmokeTest
from gpuimg.engine.protocol import Image
from gpuimg.image.render import builder_digest
from gpuimg.locking.store import cache_stack_lock, stack_lock
from gpuimg.matrix.gpus import Host
from gpuimg.matrix.request import Flags, parse_request
from gpuimg.matrix.resolve import resolve
from receipts import NO_GPU, receipt
from support import ROOT

VERDICTS = {
    "turing": "native",
    "ampere": "native",
    "volta": "unknown",
    "ada": "broken",
    "maxwell": "native",
}
AUDIT = CheckResult(name="audit", layer="image", status="passed", detail="", seconds=0)
DIGEST = f"sha256:{'a' * 64}"
UPDATE_RECEIPTS = runpy.run_path(str(ROOT / "scripts/update_receipts.py"))


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("GPUIMG_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def target(matrix):
    return lambda name: resolve(matrix, parse_request(matrix.tables, name, Flags(), Host()))


@pytest.fixture
def evidence(target, tmp_path):
    """Save a sweep's receipt for one target, and return what it shows of another."""

    def after_a_sweep(tested, asked, *, lock_changes=(), **fields):
        lock = stack_lock(target(tested).stack, target(tested).base_image)
        lock = replace(lock, **dict(lock_changes))
        made = receipt(
            stack=lock.stack.name,
            lock=lock.digest,
            base_image=lock.pinned_base,
            builder=builder_digest(lock),
            **fields,
        )
        made = replace(
            made, target=tested, verdict="native", verdicts=VERDICTS, checks=(AUDIT, *made.checks)
        )
        made.save(sweep_file(tmp_path, target(tested), made.gpu))
        return SweepResults([tmp_path]).evidence(target(asked))

    return after_a_sweep


@pytest.mark.parametrize(
    ("asked", "fields", "expected"),
    [
        ("tf2.6-turing-scratch", {}, "cpu-tested"),
        ("tf2.6-sm86-scratch", {}, "cpu-tested"),
        ("tf2.6-volta-scratch", {}, "declared"),
        ("tf2.6-ampere", {}, "declared"),
        ("tf2.6-ampere-scratch", {"passed": False}, "declared"),
        ("tf2.6-ampere-scratch", {"capability": "7.5"}, "cpu-tested"),
        ("tf2.6-turing-scratch", {"capability": "7.5"}, "gpu-tested"),
    ],
)
def test_evidence_is_never_rounded_up(evidence, asked, fields, expected):
    assert evidence("tf2.6-ampere-scratch", asked, **fields) == expected


@pytest.mark.parametrize(
    ("gpu", "expected"),
    [("sm86", "cpu-tested"), ("sm89", "declared"), ("sm70", "declared"), ("sm50", "declared")],
)
def test_list_and_publish_give_a_card_the_same_evidence(evidence, target, tmp_path, gpu, expected):
    listed = evidence("tf2.6-turing-scratch", f"tf2.6-{gpu}-scratch")
    published = assess(
        target(f"tf2.6-{gpu}-scratch"), [read_receipt(tmp_path / "tf2.6-scratch-cpu.json")]
    )
    assert listed == expected
    assert published.evidence == expected
    assert bool(published.failed) == (gpu == "sm89")


def test_a_damaged_receipt_is_passed_over(evidence, tmp_path, capsys):
    (tmp_path / "tf2.6-scratch-sm75.json").write_text('{"version": 1, "gpu')
    assert evidence("tf2.6-ampere-scratch", "tf2.6-ampere-scratch") == "cpu-tested"
    assert "tf2.6-scratch-sm75.json" in capsys.readouterr().err


def test_a_receipt_counts_on_nvidias_base_and_not_on_another(evidence):
    assert (
        evidence("tf2.6-ampere", "tf2.6-ampere", lock_changes={"base_digest": DIGEST})
        == "cpu-tested"
    )
    assert (
        evidence("tf2.6-ampere", "tf2.6-ampere", lock_changes={"base_image": "stand-in"})
        == "declared"
    )


def test_evidence_lapses_when_the_lock_changes(evidence, target, tmp_path):
    assert evidence("tf1.15-turing", "tf1.15-turing") == "cpu-tested"
    lock = stack_lock(target("tf1.15-turing").stack, None)
    cache_stack_lock(
        replace(lock, layers=replace(lock.layers, tensorflow=lock.layers.tensorflow[1:]))
    )
    assert SweepResults([tmp_path]).evidence(target("tf1.15-turing")) == "declared"


@pytest.mark.parametrize("edited", ["layers.j2", "tools/layer.sh"])
def test_evidence_lapses_when_the_way_of_building_changes(gpuimg, evidence, tmp_path, edited):
    """With a copy of gpuimg, as a later one would be."""
    copy = tmp_path / "later"
    for name in ("builder", "locks", "templates"):
        shutil.copytree(ROOT / name, copy / name)
    shutil.copy(ROOT / "matrix.yaml", copy)
    assert evidence("tf2.6-turing-scratch", "tf2.6-turing-scratch") == "cpu-tested"
    UPDATE_RECEIPTS["update"](copy / "receipts.yaml", tmp_path)

    def listed():
        later = gpuimg.with_environment(PYTHONPATH=copy / "builder")
        [row] = later.json("list", "tf2.6-turing-scratch", "--base=scratch")["targets"]
        return row["evidence"]

    assert listed() == "cpu-tested"
    template = copy / "templates" / edited
    template.write_text(template.read_text().replace("settle", "true"))
    assert listed() == "declared"


def test_the_matrix_page_is_what_the_receipts_give():
    script = runpy.run_path(str(ROOT / "scripts/update_matrix_page.py"))
    assert script["PAGE"].read_text() == script["page"](), "run scripts/update_matrix_page.py"


@pytest.mark.parametrize(
    ("changes", "require_gpu", "is_reused"),
    [
        ([{}], False, True),
        ([{}, {"verdict": None}], False, True),
        ([{}], True, False),
        ([{}, {"passed": False}], False, False),
        ([{}, {"passed": False, "checks": (NO_GPU,)}], False, True),
        ([{"verdict": None}], False, False),
        ([{"verdict": "jit"}], False, False),
        ([{"gpuimg": "0"}], False, False),
        ([{"target": "tf1.15-volta"}], False, False),
        ([{"capability": "7.5"}], False, False),
    ],
)
def test_a_build_reuses_only_a_receipt_of_the_same_run(
    matrix, target, changes, require_gpu, is_reused
):
    same_run = {"gpuimg": __version__, "target": "tf1.15-turing", "verdict": "native"}
    for minute, changed in enumerate(changes):
        made = receipt(minute=minute, **same_run | changed)
        made.save()
    smoke_test = SmokeTest(matrix, Host(), require_gpu)
    image = Image(made.image_id, 1, (), {})
    assert bool(smoke_test.reusable_receipt(image, target("tf1.15-turing"))) == is_reused
