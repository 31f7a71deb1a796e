"""How findings add up to a verdict."""

from collections.abc import Iterable, Sequence

from gpuimg.findings import Finding, Verdict, has_error

NEEDS_JIT = "ptx-jit-stall"
_UNDETERMINED = "undetermined"


def undetermined(message: str, *, evidence: Iterable[str] = (), fix: str) -> Finding:
    return Finding(
        id=_UNDETERMINED, severity="warning", message=message, evidence=tuple(evidence), fix=fix
    )


def verdict_of(findings: Sequence[Finding]) -> Verdict:
    ids = {finding.id for finding in findings}
    if has_error(findings):
        return "broken"
    return "unknown" if _UNDETERMINED in ids else "jit" if NEEDS_JIT in ids else "native"
