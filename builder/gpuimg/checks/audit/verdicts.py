"""Adds findings up to a verdict."""

from collections.abc import Iterable, Sequence

from gpuimg.findings import Finding, Verdict, has_error

NEEDS_JIT = "ptx-jit-stall"
_UNDETERMINED = "undetermined"


def undetermined(message: str, *, evidence: Iterable[str] = (), fix: str) -> Finding:
    """Return the warning for something that the audit could not find out."""
    return Finding(
        id=_UNDETERMINED, severity="warning", message=message, evidence=tuple(evidence), fix=fix
    )


def verdict_of(findings: Sequence[Finding]) -> Verdict:
    """Return the worst verdict that any of the findings for one GPU calls for."""
    ids = {finding.id for finding in findings}
    if has_error(findings):
        return "broken"
    if _UNDETERMINED in ids:
        return "unknown"
    if NEEDS_JIT in ids:
        return "jit"
    return "native"
