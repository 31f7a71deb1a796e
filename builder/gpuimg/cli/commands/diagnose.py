"""`gpuimg diagnose` names the cause of a failure from its log."""

import io
import os
import re
import shlex
import sys
import textwrap
from pathlib import Path

import click
from msgspec.structs import replace

from gpuimg.cli.options import json_option, matrix_option
from gpuimg.cli.output import print_json, show
from gpuimg.console import say
from gpuimg.errors import CHECK_FAILED, InputError
from gpuimg.findings import Finding
from gpuimg.matrix.load import load_matrix

# How files begin that people give in place of a log's text.
_NOT_TEXT = (
    b"\x1f\x8b",  # gzip
    b"PK\x03\x04",  # zip
    b"\xfd7zXZ",  # xz
    b"\x28\xb5\x2f\xfd",  # zstd
    b"\x89PNG",
    b"\xff\xd8\xff",  # JPEG
)
# How TensorFlow begins a line. Of that, only the time of day tells a reader anything.
_LOG_HEADER = re.compile(
    r"^(?:\d{4}-\d\d-\d\d (\d\d:\d\d:\d\d)\.\d+:( )[IWEF] |[IWEF]\d{4} [\d :.]+)\S+:\d+\] "
)
_QUOTE_CHARACTERS = 300
_NO_CAUSE = (
    "The log shows no known fault, so gpuimg names no cause. "
    "If the program failed, give its whole output, with stderr and with TF_CPP_MIN_LOG_LEVEL=0."
)


@click.command("diagnose")
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False, allow_dash=True))
@click.option(
    "--gpu",
    metavar="G",
    help="The family, capability, card or instance type, if the log does not show it.",
)
@click.option(
    "--driver", metavar="V", help="The NVIDIA driver's version, if the log does not show it."
)
@matrix_option
@json_option
def command(
    file: Path, gpu: str | None, driver: str | None, matrix_files: tuple[Path, ...], as_json: bool
) -> None:
    """Name the cause of a failure from its log, and give the fix.

    FILE is the log, or - for standard input. Nothing leaves this machine.

    \b
    Examples:
      gpuimg diagnose train.log --gpu "RTX 3090"
      python train.py 2>&1 | gpuimg diagnose -
    """
    from gpuimg.diagnose.log import read_log, supplied_facts

    matrix = load_matrix(matrix_files)
    supplied = supplied_facts(matrix, gpu, driver)
    with _open_log(file) as log:
        if not log.peek():
            say(
                "The log is empty. "
                "TensorFlow writes to stderr, which `2>&1` adds to a pipe or a file."
            )
        elif log.peek().startswith(_NOT_TEXT):
            raise InputError(
                f"{file} is an archive or a picture. "
                f"Give its text: `zcat {shlex.quote(str(file))} | gpuimg diagnose -`."
            )
        diagnosis = read_log(log, matrix, supplied.gpu, supplied.driver)
    for notice in (*supplied.notices, *diagnosis.notices):
        say(notice)
    severities = {finding.severity for finding in diagnosis.findings}
    if as_json:
        print_json(findings=diagnosis.findings, detected=diagnosis.detected)
    else:
        paragraphs = [str(_abridged(finding)) for finding in diagnosis.findings]
        if all(severity == "info" for severity in severities):
            paragraphs.append(_NO_CAUSE)
        show("\n\n".join(paragraphs))
    if "error" in severities:
        raise SystemExit(CHECK_FAILED)


def _open_log(file: Path) -> io.BufferedReader:
    """Open the file or, for -, standard input."""
    if str(file) != "-":
        return file.open("rb")
    if sys.stdin.isatty():
        keys = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"
        say(f"Paste the log, then press {keys}.")
    return os.fdopen(sys.stdin.fileno(), "rb")


def _abridged(finding: Finding) -> Finding:
    """Return the finding with its quotes shortened for reading, and each only once."""
    quotes = []
    for line in finding.evidence:
        without_header = _LOG_HEADER.sub(r"\1\2", line)
        quotes.append(textwrap.shorten(without_header, _QUOTE_CHARACTERS))
    return replace(finding, evidence=tuple(dict.fromkeys(quotes)))
