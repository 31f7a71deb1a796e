"""Runs a program that may hang or crash."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from typing import Dict, NamedTuple, Optional, Sequence


class Run(NamedTuple):
    returncode: Optional[int]  # None if it ran out of time
    stdout: str
    stderr: str


def run_program(
    command: Sequence[str], *, deadline: float, environment: Optional[Dict[str, str]] = None
) -> Run:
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
        return Run(returncode, os.fsdecode(stdout.read()), os.fsdecode(stderr.read()))


def run_python(code: str, *arguments: str, deadline: float, environment: Dict[str, str]) -> Run:
    """This interpreter again, without the current folder on its path and without writing into the environment."""
    command = [
        sys.executable,
        "-B",
        "-c",
        f"import sys; sys.path[:] = filter(None, sys.path)\n{code}",
        *arguments,
    ]
    return run_program(command, deadline=deadline, environment=environment)


def describe_end(run: Run) -> str:
    if run.returncode is None:
        return "did not end in time"
    if run.returncode < 0:
        return f"crashed with {signal.Signals(-run.returncode).name}"
    return f"ended with exit code {run.returncode}"
