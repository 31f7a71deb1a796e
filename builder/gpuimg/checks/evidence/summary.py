"""Defines receipts.yaml, the summary of the receipts that come with gpuimg.

An entry keeps only those facts of a receipt that decide evidence, and states no evidence itself.
It is turned back into a receipt, so that `level.assess` judges it like any other.
scripts/update_receipts.py writes the file.
"""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from gpuimg.checks.evidence import level
from gpuimg.checks.evidence.receipt import (
    AUDIT_CHECK,
    RECEIPT_VERSION,
    CheckResult,
    Moment,
    Receipt,
    Simulation,
)
from gpuimg.documents import read_document
from gpuimg.findings import Verdict
from gpuimg.matrix.gpus import Card
from gpuimg.matrix.values import Capability, Name, Record, Version

SUMMARY_VERSION = 1

_SIMULATED_RUN = r"^[0-9]+\.[0-9] (passed|failed|unsupported) on [0-9]+(\.[0-9]+)*\Z"
_Status = Literal["passed", "failed"]


class TargetAndTime(Record, frozen=True, kw_only=True):
    """Says which target the sweep tested, and when."""

    target: Name
    time: Moment


class CardUsed(Record, frozen=True, kw_only=True):
    """Says which GPU ran the smoke test."""

    name: str
    capability: Capability
    driver: Version | None = None


class Statuses(Record, frozen=True, kw_only=True):
    """Says how the audit and the smoke test ended. None stands for one that did not run."""

    audit: _Status | None = None
    verdict: Verdict | None = None  # the audit's, for the target's GPU
    smoke_test: _Status | None = None


class SummaryEntry(Record, frozen=True, kw_only=True):
    """Sums up the receipt of one image on one kind of card, or on the CPU."""

    run: TargetAndTime
    gpu: CardUsed | None = None
    result: Statuses
    # The families that got each of the audit's verdicts, with spaces between them.
    families: dict[Verdict, str] = {}  # noqa: RUF012 (msgspec copies it)
    # Each as in "8.6 passed on 590.44.01": a capability, a status and a driver.
    simulated: tuple[Annotated[str, msgspec.Meta(pattern=_SIMULATED_RUN)], ...] = ()
    follows: tuple[Moment, ...] = ()
    base_image: str | None = None
    lock: str
    builder: str


class Summary(Record, frozen=True, kw_only=True):
    """Holds the whole file. An entry is named as its receipt's file was in the sweep's folder."""

    version: int
    receipts: dict[Name, SummaryEntry] = {}  # noqa: RUF012 (msgspec copies it)


def read_summary(path: Path) -> dict[str, SummaryEntry]:
    """Return the entries of a summary by name. There are none if the file does not exist."""
    if not path.exists():
        return {}
    return read_document(path, Summary, version=SUMMARY_VERSION).receipts


def summarise(receipt: Receipt) -> SummaryEntry:
    """Return the entry for a receipt, which must name its lock and its builder."""
    receipt = receipt.without_project_check()
    assert receipt.lock
    assert receipt.builder

    audit: _Status | None = None
    if level.has_audit(receipt):
        audit = "passed" if level.passed_audit(receipt) else "failed"
    smoke_test: _Status | None = None
    if level.ran_smoke_test(receipt):
        smoke_test = "passed" if level.passed_smoke_test(receipt) else "failed"

    gpu = None
    if card := receipt.gpu:
        gpu = CardUsed(name=card.name, capability=card.capability, driver=receipt.driver)

    families: dict[Verdict, list[str]] = {}
    for family, verdict in receipt.verdicts.items():
        families.setdefault(verdict, []).append(family)

    return SummaryEntry(
        run=TargetAndTime(target=receipt.target, time=receipt.time),
        gpu=gpu,
        result=Statuses(audit=audit, verdict=receipt.verdict, smoke_test=smoke_test),
        families={verdict: " ".join(names) for verdict, names in families.items()},
        simulated=tuple(
            f"{run.capability} {run.status} on {run.driver}" for run in receipt.simulated_runs
        ),
        follows=receipt.follows or (),
        base_image=receipt.base_image,
        lock=receipt.lock,
        builder=receipt.builder,
    )


def as_receipt(entry: SummaryEntry, stack: str) -> Receipt:
    """Return a receipt that gives the same evidence as the one that the entry sums up.

    It is only for `level.assess`. What the summary does not keep is empty.
    """
    checks = []
    for name, status in [(AUDIT_CHECK, entry.result.audit), ("smoke", entry.result.smoke_test)]:
        if status:
            checks.append(CheckResult(name=name, layer="", status=status, detail="", seconds=0))
    simulation = tuple(_as_simulation(text) for text in entry.simulated)
    statuses = [check.status for check in checks] + [run.status for run in simulation]

    verdicts: dict[str, Verdict] = {}
    for verdict, families in entry.families.items():
        verdicts |= dict.fromkeys(families.split(), verdict)

    card = None
    if entry.gpu:
        card = Card(index=0, name=entry.gpu.name, uuid="", capability=entry.gpu.capability)

    return Receipt(
        version=RECEIPT_VERSION,
        gpuimg="",
        time=entry.run.time,
        target=entry.run.target,
        stack=stack,
        image_id="",
        lock=entry.lock,
        base_image=entry.base_image,
        engine="",
        passed="failed" not in statuses,
        evidence="declared",
        verdict=entry.result.verdict,
        verdicts=verdicts,
        gpu=card,
        driver=entry.gpu.driver if entry.gpu else None,
        notes=(),
        checks=tuple(checks),
        findings=(),
        simulation=simulation,
        follows=entry.follows,
        builder=entry.builder,
    )


def _as_simulation(text: str) -> Simulation:
    capability, status, _, driver = text.split()
    fields = {"capability": capability, "status": status, "driver": driver, "detail": ""}
    return msgspec.convert(fields, Simulation)
