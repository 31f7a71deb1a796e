"""Runs a program that may hang or crash."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from typing import Dict, NamedTuple, Optional, Sequence


class Finished(NamedTuple):
    """Holds how a program ended, and what it printed."""

    returncode: Optional[int]  # None if it ran out of time
    stdout: str
    stderr: str


def run_program(
    command: Sequence[str], *, deadline: float, environment: Optional[Dict[str, str]] = None
) -> Finished:
    """Run a command, and kill it at the deadline, which is a time of `time.monotonic`."""
    # Into files, since a pipe would stay open for as long as any process that it left behind.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        variables = dict(os.environ, **(environment or {}))
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, env=variables
        )
        returncode = None
        with contextlib.suppress(subprocess.TimeoutExpired):
            returncode = process.wait(max(deadline - time.monotonic(), 0))
        process.kill()
        stdout.seek(0)
        stderr.seek(0)
        return Finished(returncode, os.fsdecode(stdout.read()), os.fsdecode(stderr.read()))


def run_python(
    code: str, *arguments: str, deadline: float, environment: Dict[str, str]
) -> Finished:
    """Run code in a new process of this interpreter.

    It does not have the current folder on its path, and writes no bytecode into the environment.
    """
    program = f"import sys; sys.path[:] = filter(None, sys.path)\n{code}"
    command = [sys.executable, "-B", "-c", program, *arguments]
    return run_program(command, deadline=deadline, environment=environment)


def describe_end(run: Finished) -> str:
    """Say how a program ended, in words that can follow its name."""
    if run.returncode is None:
        return "did not end in time"
    if run.returncode < 0:
        return f"crashed with {signal.Signals(-run.returncode).name}"
    return f"ended with exit code {run.returncode}"
