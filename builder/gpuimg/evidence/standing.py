"""What an image's receipts show for one target. Every command takes its evidence from here, and never rounds it up."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from gpuimg.evidence.receipt import CheckResult, Evidence, Receipt
from gpuimg.findings import Verdict
from gpuimg.matrix.resolve import Target

EVIDENCE_VERSION = 1


class Standing(msgspec.Struct, frozen=True, kw_only=True):
    target: str
    evidence: Evidence
    ran: tuple[str, ...]
    not_run: tuple[str, ...]
    failed: tuple[str, ...]
    notes: tuple[str, ...]


def standing(target: Target, receipts: Sequence[Receipt]) -> Standing:
    """The last audit for each target counts, and the last smoke test on each capability and on the CPU."""
    ordered = sorted(receipts, key=lambda receipt: receipt.time)
    audits = {receipt.target: (receipt, check) for receipt in ordered for check in receipt.checks if _is_audit(check)}
    tests = {_capability(receipt): receipt for receipt in ordered if _ran_smoke_test(receipt)}
    passes = {capability: receipt for capability, receipt in tests.items() if _passed(receipt)}
    audited = [name for name, (_, check) in audits.items() if check.status == "passed"]
    # An image that the audit rejects for one GPU may be sound for another.
    rejected = [name for name in audits if name not in audited and (name == target.name or not audited)]
    failed = [f"the audit for {name}: {_faults(audits[name][0])}" for name in rejected]
    verdict = _verdict(target, {name: audits[name][0] for name in audited})
    if target.name not in audits and (verdict == "broken" or (verdict == "jit" and not target.allow_jit)):
        failed.append(f"the audit, whose verdict for {target.family} is {verdict}")
    failed += [f"{_describe(receipt)}: {_faults(receipt)}" for receipt in tests.values() if not _passed(receipt)]
    own = [receipt for capability, receipt in passes.items() if capability in target.gpu.capabilities]
    # A run elsewhere speaks for the target's GPU only where no audit leaves that GPU in doubt.
    in_doubt = bool(audits) and not (verdict == "native" or (verdict == "jit" and target.jit))
    notes = [note for receipt in (own or [*passes.values()])[-1:] for note in receipt.notes]
    for receipt in passes.values():
        unfinished = [check for check in receipt.checks if check.status == "skipped" and check.finding]
        notes += [f"The check {check.name} gave no result: {check.detail}" for check in unfinished]
    evidence: Evidence = "declared"
    if own:
        evidence = "gpu-tested"
    elif passes and not in_doubt:
        evidence = "cpu-tested"
    elif target.name in audited and not in_doubt:
        evidence = "audited"
    return Standing(
        target=target.name,
        evidence="declared" if failed else evidence,
        ran=(*(f"the audit for {name}" for name in audited), *map(_describe, passes.values())),
        not_run=tuple(_not_run(target, list(audits), list(tests))),
        failed=tuple(failed),
        notes=tuple(notes),
    )


def shows_something(receipt: Receipt) -> bool:
    """A receipt that only says that there was no GPU to test on is about the machine, not the image."""
    return _ran_smoke_test(receipt) or any(map(_is_audit, receipt.checks))


def with_evidence(receipt: Receipt, target: Target, earlier: Sequence[Receipt] = ()) -> Receipt:
    """States in a new receipt what its run shows, in the light of the image's earlier audits."""
    audits = [replace(other, checks=tuple(filter(_is_audit, other.checks))) for other in earlier]
    evidence = standing(target, [*audits, receipt]).evidence
    if receipt.passed and evidence == "declared":
        note = f"The test passed, but no audit has found the image fit for {target.gpu.name}, so it adds no evidence."
        return replace(receipt, evidence=evidence, notes=(*receipt.notes, note))
    return replace(receipt, evidence=evidence)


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


def _ran_smoke_test(receipt: Receipt) -> bool:
    return any(not _is_audit(check) and check.finding != "gpu-required" for check in receipt.checks)


def _passed(receipt: Receipt) -> bool:
    return receipt.passed and all(check.status != "failed" for check in receipt.checks)


def _describe(receipt: Receipt) -> str:
    card = receipt.gpu
    where = f"{card.name} (capability {card.capability}, driver {receipt.driver or 'unknown'})" if card else "the CPU"
    return f"the smoke test on {where}, {receipt.time:%Y-%m-%d}"


def _faults(receipt: Receipt) -> str:
    return ", ".join(check.finding or check.name for check in receipt.checks if check.status == "failed") or "failed"


def _not_run(target: Target, audited: Sequence[str], tested: Sequence[str | None]) -> Iterator[str]:
    if target.name not in audited:
        yield f"the audit for {target.name}"
    if not tested:
        yield "the smoke test on the CPU"
    if untested := [capability for capability in target.gpu.capabilities if capability not in tested]:
        yield f"the smoke test on a GPU of capability {' or '.join(untested)}"
