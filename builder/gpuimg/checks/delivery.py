"""Runs a task of the payload in a container or in an interpreter, and reads its report.

The payload and the task's options travel through stdin, as one Python program. So nothing is
installed or mounted, and the options may be larger than a command line can be.
"""

import base64
import contextlib
import dataclasses
import io
import json
import os
import signal
import subprocess
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import msgspec

from gpuimg import payload
from gpuimg.engine.commands import run_captured
from gpuimg.engine.protocol import ContainerSpec, Engine
from gpuimg.programs import CAPTURED, finish_program, start_program

Report = TypeVar("Report")

_LARGE_PROGRAM = 1_000_000  # characters; the payload alone has far fewer

# Python 2 must get as far as the message. The current folder comes off the path before anything is
# imported. No variable is set, so the programs that a task starts have their usual sys.path.
_LAUNCHER = """\
import sys
if sys.version_info < (3, 6):
    sys.exit(
        "Python %d.%d is too old: gpuimg needs 3.6 or later to look inside." % sys.version_info[:2]
    )
sys.path[:] = filter(None, sys.path)
sys.argv.append({options!r})
import base64, runpy, tempfile
with tempfile.NamedTemporaryFile(prefix="gpuimg-", suffix=".zip") as archive:
    archive.write(base64.b64decode("{archive}"))
    archive.flush()
    sys.path.insert(0, archive.name)
    runpy.run_module("gpuimg_payload", run_name="__main__")
"""


@dataclasses.dataclass(frozen=True)
class PayloadTask:
    """Names one of the tasks in payload/__main__.py, with its keyword arguments."""

    name: str
    options: Mapping[str, object]


def run_in_container(
    engine: Engine,
    container: ContainerSpec,
    task: PayloadTask,
    *,
    timeout: float,
    python: str = "python",
) -> subprocess.CompletedProcess[str]:
    """Run a task in place of the container's command. Raise NoAnswerError if the time runs out."""
    program = _program(task)
    container = dataclasses.replace(container, command=_command(python, task, program))
    return run_captured(engine, container, stdin=program, timeout=timeout)


def run_in_interpreter(
    python: str,
    task: PayloadTask,
    *,
    timeout: float | None,
    variables: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[str]:
    """Run a task in a Python on this machine. Raise TimeoutExpired if the time runs out.

    Whatever the task has started ends with it, and its temporary files go.
    """
    program = _program(task)
    command = _command(python, task, program)
    with tempfile.TemporaryDirectory(prefix="gpuimg-") as folder:
        environment = {**os.environ, "TMPDIR": folder, **(variables or {})}
        with start_program(command, start_new_session=True, env=environment, **CAPTURED) as process:
            try:
                return finish_program(process, program, timeout)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def read_report(stdout: str, shape: type[Report]) -> Report | None:
    """Return the report in a task's output as a value of this type, or None if it printed none."""
    for line in stdout.split("\n"):
        if line.startswith(payload.REPORT_MARK):
            return msgspec.json.decode(line.removeprefix(payload.REPORT_MARK), type=shape)
    return None


def _command(python: str, task: PayloadTask, program: str) -> tuple[str, ...]:
    """Return the command that runs the program on its stdin, and writes no bytecode."""
    if len(program) > _LARGE_PROGRAM:
        # Under PYTHONUNBUFFERED, `python -` reads byte by byte, which takes seconds for each 10 MB.
        return (python, "-B", "-c", "import sys; exec(sys.stdin.buffer.read())", task.name)
    # It has no space or quote, and so survives an entrypoint that splits its arguments again.
    return (python, "-B", "-", task.name)


def _program(task: PayloadTask) -> str:
    """Return a program that holds the whole payload as a zip archive, and runs the task."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path in Path(payload.__file__).parent.glob("*.py"):
            archive.writestr(f"gpuimg_payload/{path.name}", path.read_bytes())
    return _LAUNCHER.format(
        archive=base64.b64encode(content.getvalue()).decode(), options=json.dumps(task.options)
    )
