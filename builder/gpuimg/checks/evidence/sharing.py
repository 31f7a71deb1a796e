"""Makes the form in which a receipt leaves the machine.

That is the form in a registry, in the folder of --out, and in a sweep's results. It is built from
the fields that are listed here. Whatever a program printed stays behind, since it may hold a
secret.
"""

import re
from collections.abc import Iterable

from gpuimg.checks.evidence.receipt import CheckResult, Receipt, Simulation
from gpuimg.findings import CATALOGUE, Finding
from gpuimg.matrix.gpus import Card

_NUMBER = r"[0-9][0-9.e+-]{0,11}"
_SHARED_DETAILS = re.compile(
    rf"(loss {_NUMBER} to {_NUMBER}, )?relative error {_NUMBER}|needs a GPU"
)
# Only these beginnings of notes are shared. The rest of a note may describe the machine, and quote
# its variables.
_SHARED_NOTES = re.compile(
    r"No GPU ran the test"
    r"|Some GPUs were left out"
    r"|The audit rejected the image, so no smoke test ran"
    r"|The base is [\w./:-]+, in place of NVIDIA's image"
    r"|The image tested itself, on another machine"
    r"|The self-test did not know the image's id, so it was matched by its lock"
    r"|The test passed, but no audit has found the image fit"
)
_FIX = "The receipt on the machine that ran the test has the details."


def for_sharing(receipt: Receipt) -> Receipt:
    """Return a copy of the receipt with nothing that a program printed, and no card's UUID."""
    simulation = receipt.simulation
    if simulation:
        simulation = tuple(_shared_simulation(run) for run in simulation)
    return Receipt(
        version=receipt.version,
        gpuimg=receipt.gpuimg,
        time=receipt.time,
        target=receipt.target,
        stack=receipt.stack,
        image_id=receipt.image_id,
        lock=receipt.lock,
        base_image=receipt.base_image,
        engine=receipt.engine,
        passed=receipt.passed,
        evidence=receipt.evidence,
        verdict=receipt.verdict,
        verdicts=receipt.verdicts,
        gpu=_shared_card(receipt.gpu) if receipt.gpu else None,
        driver=receipt.driver,
        notes=_shared_notes(receipt.notes),
        checks=tuple(_shared_check(check) for check in receipt.checks),
        findings=_shared_findings(receipt.findings),
        simulation=simulation,
        follows=receipt.follows,
        builder=receipt.builder,
        project_check=receipt.project_check,
    )


def _shared_card(card: Card) -> Card:
    """Return the card without its UUID, which would identify it."""
    return Card(
        index=card.index,
        name=card.name,
        uuid="",
        capability=card.capability,
        mig_slice=card.mig_slice,
    )


def _shared_check(check: CheckResult) -> CheckResult:
    return CheckResult(
        name=check.name,
        layer=check.layer,
        status=check.status,
        detail=check.detail if _SHARED_DETAILS.fullmatch(check.detail) else "",
        seconds=check.seconds,
        finding=check.finding,
    )


def _shared_notes(notes: Iterable[str]) -> tuple[str, ...]:
    beginnings = [_SHARED_NOTES.match(note) for note in notes]
    return tuple(f"{beginning[0]}." for beginning in beginnings if beginning)


def _shared_findings(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Return each finding with only its general cause, which makes some of them equal."""
    shared = []
    for finding in findings:
        message = f"{_general_cause(finding.id)}."
        general = Finding(id=finding.id, severity=finding.severity, message=message, fix=_FIX)
        if general not in shared:
            shared.append(general)
    return tuple(shared)


def _general_cause(finding_id: str) -> str:
    for causes in CATALOGUE.values():
        if finding_id in causes:
            return causes[finding_id]
    return finding_id


def _shared_simulation(run: Simulation) -> Simulation:
    uncompared = run.uncompared
    if uncompared:  # a reason may name a kernel or a file
        uncompared = dict.fromkeys(uncompared, "")
    return Simulation(
        capability=run.capability,
        driver=run.driver,
        status=run.status,
        detail="",
        seconds=run.seconds,
        unused_modules=run.unused_modules,
        unused_seconds=run.unused_seconds,
        findings=_shared_findings(run.findings),
        compared=run.compared,
        uncompared=uncompared,
    )
