import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from gpuimg.cache.writing import write_atomically
from gpuimg.cli.options import json_option, selection_options
from gpuimg.cli.output import print_json, print_table, show
from gpuimg.console import printable, say
from gpuimg.errors import InputError, NothingFitsError
from gpuimg.findings import Finding
from gpuimg.host import detect_host
from gpuimg.pipeline.choose import Selection
from gpuimg.project.config import PROJECT_FILE

if TYPE_CHECKING:
    from gpuimg.project.init.detection import Detection
    from gpuimg.project.init.target import Choice

_SHOWN = 8


@click.command("init")
@click.argument(
    "folder",
    metavar="[DIR]",
    default=".",
    type=click.Path(path_type=Path, exists=True, file_okay=False),
)
@click.option(
    "--tensorflow",
    metavar="SERIES",
    help="The series that the code was written for, whatever its files say.",
)
@click.option("--dry-run", is_flag=True, help=f"Print {PROJECT_FILE}, and write nothing.")
@click.option("--force", is_flag=True, help=f"Overwrite {PROJECT_FILE}.")
@selection_options
@json_option
def command(
    folder: Path,
    tensorflow: str | None,
    dry_run: bool,
    force: bool,
    selection: Selection,
    as_json: bool,
) -> None:
    """Work out what a repository needs, and write gpuimg.yaml.

    It reads the code, the requirements and the README, and runs nothing.

    \b
    Examples:
      gpuimg init --gpu "RTX 3090"
      gpuimg init --tensorflow 1.14 --dry-run
    """
    from gpuimg.project.init.detection import detect
    from gpuimg.project.init.draft import draft_project
    from gpuimg.project.init.edits import find_edits
    from gpuimg.project.init.target import choose_for_project

    path = folder / PROJECT_FILE
    if os.path.lexists(path) and not (force or dry_run):
        raise InputError(f"{path} exists. Overwrite it with --force, or compare with --dry-run.")
    detection = detect(folder, series=_series(tensorflow) if tensorflow else None)
    choice, refusal = None, None
    try:
        choice = choose_for_project(
            folder, detection, selection.matrix, selection.flags, detect_host()
        )
    except NothingFitsError as error:
        refusal = error
    series, compat = (
        (choice.stack.series, choice.compat) if choice else (detection.tensorflow, None)
    )
    findings = find_edits(detection, series, compat)
    draft = draft_project(detection, choice, selection.flags.base_image) if choice else None
    if draft and not dry_run:
        write_atomically(path, draft)
    if as_json:
        print_json(
            detected=_detected_fields(detection),
            target=choice.name if choice else None,
            compat=compat,
            notes=choice.notes if choice else (),
            findings=findings,
            config=draft,
            file=str(path) if draft and not dry_run else None,
            **({"error": str(refusal)} if refusal else {}),
        )
    else:
        _print(detection, choice, findings)
        if draft:
            click.echo(
                f"\n{draft.rstrip()}"
                if dry_run
                else f"\nWrote {path}. Check it, then run `gpuimg build` there."
            )
    if refusal:
        say(f"Error: {refusal}")
        click.get_current_context().exit(refusal.exit_code)


def _series(text: str) -> str:
    from gpuimg.project.init.api import SERIES

    typed = re.fullmatch(r"(?:tf|v)?(\d\.\d+)(\.\w+)?", text.strip().lower())
    if typed is None or typed[1] not in SERIES:
        raise InputError(
            f"{text!r} is not a TensorFlow series. Name one from {SERIES[0]} to {SERIES[-1]}, such as 1.15."
        )
    return typed[1]


def _detected_fields(detection: "Detection") -> dict[str, object]:
    return {
        "tensorflow": detection.tensorflow,
        "python": detection.python,
        "needs_nvcc": bool(detection.tensorflow and detection.native.nvcc),
        "date": detection.date,
        "evidence": detection.evidence,
    }


def _print(detection: "Detection", choice: "Choice | None", findings: list[Finding]) -> None:
    headings = {
        "tensorflow": f"Written for TensorFlow {detection.tensorflow}"
        if detection.tensorflow
        else "No TensorFlow",
        "python": f"Written for Python {detection.python or '(the files do not settle which)'}",
        "nvcc": "Needs nvcc",
    }
    for subject, heading in headings.items():
        if evidence := [one for one in detection.evidence if one.subject == subject]:
            click.echo(heading)
            rows = [
                (
                    f"  {one.file}:{one.line}",
                    printable(one.text),
                    one.means + ("" if one.agrees else " (outweighed)"),
                )
                for one in evidence
            ]
            if len(rows) > _SHOWN:
                rows[_SHOWN:] = [(f"  and {len(rows) - _SHOWN} more in --json", "", "")]
            print_table(rows)
    if choice:
        show(f"\nTarget {choice.name}: {choice.stack.summary}")
        for note in choice.notes:
            show(f"  {note}")
    for finding in findings:
        is_to_do_list = finding.id == "tf-api-mismatch" and choice and choice.compat
        if len(finding.evidence) > _SHOWN and not is_to_do_list:
            finding = msgspec.structs.replace(
                finding, evidence=(*finding.evidence[:_SHOWN], "and more in --json")
            )
        show(f"\n{finding}")
