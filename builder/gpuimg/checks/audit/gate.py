"""The audit that a new image must pass for its target."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from gpuimg.checks.audit.facts import Survey
from gpuimg.checks.audit.gather import survey_image
from gpuimg.checks.audit.judge import Audit, judge
from gpuimg.checks.audit.verdicts import NEEDS_JIT
from gpuimg.checks.evidence.receipt import CheckResult
from gpuimg.engine.protocol import Engine, Image
from gpuimg.findings import Finding, Verdict, has_error
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.resolve import Target
from gpuimg.matrix.stack import Stack


@dataclass(frozen=True)
class Gate:
    verdict: Verdict | None
    verdicts: dict[str, Verdict]
    findings: tuple[Finding, ...]
    seconds: float
    survey: Survey | None = None

    @property
    def passed(self) -> bool:
        return not has_error(self.findings)

    @property
    def check(self) -> CheckResult:
        return CheckResult(
            name="audit",
            layer="image",
            status="passed" if self.passed else "failed",
            detail=f"verdict {self.verdict}",
            seconds=self.seconds,
            finding=next(
                (finding.id for finding in self.findings if finding.severity == "error"), None
            ),
            log=tuple(finding.message for finding in self.findings),
        )


def audit_for_target(matrix: Matrix, engine: Engine, image: Image, target: Target) -> Gate:
    started = time.monotonic()
    audit = judge(survey_image(engine, image, matrix.tables), matrix, target.gpu, driver=None)
    seconds = round(time.monotonic() - started, 2)
    return Gate(
        audit.verdict, audit.verdicts, findings_for_target(audit, target), seconds, audit.survey
    )


def findings_for_target(audit: Audit, target: Target) -> tuple[Finding, ...]:
    """The wrong series and unasked-for PTX are errors here. A row of the matrix that differs otherwise is not."""
    findings = [_weighed(finding, audit, target) for finding in audit.findings]
    return (*(_differences(audit.survey, target.stack) if audit.survey else ()), *findings)


def _weighed(finding: Finding, audit: Audit, target: Target) -> Finding:
    if finding.id == NEEDS_JIT and not target.allow_jit and audit.verdict != "broken":
        return replace(
            finding, severity="error", fix=f"Accept the wait with --allow-jit. {finding.fix}"
        )
    # A lock builds whatever has been learned since. The verdict stays `broken`, so the image gains no evidence.
    if any(reason in finding.message for reason in target.tolerated):
        return replace(finding, severity="warning")
    return finding


def _differences(survey: Survey, stack: Stack) -> Iterator[Finding]:
    tensorflow = survey.tensorflow
    if tensorflow is None:
        return
    if tensorflow.series and tensorflow.series != stack.series:
        yield Finding(
            id="wrong-tensorflow",
            message=f"The image has TensorFlow {tensorflow.version}, but the target is {stack.series}.",
            evidence=(tensorflow.folder,),
            fix="Give --base-image an image of the target's series, or correct the stack's row with --matrix.",
        )
        return
    pairs = {
        "TensorFlow": (tensorflow.version, stack.tensorflow),
        "Python": (survey.python_version, stack.python),
        "CUDA": (survey.cuda, stack.cuda),
        "cuDNN": (survey.loaded_version("cudnn"), stack.cudnn),
    }
    differences = tuple(
        f"{name} is {found}, not {declared}"
        for name, (found, declared) in pairs.items()
        if found
        and any(a != b for a, b in zip(found.split("."), declared.split("."), strict=False))
    )
    opened = {library.soname for library in survey.libraries}
    if stack.provides.variant == "bridged":
        differences += tuple(
            f"{soname} is no bridge" for soname in stack.provides.sonames if soname in opened
        )
    if differences:
        yield Finding(
            id="stack-mismatch",
            severity="warning",
            message=f"The image is not what the matrix says of {stack.name}.",
            evidence=differences,
            fix="Unless you replaced the base, the row is wrong: correct it with --matrix, and report it.",
        )
