"""Prints results, as text for people and as JSON for programs."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from gpuimg.console import wrap_for_terminal
from gpuimg.matrix.target import Target

if TYPE_CHECKING:
    from gpuimg.checks.evidence.receipt import CheckResult, Receipt
    from gpuimg.engine.protocol import Image

JSON_WANTED = "gpuimg.json"
_SCHEMA = 1


def print_json(**fields: object) -> None:
    # Given bytes, click writes UTF-8 whatever the locale is.
    click.echo(msgspec.json.format(msgspec.json.encode({"schema": _SCHEMA, **fields})))


def show(text: str = "") -> None:
    """Print sentences, wrapped if they go to a terminal."""
    click.echo(wrap_for_terminal(text, sys.stdout))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        click.echo("  ".join(cells).rstrip())


def target_fields(target: Target) -> dict[str, object]:
    """Return what JSON output says of a target."""
    stack = target.stack
    return {
        "target": target.name,
        "stack": stack.name,
        "base": stack.base,
        "variant": stack.variant,
        "base_image": target.base_image,
        "tensorflow": stack.tensorflow,
        "python": stack.python,
        "cuda": stack.cuda,
        "cudnn": stack.cudnn,
        "min_driver": target.min_driver,
        "own_driver": stack.min_driver,
        "capabilities": target.gpu.capabilities,
        "recalled": stack.recalled,
    }


def image_fields(
    target: Target, tag: str | None, image: "Image", receipt: "Receipt"
) -> dict[str, object]:
    """Return what JSON output says of an image that was just tested."""
    return {
        "target": target.name,
        "tag": tag,
        "id": image.id,
        "size": image.size,
        "evidence": receipt.evidence,
        "passed": receipt.passed,
        "verdict": receipt.verdict,
        "gpu": receipt.gpu,
        "notes": receipt.notes,
        "findings": receipt.findings,
        "simulation": receipt.simulated_runs,
        "receipt": str(receipt.path_for(target.project_image)),
    }


def write_junit(path: Path | None, suites: Mapping[str, Sequence["CheckResult"]]) -> None:
    from gpuimg.cache.writing import write_output
    from gpuimg.checks.junit import format_junit

    if path:
        write_output(path, format_junit(suites))
