"""Starts other programs, and shows them to --verbose."""

import re
import shlex
import subprocess
from collections.abc import Sequence
from subprocess import PIPE
from typing import Any

from gpuimg.console import say_detail

# gpuimg's own variables, and those that a bug report needs.
# Any other may hold a secret, whatever its name.
_PLAIN_VARIABLE = re.compile(
    r"HOME|USER|PATH|LD_\w+|XLA_FLAGS|CUDA_CACHE_\w+|(CUDA|NVIDIA)_VISIBLE_DEVICES"
)

# The options of `start_program` for a program whose output the user does not see.
CAPTURED: dict[str, Any] = {
    "stdin": PIPE,
    "stdout": PIPE,
    "stderr": PIPE,
    "encoding": "utf-8",
    "errors": "replace",
}


def start_program(command: Sequence[str], **options: Any) -> "subprocess.Popen[Any]":
    """Start a program without waiting for it. The options are those of `subprocess.Popen`."""
    say_detail(f"$ {shlex.join(map(_abridge, command))}")
    return subprocess.Popen(command, **options)


def run_program(
    command: Sequence[str], *, stdin: str = "", timeout: float | None = None, **options: Any
) -> subprocess.CompletedProcess[str]:
    """Run a program to its end and return its output, which the user does not see."""
    with start_program(command, **CAPTURED, **options) as process:
        try:
            return finish_program(process, stdin, timeout)
        finally:
            process.kill()


def finish_program(
    process: "subprocess.Popen[str]", stdin: str, timeout: float | None
) -> subprocess.CompletedProcess[str]:
    """Feed a program that was started as `CAPTURED`, wait for it, and return its output."""
    stdout, stderr = process.communicate(stdin, timeout)
    say_detail(stderr)
    if process.returncode:
        say_detail(f"It ended with exit code {process.returncode}.")
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def _abridge(argument: str) -> str:
    """Hide the value of a user's variable, and all but the first line of a script."""
    variable = re.match(r"--env=([^=]*)=", argument)
    if variable and not _PLAIN_VARIABLE.fullmatch(variable[1]):
        return f"{variable[0]}..."
    first_line, _, rest = argument.partition("\n")
    return f"{first_line} ..." if rest else first_line
