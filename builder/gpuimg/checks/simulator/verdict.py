"""Decides what a run on a simulated card has shown.

A run fails only for a cause that a real card would share: the driver's rule, or a fault that `diagnose` knows in
TensorFlow's own compilers and libraries. Any other stop may be the simulation's doing, and is `unsupported`.
"""

import io
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from gpuimg.checks.audit.facts import Survey
from gpuimg.checks.audit.hardware import build_of
from gpuimg.checks.evidence.receipt import CheckResult, Simulation
from gpuimg.checks.simulator.events import Events
from gpuimg.checks.simulator.stage import SimulatedCard
from gpuimg.diagnose.log import diagnose_log
from gpuimg.findings import Finding, by_severity, has_error
from gpuimg.matrix.advice import way_out
from gpuimg.matrix.gpus import Gpu
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.machine_code import has_machine_code
from gpuimg.matrix.rules import known_faults, unusable_generated_kernels

_SHARED_WITH_A_REAL_CARD = {
    "cudnn-version-mismatch",
    "driver-too-old",
    "libdevice-missing",
    "missing-cuda-library",
    "ptxas-missing",
    "python-dependency-drift",
    "unsupported-gpu-arch",
}
_ERRORS_OF_AN_OLD_DRIVER = ("CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "cudaErrorInsufficientDriver")
_EVIDENCE_LINES = 8
COULD_NOT_RUN = "the simulation could not run"  # this time, and so the next build tries again
_AROUND_A_TRACEBACK = re.compile(
    r"\s|$|Detected at node|Node: |.*Graph execution error:|.*root error\(s\) found"
)


def not_simulated(card: SimulatedCard, reason: str) -> Simulation:
    return Simulation(
        capability=card.capability, driver=card.driver.version, status="unsupported", detail=reason
    )


def judge_run(
    matrix: Matrix,
    series: str | None,
    card: SimulatedCard,
    checks: Sequence[CheckResult],
    events: Events,
) -> Simulation:
    result = with_modules(not_simulated(card, ""), events)
    stopped = next((check for check in checks if check.status == "failed"), None)
    output = [line for check in checks for line in check.log]
    if stopped:
        output += stopped.detail.splitlines()
    refused = list(refusals(matrix, series, card, events, output))
    diagnosed = _diagnose(matrix, series, card, output)
    causes = refused + [
        cause for cause in diagnosed if cause.id not in (refusal.id for refusal in refused)
    ]
    if not refused and (trouble := trouble_with_ptxas(events)):
        return replace(result, detail=f"{COULD_NOT_RUN}: {trouble}")
    if stopped is None:
        ran = sum(check.status == "passed" for check in checks)
        warnings = tuple(replace(cause, severity="warning") for cause in causes)
        return replace(
            result,
            status="passed",
            detail=f"{ran} checks ran, with no number compared",
            findings=warnings,
        )

    stop = f"the check {stopped.name} stopped: {_gist(stopped.detail)}"
    lack = what_was_lacking(events)
    if lack and not refused:
        return replace(result, detail=lack)
    if has_error(causes):
        return replace(result, status="failed", detail=stop, findings=by_severity(causes))
    finding = Finding(
        id="simulation-stopped",
        severity="warning",
        message=f"On {card}, {stop}",
        evidence=tuple(stopped.log[-_EVIDENCE_LINES:]),
        fix="The cause may be the simulation itself, so nothing fails for it. Report it with this output.",
    )
    return replace(result, detail=stop, findings=(finding, *causes))


def fault_of_replaced_libraries(
    matrix: Matrix, survey: Survey, card: SimulatedCard
) -> Finding | None:
    """A run cannot show that cuBLAS or cuDNN is too old for the card, since it replaces them. It must not pass."""
    code = [
        library.code
        for library in survey.libraries
        if library.name in ("cublas", "cudnn") and library.code
    ]
    machine_code = [each.sass for each in code if each.sass]
    if survey.tensorflow is None or all(
        has_machine_code(sass, card.capability) for sass in machine_code
    ):
        return None
    for row in known_faults(matrix.tables, build_of(survey, survey.tensorflow), [card.capability]):
        if not row.tensorflow:  # a fault of TensorFlow's own is for the run to see
            fix = way_out(matrix, survey.series, _gpu(card), card.driver.version)
            message = f"This is known not to work on capability {card.capability}: {row.reason}."
            return Finding(
                id=row.finding, message=message, evidence=(f"source: {row.source}",), fix=fix
            )
    return None


def with_modules(result: Simulation, events: Events) -> Simulation:
    count, seconds = events.unused()
    return replace(result, modules=events.modules(), unused_modules=count, unused_seconds=seconds)


def what_was_lacking(events: Events) -> str | None:
    for event in events.of_kind("lacking"):
        return f"the simulation cannot serve {event.library or 'this environment'}: {event.detail}"
    return None


def trouble_with_ptxas(events: Events) -> str | None:
    for event in events.of_kind("no-compiler"):
        return f"its ptxas gave no verdict on {event.subject} ({event.detail or 'it was killed'})"
    return None


def refusals(
    matrix: Matrix,
    series: str | None,
    card: SimulatedCard,
    events: Events,
    output: Sequence[str] = (),
) -> Iterator[Finding]:
    """The first, since the others follow from it or repeat it."""
    for event in events.of_kind("refused")[:1]:
        error, _, reason = event.detail.partition(": ")
        is_too_old = error in _ERRORS_OF_AN_OLD_DRIVER
        if is_too_old:
            fix = f"Upgrade the driver. {way_out(matrix, series, _gpu(card), card.driver.version)}"
        elif event.library and "tensorflow" not in event.library:
            number = card.capability.replace(".", "")
            fix = f"Compile {event.library} again, giving nvcc `-gencode arch=compute_{number},code=sm_{number}`."
        else:
            fix = way_out(matrix, series, _gpu(card), card.driver.version)
        yield Finding(
            id="driver-too-old" if is_too_old else "unsupported-gpu-arch",
            message=f"On {card}, the driver refuses {event.subject} with {error}.",
            evidence=(
                reason,
                *[line for line in output if "CUDA_ERROR_" in line][:_EVIDENCE_LINES],
            ),
            fix=fix,
        )


def _diagnose(
    matrix: Matrix, series: str | None, card: SimulatedCard, output: Sequence[str]
) -> list[Finding]:
    log = io.BytesIO("\n".join([f"TensorFlow version: {series}", *output]).encode(errors="replace"))
    findings = diagnose_log(log, matrix, _gpu(card), card.driver.version)
    # The audit reports what the matrix knows. A simulation must see the fault for itself.
    known = [row.reason for row in matrix.tables.known_bad]
    known += filter(
        None, [series and unusable_generated_kernels(matrix.tables, series, card.capability)]
    )
    seen = [
        finding for finding in findings if not any(reason in finding.message for reason in known)
    ]
    return [finding for finding in seen if finding.id in _SHARED_WITH_A_REAL_CARD]


def _gpu(card: SimulatedCard) -> Gpu:
    return Gpu.of_capability(card.capability)


def _gist(error: str) -> str:
    """TensorFlow puts a traceback before the sentence that matters."""
    lines = re.sub(r"\{\{.*?\}\} ", "", error).splitlines() or [""]
    return next((line for line in lines if not _AROUND_A_TRACEBACK.match(line)), lines[0])[:300]
