from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from gpuimg.cache.folders import cache_root
from gpuimg.cache.kinds import KINDS
from gpuimg.cli.options import engine_option, json_option
from gpuimg.cli.output import print_json, print_table
from gpuimg.console import human_size, say

if TYPE_CHECKING:
    from gpuimg.engine.prune import Stock

_DEFAULT_KINDS = [name for name, kind in KINDS.items() if kind.by_default]


class _Group(click.Group):
    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        """`show` is implied, and options may come before the verb."""
        if verb := next(filter(self.commands.__contains__, arguments), None):
            arguments.insert(0, arguments.pop(arguments.index(verb)))
        elif not context.resilient_parsing and not set(context.help_option_names) & set(arguments):
            arguments = arguments if arguments and arguments[0].isalpha() else ["show", *arguments]
        return super().parse_args(context, arguments)


@click.group("cache", cls=_Group)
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
    from gpuimg.engine.images import engines_at_hand
    from gpuimg.engine.prune import take_stock

    stocks = take_stock(KINDS, engines_at_hand(engine_choice))
    if as_json:
        print_json(**_fields(stocks))
    else:
        _print(f"Stored in {cache_root()} and the engines:", stocks)
        click.echo(
            f"\n`gpuimg cache prune` removes {', '.join(_DEFAULT_KINDS)}; name any other kind to remove it."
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

    With no KIND, it removes packages, metadata, compiled, logs, temporary, untagged and build-cache.
    """
    from gpuimg.engine import prune as pruning
    from gpuimg.engine.images import engines_at_hand

    if kinds and everything:
        raise click.UsageError("Name kinds or give --all, but not both.")
    chosen, engines = (
        KINDS if everything else kinds or _DEFAULT_KINDS,
        engines_at_hand(engine_choice),
    )
    stocks, kept = (
        (pruning.plan_pruning(chosen, engines), []) if dry_run else pruning.prune(chosen, engines)
    )
    for item in kept:
        say(f"Kept {item}")
    if as_json:
        print_json(**_fields(stocks), dry_run=dry_run, kept=kept)
    else:
        _print("Would remove:" if dry_run else "Removed:", stocks)


def _fields(stocks: Sequence["Stock"]) -> dict[str, object]:
    return {
        "folder": str(cache_root()),
        "kinds": [
            {"kind": stock.kind, "count": stock.count, "size": stock.size} for stock in stocks
        ],
        "images": [
            {"engine": image.engine.name, "id": image.id, "tag": image.tag, "size": image.size}
            for stock in stocks
            for image in stock.images
        ],
    }


def _print(heading: str, stocks: Sequence["Stock"]) -> None:
    click.echo(heading)
    rows = []
    for stock in stocks:
        rows.append(
            (
                f"  {stock.kind}",
                f"{stock.count:>5}",
                f"{human_size(stock.size):>9}",
                KINDS[stock.kind].holds,
            )
        )
        rows += [
            (
                "",
                "",
                f"{human_size(image.size):>9}",
                f"  {image.tag or image.id[:19]} in {image.engine.name}",
            )
            for image in stock.images
        ]
    print_table(rows)
    if sum(len(stock.images) for stock in stocks) > 1:
        click.echo("Images share layers, so together they take less than their sum.")
