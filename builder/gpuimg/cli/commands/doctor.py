"""`gpuimg doctor` checks this machine, and prints the report as text, Markdown or JSON."""

import platform
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gpuimg import __version__
from gpuimg.cli.options import engine_option, json_option, matrix_option
from gpuimg.cli.output import print_json, show
from gpuimg.console import printable
from gpuimg.errors import CHECK_FAILED, InputError
from gpuimg.host import Driver, read_driver
from gpuimg.matrix.load import load_matrix

if TYPE_CHECKING:
    from gpuimg.diagnose.doctor.report import DoctorReport


@click.command("doctor")
@engine_option
@matrix_option
@click.option(
    "--markdown",
    is_flag=True,
    help="Print a report for a bug tracker, with no names, paths or settings.",
)
@json_option
def command(
    engine_choice: str, matrix_files: tuple[Path, ...], markdown: bool, as_json: bool
) -> None:
    """Check this machine's driver, engine and toolkit.

    It ends with the targets that fit the machine. It installs, pulls and starts nothing.

    \b
    Examples:
      gpuimg doctor
      gpuimg doctor --markdown
    """
    from gpuimg.diagnose.doctor.report import examine

    if markdown and as_json:
        raise InputError("--markdown and --json are two forms of one report. Drop one of them.")
    driver = read_driver()
    report = examine(driver, load_matrix(matrix_files), engine_choice)
    if as_json:
        _print_as_json(report, driver)
    elif markdown:
        click.echo(printable("\n".join(_as_markdown(report))))
    else:
        show(printable("\n".join(_as_text(report))))
    if any(finding.severity == "error" for finding in report.findings):
        raise SystemExit(CHECK_FAILED)


def _print_as_json(report: "DoctorReport", driver: Driver) -> None:
    target_names = []
    for targets in report.targets.values():
        target_names += [target.name for target in targets]
    print_json(
        findings=report.findings,
        checks=[
            {"name": check.name, "status": check.status, "detail": check.detail}
            for check in report.checks
        ],
        driver=None if driver.fault else driver.version,
        gpus=driver.cards,
        targets=target_names,
    )


def _as_text(report: "DoctorReport") -> Iterator[str]:
    for check in report.checks:
        yield f"{check.status:<9}{check.name:<12}{check.detail}"
        if check.finding:
            for line in check.finding.evidence:
                yield f"    {line}"
            yield f"    Fix: {check.finding.fix}"
    yield ""
    yield from _target_lines(report)


def _as_markdown(report: "DoctorReport") -> Iterator[str]:
    """Yield the lines for a bug tracker, without the evidence, which may name paths and hosts."""
    system_words = [platform.system(), platform.machine(), *platform.libc_ver()]
    system = " ".join(word for word in system_words if word)
    yield "### gpuimg doctor"
    yield ""
    yield f"gpuimg {__version__}, Python {platform.python_version()}, {system}"
    yield ""
    yield "| Check | Status | Detail | Fix |"
    yield "| --- | --- | --- | --- |"
    for check in report.checks:
        fix = check.finding.fix if check.finding else ""
        cells = [cell.replace("|", "\\|") for cell in (check.name, check.status, check.detail, fix)]
        yield f"| {' | '.join(cells)} |"
    for line in _target_lines(report):
        yield ""
        yield line


def _target_lines(report: "DoctorReport") -> Iterator[str]:
    if not report.targets:
        yield (
            "No target can run on a GPU here. "
            "`gpuimg list` shows those that you can build for other machines."
        )
    for capability, targets in report.targets.items():
        names = ", ".join(target.name for target in targets)
        yield f"Targets for capability {capability}: {names or 'none'}"
    if report.common_series is not None:
        series = ", ".join(report.common_series)
        yield f"TensorFlow series with one stack for all the cards: {series or 'none'}"
