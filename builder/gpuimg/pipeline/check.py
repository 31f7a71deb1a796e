"""Runs `check` of gpuimg.yaml, the project's own proof, in an image that has passed its test."""

import datetime
import time
from dataclasses import replace

import msgspec

from gpuimg.checks.evidence.level import with_evidence
from gpuimg.checks.evidence.receipt import (
    PROJECT_LAYER,
    CheckResult,
    ProjectCheck,
    Receipt,
    now,
    receipts_for,
)
from gpuimg.checks.gpu_access import request_cards
from gpuimg.console import say_detail
from gpuimg.engine.commands import ENGINE_FAILED, NoAnswerError
from gpuimg.engine.protocol import ContainerSpec, Engine, Image
from gpuimg.errors import InputError, ServiceError
from gpuimg.findings import Finding
from gpuimg.host import detect_host
from gpuimg.matrix.resolve import Target, fitting_cards
from gpuimg.pipeline.choose import Selection
from gpuimg.progress import stage
from gpuimg.project.check_fingerprint import check_fingerprint
from gpuimg.project.config import PROJECT_FILE, RunSettings
from gpuimg.project.inside import last_lines
from gpuimg.project.mounts import WORKSPACE
from gpuimg.run.container import plan_container, run_unasked
from gpuimg.run.editable_install import with_project_installed
from gpuimg.run.preferences import read_preferences

_TIMED_OUT = 124  # the exit code of `timeout`
_SECONDS_TO_START = 60
_LINES_SHOWN = 20
_CUT_OFF = CheckResult(
    name="check", layer=PROJECT_LAYER, status="skipped", detail="it did not end", seconds=0
)


def with_project_check(
    receipt: Receipt, selection: Selection, target: Target, engine: Engine, image: Image
) -> Receipt:
    """The code may change while the image does not, so the check runs each time."""
    if not (receipt.passed and target.project_image):
        return receipt
    earlier = receipts_for(image.id, target.project_image)
    if target.project_check is None:
        return with_evidence(receipt, target, earlier)
    # A script may have been edited during the build.
    written = check_fingerprint(selection.required_project)
    assert written is not None
    target = replace(target, project_check=written)
    # It must count as the last run, even beside one from a machine whose clock is ahead.
    after_earlier = [
        it.project_check.time + datetime.timedelta(microseconds=1)
        for it in earlier
        if it.project_check
    ]
    run = ProjectCheck(written=written, time=max([now(), *after_earlier]))

    def recorded(result: CheckResult, *findings: Finding) -> Receipt:
        amended = msgspec.structs.replace(
            receipt,
            project_check=run,
            checks=(*receipt.checks, result),
            findings=(*receipt.findings, *findings),
            passed=result.status == "passed",
        )
        amended = with_evidence(amended, target, earlier)
        amended.keep(target.project_image)
        return amended

    recorded(_CUT_OFF)  # so that no earlier pass outlives an interrupt, a kill or an error
    with stage("Running the project's check"):
        result, output = _run(selection, engine, _container(selection, target, engine, image))
    if result.status == "passed":
        return recorded(result)
    finding = _finding(result)
    failed = recorded(result, finding)
    # The output may hold a variable that was passed to it, so it is shown, and kept in no file.
    shown = msgspec.structs.replace(
        finding, evidence=tuple(last_lines(output, _LINES_SHOWN).splitlines())
    )
    return msgspec.structs.replace(failed, findings=(*receipt.findings, shown))


def _container(selection: Selection, target: Target, engine: Engine, image: Image) -> ContainerSpec:
    """That of `gpuimg run`, with no network."""
    host = detect_host()
    cards = fitting_cards(selection.matrix.tables, host, target)[0][:1]
    # With no `trust`: that was given for what the files asked at the start, not for what they may ask by now.
    preferences = read_preferences(selection.required_project, RunSettings())
    container = plan_container(
        image, target, preferences, request_cards(engine, image.id, cards, host) if cards else None
    )
    return replace(container, network="none", terminal=False, workdir=WORKSPACE)


def _run(selection: Selection, engine: Engine, container: ContainerSpec) -> tuple[CheckResult, str]:
    """With its output."""
    settings = selection.required_project.settings
    assert settings.check is not None
    command = settings.check.replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
    limit, started = settings.check_seconds, time.monotonic()
    line = [
        "timeout",
        "--kill-after=10",
        str(limit),
        "bash",
        "-e",
        "-o",
        "pipefail",
        "-c",
        f"exec 2>&1\n{command}",
    ]
    try:
        if settings.install:
            container = with_project_installed(engine, container, again=False, for_check=True)
        result = run_unasked(engine, container, line, limit + _SECONDS_TO_START)
        code, output = result.returncode, result.stdout + result.stderr
        if code == ENGINE_FAILED and not result.stdout:
            raise ServiceError(
                f"{engine.name} could not start the check: {result.stderr.strip()}\nCheck the engine."
            )
        ending = f"exited with {code}"
    except NoAnswerError:
        code, output, ending = _TIMED_OUT, "", "gave no answer"
    except InputError as error:  # the project does not install, or a mount has changed
        code, output, ending = 1, str(error), "could not start"
    say_detail(output)
    seconds = round(time.monotonic() - started, 2)
    if code and seconds >= limit:
        ending = f"did not end in {limit} s"
    outcome = CheckResult(
        name="check",
        layer=PROJECT_LAYER,
        status="failed" if code else "passed",
        detail=f"it {ending}",
        seconds=seconds,
        finding="check-failed" if code else None,
    )
    return outcome, output


def _finding(result: CheckResult) -> Finding:
    return Finding(
        id="check-failed",
        message=f"The project's check failed: {result.detail}.",
        fix="The image passed its own test, so try the command with `gpuimg run`. A check has no network and does not "
        f"see .git, and `check_seconds` in {PROJECT_FILE} sets its time limit.",
    )
