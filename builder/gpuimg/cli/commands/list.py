"""`gpuimg list` shows the targets, with the evidence for each."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from gpuimg.cli.options import json_option, selection_options
from gpuimg.cli.output import print_json, print_table, show, target_fields
from gpuimg.errors import InputError, NothingFitsError
from gpuimg.host import detect_host
from gpuimg.matrix.drivers import COMPATIBILITY_COST
from gpuimg.matrix.gpus import Gpu, Host, arm_only_reason, families, parse_gpu
from gpuimg.matrix.grid import grid, why_empty
from gpuimg.matrix.request import choose_driver
from gpuimg.matrix.target import Target
from gpuimg.selection import Selection

if TYPE_CHECKING:
    from gpuimg.checks.evidence.sweep_results import SweepResults

_TESTED_CELLS = {"gpu-tested": "GPU", "cpu-tested": "CPU"}
_UNTESTED = "untested"
_LEGEND = """
GPU  gpu-tested: it has passed on such a card.
CPU  cpu-tested: it has passed an audit for such a card, and a test on the CPU.
?    Untested: documents say that it works, but no test is on record.
-    Nothing works; `gpuimg resolve TARGET` says why.
"""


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
    from gpuimg.checks.evidence.sweep_results import (
        SHIPPED_RECEIPTS,
        SweepResults,
        sweep_results_folder,
    )

    matrix = selection.matrix
    flags = selection.flags
    host = detect_host()
    targets = grid(matrix, flags, host, globs)
    results = SweepResults([sweep_results_folder()], summary=SHIPPED_RECEIPTS)
    evidence = {target.name: results.evidence(target) for target in targets}
    if as_json:
        rows = [target_fields(target) | {"evidence": evidence[target.name]} for target in targets]
        print_json(targets=rows)
        return
    if not targets:
        raise why_empty(matrix, flags, host, globs)
    if host.cards and not flags.gpu:
        _print_own_cards(selection, host, globs, results)

    gpus = [parse_gpu(matrix.tables, flags.gpu)] if flags.gpu else families(matrix.tables)
    if globs:
        matched_gpus = [target.gpu for target in targets]
        gpus = [gpu for gpu in gpus if gpu in matched_gpus]
    if len(gpus) == 1:
        _print_one_gpu(targets, evidence)
    else:
        _print_grid(targets, gpus, evidence)

    if flags.base is None and any(target.stack.base == "cuda" for target in targets):
        show("--base scratch shows images with no base image, of which more have been tested.")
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
    names = {card.capability: card.name for card in host.cards}
    for capability, name in names.items():
        show(f"This machine has {name} (capability {capability}), on driver {host.driver}.")
        if reason := arm_only_reason(selection.matrix.tables, name, capability):
            show(f"  {reason}\n")
            continue
        flags = replace(selection.flags, gpu=capability)
        targets = grid(selection.matrix, flags, host, globs)
        if not targets:
            show(textwrap.indent(f"{why_empty(selection.matrix, flags, host, globs)}\n", "  "))
            continue
        evidence = {target.name: results.evidence(target) for target in targets}
        for word in (*_TESTED_CELLS, _UNTESTED):
            series = [
                target.stack.series
                for target in targets
                if _in_words(evidence[target.name]) == word
            ]
            if series:
                show(f"  TensorFlow {', '.join(series)}: {word}")
        show(f"  Build one as in `gpuimg build {_example(targets, evidence)}`.\n")


def _print_one_gpu(targets: Sequence[Target], evidence: Mapping[str, str]) -> None:
    """Print a row for each target, with its versions."""
    rows = [("Target", "Evidence", "Python", "CUDA", "Own driver", "Base")]
    for target in targets:
        stack = target.stack
        word = _in_words(evidence[target.name])
        rows.append((target.name, word, stack.python, stack.cuda, stack.min_driver, stack.base))
    print_table(rows)
    show("\ncpu-tested: it has passed an audit for that GPU, and a test on the CPU.")
    show("untested: documents say that it works, but no test is on record.")
    if any(target.caveat for target in targets):
        show(f"Where the driver is older than a stack's own, it runs by {COMPATIBILITY_COST}.")
    else:
        show("An older driver may do, as --driver shows.")


def _print_grid(
    targets: Sequence[Target], gpus: Sequence[Gpu], evidence: Mapping[str, str]
) -> None:
    """Print a row for each series and a column for each GPU."""
    cells: dict[str, dict[Gpu, str]] = {}
    for target in targets:
        cell = _TESTED_CELLS.get(evidence[target.name], "?")
        if target.jit:
            cell += ",jit"
        cells.setdefault(target.stack.series, {})[target.gpu] = cell
    rows = [["", *(gpu.name for gpu in gpus)]]
    for series, by_gpu in cells.items():
        rows.append([f"tf{series}", *(by_gpu.get(gpu, "-") for gpu in gpus)])
    print_table(rows)
    show(_LEGEND)
    if any(target.jit for target in targets):
        show("jit marks an image that starts slowly, as the driver must first compile its code.")
    show(f"A row and a column make a target, as in `gpuimg build {_example(targets, evidence)}`.")
    show('--gpu "RTX 3090" shows the targets for one card.')


def _in_words(evidence: str) -> str:
    return evidence if evidence in _TESTED_CELLS else _UNTESTED


def _example(targets: Sequence[Target], evidence: Mapping[str, str]) -> str:
    """Name the newest target that has been tested, or else the newest."""
    tested = [target for target in targets if evidence[target.name] in _TESTED_CELLS]
    return (tested or targets)[-1].name
