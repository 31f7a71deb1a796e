"""Runs the survey in an image or in an interpreter on this machine."""

import dataclasses
import re
import shutil
import subprocess

from msgspec.structs import replace

from gpuimg.checks.audit.facts import Survey
from gpuimg.checks.audit.verdicts import undetermined
from gpuimg.checks.delivery import PayloadTask, read_report, run_in_container, run_in_interpreter
from gpuimg.engine.commands import ENGINE_FAILED, NoAnswerError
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
# Entrypoints that set up an environment and then run their arguments, as opposed to being the
# image's application.
_WRAPPER = re.compile(r"\.sh\b|entrypoint|activate|conda|mamba", re.IGNORECASE)


def survey_interpreter(python: str, tables: Tables, stall_seconds: float) -> Survey | Finding:
    """Return the facts of a Python on this machine, or a finding that says why there are none."""
    if shutil.which(python) is None:
        raise InputError(
            f"{python} is not a program. Give --python an interpreter, such as venv/bin/python."
        )
    task = _survey_task(tables, stall_seconds)
    try:
        run = run_in_interpreter(python, task, timeout=stall_seconds + _GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        return _no_answer(python, stall_seconds)
    return read_report(run.stdout, Survey) or _no_report(python, run.stderr)


def bare_container(image: Image) -> ContainerSpec:
    """Return a container in which any image, whatever its user, can write temporary files."""
    return ContainerSpec(image.id, (), environment={"TMPDIR": _SCRATCH}, scratch_folder=_SCRATCH)


def survey_image(
    engine: Engine, image: Image, tables: Tables, stall_seconds: float = STALL_SECONDS
) -> Survey | Finding:
    """Return the facts of an image, or a finding that says why there are none.

    The survey runs through the image's entrypoint if that may set up the environment, and without
    it if that gives no facts.
    """
    container = bare_container(image)
    if _WRAPPER.search(" ".join(image.entrypoint)):
        outcome = _survey_container(engine, container, tables, stall_seconds)
        if isinstance(outcome, Survey):
            return outcome
    container = dataclasses.replace(container, skip_entrypoint=True)
    outcome = _survey_container(engine, container, tables, stall_seconds)
    if isinstance(outcome, Survey):
        return replace(outcome, skipped_entrypoint=image.entrypoint)
    return outcome


def _survey_container(
    engine: Engine, container: ContainerSpec, tables: Tables, stall_seconds: float
) -> Survey | Finding:
    """Return the survey of the first Python with TensorFlow, or else how the first Python fared."""
    task = _survey_task(tables, stall_seconds)
    timeout = stall_seconds + _GRACE_SECONDS + _CONTAINER_START_SECONDS
    outcomes: list[Survey | Finding] = []
    for python in ("python", "python3"):
        try:
            run = run_in_container(engine, container, task, python=python, timeout=timeout)
        except NoAnswerError:
            return _no_answer(f"The image's {python}", stall_seconds)
        survey = read_report(run.stdout, Survey)
        if survey and survey.tensorflow:
            return survey
        if survey:
            outcomes.append(survey)
        elif _NO_SUCH_PROGRAM.search(run.stderr):
            continue
        elif run.returncode == ENGINE_FAILED:
            raise ServiceError(
                f"{engine.name} could not start the image: {run.stderr.strip()}\nCheck the engine."
            )
        else:
            outcomes.append(_no_report(f"The image's {python}", run.stderr))
    if outcomes:
        return outcomes[0]
    return undetermined(
        "The image has no `python` or `python3` on its PATH.",
        fix="If it has one elsewhere, audit a copy built with `ENV PATH=/that/folder:$PATH`.",
    )


def _survey_task(tables: Tables, stall_seconds: float) -> PayloadTask:
    options = {
        "libraries": [library.name for library in tables.libraries],
        "cudnn_parts": {row.name: row.parts for row in tables.cudnn_parts},
        "stall_seconds": stall_seconds,
    }
    return PayloadTask("survey", options)


def _no_answer(python: str, stall_seconds: float) -> Finding:
    return undetermined(
        f"{python} gave no answer in {stall_seconds:g} s.",
        fix="Check that it can run `-c pass`. "
        "If the machine is only slow, wait longer with --stall-limit.",
    )


def _no_report(python: str, stderr: str) -> Finding:
    return undetermined(
        f"{python} did not run the audit.",
        evidence=stderr.strip().splitlines()[-5:],
        fix="Audit a working Python of version 3.6 or later.",
    )
