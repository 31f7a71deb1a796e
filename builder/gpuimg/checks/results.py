"""Reads the smoke test's report into results and findings."""

import io
import subprocess
import sys
from collections.abc import Sequence

from gpuimg.checks.delivery import PayloadTask, read_report, run_in_interpreter
from gpuimg.checks.evidence.receipt import CheckResult
from gpuimg.diagnose.log import diagnose_log
from gpuimg.findings import Finding
from gpuimg.matrix.gpus import Card, Gpu
from gpuimg.matrix.load import Matrix
from gpuimg.payload.checks import BROKEN, Plan

_CHECK_THE_BASE = (
    "If you replaced the base, use one with the stack's CUDA and cuDNN, "
    "or build with --base scratch."
)
_DO_NOT_TRAIN = (
    "Do not train with this image on this card. `gpuimg list` shows other stacks for it."
)
# The fix for each finding that a check can name.
FIXES = {
    "cpu-fallback": (
        f"The log lines name the library or device that TensorFlow gave up on. {_CHECK_THE_BASE}"
    ),
    "cudnn-version-mismatch": _CHECK_THE_BASE,
    "driver-not-loaded": (
        "Check that `nvidia-smi` works on the host; after a driver upgrade, restart the machine."
    ),
    "driver-too-old": (
        "Upgrade the driver, or pass it with --driver to get a stack that it can run."
    ),
    "gpu-memory": (
        "Wait until `nvidia-smi` shows this GPU free, or choose another with CUDA_VISIBLE_DEVICES."
    ),
    "gpu-required": (
        "Test on a machine with a card and driver that the stack fits, or drop --require-gpu."
    ),
    "libdevice-missing": _CHECK_THE_BASE,
    "library-shadowing": (
        f"Keep one copy of each CUDA library on the loader's path. {_CHECK_THE_BASE}"
    ),
    "missing-cuda-library": _CHECK_THE_BASE,
    "multi-gpu-failure": (
        "Training on one GPU is not affected. For several, check that the second is free, "
        "and run with NCCL_DEBUG=INFO to see why NCCL stops; NCCL_P2P_DISABLE=1 cures most hangs."
    ),
    "nan-result": _DO_NOT_TRAIN,
    "ptx-jit-stall": (
        "The driver is probably compiling PTX. Use a stack with machine code for this card "
        "(`gpuimg list`), or wait longer with --stall-limit."
    ),
    "ptxas-missing": _CHECK_THE_BASE,
    "python-dependency-drift": (
        "Pin the package that the error names in the stack's row of the matrix, and lock again."
    ),
    "smoke-test-broken": (
        "The test broke before it could judge the image. Report that, with the receipt."
    ),
    "smoke-test-error": (
        "Read the error and the log lines. If the stack is unchanged, report it with the receipt."
    ),
    "smoke-test-stall": "If the machine is only slow or busy, wait longer with --stall-limit.",
    "unsupported-gpu-arch": "Name this card with --gpu to get a stack with machine code for it.",
    "wrong-result": _DO_NOT_TRAIN,
    "wrong-tensorflow": "Give --base-image an image of the target's TensorFlow series.",
}


def check_host(stall_seconds: float) -> tuple[CheckResult, ...]:
    """Run the smoke test's CUDA step alone, on this machine's own driver and libraries."""
    task = PayloadTask("smoke", Plan(stall_seconds=stall_seconds)._asdict())
    return read_checks(run_in_interpreter(sys.executable, task, timeout=None))


def read_checks(run: subprocess.CompletedProcess[str]) -> tuple[CheckResult, ...]:
    """Return the checks that a smoke test reported, or one failed check if it reported none."""
    if checks := read_report(run.stdout, tuple[CheckResult, ...]):
        return checks
    # Python ends with 1 where the test's own code raises. Any other end is the doing of the image
    # or the machine.
    is_tests_fault = run.returncode == 1 and "gpuimg_payload" in run.stderr
    no_report = CheckResult(
        name="start",
        layer="image",
        status="failed",
        detail=f"the test ended with exit code {run.returncode} and no report",
        seconds=0,
        finding=BROKEN if is_tests_fault else "smoke-test-error",
        log=tuple(run.stderr.splitlines()[-15:]),
    )
    return (no_report,)


def findings_of(
    checks: Sequence[CheckResult],
    matrix: Matrix,
    card: Card | None = None,
    driver: str | None = None,
) -> tuple[Finding, ...]:
    """Return a finding for each check that went wrong.

    After them comes any other cause that the rules of `gpuimg diagnose` see in their output.
    """
    findings = [_finding_of(check, check.finding) for check in checks if check.finding]
    output = []
    for check in checks:
        if check.finding and check.status == "failed":
            output += [*check.log, check.detail]
    if not output:
        return tuple(findings)
    log = io.BytesIO("\n".join(output).encode(errors="replace"))
    gpu = Gpu.of_capability(card.capability) if card else None
    left_out = {finding.id for finding in findings} | {"undetermined"}
    causes = [cause for cause in diagnose_log(log, matrix, gpu, driver) if cause.id not in left_out]
    return (*findings, *causes)


def _finding_of(check: CheckResult, id: str) -> Finding:
    failed = check.status == "failed"
    outcome = "failed" if failed else "gave no result"
    return Finding(
        id=id,
        severity="error" if failed else "warning",
        message=f"The check {check.name} {outcome} in the {check.layer} layer: {check.detail}",
        evidence=check.log,
        fix=FIXES[id],
    )
