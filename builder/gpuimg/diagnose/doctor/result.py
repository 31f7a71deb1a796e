"""One line of the doctor's report."""

from collections.abc import Iterable
from dataclasses import dataclass

from gpuimg.findings import Finding, Severity


@dataclass(frozen=True)
class Check:
    """`detail` and the fix go into bug reports. Paths, settings and other programs' words belong in the evidence."""

    name: str
    detail: str
    finding: Finding | None = None

    @property
    def status(self) -> str:
        return self.finding.severity if self.finding else "fine"


def failed(
    name: str,
    id: str,
    message: str,
    *,
    fix: str,
    severity: Severity = "error",
    evidence: Iterable[str] = (),
) -> Check:
    return Check(
        name,
        message,
        Finding(id=id, severity=severity, message=message, evidence=tuple(evidence), fix=fix),
    )
