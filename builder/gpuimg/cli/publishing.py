"""Options and output that the commands for registries and receipts share."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from gpuimg.cli.options import FILE, Command, Decorator
from gpuimg.console import printable
from gpuimg.errors import InputError

if TYPE_CHECKING:
    from gpuimg.checks.evidence.level import Assessment

RECEIPTS = click.Path(path_type=Path)


def registry_options(command: Command) -> Command:
    registry = click.option(
        "--registry",
        metavar="HOST/REPO",
        envvar="GPUIMG_REGISTRY",
        show_envvar=True,
        help="The repository of images.",
    )
    config = click.option(
        "--config",
        "config_file",
        type=FILE,
        envvar="GPUIMG_CONFIG",
        show_envvar=True,
        help="Settings that name the registry and CI runners.  "
        "[default: ~/.config/gpuimg/config.yaml]",
    )
    return registry(config(command))


def digest_option(*names: str, help_text: str) -> Decorator:
    return click.option(*names, metavar="DIGEST", callback=_digest, help=help_text)


def _digest(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    """Accept a digest in full, without `sha256:`, or at the end of an image's reference."""
    if text is None:
        return None
    digits = re.fullmatch(r"(?:\S*@)?(?:sha256:)?([0-9a-f]{64})", text.strip().lower())
    if digits is None:
        raise InputError(
            f"{text!r} is not a digest. Give sha256: and all 64 digits, "
            "as `gpuimg publish` prints them."
        )
    return f"sha256:{digits[1]}"


def assessment_fields(assessment: "Assessment", **further: object) -> dict[str, object]:
    """Return an image's entry in JSON output: its evidence, and then these further fields."""
    return msgspec.structs.asdict(assessment) | further


def describe_assessment(assessment: "Assessment", details: Sequence[str] = ()) -> str:
    """Return a target's evidence as text. It is made printable, as it may come from a registry."""
    outcome = "failed" if assessment.failed else assessment.evidence
    lines = [f"{assessment.target}: {outcome}"]
    lines += [f"Failed: {test}" for test in assessment.failed]
    lines += [f"Passed: {test}" for test in assessment.ran]
    lines += [f"Not run: {test}" for test in assessment.not_run]
    return printable("\n  ".join([*lines, *assessment.notes, *details]))
