"""What a build or a test proved, and what to run next."""

import shlex
from collections.abc import Iterator, Sequence

import click
from click.core import ParameterSource

from gpuimg.checks.evidence.receipt import PROJECT_LAYER, CheckResult, Receipt
from gpuimg.checks.simulator.describe import simulation_lines
from gpuimg.cli.output import show
from gpuimg.console import human_size, say, say_detail
from gpuimg.engine.protocol import Image
from gpuimg.matrix.resolve import Target

# The options by which `run` finds the same image. A target's full name stands for the second kind.
_LOCATING = ("engine_choice", "matrix_files", "lock_file", "base_image")
_NAMING = ("gpu", "driver", "base", "devel", "allow_jit")
_VERDICTS = {
    "native": "The audit found the libraries and the GPU code that {gpu} needs.",
    "jit": "The audit found that the driver must first compile code for {gpu}.",
}


def check_lines(checks: Sequence[CheckResult]) -> Iterator[str]:
    for check in checks:
        yield f"  {check.status:<8}{check.name:<19}{check.detail if check.status != 'failed' else ''}".rstrip()


def say_checks(receipt: Receipt, *, in_full: bool) -> None:
    """Otherwise only --verbose lists each check."""
    for line in (*check_lines(receipt.checks), *simulation_lines(receipt.simulated_runs)):
        (say if in_full else say_detail)(line)
    for finding in receipt.findings:
        say(str(finding))


def print_outcome(target: Target, tag: str | None, image: Image, receipt: Receipt) -> None:
    """The tag may be that of a target for another GPU, which shares the image but not this outcome."""
    heading = tag if tag == target.tag else target.name if tag else f"{target.name} (not tagged)"
    lines = [*(_proved(target, receipt) if receipt.passed else _failed(receipt)), *receipt.notes]
    if target.stack.variant == "bridged" and receipt.gpu is None:
        lines.append(
            "It uses gpuimg's bridge to current CUDA libraries, which has been tested only without a GPU."
        )
    if tag not in (None, target.tag):
        lines.append(f"It shares the image {tag}.")
    lines.append(
        f"The image is {image.id.removeprefix('sha256:')[:12]}, of {human_size(image.size)}."
    )
    show("\n  ".join([f"{heading}: {receipt.evidence if receipt.passed else 'failed'}", *lines]))


def _proved(target: Target, receipt: Receipt) -> Iterator[str]:
    if receipt.verdict in _VERDICTS:
        yield _VERDICTS[receipt.verdict].format(gpu=target.gpu.name)
    passed = [check for check in receipt.checks if check.status == "passed"]
    count = sum(check.layer != PROJECT_LAYER and check.name != "audit" for check in passed)
    project = (
        ", and so did the project's own"
        if any(check.layer == PROJECT_LAYER for check in passed)
        else ""
    )
    skipped = sum(check.status == "skipped" for check in receipt.checks)
    place = receipt.gpu.name if receipt.gpu else "the CPU"
    yield f"{count} checks passed on {place}{project}.{f' Skipped: {skipped}.' if skipped else ''}"
    runs = receipt.simulated_runs
    if started := [run.capability for run in runs if run.status == "passed"]:
        yield f"It also ran on a simulated card ({', '.join(started)}), which computes nothing."
    for detail in dict.fromkeys(run.detail for run in runs if run.status != "passed"):
        capabilities = ", ".join(run.capability for run in runs if run.detail == detail)
        yield f"The optional run on a simulated card ({capabilities}) gave no result: {detail}."


def _failed(receipt: Receipt) -> Iterator[str]:
    for check in receipt.checks:
        if check.status == "failed":
            yield (
                "The project's check failed."
                if check.layer == PROJECT_LAYER
                else f"The check {check.name} failed."
            )
    yield from (
        f"It failed on a simulated card ({run.capability})."
        for run in receipt.simulated_runs
        if run.status == "failed"
    )


def run_command(target: Target) -> str:
    """With those of the options just typed that `run` needs too."""
    context = click.get_current_context()
    words = ["gpuimg", "run"] if target.project_image else ["gpuimg", "run", target.name]
    wanted = _LOCATING + _NAMING if target.project_image else _LOCATING
    for option in context.command.params:
        if (
            option.name in wanted
            and context.get_parameter_source(option.name) == ParameterSource.COMMANDLINE
        ):
            given = context.params[option.name]
            for value in given if isinstance(given, tuple) else [given]:
                words += [option.opts[0]] if value is True else [option.opts[0], str(value)]
    return f"{shlex.join(words)} -- python YOUR_SCRIPT.py"
