"""Holds the result of one check, which is one line of the doctor's report."""

from collections.abc import Iterable
from dataclasses import dataclass

from gpuimg.findings import Finding, Severity


@dataclass(frozen=True)
class HostCheck:
    """The result of one check of this machine.

    `detail` and the fix go into bug reports. So paths, settings and other programs' words belong
    in the finding's evidence.
    """

    name: str
    detail: str
    finding: Finding | None = None

    @property
    def status(self) -> str:
        """Return "fine", or the finding's severity."""
        return self.finding.severity if self.finding else "fine"


def failed(
    name: str,
    id: str,
    message: str,
    *,
    fix: str,
    severity: Severity = "error",
    evidence: Iterable[str] = (),
) -> HostCheck:
    """Return a check that found a problem."""
    finding = Finding(id=id, severity=severity, message=message, evidence=tuple(evidence), fix=fix)
    return HostCheck(name, message, finding)
