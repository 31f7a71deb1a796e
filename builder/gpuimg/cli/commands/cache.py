"""`gpuimg cache` shows or removes what gpuimg has stored."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from gpuimg.cache.folders import cache_root
from gpuimg.cache.kinds import KINDS
from gpuimg.cli.options import engine_option, json_option
from gpuimg.cli.output import print_json, print_table
from gpuimg.console import human_size, say

if TYPE_CHECKING:
    from gpuimg.engine.prune import Usage

_DEFAULT_KINDS = [name for name, kind in KINDS.items() if kind.pruned_by_default]


class _CacheGroup(click.Group):
    """The verbs of `gpuimg cache`, among which `show` is implied."""

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        """Move the verb before any options, or put in `show` where there is none."""
        verbs = [argument for argument in arguments if argument in self.commands]
        if verbs:
            arguments.remove(verbs[0])
            arguments.insert(0, verbs[0])
        else:
            is_completing = context.resilient_parsing
            wants_help = any(option in arguments for option in context.help_option_names)
            has_unknown_verb = bool(arguments) and arguments[0].isalpha()  # click will say so
            if not (is_completing or wants_help or has_unknown_verb):
                arguments = ["show", *arguments]
        return super().parse_args(context, arguments)


@click.group("cache", cls=_CacheGroup)
def command() -> None:
    """Show or remove what gpuimg has stored.

    With no command it is `show`, and takes its options.

    \b
    Examples:
      gpuimg cache
      gpuimg cache prune --dry-run
    """


@command.command()
@engine_option
@json_option
def show(engine_choice: str, as_json: bool) -> None:
    """Show what gpuimg stored, by kind."""
    from gpuimg.engine.images import available_engines
    from gpuimg.engine.prune import measure_usage

    usages = measure_usage(KINDS, available_engines(engine_choice))
    if as_json:
        print_json(**_json_fields(usages))
    else:
        _print_usages(f"Stored in {cache_root()} and the engines:", usages)
        click.echo(
            f"\n`gpuimg cache prune` removes {', '.join(_DEFAULT_KINDS)}; "
            "name any other kind to remove it."
        )


@command.command()
@click.argument(
    "kinds", nargs=-1, type=click.Choice(list(KINDS), case_sensitive=False), metavar="[KIND]..."
)
@click.option(
    "--all", "everything", is_flag=True, help="Remove every kind, your homes in `gpuimg run` too."
)
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@engine_option
@json_option
def prune(
    kinds: tuple[str, ...], everything: bool, dry_run: bool, engine_choice: str, as_json: bool
) -> None:
    """Remove what gpuimg stored, and nothing else.

    With no KIND, it removes packages, metadata, compiled, logs, temporary, untagged and
    build-cache.
    """
    from gpuimg.engine.images import available_engines
    from gpuimg.engine.prune import plan_pruning, prune_kinds

    if kinds and everything:
        raise click.UsageError("Name kinds or give --all, but not both.")
    if everything:
        kinds = tuple(KINDS)
    chosen = kinds or _DEFAULT_KINDS
    engines = available_engines(engine_choice)
    pruning = plan_pruning(chosen, engines) if dry_run else prune_kinds(chosen, engines)
    for item in pruning.kept:
        say(f"Kept {item}")
    if as_json:
        print_json(**_json_fields(pruning.removed), dry_run=dry_run, kept=pruning.kept)
    else:
        _print_usages("Would remove:" if dry_run else "Removed:", pruning.removed)


def _json_fields(usages: Sequence["Usage"]) -> dict[str, object]:
    kinds = []
    images = []
    for usage in usages:
        kinds.append({"kind": usage.kind, "count": usage.count, "size": usage.size})
        for image in usage.images:
            images.append(
                {"engine": image.engine.name, "id": image.id, "tag": image.tag, "size": image.size}
            )
    return {"folder": str(cache_root()), "kinds": kinds, "images": images}


def _print_usages(heading: str, usages: Sequence["Usage"]) -> None:
    """Print a row for each kind, and under it one for each of its images."""
    click.echo(heading)
    rows = []
    for usage in usages:
        size = f"{human_size(usage.size):>9}"
        rows.append((f"  {usage.kind}", f"{usage.count:>5}", size, KINDS[usage.kind].holds))
        for image in usage.images:
            size = f"{human_size(image.size):>9}"
            rows.append(("", "", size, f"  {image.tag or image.id[:19]} in {image.engine.name}"))
    print_table(rows)
    if sum(len(usage.images) for usage in usages) > 1:
        click.echo("Images share layers, so together they take less than their sum.")
