"""What an image's receipts show for one target. Every command takes its evidence from here, and never rounds it up."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from gpuimg.checks.evidence.receipt import (
    PROJECT_LAYER,
    CheckResult,
    Evidence,
    Receipt,
    Simulation,
    now,
)
from gpuimg.findings import Verdict
from gpuimg.matrix.resolve import Target
from gpuimg.matrix.values import at_least

EVIDENCE_VERSION = 1
PROJECTS_CHECK = "the project's check, as it is written now"

Kind = TypeVar("Kind")


class Assessment(msgspec.Struct, frozen=True, kw_only=True):
    target: str
    evidence: Evidence
    ran: tuple[str, ...]
    not_run: tuple[str, ...]
    failed: tuple[str, ...]
    notes: tuple[str, ...]


def assess(target: Target, receipts: Sequence[Receipt]) -> Assessment:
    """The last audit for each target counts, and the last smoke test on each capability and on the CPU.

    A project with a check has no evidence unless the last run of that check, as it is written now, has passed.
    """
    own_check = _last_project_check(target, receipts)
    receipts = [receipt.without_project_check() for receipt in receipts]
    audits = _latest(filter(_has_audit, receipts), lambda receipt: receipt.target, _passed_audit)
    tests = _latest(filter(_ran_smoke_test, receipts), _capability, _passed_test)
    passes = {capability: receipt for capability, receipt in tests.items() if _passed_test(receipt)}
    audited = [name for name, receipt in audits.items() if _passed_audit(receipt)]
    # An image that the audit rejects for one GPU may be sound for another.
    rejected = [
        name for name in audits if name not in audited and (name == target.name or not audited)
    ]
    failed = [f"the audit for {name}: {_faults(audits[name])}" for name in rejected]
    verdict = _verdict(target, {name: audits[name] for name in audited})
    if target.name not in audits and (
        verdict == "broken" or (verdict == "jit" and not target.allow_jit)
    ):
        failed.append(f"the audit, whose verdict for {target.family} is {verdict}")
    failed += [
        f"{_describe(receipt)}: {_faults(receipt)}"
        for receipt in tests.values()
        if not _passed_test(receipt)
    ]
    for capability in target.gpu.capabilities:
        if capability not in passes:  # a real card overrules a simulated one
            failed += _simulation_faults(target, capability, receipts)
    own = [
        receipt for capability, receipt in passes.items() if capability in target.gpu.capabilities
    ]
    # A run elsewhere speaks for the target's GPU only where no audit leaves that GPU in doubt.
    in_doubt = bool(audits) and not (verdict == "native" or (verdict == "jit" and target.jit))
    telling = own or list(passes.values())
    notes = list(telling[-1].notes) if telling else []
    for receipt in passes.values():
        unfinished = [
            check for check in receipt.checks if check.status == "skipped" and check.finding
        ]
        notes += [f"The check {check.name} gave no result: {_why(check)}" for check in unfinished]
    ran = [*(f"the audit for {name}" for name in audited), *map(_describe, passes.values())]
    not_run = list(_not_run(target, list(audits), list(tests)))
    if own_check:
        {"passed": ran, "failed": failed, "skipped": not_run}[own_check].append(PROJECTS_CHECK)
    evidence: Evidence = "declared"
    if own:
        evidence = "gpu-tested"
    elif passes and not in_doubt:
        evidence = "cpu-tested"
    elif target.name in audited and not in_doubt:
        evidence = "audited"
    return Assessment(
        target=target.name,
        evidence="declared" if failed or own_check == "skipped" else evidence,
        ran=tuple(ran),
        not_run=tuple(not_run),
        failed=tuple(failed),
        notes=tuple(notes),
    )


def lacked_gpu(receipt: Receipt) -> bool:
    return any(check.finding == "gpu-required" for check in receipt.checks)


def shows_something(receipt: Receipt) -> bool:
    """A receipt that only says that there was no GPU to test on is about the machine, not the image."""
    return _ran_smoke_test(receipt) or _has_audit(receipt)


def placed_after(receipt: Receipt, known: Sequence[Receipt], *, ran_here: bool) -> Receipt:
    """Records what came before a new receipt, where that matters: failures, and runs whose clock was ahead."""
    known = [other.without_project_check() for other in known]
    failures = [other.time for other in known if not _passed(other)]
    if not ran_here:  # only its own clock tells when it ran
        failures = [time for time in failures if time < receipt.time <= now()]
    ahead = [
        other.time for other in known if _passed(other) and other.time > max(now(), receipt.time)
    ]
    return replace(receipt, follows=tuple(sorted({*(receipt.follows or ()), *failures, *ahead})))


def with_evidence(receipt: Receipt, target: Target, earlier: Sequence[Receipt] = ()) -> Receipt:
    """States in a new receipt what its run shows, in the light of the image's earlier audits."""
    audits = [
        replace(
            other,
            checks=tuple(filter(_is_audit, other.checks)),
            simulation=(),
            project_check=msgspec.UNSET,
        )
        for other in earlier
    ]
    found = assess(target, [*audits, receipt])
    note = f"The test passed, but no audit has found the image fit for {target.gpu.name}, so it adds no evidence."
    is_unexplained = (
        receipt.passed and found.evidence == "declared" and PROJECTS_CHECK not in found.not_run
    )
    if is_unexplained and note not in receipt.notes:
        return replace(receipt, evidence=found.evidence, notes=(*receipt.notes, note))
    return replace(receipt, evidence=found.evidence)


def _last_project_check(target: Target, receipts: Sequence[Receipt]) -> str | None:
    """Its status, which is `skipped` if it has not run or was cut off. None if the target has no check."""
    if target.project_check is None:
        return None
    runs = [
        (receipt.project_check.time, check.status != "passed", check.status)
        for receipt in receipts
        if receipt.project_check and receipt.project_check.written == target.project_check
        for check in receipt.checks
        if check.layer == PROJECT_LAYER
    ]
    return max(runs)[-1] if runs else "skipped"


def _latest(
    receipts: Iterable[Receipt],
    kind_of: Callable[[Receipt], Kind],
    passed: Callable[[Receipt], bool],
) -> dict[Kind, Receipt]:
    """Of each kind of run, the one that counts: a failure, unless a pass came after it, and else the last pass."""
    runs: dict[Kind, list[Receipt]] = {}
    for receipt in sorted(receipts, key=lambda receipt: receipt.time):
        runs.setdefault(kind_of(receipt), []).append(receipt)
    latest = {}
    for kind, alike in runs.items():
        passes = [run for run in alike if passed(run)]
        failures = [run for run in alike if not passed(run)]
        uncleared = [
            failure for failure in failures if not any(run.comes_after(failure) for run in passes)
        ]
        latest[kind] = (uncleared or passes)[-1]
    return latest


def _simulation_faults(
    target: Target, capability: str, receipts: Sequence[Receipt]
) -> Iterator[str]:
    """Of the last simulation that gave an answer, on a driver for which the target is offered."""

    def runs_in(receipt: Receipt) -> list[Simulation]:
        runs = [
            run
            for run in receipt.simulated_runs
            if run.capability == capability and run.status != "unsupported"
        ]
        return [run for run in runs if at_least(run.driver, target.min_driver)]

    def passed(receipt: Receipt) -> bool:
        return all(run.status == "passed" for run in runs_in(receipt))

    for receipt in _latest(filter(runs_in, receipts), lambda _: capability, passed).values():
        for run in runs_in(receipt):
            if run.status == "failed":
                cause = run.detail or ", ".join(
                    finding.id for finding in run.findings
                )  # a shared one has no detail
                yield f"a simulated card of capability {capability}, {receipt.time:%Y-%m-%d}: {cause}"


def _verdict(target: Target, audits: Mapping[str, Receipt]) -> Verdict | None:
    """That of the target's own audit. An audit for another target has judged every family too."""
    if target.name in audits:
        return audits[target.name].verdict
    latest = max(audits.values(), key=lambda receipt: receipt.time, default=None)
    return latest.verdicts.get(target.family) if latest and target.family else None


def _capability(receipt: Receipt) -> str | None:
    return receipt.gpu.capability if receipt.gpu else None


def _is_audit(check: CheckResult) -> bool:
    return check.name == "audit"


def _has_audit(receipt: Receipt) -> bool:
    return any(map(_is_audit, receipt.checks))


def _passed_audit(receipt: Receipt) -> bool:
    return all(check.status == "passed" for check in receipt.checks if _is_audit(check))


def _ran_smoke_test(receipt: Receipt) -> bool:
    return not lacked_gpu(receipt) and not all(map(_is_audit, receipt.checks))


def _passed(receipt: Receipt) -> bool:
    return receipt.passed and all(check.status != "failed" for check in receipt.checks)


def _passed_test(receipt: Receipt) -> bool:
    """A simulation follows only a test that passed, and its failure concerns only its own capability."""
    failed_simulation = any(run.status == "failed" for run in receipt.simulated_runs)
    return (receipt.passed or failed_simulation) and all(
        check.status != "failed" for check in receipt.checks
    )


def _describe(receipt: Receipt) -> str:
    card = receipt.gpu
    where = (
        f"{card.name} (capability {card.capability}, driver {receipt.driver or 'unknown'})"
        if card
        else "the CPU"
    )
    return f"the smoke test on {where}, {receipt.time:%Y-%m-%d}"


def _faults(receipt: Receipt) -> str:
    return (
        ", ".join(
            check.finding or check.name for check in receipt.checks if check.status == "failed"
        )
        or "failed"
    )


def _why(check: CheckResult) -> str:
    return check.detail or f"{check.finding}."


def _not_run(target: Target, audited: Sequence[str], tested: Sequence[str | None]) -> Iterator[str]:
    if target.name not in audited:
        yield f"the audit for {target.name}"
    if not tested:
        yield "the smoke test on the CPU"
    if untested := [
        capability for capability in target.gpu.capabilities if capability not in tested
    ]:
        yield f"the smoke test on a GPU of capability {' or '.join(untested)}"
