"""receipts.yaml gives the evidence that the receipts behind it gave, and its script keeps it so."""

import random
import runpy

import pytest
from msgspec.structs import replace

from gpuimg.checks.evidence.level import assess
from gpuimg.checks.evidence.receipt import CheckResult, Simulation
from gpuimg.checks.evidence.summary import as_receipt, read_summary, summarise
from gpuimg.checks.evidence.sweep_results import SweepResults, sweep_file
from gpuimg.errors import InputError
from gpuimg.image.render import builder_digest
from gpuimg.locking.store import stack_lock
from receipts import NO_GPU, receipt, target_named
from support import ROOT

SCRIPT = runpy.run_path(str(ROOT / "scripts/update_receipts.py"))
AMPERE = target_named("tf2.6-ampere-scratch")
TURING = target_named("tf2.6-turing-scratch")
DIGEST = f"sha256:{'a' * 64}"


def random_receipt(choose, minute):
    """Return a receipt with any mix of outcomes, even one that contradicts itself."""

    def check(name):
        status = choose(["passed"] * 6 + ["failed", "skipped"])
        return CheckResult(name=name, layer="image", status=status, detail="", seconds=0)

    audit = choose([(), (check("audit"),), (check("audit"),)])
    smoke_test = choose([(), (NO_GPU,), (check("matmul"),), (check("matmul"), check("fft"))])
    run = Simulation(
        capability=choose(["7.5", "8.6"]),
        driver=choose(["410.48", "570.26"]),
        status=choose(["passed", "failed", "unsupported"]),
        detail="",
    )
    verdicts = ["native"] * 4 + ["jit", "broken", "unknown"]
    return receipt(
        minute=minute,
        capability=choose([None, None, "7.5", "8.6"]),
        target=choose([AMPERE.name, TURING.name]),
        passed=choose([True] * 5 + [False]),
        checks=audit + smoke_test,
        verdict=choose(verdicts),
        verdicts={"turing": choose(verdicts), "ampere": choose(verdicts)},
        simulation=choose([(), (run,)]),
        follows=choose([(), (receipt(minute=0).time,)]),
        lock=DIGEST,
        builder=DIGEST,
    )


def test_an_entry_gives_the_evidence_of_its_receipt(tmp_path):
    choose = random.Random(0).choice
    receipts = [random_receipt(choose, minute=number % 2) for number in range(400)]
    entries = {f"tf-{number}": summarise(made) for number, made in enumerate(receipts)}
    (tmp_path / "summary.yaml").write_text(SCRIPT["format_summary"](entries))
    entries = read_summary(tmp_path / "summary.yaml")
    restored = [as_receipt(entry, "tf2.6-scratch") for entry in entries.values()]

    seen = set()
    for start in range(len(receipts)):
        for chosen in (slice(start, start + 1), slice(start, start + 2)):
            expected = assess(AMPERE, receipts[chosen]).evidence
            assert assess(AMPERE, restored[chosen]).evidence == expected, receipts[chosen]
            seen.add(expected)
    assert seen == {"declared", "audited", "cpu-tested", "gpu-tested"}


def test_the_shipped_summary_is_as_the_script_writes_it():
    entries = read_summary(SCRIPT["SUMMARY"])
    assert entries
    assert SCRIPT["SUMMARY"].read_text() == SCRIPT["format_summary"](entries)


@pytest.fixture
def summary(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUIMG_CACHE", str(tmp_path / "cache"))
    return tmp_path / "receipts.yaml"


@pytest.fixture
def contribute(summary, tmp_path_factory):
    """Run the script on a new folder with one receipt, and return the target's evidence then."""

    def run(target, *, lock_changes=(), changes=(), **fields):
        lock = replace(stack_lock(target.stack, target.base_image), **dict(lock_changes))
        made = receipt(
            target=target.name,
            stack=target.stack.name,
            lock=lock.digest,
            base_image=lock.pinned_base,
            builder=builder_digest(lock),
            **fields,
        )
        folder = tmp_path_factory.mktemp("sweep")
        replace(made, **dict(changes)).save(sweep_file(folder, target, made.gpu))
        SCRIPT["update"](summary, folder)
        return SweepResults(summary=summary).evidence(target)

    return run


def test_a_result_from_a_gpu_joins_those_that_are_there(contribute, summary):
    assert contribute(AMPERE) == "cpu-tested"
    assert contribute(AMPERE, capability="8.6") == "gpu-tested"
    assert SweepResults(summary=summary).evidence(TURING) == "cpu-tested"
    assert list(read_summary(summary)) == ["tf2.6-scratch-cpu", "tf2.6-scratch-sm86"]
    assert "gpu: {name: Stand-in, capability: 8.6, driver: 570.86.10}" in summary.read_text()
    assert "GPU-0" not in summary.read_text()  # the card's UUID


def test_only_a_later_receipt_replaces_an_entry(contribute):
    assert contribute(AMPERE, minute=1) == "cpu-tested"
    assert contribute(AMPERE, minute=3, passed=False) == "declared"
    assert contribute(AMPERE, minute=2) == "declared"
    assert contribute(AMPERE, minute=4) == "cpu-tested"


@pytest.mark.parametrize("changes", [{"lock": DIGEST}, {"builder": DIGEST}, {"stack": "tf9-x"}])
def test_a_receipt_of_another_image_replaces_nothing(contribute, changes, capsys):
    contribute(AMPERE)
    assert contribute(AMPERE, minute=1, passed=False, changes=changes) == "cpu-tested"
    assert "skipped" in capsys.readouterr().out


@pytest.mark.parametrize("field", ["lock", "builder"])
def test_an_entry_counts_only_for_its_lock_and_builder(contribute, summary, field):
    assert contribute(AMPERE) == "cpu-tested"
    summary.write_text(summary.read_text().replace(f"{field}: sha256:", f"{field}: sha256:0"))
    assert SweepResults(summary=summary).evidence(AMPERE) == "declared"


def test_a_result_on_nvidias_base_counts_and_one_on_another_base_is_not_kept(contribute, summary):
    target = target_named("tf2.6-ampere")
    assert contribute(target, lock_changes={"base_image": "private.example/mine"}) == "declared"
    assert read_summary(summary) == {}
    assert contribute(target, lock_changes={"base_digest": DIGEST}) == "cpu-tested"


def test_a_malformed_receipt_or_an_empty_folder_changes_nothing(contribute, summary, tmp_path):
    contribute(AMPERE)
    before = summary.read_text()
    with pytest.raises(InputError, match=r"gpu\.driver"):
        contribute(AMPERE, capability="8.6", driver="new")
    with pytest.raises(InputError, match="holds no receipts"):
        SCRIPT["update"](summary, tmp_path / "absent")
    assert summary.read_text() == before
