import platform
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gpuimg import __version__
from gpuimg.cli.options import FILE, engine_option, json_option
from gpuimg.cli.output import print_json, show
from gpuimg.console import printable
from gpuimg.errors import CHECK_FAILED, InputError
from gpuimg.host import read_driver
from gpuimg.matrix.load import load_matrix

if TYPE_CHECKING:
    from gpuimg.diagnose.doctor.report import Report


@click.command("doctor")
@engine_option
@click.option(
    "--matrix",
    "matrix_files",
    type=FILE,
    multiple=True,
    help="A file that adds or replaces matrix rows.",
)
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
        print_json(
            findings=report.findings,
            checks=[
                {"name": check.name, "status": check.status, "detail": check.detail}
                for check in report.checks
            ],
            driver=None if driver.fault else driver.version,
            gpus=driver.cards,
            targets=[target.name for targets in report.targets.values() for target in targets],
        )
    elif markdown:
        click.echo(printable("\n".join(_as_markdown(report))))
    else:
        show(printable("\n".join(_as_text(report))))
    if any(finding.severity == "error" for finding in report.findings):
        raise SystemExit(CHECK_FAILED)


def _as_text(report: "Report") -> Iterator[str]:
    for check in report.checks:
        yield f"{check.status:<9}{check.name:<12}{check.detail}"
        if finding := check.finding:
            yield from (f"    {line}" for line in (*finding.evidence, f"Fix: {finding.fix}"))
    yield ""
    yield from _targets(report)


def _as_markdown(report: "Report") -> Iterator[str]:
    system = " ".join(filter(None, [platform.system(), platform.machine(), *platform.libc_ver()]))
    yield f"### gpuimg doctor\n\ngpuimg {__version__}, Python {platform.python_version()}, {system}\n"
    yield "| Check | Status | Detail | Fix |\n| --- | --- | --- | --- |"
    for check in report.checks:
        cells = (check.name, check.status, check.detail, check.finding.fix if check.finding else "")
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
    yield from (f"\n{line}" for line in _targets(report))


def _targets(report: "Report") -> Iterator[str]:
    if not report.targets:
        yield "No target can run on a GPU here. `gpuimg list` shows those that you can build for other machines."
    for capability, targets in report.targets.items():
        yield f"Targets for capability {capability}: {', '.join(target.name for target in targets) or 'none'}"
    if report.common_series is not None:
        yield f"TensorFlow series with one stack for all the cards: {', '.join(report.common_series) or 'none'}"
