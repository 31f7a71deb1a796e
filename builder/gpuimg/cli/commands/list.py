import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from gpuimg.cli.options import json_option, selection_options
from gpuimg.cli.output import print_json, print_table, show, target_fields
from gpuimg.errors import NothingFitsError
from gpuimg.host import detect_host
from gpuimg.matrix.drivers import COMPATIBILITY_COST
from gpuimg.matrix.gpus import Gpu, Host, arm_only_reason, families, parse_gpu
from gpuimg.matrix.grid import grid, why_empty
from gpuimg.matrix.request import choose_driver
from gpuimg.matrix.resolve import Target
from gpuimg.pipeline.choose import Selection

if TYPE_CHECKING:
    from gpuimg.checks.evidence.sweep_results import SweepResults

_CELLS = {"gpu-tested": "GPU", "cpu-tested": "CPU"}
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
@selection_options
@json_option
def command(
    globs: tuple[str, ...], registry: str | None, selection: Selection, as_json: bool
) -> None:
    """Show which TensorFlow runs on which GPU, and what was tested.

    It starts with this machine's card. A GLOB narrows the list.

    \b
    Examples:
      gpuimg list
      gpuimg list --gpu "RTX 3090"
      gpuimg list 'tf1.*' --base scratch
    """
    from gpuimg.checks.evidence.sweep_results import (
        SHIPPED_RECEIPTS,
        SweepResults,
        sweep_results_folder,
    )

    if registry is not None:
        _list_published(registry, globs, selection, as_json)
        return
    matrix, flags, host = selection.matrix, selection.flags, detect_host()
    targets, record = (
        grid(matrix, flags, host, globs),
        SweepResults([SHIPPED_RECEIPTS, sweep_results_folder()]),
    )
    evidence = {target.name: record.evidence(target) for target in targets}
    if as_json:
        print_json(
            targets=[
                target_fields(target) | {"evidence": evidence[target.name]} for target in targets
            ]
        )
        return
    if not targets:
        raise why_empty(matrix, flags, host, globs)
    if host.cards and not flags.gpu:
        _print_own_cards(selection, host, globs, record)
    gpus = [parse_gpu(matrix.tables, flags.gpu)] if flags.gpu else families(matrix.tables)
    if globs:
        gpus = [gpu for gpu in gpus if any(target.gpu == gpu for target in targets)]
    if len(gpus) == 1:
        _print_column(targets, evidence)
    else:
        _print_grid(targets, gpus, evidence)
    if flags.base is None and any(target.stack.base == "cuda" for target in targets):
        show("--base scratch shows images with no base image, of which more have been tested.")
    if flags.driver is None and (
        limited := [gpu.name for gpu in gpus if choose_driver(None, gpu, host)]
    ):
        show(
            f"This machine's driver, {host.driver}, limits {' and '.join(limited)}; --driver any ignores it."
        )


def _list_published(
    registry: str, globs: Sequence[str], selection: Selection, as_json: bool
) -> None:
    from gpuimg.pipeline.pull import pullable
    from gpuimg.registry.repository import Repository

    repository, host = Repository(registry), detect_host()
    offered = pullable(selection, repository, host, globs)
    if as_json:
        targets = [
            target_fields(target) | {"reference": f"{repository.name}:{tag}"}
            for tag, target in offered
        ]
        print_json(registry=repository.name, targets=targets)
        return
    if not offered:
        gpu = (
            f" for {selection.flags.gpu or 'this card and driver'}"
            if selection.flags.gpu or host.cards
            else ""
        )
        raise NothingFitsError(
            f"{repository.name} has no such image{gpu}. `gpuimg list` shows what can be built."
        )
    print_table(
        [
            ["Target", "Tag", "Holds"],
            *([target.name, tag, target.stack.summary] for tag, target in offered),
        ]
    )
    show(
        f"\nPull one with `gpuimg pull TARGET --registry {registry}`; --dry-run shows its evidence and size."
    )


def _print_own_cards(
    selection: Selection, host: Host, globs: Sequence[str], record: "SweepResults"
) -> None:
    for capability, name in {card.capability: card.name for card in host.cards}.items():
        show(f"This machine has {name} (capability {capability}), on driver {host.driver}.")
        if reason := arm_only_reason(selection.matrix.tables, name, capability):
            show(f"  {reason}\n")
            continue
        flags = replace(selection.flags, gpu=capability)
        targets = grid(selection.matrix, flags, host, globs)
        if not targets:
            show(textwrap.indent(f"{why_empty(selection.matrix, flags, host, globs)}\n", "  "))
            continue
        series: dict[str, list[str]] = {evidence: [] for evidence in (*_CELLS, _UNTESTED)}
        for target in targets:
            series[_in_words(record.evidence(target))].append(target.stack.series)
        for evidence in filter(series.get, series):
            show(f"  TensorFlow {', '.join(series[evidence])}: {evidence}")
        show(f"  Build one as in `gpuimg build {_best(targets, record.evidence)}`.\n")


def _in_words(evidence: str) -> str:
    return evidence if evidence in _CELLS else _UNTESTED


def _print_column(targets: Sequence[Target], evidence: Mapping[str, str]) -> None:
    rows = [("Target", "Evidence", "Python", "CUDA", "Own driver", "Base")]
    for target in targets:
        stack, word = target.stack, _in_words(evidence[target.name])
        rows.append((target.name, word, stack.python, stack.cuda, stack.min_driver, stack.base))
    print_table(rows)
    show("\ncpu-tested: it has passed an audit for that GPU, and a test on the CPU.")
    show("untested: documents say that it works, but no test is on record.")
    if any(target.caveat for target in targets):
        show(f"Where the driver is older than a stack's own, it runs by {COMPATIBILITY_COST}.")
    else:
        show("An older driver may do, as --driver shows.")


def _best(targets: Sequence[Target], evidence: Callable[[Target], str]) -> str:
    """The newest of those that have been tested, if any has."""
    return max(reversed(targets), key=lambda target: evidence(target) in _CELLS).name


def _print_grid(
    targets: Sequence[Target], gpus: Sequence[Gpu], evidence: Mapping[str, str]
) -> None:
    cells = {}
    for target in targets:
        cell = _CELLS.get(evidence[target.name], "?")
        cells[target.stack.series, target.gpu] = f"{cell},jit" if target.jit else cell
    rows = [["", *(gpu.name for gpu in gpus)]]
    for series in dict.fromkeys(target.stack.series for target in targets):
        rows.append([f"tf{series}", *(cells.get((series, gpu), "-") for gpu in gpus)])
    print_table(rows)
    show(_LEGEND)
    if any(target.jit for target in targets):
        show("jit marks an image that starts slowly, as the driver must first compile its code.")
    show(
        f"A row and a column make a target, as in `gpuimg build {_best(targets, lambda it: evidence[it.name])}`."
    )
    show('--gpu "RTX 3090" shows the targets for one card.')
