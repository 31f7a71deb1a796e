"""Runs each stage in a child process, so that a crash or a hang in native code becomes a result."""

import ctypes
import multiprocessing
import os
import signal
import tempfile
import time
import traceback
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import IO, Any, Callable, Dict, Iterator, List, Sequence

from . import all_reduce, cuda_step, library_step, workload
from .checks import (
    BROKEN,
    MULTI_GPU_FAILURE,
    UNCOMPARED,
    WRONG_NUMBERS,
    Check,
    CheckError,
    Plan,
    SkipError,
)

_LOG_LINES = 15
_SIMULATED_LOG_LINES = 200

Result = Dict[str, Any]
Receive = Callable[[float], Any]


def run_plan(plan: Plan) -> Iterator[Result]:
    stages: Sequence[Any] = (
        (library_step, cuda_step, workload, all_reduce) if plan.tensorflow else (cuda_step,)
    )
    if plan.simulated:  # the libraries are replaced, and there is one card
        stages = (cuda_step, workload)
    for stage in stages:
        for result in supervise(stage.checks(plan), plan):
            yield result
            if result["status"] == "failed":
                return


@contextmanager
def forked(work: Callable[[Connection], None]) -> Iterator[Receive]:
    """Gives a function that waits some seconds for what `work` sends next, or raises TimeoutError
    or ChildProcessError.

    Not a pool, whose threads outlive it for a moment: a fork made in that moment can deadlock.
    """
    processes = multiprocessing.get_context("fork")
    receiver, sender = processes.Pipe(duplex=False)
    child: Any = processes.Process(target=work, args=(sender,))
    child.start()
    sender.close()

    def receive(seconds: float) -> Any:
        if not receiver.poll(seconds):
            raise TimeoutError(f"no answer in {seconds:g} s")
        try:
            return receiver.recv()
        except EOFError:
            child.join()
            cause = (
                signal.Signals(-child.exitcode).name
                if child.exitcode < 0
                else f"exit code {child.exitcode}"
            )
            raise ChildProcessError(f"the process died with {cause}") from None

    try:
        yield receive
    finally:
        if child.is_alive():
            os.kill(child.pid, signal.SIGKILL)


def supervise(checks: List[Check], plan: Plan) -> Iterator[Result]:
    runnable = [check for check in checks if plan.gpu or not check.needs_gpu]
    logged = 0
    with tempfile.TemporaryFile() as log, forked(
        lambda sender: _work(runnable, plan, sender, log.fileno())
    ) as receive:
        for check in checks:
            started = time.monotonic()
            if check in runnable:
                outcome = _await_outcome(receive, check, plan)
            else:
                outcome = {"status": "skipped", "detail": "needs a GPU"}
            # Even a check that passes may have warned, as of a ptxas that is too old.
            if plan.simulated:
                outcome["log"] = _read_lines(log, logged)[-_SIMULATED_LOG_LINES:]
                logged = os.fstat(log.fileno()).st_size
            elif outcome["status"] == "failed":
                outcome["log"] = _read_lines(log, 0)[-_LOG_LINES:]
                if not check.essential and outcome["finding"] not in WRONG_NUMBERS:
                    outcome.update(status="skipped", finding=MULTI_GPU_FAILURE)
            yield dict(
                outcome,
                name=check.name,
                layer=check.layer,
                seconds=round(time.monotonic() - started, 2),
            )


def _read_lines(log: IO[bytes], start: int) -> List[str]:
    """Without a seek, which would move the child's place in the file too."""
    size = os.fstat(log.fileno()).st_size
    return os.pread(log.fileno(), size - start, start).decode(errors="replace").splitlines()


def _await_outcome(receive: Receive, check: Check, plan: Plan) -> Result:
    try:
        return dict(receive(plan.stall_seconds))
    except TimeoutError as stall:
        on_gpu = plan.gpu and check.layer != "libraries" and check.name != "import"
        return _failure("ptx-jit-stall" if on_gpu else "smoke-test-stall", str(stall))
    except ChildProcessError as death:
        return _failure("smoke-test-error", str(death))


def _work(checks: List[Check], plan: Plan, sender: Connection, log: int) -> None:
    os.dup2(log, 1)
    os.dup2(log, 2)
    for check in checks:
        outcome = _run(check)
        if plan.simulated:
            outcome = _unless_uncomputed(outcome)
        sender.send(outcome)
        if outcome["status"] == "failed":
            return


def _run(check: Check) -> Result:
    try:
        return {"status": "passed", "detail": check.run()}
    except SkipError as reason:
        return {"status": "skipped", "detail": str(reason)}
    except Exception as error:
        return _failure_of(error)


def _unless_uncomputed(outcome: Result) -> Result:
    """Set the outcome aside if the simulated card could not compute some part of the check."""
    take_uncomputed = getattr(ctypes.CDLL(None), "gpuimg_take_uncomputed", None)
    if take_uncomputed is None:  # the check `driver` has failed for that
        return outcome
    take_uncomputed.restype = ctypes.c_char_p
    what = take_uncomputed()
    if what is None or outcome["status"] == "skipped":
        return outcome
    # A check compares its numbers last, so one that finds them wrong has done all its work.
    has_run = outcome["status"] == "passed" or outcome["finding"] in WRONG_NUMBERS
    if not has_run:
        print(outcome["detail"], flush=True)
    detail = UNCOMPARED + what.decode(errors="replace")
    return {"status": "passed" if has_run else "skipped", "detail": detail}


def _failure_of(error: Exception) -> Result:
    if isinstance(error, CheckError):
        return _failure(error.finding, str(error))
    kinds, detail = (
        [kind.__name__ for kind in type(error).__mro__],
        f"{type(error).__name__}: {error}",
    )
    if "ResourceExhaustedError" in kinds:
        return _failure("gpu-memory", detail)
    if "OpError" in kinds:  # TensorFlow's runtime raises nothing else
        return _failure("smoke-test-error", detail)
    traceback.print_exc()
    return _failure(BROKEN, detail)


def _failure(finding: str, detail: str) -> Result:
    return {"status": "failed", "finding": finding, "detail": detail}
