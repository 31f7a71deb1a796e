"""`gpuimg list` shows the targets, with the evidence for each."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from gpuimg.cli.options import json_option, selection_options
from gpuimg.cli.output import print_json, print_table, show, target_fields
from gpuimg.errors import InputError, NothingFitsError
from gpuimg.host import detect_host
from gpuimg.matrix.gpus import Host, arm_only_reason, families, parse_gpu
from gpuimg.matrix.grid import why_empty
from gpuimg.matrix.request import choose_driver
from gpuimg.selection import Selection

if TYPE_CHECKING:
    from gpuimg.checks.evidence.sweep_results import SweepResults


@click.command("list")
@click.argument("globs", nargs=-1, metavar="[GLOB]...")
@click.option(
    "--registry",
    metavar="HOST/REPO",
    help="Show what can be pulled from there for this machine's card.",
)
@click.option(
    "--tags",
    is_flag=True,
    help="With --registry, print Markdown tables from card and driver to tag.",
)
@selection_options
@json_option
def command(
    globs: tuple[str, ...], registry: str | None, tags: bool, selection: Selection, as_json: bool
) -> None:
    """Show which TensorFlow runs on which GPU, and what was tested.

    It starts with this machine's card. A GLOB narrows the list.

    \b
    Examples:
      gpuimg list
      gpuimg list --gpu "RTX 3090"
      gpuimg list 'tf1.*' --base scratch
    """
    if registry is None:
        if tags:
            raise InputError("--tags shows the tags of a registry. Give --registry HOST/REPO too.")
        _list_buildable(globs, selection, as_json)
    elif tags:
        _list_tags(registry, globs, selection, as_json)
    else:
        _list_published(registry, globs, selection, as_json)


def _list_buildable(globs: Sequence[str], selection: Selection, as_json: bool) -> None:
    """Print the matrix's targets, with the evidence of the shipped receipts and the user's own."""
    from gpuimg.checks.evidence.cells import judged_cells
    from gpuimg.checks.evidence.sweep_results import (
        SHIPPED_RECEIPTS,
        SweepResults,
        sweep_results_folder,
    )
    from gpuimg.cli.grid_output import cell_fields, defaults_of, print_grid, print_one_gpu

    matrix = selection.matrix
    flags = selection.flags
    host = detect_host()
    results = SweepResults([sweep_results_folder()], summary=SHIPPED_RECEIPTS)
    cells = judged_cells(matrix, flags, host, globs, results)
    if as_json:
        print_json(targets=cell_fields(cells))
        return
    if not defaults_of(cells):
        raise why_empty(matrix, flags, host, globs)
    if host.cards and not flags.gpu:
        _print_own_cards(selection, host, globs, results)

    gpus = [parse_gpu(matrix.tables, flags.gpu)] if flags.gpu else families(matrix.tables)
    if globs:
        matched_gpus = [cell.request.gpu for cell in cells]
        gpus = [gpu for gpu in gpus if gpu in matched_gpus]
    if len(gpus) == 1:
        print_one_gpu(cells)
    else:
        print_grid(cells, gpus)

    if flags.driver is None:
        limited = [gpu.name for gpu in gpus if choose_driver(None, gpu, host)]
        if limited:
            show(
                f"This machine's driver, {host.driver}, limits {' and '.join(limited)}; "
                "--driver any ignores it."
            )


def _list_published(
    registry: str, globs: Sequence[str], selection: Selection, as_json: bool
) -> None:
    """Print the targets that can be pulled from a registry."""
    from gpuimg.pipeline.pull import pullable
    from gpuimg.registry.repository import Repository

    repository = Repository(registry)
    host = detect_host()
    offered = pullable(selection.matrix, selection.flags, repository, host, globs)
    if as_json:
        targets = [
            target_fields(target) | {"reference": f"{repository.name}:{tag}"}
            for tag, target in offered
        ]
        print_json(registry=repository.name, targets=targets)
        return
    if not offered:
        for_gpu = ""
        if selection.flags.gpu:
            for_gpu = f" for {selection.flags.gpu}"
        elif host.cards:
            for_gpu = " for this card and driver"
        raise NothingFitsError(
            f"{repository.name} has no such image{for_gpu}. `gpuimg list` shows what can be built."
        )
    rows = [[target.name, tag, target.stack.summary] for tag, target in offered]
    print_table([["Target", "Tag", "Holds"], *rows])
    show(
        f"\nPull one with `gpuimg pull TARGET --registry {registry}`; "
        "--dry-run shows its evidence and size."
    )


def _list_tags(registry: str, globs: Sequence[str], selection: Selection, as_json: bool) -> None:
    """Print the registry's tag for each card and driver. This machine's own play no part."""
    from gpuimg.pipeline.tag_table import choose_tags, format_tag_table
    from gpuimg.registry.repository import Repository

    repository = Repository(registry)
    choices = choose_tags(selection.matrix, selection.flags, repository, globs)
    if as_json:
        print_json(registry=repository.name, tags=choices)
    elif choices:
        click.echo(format_tag_table(choices, repository.name, selection.matrix.tables))
    else:
        raise NothingFitsError(
            f"{repository.name} has no such image. `gpuimg list` shows what can be built."
        )


def _print_own_cards(
    selection: Selection, host: Host, globs: Sequence[str], results: "SweepResults"
) -> None:
    """Print, for each kind of card in this machine, the series that run on it."""
    from gpuimg.checks.evidence.cells import judged_cells
    from gpuimg.cli.grid_output import defaults_of, print_own_card

    names = {card.capability: card.name for card in host.cards}
    for capability, name in names.items():
        show(f"This machine has {name} (capability {capability}), on driver {host.driver}.")
        if reason := arm_only_reason(selection.matrix.tables, name, capability):
            show(f"  {reason}\n")
            continue
        flags = replace(selection.flags, gpu=capability)
        cells = judged_cells(selection.matrix, flags, host, globs, results)
        if defaults_of(cells):
            print_own_card(cells)
        else:
            show(textwrap.indent(f"{why_empty(selection.matrix, flags, host, globs)}\n", "  "))
