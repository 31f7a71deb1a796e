from collections.abc import Mapping, Sequence

import click

from gpuimg.cli.options import json_option, selection_options
from gpuimg.cli.output import print_json, print_table, target_fields
from gpuimg.errors import NothingFitsError
from gpuimg.host import detect_host
from gpuimg.matrix.gpus import Gpu, families, parse_gpu
from gpuimg.matrix.grid import grid
from gpuimg.matrix.request import choose_driver
from gpuimg.matrix.resolve import Target
from gpuimg.pipeline.choose import Selection

_MARKS = {"declared": "", "cpu-tested": "+", "gpu-tested": "*"}


@click.command("list")
@click.argument("globs", nargs=-1, metavar="[GLOB]...")
@selection_options
@json_option
def command(globs: tuple[str, ...], selection: Selection, as_json: bool) -> None:
    """Show which TensorFlow should run on which GPU, on what base, and with what evidence.

    A GLOB such as 'tf1.*' or '*-ampere' narrows the grid.
    """
    from gpuimg.evidence.swept import SHIPPED_RECEIPTS, Record, swept_folder

    matrix, flags, host = selection.matrix, selection.flags, detect_host()
    targets, record = grid(matrix, flags, host, globs), Record([SHIPPED_RECEIPTS, swept_folder()])
    evidence = {target.name: record.evidence(target) for target in targets}
    if as_json:
        print_json(targets=[target_fields(target) | {"evidence": evidence[target.name]} for target in targets])
        return
    if not targets:
        raise NothingFitsError("No target matches. `gpuimg list` shows them all; `gpuimg resolve TARGET` says why not.")
    gpus = [parse_gpu(matrix.tables, flags.gpu)] if flags.gpu else families(matrix.tables)
    matched = {target.gpu for target in targets}
    _print_grid(targets, [gpu for gpu in gpus if gpu in matched] if globs else gpus, evidence)
    if flags.driver is None and (limited := [gpu.name for gpu in gpus if choose_driver(None, gpu, host)]):
        click.echo(f"This machine's driver, {host.driver}, limits {' and '.join(limited)}; --driver any ignores it.")


def _print_grid(targets: Sequence[Target], gpus: Sequence[Gpu], evidence: Mapping[str, str]) -> None:
    cells = {}
    for target in targets:
        base = f"{target.stack.base_name}-jit" if target.jit else target.stack.base_name
        cells[target.stack.series, target.gpu] = base + _MARKS[evidence[target.name]]
    rows = [["", *(gpu.name for gpu in gpus)]]
    for series in dict.fromkeys(target.stack.series for target in targets):
        rows.append([f"tf{series}", *(cells.get((series, gpu), "-") for gpu in gpus)])
    print_table(rows)
    click.echo(f"\nA row and a column make a target, such as {targets[-1].name}; the cell is its base.")
    click.echo("* gpu-tested. + cpu-tested: built, audited for that GPU, and tested on the CPU. Others are declared.")
    click.echo("`gpuimg resolve TARGET` gives the reasons. `gpuimg sweep` tests rows here, and adds their marks.")
