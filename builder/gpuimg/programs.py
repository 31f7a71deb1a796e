"""Starts other programs, and shows them to --verbose."""

import re
import shlex
import subprocess
from collections.abc import Sequence
from subprocess import PIPE
from typing import Any

from gpuimg.console import say_detail

# gpuimg's own variables, and those that a bug report needs. Any other may hold a secret, whatever its name.
_PLAIN_VARIABLE = re.compile(
    r"HOME|USER|PATH|LD_\w+|XLA_FLAGS|CUDA_CACHE_\w+|(CUDA|NVIDIA)_VISIBLE_DEVICES"
)

CAPTURED: dict[str, Any] = {
    "stdin": PIPE,
    "stdout": PIPE,
    "stderr": PIPE,
    "encoding": "utf-8",
    "errors": "replace",
}


def start_program(command: Sequence[str], **options: Any) -> "subprocess.Popen[Any]":
    _announce(command)
    return subprocess.Popen(command, **options)


def run_program(
    command: Sequence[str], *, stdin: str = "", timeout: float | None = None, **options: Any
) -> subprocess.CompletedProcess[str]:
    """Waits for it, and returns its output, which the user does not see."""
    with start_program(command, **CAPTURED, **options) as process:
        try:
            return finish_program(process, stdin, timeout)
        finally:
            process.kill()


def finish_program(
    process: "subprocess.Popen[str]", stdin: str, timeout: float | None
) -> subprocess.CompletedProcess[str]:
    """For one that was started as CAPTURED."""
    stdout, stderr = process.communicate(stdin, timeout)
    say_detail(stderr)
    if process.returncode:
        say_detail(f"It ended with exit code {process.returncode}.")
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def _announce(command: Sequence[str]) -> None:
    say_detail(f"$ {shlex.join(map(_shown, command))}")


def _shown(argument: str) -> str:
    """Without the value of a user's variable, and with only the first line of a script."""
    variable = re.match(r"--env=([^=]*)=", argument)
    if variable and not _PLAIN_VARIABLE.fullmatch(variable[1]):
        return f"{variable[0]}..."
    first_line, _, rest = argument.partition("\n")
    return f"{first_line} ..." if rest else first_line
