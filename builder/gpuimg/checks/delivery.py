"""Gets the payload into any interpreter through stdin, with nothing installed or mounted, and reads its report."""

import base64
import contextlib
import io
import json
import os
import signal
import subprocess
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from subprocess import PIPE
from typing import TypeVar

import msgspec

from gpuimg import payload
from gpuimg.console import say_detail
from gpuimg.programs import start_program

Report = TypeVar("Report")

# Python 2 must get as far as the message. The current folder comes off the path before anything is imported.
_LAUNCHER = """\
import sys
if sys.version_info < (3, 6):
    sys.exit("Python %d.%d is too old: gpuimg needs 3.6 or later to look inside." % sys.version_info[:2])
sys.path[:] = filter(None, sys.path)
import base64, runpy, tempfile
with tempfile.NamedTemporaryFile(prefix="gpuimg-", suffix=".zip") as archive:
    archive.write(base64.b64decode("{archive}"))
    archive.flush()
    sys.path.insert(0, archive.name)
    runpy.run_module("gpuimg_payload", run_name="__main__")
"""


def payload_program() -> str:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path in Path(payload.__file__).parent.glob("*.py"):
            archive.writestr(f"gpuimg_payload/{path.name}", path.read_bytes())
    return _LAUNCHER.format(archive=base64.b64encode(content.getvalue()).decode())


def payload_arguments(task: str, options: Mapping[str, object]) -> tuple[str, ...]:
    """What follows `python` for an interpreter that has `payload_program` on its stdin."""
    return "-B", "-", task, json.dumps(options)


def read_report(stdout: str, shape: type[Report]) -> Report | None:
    for line in stdout.split("\n"):
        if line.startswith(payload.REPORT_MARK):
            return msgspec.json.decode(line.removeprefix(payload.REPORT_MARK), type=shape)
    return None


def run_in_interpreter(
    python: str,
    arguments: Sequence[str],
    timeout: float,
    variables: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[str]:
    """Raises TimeoutExpired. Whatever the payload has started ends with it, and its temporary files go."""
    command, folder = [python, *arguments], tempfile.TemporaryDirectory(prefix="gpuimg-")
    environment = {**os.environ, "TMPDIR": folder.name, **(variables or {})}
    streams = {
        "stdin": PIPE,
        "stdout": PIPE,
        "stderr": PIPE,
        "encoding": "utf-8",
        "errors": "replace",
    }
    with (
        folder,
        start_program(command, start_new_session=True, env=environment, **streams) as process,
    ):
        try:
            stdout, stderr = process.communicate(payload_program(), timeout)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    say_detail(stderr)
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)
