"""What receipts add up to, and which ones are taken back."""

import json

import pytest
from msgspec.structs import replace

from gpuimg.checks.evidence.imported import KnownImage, read_imported
from gpuimg.checks.evidence.level import assess, with_evidence
from gpuimg.checks.evidence.receipt import CheckResult
from gpuimg.errors import InputError, RefusedError
from gpuimg.locking.lock import fingerprint, read_lock
from receipts import NO_GPU, receipt, target_named
from support import ROOT

AMPERE = target_named("tf2.6-ampere-scratch")
TURING = target_named("tf2.6-turing-scratch")
LOCK = read_lock(ROOT / "locks/tf2.6-scratch.lock")
IMAGE = receipt().image_id


def audit(target, status, verdict="native", **verdicts):
    check = CheckResult(name="audit", layer="image", status=status, detail="", seconds=0)
    return receipt(
        target=target.name,
        passed=status == "passed",
        checks=(check,),
        verdict=verdict,
        verdicts=verdicts,
    )


@pytest.mark.parametrize(
    ("receipts", "expected"),
    [
        ([], "declared"),
        ([audit(AMPERE, "passed")], "audited"),
        ([audit(TURING, "passed")], "declared"),
        ([receipt()], "cpu-tested"),
        ([receipt(capability="7.5", target=AMPERE.name, evidence="gpu-tested")], "cpu-tested"),
        ([receipt(capability="8.6")], "gpu-tested"),
        ([receipt(capability="8.6", checks=())], "declared"),
        (
            [receipt(capability="8.6", minute=1), receipt(capability="8.6", passed=False)],
            "gpu-tested",
        ),
        ([receipt(capability="8.6"), receipt(capability="8.6", passed=False, minute=1)], "failed"),
        ([receipt(capability="8.6", passed=False), receipt(minute=1)], "failed"),
        ([receipt(capability="8.6"), receipt(capability="7.5", passed=False)], "failed"),
        ([replace(receipt(capability="8.6", passed=False), passed=True)], "failed"),
        ([receipt(), receipt(passed=False, checks=(NO_GPU,), minute=1)], "cpu-tested"),
        ([audit(AMPERE, "failed"), audit(TURING, "passed"), receipt(minute=1)], "failed"),
        ([audit(TURING, "failed"), receipt(minute=1)], "failed"),
        ([audit(TURING, "failed"), audit(AMPERE, "passed")], "audited"),
        ([audit(TURING, "passed", ampere="native", hopper="broken"), receipt()], "cpu-tested"),
        ([audit(TURING, "passed", ampere="broken"), receipt()], "failed"),
        ([audit(TURING, "passed", ampere="jit"), receipt()], "failed"),
        ([audit(TURING, "passed", ampere="unknown"), receipt()], "declared"),
        ([audit(AMPERE, "passed", "unknown"), receipt()], "declared"),
        ([audit(AMPERE, "passed", "unknown"), receipt(capability="8.6")], "gpu-tested"),
        ([audit(TURING, "passed", ampere="jit"), audit(AMPERE, "passed")], "audited"),
    ],
)
def test_what_receipts_show_for_ampere(receipts, expected):
    found = assess(AMPERE, receipts)
    assert ("failed" if found.failed else found.evidence) == expected


@pytest.mark.parametrize(
    ("verdict", "expected"), [("native", "cpu-tested"), ("unknown", "declared")]
)
def test_a_new_receipt_claims_no_more_than_the_images_audit_allows(verdict, expected):
    stated = with_evidence(receipt(minute=1), AMPERE, [audit(AMPERE, "passed", verdict)])
    assert stated.evidence == expected
    assert ("adds no evidence" in " ".join(stated.notes)) == (verdict == "unknown")


def test_one_card_of_a_family_leaves_the_other_capability_not_run():
    found = assess(AMPERE, [audit(AMPERE, "passed"), receipt(capability="8.6")])
    assert found.not_run == ("the smoke test on a GPU of capability 8.0",)


@pytest.fixture
def imported(tmp_path, matrix):
    def take(*, subject_lock=LOCK, capability="8.6", check=(), **fields):
        check = {
            "name": "keras-fit",
            "layer": "TensorFlow",
            "status": "passed",
            "detail": "",
            "seconds": 1,
            **dict(check),
        }
        card = {"index": 0, "name": "Stand-in", "uuid": "", "capability": capability}
        report = {
            "version": 1,
            "selftest": True,
            "time": "2020-01-01T00:00:00+00:00",
            "gpu": card,
            "driver": None,
        }
        report |= {
            "lock": f"sha256:{fingerprint(subject_lock)}",
            "image_id": IMAGE,
            "notes": [],
            "checks": [check],
        }
        (tmp_path / "receipt.json").write_text(json.dumps(report | fields))
        [taken] = read_imported(
            [tmp_path], [KnownImage((IMAGE,), subject_lock, AMPERE, ())], matrix
        )
        return taken

    return take


def test_a_self_test_becomes_a_receipt(imported):
    assert imported().evidence == "gpu-tested"
    assert imported(capability="7.5").evidence == "cpu-tested"
    assert "matched by its lock" in imported(image_id=None).notes[-1]
    failed = imported(check={"name": "matmul", "status": "failed", "finding": "nan-result"})
    assert (failed.passed, failed.findings[0].id) == (False, "nan-result")


def test_a_self_test_says_when_the_base_is_not_nvidias(imported):
    lock = replace(read_lock(ROOT / "locks/tf2.6-cuda.lock"), base_image="example.org/mine:1")
    assert (
        "The base is example.org/mine:1, in place of NVIDIA's"
        in imported(subject_lock=lock).notes[0]
    )


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"image_id": "sha256:2"}, RefusedError, "another image"),
        ({"image_id": None, "lock": "sha256:2"}, RefusedError, "another image"),
        (
            {"image_id": None, "subject_lock": read_lock(ROOT / "locks/tf2.6-cuda.lock")},
            RefusedError,
            "does not pin",
        ),
        ({"capability": "12.0"}, RefusedError, "does not fit"),
        ({"capability": "many"}, InputError, "capability"),
        ({"checks": []}, InputError, "ends before"),
        ({"check": {"status": "failed", "finding": "of-tomorrow"}}, InputError, "Upgrade"),
    ],
)
def test_a_self_test_that_proves_nothing_of_the_image_is_refused(imported, changes, error, message):
    with pytest.raises(error, match=message):
        imported(**changes)
