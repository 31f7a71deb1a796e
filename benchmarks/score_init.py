"""Scores `gpuimg init` on labelled repositories.

LABELS is a CSV file with the columns repo (owner/name), tf_accept (series with | between them, or
none) and needs_nvcc (yes or no). FOLDER holds a checkout of each under its name.
"""

import csv
import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import click

from gpuimg.cli.output import print_table

HEADER = ("repository", "series", "accepted", "nvcc right", "python", "date", "target")


class Score(NamedTuple):
    """Holds what `init` made of one repository, as the cells of a row."""

    repository: str
    series: str
    series_accepted: str
    nvcc_right: str
    python: str
    date: str
    target: str


def score(label: dict[str, str], folder: Path, gpu: str) -> Score:
    """Run `init` on one repository, and compare its answer with the label."""
    checkout = folder / label["repo"].partition("/")[2]
    command = [sys.executable, "-m", "gpuimg", "init", str(checkout)]
    command += ["--dry-run", "--json", "--gpu", gpu]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode not in (0, 3):  # with 3 no target fits, but there is still an answer
        sys.exit(result.stderr)
    answer = json.loads(result.stdout)
    detected = answer["detected"]
    series = detected["tensorflow"] or "none"
    needs_nvcc = label["needs_nvcc"] == "yes"
    return Score(
        repository=label["repo"],
        series=series,
        series_accepted="yes" if series in label["tf_accept"].split("|") else "NO",
        nvcc_right="yes" if detected["needs_nvcc"] == needs_nvcc else "NO",
        python=detected["python"] or "-",
        date=detected["date"] or "-",
        target=answer["target"] or "-",
    )


@click.command(help=__doc__)
@click.argument("labels", type=click.Path(path_type=Path, exists=True))
@click.argument("folder", type=click.Path(path_type=Path, exists=True))
@click.option("--gpu", default="RTX 3090", show_default=True)
def main(labels: Path, folder: Path, gpu: str) -> None:
    rows = csv.DictReader(labels.read_text(encoding="utf-8-sig").splitlines())
    scores = [score(label, folder, gpu) for label in rows]
    print_table([HEADER, *scores])
    series_right = sum(row.series_accepted == "yes" for row in scores)
    nvcc_right = sum(row.nvcc_right == "yes" for row in scores)
    print(
        f"\nOf {len(scores)} repositories, the series is accepted for {series_right} "
        f"and nvcc right for {nvcc_right}."
    )


if __name__ == "__main__":
    main()
