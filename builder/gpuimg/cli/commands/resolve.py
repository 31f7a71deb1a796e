"""The command `gpuimg resolve`."""

import itertools

import click

from gpuimg.cli.options import json_option, lock_option, selection_options
from gpuimg.cli.output import print_json, print_table, show, target_fields
from gpuimg.host import detect_host
from gpuimg.matrix.drivers import driver_end
from gpuimg.matrix.host_cards import left_out_notes
from gpuimg.matrix.tables import Tables
from gpuimg.matrix.target import Target
from gpuimg.selection import Selection, choose


@click.command("resolve")
@click.argument("name", required=False, metavar="[TARGET]")
@selection_options
@lock_option
@json_option
def command(name: str | None, selection: Selection, as_json: bool) -> None:
    """Explain which versions a target gets, and why.

    With no TARGET, it takes the project's.

    \b
    Examples:
      gpuimg resolve tf1.15-ampere
      gpuimg resolve tf2.10 --gpu h100 --driver 525.60.13
    """
    lock_source = choose(selection, name)
    target = lock_source.target
    reasons = (*target.reasons, *left_out_notes(selection.matrix.tables, detect_host(), target))
    lock_source.warn_of_known_faults()
    if as_json:
        passed_over = [
            {"stack": stack, "reason": reason} for stack, reason in target.passed_over.items()
        ]
        print_json(**target_fields(target), reasons=reasons, passed_over=passed_over)
        return
    show(f"{target.name}: {target.stack.summary}")
    print_table(
        [
            ("  Stack", target.stack.name),
            ("  Base", target.base_image or "none (scratch)"),
            ("  Driver", _drivers(selection.matrix.tables, target)),
        ]
    )
    click.echo("\nWhy:")
    for reason in reasons:
        show(f"  {reason}")
    if target.passed_over:
        click.echo("\nWhy not the others:")
        _print_passed_over(target.passed_over)


def _print_passed_over(reasons: dict[str, str]) -> None:
    """Print each stack's reason. Neighbours with the same one share a line."""
    for reason, group in itertools.groupby(reasons, key=lambda stack: reasons[stack]):
        stacks = list(group)
        if len(stacks) == 1:
            show(f"  {stacks[0]}: {reason}")
        else:
            show(f"  {stacks[0]} to {stacks[-1]}: {reason}")


def _drivers(tables: Tables, target: Target) -> str:
    text = f"{target.min_driver} or later"
    if end := driver_end(tables, target.gpu.capabilities):
        text += f", up to branch {end.last_branch}"
    if target.min_driver != target.stack.min_driver:
        text += f"; its own driver is {target.stack.min_driver}"
    return text
