"""Runs the survey in an image or in an interpreter on this machine."""

import dataclasses
import re
import shutil
import subprocess
from collections.abc import Sequence

from msgspec.structs import replace

from gpuimg.checks.audit.facts import Survey
from gpuimg.checks.audit.verdicts import undetermined
from gpuimg.checks.delivery import (
    payload_arguments,
    payload_program,
    read_report,
    run_in_interpreter,
)
from gpuimg.engine.commands import ENGINE_FAILED, NoAnswerError, run_captured
from gpuimg.engine.protocol import ContainerSpec, Engine, Image
from gpuimg.errors import InputError, ServiceError
from gpuimg.findings import Finding
from gpuimg.matrix.tables import Tables

STALL_SECONDS = 60
_GRACE_SECONDS = 10  # for the payload to report what did not answer
_CONTAINER_START_SECONDS = 20
_SCRATCH = "/.gpuimg"
_NO_SUCH_PROGRAM = re.compile(
    r"executable file .*not found|python3?: (command )?not found", re.IGNORECASE
)
# Entrypoints that set up an environment and then run their arguments, as opposed to being the image's application.
_WRAPPER = re.compile(r"\.sh\b|entrypoint|activate|conda|mamba", re.IGNORECASE)


def survey_interpreter(python: str, tables: Tables, stall_seconds: float) -> Survey | Finding:
    if shutil.which(python) is None:
        raise InputError(
            f"{python} is not a program. Give --python an interpreter, such as venv/bin/python."
        )
    try:
        run = run_in_interpreter(
            python, _arguments(tables, stall_seconds), stall_seconds + _GRACE_SECONDS
        )
    except subprocess.TimeoutExpired:
        return _hang(python, stall_seconds)
    return read_report(run.stdout, Survey) or _no_report(python, run.stderr)


def bare_container(image: Image) -> ContainerSpec:
    """Any image, whatever its user and folders, can write temporary files in it."""
    return ContainerSpec(image.id, (), environment={"TMPDIR": _SCRATCH}, scratch_folder=_SCRATCH)


def survey_image(
    engine: Engine, image: Image, tables: Tables, stall_seconds: float = STALL_SECONDS
) -> Survey | Finding:
    """Through the image's entrypoint if that may set up the environment, and without it if that leads nowhere."""
    template = bare_container(image)
    if _WRAPPER.search(" ".join(image.entrypoint)):
        outcome = _survey_container(engine, template, tables, stall_seconds)
        if isinstance(outcome, Survey):
            return outcome
    outcome = _survey_container(
        engine, dataclasses.replace(template, skip_entrypoint=True), tables, stall_seconds
    )
    return (
        replace(outcome, skipped_entrypoint=image.entrypoint)
        if isinstance(outcome, Survey)
        else outcome
    )


def _survey_container(
    engine: Engine, template: ContainerSpec, tables: Tables, stall_seconds: float
) -> Survey | Finding:
    """The survey of the first Python that has TensorFlow, or else how the first that exists fared."""
    outcomes: list[Survey | Finding] = []
    for python in ("python", "python3"):
        container = dataclasses.replace(
            template, command=(python, *_arguments(tables, stall_seconds))
        )
        timeout = stall_seconds + _GRACE_SECONDS + _CONTAINER_START_SECONDS
        try:
            run = run_captured(engine, container, stdin=payload_program(), timeout=timeout)
        except NoAnswerError:
            return _hang(f"The image's {python}", stall_seconds)
        if survey := read_report(run.stdout, Survey):
            if survey.tensorflow:
                return survey
            outcomes.append(survey)
        elif not _NO_SUCH_PROGRAM.search(run.stderr):
            if run.returncode == ENGINE_FAILED:
                raise ServiceError(
                    f"{engine.name} could not start the image: {run.stderr.strip()}\nCheck the engine."
                )
            outcomes.append(_no_report(f"The image's {python}", run.stderr))
    return outcomes[0] if outcomes else _NO_PYTHON


def _arguments(tables: Tables, stall_seconds: float) -> Sequence[str]:
    options = {
        "libraries": [library.name for library in tables.libraries],
        "cudnn_parts": {row.name: row.parts for row in tables.cudnn_parts},
        "stall_seconds": stall_seconds,
    }
    return payload_arguments("survey", options)


def _hang(python: str, stall_seconds: float) -> Finding:
    return undetermined(
        f"{python} gave no answer in {stall_seconds:g} s.",
        fix="Check that it can run `-c pass`. If the machine is only slow, wait longer with --stall-limit.",
    )


def _no_report(python: str, stderr: str) -> Finding:
    return undetermined(
        f"{python} did not run the audit.",
        evidence=stderr.strip().splitlines()[-5:],
        fix="Audit a working Python of version 3.6 or later.",
    )


_NO_PYTHON = undetermined(
    "The image has no `python` or `python3` on its PATH.",
    fix="If it has one elsewhere, audit a copy built with `ENV PATH=/that/folder:$PATH`.",
)
