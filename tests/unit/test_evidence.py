"""What a passing run counts for, with an engine that only answers."""

import json
from subprocess import CompletedProcess
from types import SimpleNamespace

import pytest

from gpuimg.checks import delivery, gpu_access, smoke
from gpuimg.checks.evidence.level import assess
from gpuimg.checks.results import read_checks
from gpuimg.engine.protocol import Image
from gpuimg.errors import GpuAccessError
from gpuimg.matrix.gpus import Card, Host
from gpuimg.matrix.request import Flags, parse_request
from gpuimg.matrix.resolve import resolve
from gpuimg.payload import REPORT_MARK

PASSED = json.dumps(
    [{"name": "matmul", "layer": "TensorFlow", "status": "passed", "detail": "", "seconds": 1}]
)


@pytest.fixture
def smoke_test(matrix, monkeypatch):
    def run(capability, *, exits=0, stderr=""):
        for module in (gpu_access, delivery):
            answer = CompletedProcess([], exits, f"banner\n{REPORT_MARK}{PASSED}\n", stderr)
            monkeypatch.setattr(module, "run_captured", lambda *_, answer=answer, **__: answer)
        host = Host((Card(index=0, name="Card", uuid="GPU-0", capability=capability),), "570.86.10")
        target = resolve(matrix, parse_request(matrix.tables, "tf2.6-ampere", Flags(), host))
        return smoke.SmokeTest(matrix, host).run(
            SimpleNamespace(name="E"), Image("sha256:0", 1, (), {}), target
        )

    return run


@pytest.mark.parametrize(
    ("capability", "evidence", "note"),
    [
        ("8.6", "gpu-tested", None),
        ("7.5", "cpu-tested", "is no ampere card"),
        ("9.0", "cpu-tested", "No GPU ran"),
    ],
)
def test_only_a_card_of_the_target_makes_it_gpu_tested(smoke_test, capability, evidence, note):
    receipt = smoke_test(capability)
    assert receipt.evidence == evidence
    if note:
        assert note in receipt.notes[0]
    else:
        assert receipt.notes == ()


def test_a_base_that_the_toolkit_turns_away_is_a_driver_finding(smoke_test):
    with pytest.raises(GpuAccessError, match="driver-too-old"):
        smoke_test("8.6", exits=125, stderr="requirement error: unsatisfied condition: cuda>=12.9")


@pytest.mark.parametrize(
    ("second_run", "passed", "severities"),
    [
        ({"status": "passed"}, True, []),
        ({"status": "skipped", "finding": "multi-gpu-failure"}, True, ["warning"]),
        ({"status": "failed", "finding": "wrong-result"}, False, ["error"]),
        ({"status": "skipped", "exits": 125}, True, ["warning"]),
        ({"status": "skipped", "exits": 137}, True, ["warning"]),
    ],
)
def test_two_cards_that_fit_meet_only_in_the_all_reduce(
    matrix, monkeypatch, second_run, passed, severities
):
    all_reduce = {"name": "all-reduce", "layer": "NCCL", "detail": "", "seconds": 0}
    reports = [[*json.loads(PASSED), all_reduce | {"status": "skipped"}], [all_reduce | second_run]]
    given = []

    def run_captured(engine, container, **_):
        given.append(container.gpus)
        report = reports.pop(0)
        if exits := report[-1].get("exits"):
            return CompletedProcess([], exits, "", "")
        return CompletedProcess([], 0, f"{REPORT_MARK}{json.dumps(report)}\n", "")

    monkeypatch.setattr(delivery, "run_captured", run_captured)
    monkeypatch.setattr(
        smoke, "request_cards", lambda _, __, cards, ___: [card.index for card in cards]
    )
    cards = [
        Card(index=i, name="Card", uuid=f"GPU-{i}", capability=c)
        for i, c in enumerate(["9.0", "7.5", "8.6"])
    ]
    host = Host(tuple(cards), "570.86.10")
    target = resolve(matrix, parse_request(matrix.tables, "tf2.6-ampere", Flags(), host))
    receipt = smoke.SmokeTest(matrix, host).run(
        SimpleNamespace(name="E"), Image("sha256:2", 1, (), {}), target
    )
    assert given == [[2], [2, 1]]
    assert [check.status for check in receipt.checks] == ["passed", second_run["status"]]
    assert receipt.passed == passed
    assert [finding.severity for finding in receipt.findings] == severities
    assert receipt.notes[0].startswith("Some GPUs were left out: tf2.6-cuda does not fit GPU 0")
    notes = " ".join(assess(target, [receipt]).notes)
    assert ("all-reduce gave no result" in notes) is (severities == ["warning"])


@pytest.mark.parametrize(
    ("exits", "stderr", "finding"),
    [
        (127, "python: not found", "smoke-test-error"),
        (137, "", "smoke-test-error"),
        (1, 'File "/tmp/gpuimg-a.zip/gpuimg_payload/supervisor.py", line 9', "smoke-test-broken"),
    ],
)
def test_a_run_with_no_report_is_the_tests_fault_only_if_its_own_code_raised(
    exits, stderr, finding
):
    assert read_checks(CompletedProcess([], exits, "", stderr))[0].finding == finding
