"""Runs a task of payload/project.py in an image, with nothing mounted."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from gpuimg.checks.delivery import read_report
from gpuimg.console import printable
from gpuimg.engine.commands import run_captured
from gpuimg.engine.protocol import ContainerSpec, Engine
from gpuimg.errors import ServiceError
from gpuimg.payload import REPORT_MARK, project

Report = TypeVar("Report")

_TIMEOUT_SECONDS = 3600  # a source package may compile for long
_ENVIRONMENT = {
    "HOME": "/tmp",
    "PIP_CONFIG_FILE": "/dev/null",
    "PIP_CONSTRAINT": "",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_NO_INDEX": "1",
}


def run_task(
    engine: Engine,
    image: str,
    task: str,
    options: Mapping[str, object],
    shape: type[Report],
    *,
    online: bool = False,
) -> Report:
    command = ("python", "-B", "-c", Path(project.__file__).read_text(encoding="utf-8"))
    container = ContainerSpec(
        image, command, environment=_ENVIRONMENT, workdir="/tmp", skip_entrypoint=True
    )
    if online:  # as a build has it
        proxies = {name: None for name in os.environ if name.lower().endswith("_proxy")}
        container = replace(
            container, network="host", proxies=True, environment=_ENVIRONMENT | proxies
        )
    request = json.dumps({"task": task, "options": options, "mark": REPORT_MARK})
    result = run_captured(engine, container, stdin=request, timeout=_TIMEOUT_SECONDS)
    report = read_report(result.stdout, shape)
    if report is None:
        raise ServiceError(
            f"The Python of {image} gave no answer:\n{last_lines(result.stderr, 10)}\n"
            "Check that the image has `python`, 3.6 or later, with pip."
        )
    return report


def last_lines(output: str, count: int) -> str:
    return printable(
        "\n".join([line[:300] for line in output.splitlines() if line.strip()][-count:])
    )
