import itertools

import click

from gpuimg.cli.options import json_option, lock_option, selection_options
from gpuimg.cli.output import print_json, print_table, target_fields
from gpuimg.console import say
from gpuimg.host import detect_host
from gpuimg.matrix.resolve import left_out_notes
from gpuimg.pipeline.choose import Selection, choose_target, lock_warning


@click.command("resolve")
@click.argument("name", required=False, metavar="[TARGET]")
@selection_options
@lock_option
@json_option
def command(name: str | None, selection: Selection, as_json: bool) -> None:
    """Say which stack a target gets, why, and why not the others."""
    target = choose_target(selection, name)
    reasons = (*target.reasons, *left_out_notes(selection.matrix.tables, detect_host(), target))
    if warning := lock_warning(selection, target):
        say(warning)
    if as_json:
        passed_over = [{"stack": stack, "reason": reason} for stack, reason in target.passed_over.items()]
        print_json(**target_fields(target), reasons=reasons, passed_over=passed_over)
        return
    print_table(
        [
            ("Target", target.name),
            ("Stack", f"{target.stack.name}: {target.stack.summary}"),
            ("Base", target.base_image or "none (scratch)"),
            ("Driver", f"{target.min_driver} or later"),
        ]
    )
    click.echo("\nWhy:")
    for reason in reasons:
        click.echo(f"  {reason}")
    if target.passed_over:
        click.echo("\nWhy not the others:")
        for reason, run in itertools.groupby(target.passed_over, key=target.passed_over.__getitem__):
            first, *others = run
            click.echo(f"  {first}{f' to {others[-1]}' if others else ''}: {reason}")
