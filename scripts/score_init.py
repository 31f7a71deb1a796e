"""Scores `gpuimg init` on labelled repositories.

LABELS is a CSV file with the columns repo (owner/name), tf_accept (series with | between them, or none) and
needs_nvcc (yes or no). FOLDER holds a checkout of each under its name.
"""

import csv
import json
import subprocess
import sys
from pathlib import Path

import click

from gpuimg.cli.output import print_table


@click.command(help=__doc__)
@click.argument("labels", type=click.Path(path_type=Path, exists=True))
@click.argument("folder", type=click.Path(path_type=Path, exists=True))
@click.option("--gpu", default="RTX 3090", show_default=True)
def main(labels: Path, folder: Path, gpu: str) -> None:
    rows = [("repository", "series", "accepted", "nvcc right", "python", "date", "target")]
    for label in csv.DictReader(labels.read_text(encoding="utf-8-sig").splitlines()):
        checkout = folder / label["repo"].partition("/")[2]
        command = [
            sys.executable,
            "-m",
            "gpuimg",
            "init",
            str(checkout),
            "--dry-run",
            "--json",
            "--gpu",
            gpu,
        ]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode not in (0, 3):
            sys.exit(result.stderr)
        answer = json.loads(result.stdout)
        detected = answer["detected"]
        series = detected["tensorflow"] or "none"
        right = (
            series in label["tf_accept"].split("|"),
            detected["needs_nvcc"] == (label["needs_nvcc"] == "yes"),
        )
        accepted, nvcc = ("yes" if one else "NO" for one in right)
        python, date, target = (
            one or "-" for one in (detected["python"], detected["date"], answer["target"])
        )
        rows.append((label["repo"], series, accepted, nvcc, python, date, target))
    print_table(rows)
    series_right, nvcc_right = (sum(row[column] == "yes" for row in rows) for column in (2, 3))
    print(
        f"\nOf {len(rows) - 1} repositories, the series is accepted for {series_right} and nvcc right for {nvcc_right}."
    )


if __name__ == "__main__":
    main()
