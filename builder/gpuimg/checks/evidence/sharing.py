"""The form in which a receipt leaves the machine: in a registry, in the folder of --out, and in a sweep's results.

It is made from the fields listed here. Whatever a program printed stays behind, since it may hold a secret.
"""

import re

from gpuimg.checks.evidence.receipt import CheckResult, Receipt, Simulation
from gpuimg.findings import CATALOGUE, Finding
from gpuimg.matrix.gpus import Card

_NUMBER = r"[0-9][0-9.e+-]{0,11}"
_FIGURES = re.compile(rf"(loss {_NUMBER} to {_NUMBER}, )?relative error {_NUMBER}|needs a GPU")
_CAUSES = {id: cause for causes in CATALOGUE.values() for id, cause in causes.items()}
_FIX = "The receipt on the machine that ran the test has the details."
# The beginnings of notes that are shared. What follows them may describe the machine, and quote its variables.
_NOTES = re.compile(
    r"No GPU ran the test|Some GPUs were left out|The audit rejected the image, so no smoke test ran"
    r"|The base is [\w./:-]+, in place of NVIDIA's image|The image tested itself, on another machine"
    r"|The self-test did not know the image's id, so it was matched by its lock"
    r"|The test passed, but no audit has found the image fit"
)


def for_sharing(receipt: Receipt) -> Receipt:
    card = receipt.gpu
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
        gpu=card and _card(card),
        driver=receipt.driver,
        notes=tuple(f"{listed[0]}." for listed in map(_NOTES.match, receipt.notes) if listed),
        checks=tuple(map(_check, receipt.checks)),
        findings=tuple(dict.fromkeys(map(_finding, receipt.findings))),
        simulation=receipt.simulation and tuple(map(_simulation, receipt.simulation)),
        follows=receipt.follows,
        builder=receipt.builder,
        project_check=receipt.project_check,
    )


def _card(card: Card) -> Card:
    """Without the UUID, which would identify it."""
    return Card(
        index=card.index,
        name=card.name,
        uuid="",
        capability=card.capability,
        mig_slice=card.mig_slice,
    )


def _check(check: CheckResult) -> CheckResult:
    return CheckResult(
        name=check.name,
        layer=check.layer,
        status=check.status,
        detail=check.detail if _FIGURES.fullmatch(check.detail) else "",
        seconds=check.seconds,
        finding=check.finding,
    )


def _finding(finding: Finding) -> Finding:
    message = f"{_CAUSES.get(finding.id, finding.id)}."
    return Finding(id=finding.id, severity=finding.severity, message=message, fix=_FIX)


def _simulation(run: Simulation) -> Simulation:
    return Simulation(
        capability=run.capability,
        driver=run.driver,
        status=run.status,
        detail="",
        seconds=run.seconds,
        unused_modules=run.unused_modules,
        unused_seconds=run.unused_seconds,
        findings=tuple(dict.fromkeys(map(_finding, run.findings))),
    )
