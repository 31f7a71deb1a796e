"""Reads the smoke test's report into results and findings."""

import io
import subprocess
import sys
from collections.abc import Sequence

from gpuimg.checks.delivery import payload_arguments, payload_program, read_report
from gpuimg.checks.evidence.receipt import CheckResult
from gpuimg.diagnose.log import diagnose_log
from gpuimg.findings import Finding
from gpuimg.matrix.gpus import Card, Gpu
from gpuimg.matrix.load import Matrix
from gpuimg.payload.checks import BROKEN, Plan
from gpuimg.programs import run_program

_CHECK_THE_BASE = "If you replaced the base, use one with the stack's CUDA and cuDNN, or build with --base scratch."
FIXES = {
    "cpu-fallback": "The log lines name the library or device that TensorFlow gave up on. "
    + _CHECK_THE_BASE,
    "cudnn-version-mismatch": _CHECK_THE_BASE,
    "driver-not-loaded": "Check that `nvidia-smi` works on the host; after a driver upgrade, restart the machine.",
    "driver-too-old": "Upgrade the driver, or pass it with --driver to get a stack that it can run.",
    "gpu-memory": "Wait until `nvidia-smi` shows this GPU free, or choose another with CUDA_VISIBLE_DEVICES.",
    "gpu-required": "Test on a machine with a card and driver that the stack fits, or drop --require-gpu.",
    "libdevice-missing": _CHECK_THE_BASE,
    "library-shadowing": "Keep one copy of each CUDA library on the loader's path. "
    + _CHECK_THE_BASE,
    "missing-cuda-library": _CHECK_THE_BASE,
    "multi-gpu-failure": "Training on one GPU is not affected. For several, check that the second is free, "
    "and run with NCCL_DEBUG=INFO to see why NCCL stops; NCCL_P2P_DISABLE=1 cures most hangs.",
    "nan-result": "Do not train with this image on this card. `gpuimg list` shows other stacks for it.",
    "ptx-jit-stall": "The driver is probably compiling PTX. Use a stack with machine code for this card "
    "(`gpuimg list`), or wait longer with --stall-limit.",
    "ptxas-missing": _CHECK_THE_BASE,
    "python-dependency-drift": "Pin the package that the error names in the stack's row of the matrix, and lock again.",
    "smoke-test-broken": "The test broke before it could judge the image. Report that, with the receipt.",
    "smoke-test-error": "Read the error and the log lines. If the stack is unchanged, report it with the receipt.",
    "smoke-test-stall": "If the machine is only slow or busy, wait longer with --stall-limit.",
    "unsupported-gpu-arch": "Name this card with --gpu to get a stack with machine code for it.",
    "wrong-result": "Do not train with this image on this card. `gpuimg list` shows other stacks for it.",
    "wrong-tensorflow": "Give --base-image an image of the target's TensorFlow series.",
}


def check_host(stall_seconds: float) -> tuple[CheckResult, ...]:
    """The CUDA step alone, on this machine's own driver and libraries."""
    command = [
        sys.executable,
        *payload_arguments("smoke", Plan(stall_seconds=stall_seconds)._asdict()),
    ]
    return read_checks(run_program(command, stdin=payload_program()))


def read_checks(run: subprocess.CompletedProcess[str]) -> tuple[CheckResult, ...]:
    if checks := read_report(run.stdout, tuple[CheckResult, ...]):
        return checks
    detail = f"the test ended with exit code {run.returncode} and no report"
    log = tuple(run.stderr.splitlines()[-15:])
    # Python ends with 1 where the test's own code raises. Any other end is the doing of the image or the machine.
    finding = (
        BROKEN if run.returncode == 1 and "gpuimg_payload" in run.stderr else "smoke-test-error"
    )
    return (
        CheckResult(
            name="start",
            layer="image",
            status="failed",
            detail=detail,
            seconds=0,
            finding=finding,
            log=log,
        ),
    )


def findings_of(
    checks: Sequence[CheckResult],
    matrix: Matrix,
    card: Card | None = None,
    driver: str | None = None,
) -> tuple[Finding, ...]:
    """The checks that went wrong, and then any other cause that the rules of `gpuimg diagnose` see in their output."""
    findings = [_finding_of(check, check.finding) for check in checks if check.finding]
    failed = [check for check in checks if check.finding and check.status == "failed"]
    if not failed:
        return tuple(findings)
    output = "\n".join(line for check in failed for line in (*check.log, check.detail))
    gpu = Gpu.of_capability(card.capability) if card else None
    causes = diagnose_log(io.BytesIO(output.encode(errors="replace")), matrix, gpu, driver)
    named = {finding.id for finding in findings} | {"undetermined"}
    return (*findings, *(cause for cause in causes if cause.id not in named))


def _finding_of(check: CheckResult, id: str) -> Finding:
    outcome = "failed" if check.status == "failed" else "gave no result"
    return Finding(
        id=id,
        severity="error" if check.status == "failed" else "warning",
        message=f"The check {check.name} {outcome} in the {check.layer} layer: {check.detail}",
        evidence=check.log,
        fix=FIXES[id],
    )
