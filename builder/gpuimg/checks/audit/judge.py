"""Turns a survey into findings and verdicts."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from gpuimg.checks.audit import hardware
from gpuimg.checks.audit.cuda_tools import tool_findings
from gpuimg.checks.audit.facts import Survey
from gpuimg.checks.audit.libraries import library_findings
from gpuimg.checks.audit.tensorflow import (
    binary_findings,
    cudnn_findings,
    import_findings,
    is_cpu_only,
)
from gpuimg.checks.audit.verdicts import verdict_of
from gpuimg.checks.evidence.receipt import Simulation, with_simulated_findings
from gpuimg.findings import Finding, Verdict, by_severity
from gpuimg.matrix import advice
from gpuimg.matrix.gpus import Gpu, families
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.tables import Tables


@dataclass(frozen=True)
class Audit:
    """Holds what an audit found in one environment."""

    survey: Survey | None
    findings: tuple[Finding, ...]  # for the GPU named, else those that hold on any
    verdict: Verdict | None  # for the GPU named
    verdicts: dict[str, Verdict]  # for each family
    simulation: tuple[Simulation, ...] = ()

    def with_simulation(self, simulation: tuple[Simulation, ...], tables: Tables) -> "Audit":
        """Add simulated runs. A card that fails makes the verdict `broken`, for its family too."""
        failed = {run.capability for run in simulation if run.status == "failed"}
        verdicts = self.verdicts.copy()
        for family in families(tables):
            if failed.intersection(family.capabilities):
                verdicts[family.name] = "broken"
        return Audit(
            survey=self.survey,
            findings=by_severity(with_simulated_findings(self.findings, simulation)),
            verdict="broken" if failed else self.verdict,
            verdicts=verdicts,
            simulation=simulation,
        )


def judge(outcome: Survey | Finding, matrix: Matrix, gpu: Gpu | None, driver: str | None) -> Audit:
    """Return the audit of a survey, or of the finding that says why there is no survey."""
    survey = outcome if isinstance(outcome, Survey) else None
    series = survey.series if survey else None
    way_out = advice.way_out(matrix, series, gpu, driver)
    if isinstance(outcome, Finding):
        on_any_gpu = [outcome]
    else:
        on_any_gpu = list(_general_findings(outcome, matrix, way_out))

    def findings_on(gpu: Gpu | None) -> list[Finding]:
        if survey is None:
            return on_any_gpu
        return [*_hardware_findings(survey, matrix.tables, gpu, driver, way_out), *on_any_gpu]

    findings = findings_on(gpu)
    verdicts = {family.name: verdict_of(findings_on(family)) for family in families(matrix.tables)}
    return Audit(
        survey=survey,
        findings=by_severity(findings),
        verdict=verdict_of(findings) if gpu else None,
        verdicts=verdicts,
    )


def _general_findings(survey: Survey, matrix: Matrix, way_out: str) -> Iterator[Finding]:
    """Yield the findings that hold on any GPU and driver."""
    tensorflow = survey.tensorflow
    if tensorflow is None:
        yield Finding(
            id="tensorflow-missing",
            message=f"{survey.python} has no TensorFlow.",
            fix="Audit the interpreter that has it, "
            "or choose a target from `gpuimg list` and build that.",
        )
    else:
        yield from binary_findings(survey, tensorflow, way_out)
        if not is_cpu_only(tensorflow):
            yield from library_findings(survey, matrix, way_out)
            yield from hardware.stub_findings(survey, way_out)
            yield from cudnn_findings(survey, tensorflow, matrix.tables, way_out)
        yield from import_findings(survey, tensorflow, matrix, way_out)
    if survey.skipped_entrypoint:
        yield Finding(
            id="entrypoint-skipped",
            severity="info",
            message="The audit ran without the image's entrypoint, "
            "and so without any settings that it makes.",
            evidence=(shlex.join(survey.skipped_entrypoint),),
            fix="If it sets paths, audit a copy of the image that sets them with ENV.",
        )


def _hardware_findings(
    survey: Survey, tables: Tables, gpu: Gpu | None, driver: str | None, way_out: str
) -> Iterator[Finding]:
    """Yield the findings that depend on the GPU or the driver, for whichever is given."""
    tensorflow = survey.tensorflow
    if tensorflow is None or is_cpu_only(tensorflow):
        return
    about_code = [*hardware.code_findings(survey, tensorflow, gpu, tables, way_out)] if gpu else []
    yield from about_code
    if driver:
        needs_jit = verdict_of(about_code) == "jit"
        yield from hardware.driver_findings(
            survey, tensorflow, gpu, driver, tables, way_out, needs_jit=needs_jit
        )
    yield from tool_findings(survey, tensorflow, gpu, driver, tables, way_out)
