"""Decides what an image's receipts show for one target.

Every command takes its evidence from `assess`, which never rounds it up.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from gpuimg.checks.evidence.receipt import (
    AUDIT_CHECK,
    PROJECT_LAYER,
    CheckStatus,
    Evidence,
    Receipt,
    Simulation,
    now,
)
from gpuimg.findings import Verdict
from gpuimg.matrix.target import Target
from gpuimg.matrix.values import at_least

EVIDENCE_VERSION = 1
PROJECTS_CHECK = "the project's check, as it is written now"

Key = TypeVar("Key")
AuditsByTarget = Mapping[str, Receipt]
TestsByCapability = Mapping[str | None, Receipt]  # None stands for the CPU


class Assessment(msgspec.Struct, frozen=True, kw_only=True):
    """Holds a target's evidence, and says in words which runs lie behind it."""

    target: str
    evidence: Evidence
    ran: tuple[str, ...]
    not_run: tuple[str, ...]
    failed: tuple[str, ...]
    notes: tuple[str, ...]


def assess(target: Target, receipts: Sequence[Receipt]) -> Assessment:
    """Return the evidence that one image's receipts give for a target.

    The last audit for each target counts, and the last smoke test on each capability and on the
    CPU. Any failure among them leaves no evidence. A project with a check has none either, unless
    the last run of that check, as it is written now, has passed.
    """
    project_status = _status_of_project_check(target, receipts)
    receipts = [receipt.without_project_check() for receipt in receipts]
    audits = _runs_that_count(filter(has_audit, receipts), _target_name, passed_audit)
    tests = _runs_that_count(filter(ran_smoke_test, receipts), _capability, passed_smoke_test)
    passed_audits = {name: run for name, run in audits.items() if passed_audit(run)}
    passed_tests = {card: run for card, run in tests.items() if passed_smoke_test(run)}

    ran = [f"the audit for {name}" for name in passed_audits]
    ran += [_describe_test(receipt) for receipt in passed_tests.values()]
    not_run = _missing_runs(target, audits, tests)
    failed = _audit_failures(target, audits) + _test_failures(tests)
    for capability in target.gpu.capabilities:
        # A real card overrules a simulated one.
        if capability not in passed_tests:
            failed += _simulation_failures(target, capability, receipts)

    if project_status == "passed":
        ran.append(PROJECTS_CHECK)
    elif project_status == "failed":
        failed.append(PROJECTS_CHECK)
    elif project_status == "skipped":
        not_run.append(PROJECTS_CHECK)

    evidence: Evidence
    if failed or project_status == "skipped":
        evidence = "declared"
    elif _on_targets_gpu(target, passed_tests):
        evidence = "gpu-tested"
    elif _audit_leaves_doubt(target, audits):
        # A run on the CPU or on another card then says nothing of the target's GPU.
        evidence = "declared"
    elif passed_tests:
        evidence = "cpu-tested"
    elif target.name in passed_audits:
        evidence = "audited"
    else:
        evidence = "declared"

    return Assessment(
        target=target.name,
        evidence=evidence,
        ran=tuple(ran),
        not_run=tuple(not_run),
        failed=tuple(failed),
        notes=tuple(_notes(target, passed_tests)),
    )


def with_evidence(receipt: Receipt, target: Target, earlier: Sequence[Receipt] = ()) -> Receipt:
    """Return a new receipt with its `evidence` filled in, given the image's earlier audits."""
    earlier_audits = [_only_audit(other) for other in earlier]
    assessment = assess(target, [*earlier_audits, receipt])
    receipt = replace(receipt, evidence=assessment.evidence)

    passed_in_vain = receipt.passed and assessment.evidence == "declared"
    awaits_project_check = PROJECTS_CHECK in assessment.not_run
    note = (
        f"The test passed, but no audit has found the image fit for {target.gpu.name}, "
        "so it adds no evidence."
    )
    if passed_in_vain and not awaits_project_check and note not in receipt.notes:
        return replace(receipt, notes=(*receipt.notes, note))
    return receipt


def placed_after(receipt: Receipt, known: Sequence[Receipt], *, ran_here: bool) -> Receipt:
    """Return a new receipt with `follows` filled in, so that its order depends on no clock.

    Only two kinds of earlier run matter: failures, and passes whose clock was ahead.
    """
    follows = set(receipt.follows or ())
    for other in known:
        if _passed_everything(other.without_project_check()):
            if other.time > max(now(), receipt.time):
                follows.add(other.time)
        # Of a run on another machine, only its own clock tells when it was.
        elif ran_here or other.time < receipt.time <= now():
            follows.add(other.time)
    return replace(receipt, follows=tuple(sorted(follows)))


# What one receipt says.


def shows_something(receipt: Receipt) -> bool:
    """Return whether a receipt says more of the image than that its machine had no GPU."""
    return ran_smoke_test(receipt) or has_audit(receipt)


def lacked_gpu(receipt: Receipt) -> bool:
    """Return whether --require-gpu kept the smoke test from running."""
    return any(check.finding == "gpu-required" for check in receipt.checks)


def has_audit(receipt: Receipt) -> bool:
    """Return whether the receipt holds an audit."""
    return any(check.name == AUDIT_CHECK for check in receipt.checks)


def passed_audit(receipt: Receipt) -> bool:
    """Return whether the audit passed, for a receipt that holds one."""
    return all(check.status == "passed" for check in receipt.checks if check.name == AUDIT_CHECK)


def ran_smoke_test(receipt: Receipt) -> bool:
    """Return whether the receipt holds a smoke test."""
    return not lacked_gpu(receipt) and any(check.name != AUDIT_CHECK for check in receipt.checks)


def passed_smoke_test(receipt: Receipt) -> bool:
    """Return whether the smoke test passed, for a receipt that holds one.

    A failed simulation fails the receipt, but not its smoke test: it follows only a test that has
    passed, and concerns only its own capability.
    """
    failed_simulation = any(run.status == "failed" for run in receipt.simulated_runs)
    return (receipt.passed or failed_simulation) and not _has_failed_check(receipt)


def _passed_everything(receipt: Receipt) -> bool:
    return receipt.passed and not _has_failed_check(receipt)


def _has_failed_check(receipt: Receipt) -> bool:
    return any(check.status == "failed" for check in receipt.checks)


def _target_name(receipt: Receipt) -> str:
    return receipt.target


def _capability(receipt: Receipt) -> str | None:
    return receipt.gpu.capability if receipt.gpu else None


def _only_audit(receipt: Receipt) -> Receipt:
    checks = tuple(check for check in receipt.checks if check.name == AUDIT_CHECK)
    return replace(receipt, checks=checks, simulation=(), project_check=msgspec.UNSET)


# Which of several runs counts.


def _runs_that_count(
    receipts: Iterable[Receipt],
    key_of: Callable[[Receipt], Key],
    passed: Callable[[Receipt], bool],
) -> dict[Key, Receipt]:
    """Group the runs by a key, and return the one that counts in each group."""
    groups: dict[Key, list[Receipt]] = {}
    for receipt in sorted(receipts, key=lambda receipt: receipt.time):
        groups.setdefault(key_of(receipt), []).append(receipt)
    return {key: _run_that_counts(runs, passed) for key, runs in groups.items()}


def _run_that_counts(oldest_first: Sequence[Receipt], passed: Callable[[Receipt], bool]) -> Receipt:
    """Return the last failure that no pass is known to follow, or else the last pass."""
    passes = [run for run in oldest_first if passed(run)]
    for run in reversed(oldest_first):
        if not passed(run) and not any(other.comes_after(run) for other in passes):
            return run
    return passes[-1]


def _status_of_project_check(target: Target, receipts: Sequence[Receipt]) -> CheckStatus | None:
    """Return how the last run of the project's check ended, or None if there is no such check.

    It is `skipped` if the check has not run as it is written now, or was cut off.
    """
    if target.project_check is None:
        return None
    runs = []
    for receipt in receipts:
        if receipt.project_check and receipt.project_check.written == target.project_check:
            for check in receipt.checks:
                if check.layer == PROJECT_LAYER:
                    # Of two runs at the same time, a pass sorts first and so does not count.
                    did_not_pass = check.status != "passed"
                    runs.append((receipt.project_check.time, did_not_pass, check.status))
    if not runs:
        return "skipped"
    _, _, status = max(runs)
    return status


def _on_targets_gpu(target: Target, tests: TestsByCapability) -> list[Receipt]:
    return [run for capability, run in tests.items() if capability in target.gpu.capabilities]


# What the audits say of the target's GPU.


def _verdict(target: Target, audits: AuditsByTarget) -> Verdict | None:
    """Return the verdict for the target's GPU, from the audits that passed.

    The target's own audit comes first. An audit for another target has judged every family too.
    """
    passed = {name: receipt for name, receipt in audits.items() if passed_audit(receipt)}
    if target.name in passed:
        return passed[target.name].verdict
    if not passed or not target.family:
        return None
    latest = max(passed.values(), key=lambda receipt: receipt.time)
    return latest.verdicts.get(target.family)


def _audit_leaves_doubt(target: Target, audits: AuditsByTarget) -> bool:
    """Return whether the image has been audited, yet not found fit for the target's GPU."""
    verdict = _verdict(target, audits)
    is_fit = verdict == "native" or (verdict == "jit" and target.jit)
    return bool(audits) and not is_fit


# The lines of an assessment.


def _audit_failures(target: Target, audits: AuditsByTarget) -> list[str]:
    """Describe each audit that speaks against the image for this target."""
    failures = []
    any_passed = any(passed_audit(receipt) for receipt in audits.values())
    for name, receipt in audits.items():
        # An image that the audit rejects for one GPU may be sound for another.
        if not passed_audit(receipt) and (name == target.name or not any_passed):
            failures.append(f"the audit for {name}: {_failed_checks(receipt)}")
    if target.name not in audits:
        verdict = _verdict(target, audits)
        if verdict == "broken" or (verdict == "jit" and not target.allow_jit):
            failures.append(f"the audit, whose verdict for {target.family} is {verdict}")
    return failures


def _test_failures(tests: TestsByCapability) -> list[str]:
    return [
        f"{_describe_test(receipt)}: {_failed_checks(receipt)}"
        for receipt in tests.values()
        if not passed_smoke_test(receipt)
    ]


def _simulation_failures(target: Target, capability: str, receipts: Sequence[Receipt]) -> list[str]:
    """Describe what failed in the last simulation of this capability that gave an answer.

    Only drivers for which the target is offered count.
    """

    def relevant_runs(receipt: Receipt) -> list[Simulation]:
        return [
            run
            for run in receipt.simulated_runs
            if run.capability == capability
            and run.status != "unsupported"
            and at_least(run.driver, target.min_driver)
        ]

    def passed(receipt: Receipt) -> bool:
        return all(run.status == "passed" for run in relevant_runs(receipt))

    simulated = sorted(filter(relevant_runs, receipts), key=lambda receipt: receipt.time)
    if not simulated:
        return []
    last = _run_that_counts(simulated, passed)
    failures = []
    for run in relevant_runs(last):
        if run.status == "failed":
            # A receipt that was shared has no detail.
            cause = run.detail or ", ".join(finding.id for finding in run.findings)
            failures.append(
                f"a simulated card of capability {capability}, {last.time:%Y-%m-%d}: {cause}"
            )
    return failures


def _missing_runs(target: Target, audits: AuditsByTarget, tests: TestsByCapability) -> list[str]:
    missing = []
    if target.name not in audits:
        missing.append(f"the audit for {target.name}")
    if not tests:
        missing.append("the smoke test on the CPU")
    untested = [capability for capability in target.gpu.capabilities if capability not in tests]
    if untested:
        missing.append(f"the smoke test on a GPU of capability {' or '.join(untested)}")
    return missing


def _notes(target: Target, passed_tests: TestsByCapability) -> list[str]:
    """Return the notes of the most relevant test, and one for each check that gave no result."""
    most_relevant = _on_targets_gpu(target, passed_tests) or list(passed_tests.values())
    notes = list(most_relevant[-1].notes) if most_relevant else []
    for receipt in passed_tests.values():
        for check in receipt.checks:
            if check.status == "skipped" and check.finding:
                reason = check.detail or f"{check.finding}."
                notes.append(f"The check {check.name} gave no result: {reason}")
    return notes


def _describe_test(receipt: Receipt) -> str:
    where = "the CPU"
    if receipt.gpu:
        driver = receipt.driver or "unknown"
        where = f"{receipt.gpu.name} (capability {receipt.gpu.capability}, driver {driver})"
    return f"the smoke test on {where}, {receipt.time:%Y-%m-%d}"


def _failed_checks(receipt: Receipt) -> str:
    names = [check.finding or check.name for check in receipt.checks if check.status == "failed"]
    return ", ".join(names) or "failed"
