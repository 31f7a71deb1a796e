"""Decides what a run on a simulated card has shown.

A run fails for a wrong number, for a kernel that reaches outside its memory, or for a cause that a
real card would share: the driver's rule, or a fault that `diagnose` knows in TensorFlow's own
compilers and libraries. Any other stop may be the simulation's doing, and is `unsupported`.
"""

import io
import re
from collections.abc import Iterator, Sequence
from typing import Literal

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
from gpuimg.payload.checks import ERROR_MEASURED, UNCOMPARED, WRONG_NUMBERS

# Begins the detail of a simulation that may run another time, so that the next build tries again.
COULD_NOT_RUN = "the simulation could not run"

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
_AFTER_A_FAULT = (
    "A real card would stop it too. Check the sizes and indexes that the operation is given. "
    "If they are right, report this output."
)
_AFTER_A_WRONG_NUMBER = (
    "Do not train with this image until `gpuimg test` has passed on a real card, and report this "
    "output. --no-simulate builds it for that."
)
_PART_OF_A_TRACEBACK = re.compile(
    r"\s|$|Detected at node|Node: |.*Graph execution error:|.*root error\(s\) found"
)


def not_simulated(card: SimulatedCard, reason: str) -> Simulation:
    """Return the result of a simulation that shows nothing, for this reason."""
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
    """Return what a simulated run has shown, from the smoke test's checks and the card's log."""
    # It stays `unsupported` unless a branch below says otherwise.
    result = _with_comparisons(with_modules(not_simulated(card, ""), events), checks)
    stopped = next((check for check in checks if check.status == "failed"), None)
    output: list[str] = []
    for check in checks:
        output += check.log
    if stopped:
        output += stopped.detail.splitlines()

    refused = list(refusals(matrix, series, card, events, output))
    refused_ids = {refusal.id for refusal in refused}
    diagnosed = _causes_in_output(matrix, series, card, output)
    causes = refused + [cause for cause in diagnosed if cause.id not in refused_ids]

    if stopped is None and has_error(causes):
        # It may have been set aside, if it also met something that the card cannot compute.
        stopped = next(filter(_has_stopped_uncompared, checks), None)

    # The numbers after a kernel that was stopped say nothing more.
    if faults := tuple(kernel_faults(card, events)):
        status: Literal["failed", "unsupported"] = "failed" if has_error(faults) else "unsupported"
        return replace(result, status=status, detail="the card stopped the test", findings=faults)
    if stopped and stopped.finding in WRONG_NUMBERS and not refused:
        wrong = Finding(
            id=stopped.finding,
            message=f"On {card}, the check {stopped.name} failed: {stopped.detail}.",
            fix=_AFTER_A_WRONG_NUMBER,
        )
        detail = f"the check {stopped.name} got wrong numbers"
        return replace(result, status="failed", detail=detail, findings=(wrong,))
    trouble = own_trouble(events)
    if trouble and not refused:
        return replace(result, detail=f"{COULD_NOT_RUN}: {trouble}")
    if stopped is None and result.uncompared and not result.compared:
        lacked = next(iter(result.uncompared.values()))
        return replace(result, detail=f"the card cannot compute {lacked}")
    if stopped is None:
        ran = sum(check.status == "passed" for check in checks)
        return replace(
            result,
            status="passed",
            detail=f"{ran} checks ran, and {len(result.compared or ())} had their numbers compared",
            findings=tuple(replace(cause, severity="warning") for cause in causes),
        )
    lack = what_was_lacking(events)
    if lack and not refused:
        return replace(result, detail=lack)

    stop = f"the check {stopped.name} stopped: {_main_line(stopped.detail)}"
    if has_error(causes):
        return replace(result, status="failed", detail=stop, findings=by_severity(causes))
    unexplained = Finding(
        id="simulation-stopped",
        severity="warning",
        message=f"On {card}, {stop}",
        evidence=tuple(stopped.log[-_EVIDENCE_LINES:]),
        fix="The cause may be the simulation itself, so nothing fails for it. "
        "Report it with this output.",
    )
    return replace(result, detail=stop, findings=(unexplained, *causes))


def _with_comparisons(result: Simulation, checks: Sequence[CheckResult]) -> Simulation:
    compared = []
    uncompared = {}
    for check in checks:
        if check.detail.startswith(UNCOMPARED):
            uncompared[check.name] = check.detail.removeprefix(UNCOMPARED)
        elif check.status == "passed" and ERROR_MEASURED in check.detail:
            compared.append(check.name)
    return replace(result, compared=tuple(compared), uncompared=uncompared)


def _has_stopped_uncompared(check: CheckResult) -> bool:
    return check.status == "skipped" and check.detail.startswith(UNCOMPARED)


def kernel_faults(card: SimulatedCard, events: Events) -> Iterator[Finding]:
    """Yield a finding for the first bad call of a library, kernel's fault, and kernel's hang."""
    if call := events.first("bad-call"):
        yield Finding(
            id="kernel-fault",
            message=f"On {card}, the program made {call.detail}.",
            fix=_AFTER_A_FAULT,
        )
    for event in filter(None, map(events.first, ("faulted", "hung"))):
        place = f" in {event.library}" if event.library else ""
        message = f"On {card}, the kernel {event.kernel_name}{place} was stopped: {event.detail}."
        if event.kind == "faulted":
            yield Finding(id="kernel-fault", message=message, fix=_AFTER_A_FAULT)
        else:
            fix = "It may only be slow here. Try smaller inputs, or a real card."
            yield Finding(id="simulation-stopped", severity="warning", message=message, fix=fix)


def fault_of_replaced_libraries(
    matrix: Matrix, survey: Survey, card: SimulatedCard
) -> Finding | None:
    """Return a finding if the environment's cuBLAS or cuDNN is known to be too old for the card.

    A run cannot show that, since it replaces them, and yet it must not pass.
    """
    if survey.tensorflow is None or not _maths_lack_machine_code(survey, card.capability):
        return None
    for row in known_faults(matrix.tables, build_of(survey, survey.tensorflow), [card.capability]):
        # A fault of TensorFlow's own is for the run to see.
        if not row.tensorflow:
            return Finding(
                id=row.finding,
                message=f"This is known not to work on capability {card.capability}: {row.reason}.",
                evidence=(f"source: {row.source}",),
                fix=_way_out(matrix, survey.series, card),
            )
    return None


def with_modules(result: Simulation, events: Events) -> Simulation:
    """Return the result with what the log says of the modules that have only PTX for the card."""
    unused = events.unused()
    return replace(
        result,
        modules=events.modules(),
        unused_modules=unused.number,
        unused_seconds=unused.seconds,
    )


def what_was_lacking(events: Events) -> str | None:
    """Describe the first thing that the program needed and the simulation could not give."""
    event = events.first("lacking")
    if event is None:
        return None
    return f"the simulation cannot serve {event.library or 'this environment'}: {event.detail}"


def own_trouble(events: Events) -> str | None:
    """Describe the first time that one of the simulation's own tools did not run to its end."""
    if event := events.first("broken"):
        return f"it failed at {event.detail}"
    event = events.first("no-compiler")
    if event is None:
        return None
    return f"its ptxas gave no verdict on {event.subject} ({event.detail or 'it was killed'})"


def refusals(
    matrix: Matrix,
    series: str | None,
    card: SimulatedCard,
    events: Events,
    output: Sequence[str] = (),
) -> Iterator[Finding]:
    """Yield a finding for the first module that the driver refused, if it refused any.

    The other refusals follow from the first, or repeat it.
    """
    event = events.first("refused")
    if event is None:
        return
    error, _, reason = event.detail.partition(": ")
    is_driver_too_old = error in _ERRORS_OF_AN_OLD_DRIVER
    if is_driver_too_old:
        fix = f"Upgrade the driver. {_way_out(matrix, series, card)}"
    elif event.library and "tensorflow" not in event.library:
        number = card.capability.replace(".", "")
        option = f"-gencode arch=compute_{number},code=sm_{number}"
        fix = f"Compile {event.library} again, giving nvcc `{option}`."
    else:
        fix = _way_out(matrix, series, card)
    cuda_errors = [line for line in output if "CUDA_ERROR_" in line]
    yield Finding(
        id="driver-too-old" if is_driver_too_old else "unsupported-gpu-arch",
        message=f"On {card}, the driver refuses {event.subject} with {error}.",
        evidence=(reason, *cuda_errors[:_EVIDENCE_LINES]),
        fix=fix,
    )


def _maths_lack_machine_code(survey: Survey, capability: str) -> bool:
    """Return whether some file of cuBLAS or cuDNN has machine code, but none for this card."""
    for library in survey.libraries:
        if library.name in ("cublas", "cudnn") and library.code:
            sass = library.code.sass
            if sass and not has_machine_code(sass, capability):
                return True
    return False


def _causes_in_output(
    matrix: Matrix, series: str | None, card: SimulatedCard, output: Sequence[str]
) -> list[Finding]:
    """Return what `gpuimg diagnose` sees in the output, if a real card would share it."""
    log = "\n".join([f"TensorFlow version: {series}", *output]).encode(errors="replace")
    gpu = Gpu.of_capability(card.capability)
    findings = diagnose_log(io.BytesIO(log), matrix, gpu, card.driver.version)

    # The audit reports what the matrix knows. A simulation must see the fault for itself.
    known_reasons = [row.reason for row in matrix.tables.known_bad]
    if series:
        unusable = unusable_generated_kernels(matrix.tables, series, card.capability)
        if unusable:
            known_reasons.append(unusable)

    causes = []
    for finding in findings:
        is_from_matrix = any(reason in finding.message for reason in known_reasons)
        if finding.id in _SHARED_WITH_A_REAL_CARD and not is_from_matrix:
            causes.append(finding)
    return causes


def _way_out(matrix: Matrix, series: str | None, card: SimulatedCard) -> str:
    return way_out(matrix, series, Gpu.of_capability(card.capability), card.driver.version)


def _main_line(error: str) -> str:
    """Return the line of an error that matters. TensorFlow puts a traceback before it."""
    lines = re.sub(r"\{\{.*?\}\} ", "", error).splitlines() or [""]
    for line in lines:
        if not _PART_OF_A_TRACEBACK.match(line):
            return line[:300]
    return lines[0][:300]
