"""Prints the cells of the grid for `gpuimg list`."""

from collections.abc import Sequence

from gpuimg.checks.evidence.cells import Cell, Judged
from gpuimg.checks.evidence.sweep_results import TESTED
from gpuimg.cli.output import print_table, show, target_fields
from gpuimg.matrix.drivers import COMPATIBILITY_COST
from gpuimg.matrix.gpus import Gpu

_MARKS = {"gpu-tested": "GPU", "cpu-tested": "CPU"}
_UNTESTED = "untested"
_LEGEND = """
GPU    gpu-tested: it has passed on such a card.
CPU    cpu-tested: it has passed an audit for such a card, and a test on the CPU.
?      Untested: documents say that it works, but no test is on record.
-      No image serves the whole family; `gpuimg resolve TARGET` says why."""
_LEGEND_OF_OTHERS = """\
/CPU   Another image, with no base image, is cpu-tested. It says nothing of the default.
       In /CPU:sm120, that image is only for the family's sm120 cards."""


def defaults_of(cells: Sequence[Cell]) -> list[Judged]:
    """Return the default targets of those cells that have one."""
    return [cell.default for cell in cells if cell.default]


def cell_fields(cells: Sequence[Cell]) -> list[dict[str, object]]:
    """Return the JSON of each default target."""
    rows = []
    for cell in cells:
        if cell.default:
            others = [_judged_fields(other) for other in cell.tested_instead]
            rows.append(_judged_fields(cell.default) | {"tested_instead": others})
    return rows


def _judged_fields(judged: Judged) -> dict[str, object]:
    return target_fields(judged.target) | {"evidence": judged.evidence}


def print_own_card(cells: Sequence[Cell]) -> None:
    """Print the series that run on one of this machine's cards, by their evidence."""
    defaults = defaults_of(cells)
    others = [other for cell in cells for other in cell.tested_instead]
    for word in (*TESTED, _UNTESTED):
        if series := _series_with(word, defaults):
            show(f"  TensorFlow {series}: {word}")
    for word in TESTED:
        if series := _series_with(word, others):
            show(f"  With no base image, {series}: {word}")
    show(f"  Build one as in `gpuimg build {_example([*defaults, *others])}`.\n")


def print_one_gpu(cells: Sequence[Cell]) -> None:
    """Print a row for each target, with its versions."""
    rows = [["Target", "Evidence", "Python", "CUDA", "Own driver", "Base"]]
    shown = []
    for cell in cells:
        shown += [*defaults_of([cell]), *cell.tested_instead]
    for judged in shown:
        stack = judged.target.stack
        versions = [stack.python, stack.cuda, stack.min_driver]
        rows.append([judged.target.name, _in_words(judged), *versions, stack.base])
    print_table(rows)
    show("\ncpu-tested: it has passed an audit for that GPU, and a test on the CPU.")
    show("untested: documents say that it works, but no test is on record.")
    if any(cell.tested_instead for cell in cells):
        show("Where a series' default is untested, a tested image with no base follows it.")
    if any(judged.target.caveat for judged in shown):
        show(f"Where the driver is older than a stack's own, it runs by {COMPATIBILITY_COST}.")
    else:
        show("An older driver may do, as --driver shows.")


def print_grid(cells: Sequence[Cell], gpus: Sequence[Gpu]) -> None:
    """Print a row for each series and a column for each GPU."""
    marks: dict[str, dict[Gpu, str]] = {}
    for cell in cells:
        marks.setdefault(cell.request.series, {})[cell.request.gpu] = _mark_of(cell)
    rows = [["", *(gpu.name for gpu in gpus)]]
    for series, by_gpu in marks.items():
        rows.append([f"tf{series}", *(by_gpu.get(gpu, "-") for gpu in gpus)])
    print_table(rows)
    show(_LEGEND)
    if any(cell.tested_instead for cell in cells):
        show(_LEGEND_OF_OTHERS)
    show("")
    defaults = defaults_of(cells)
    if any(judged.target.jit for judged in defaults):
        show("jit marks an image that starts slowly, as the driver must first compile its code.")
    show(f"A row and a column make a target, as in `gpuimg build {_example(defaults)}`.")
    show('--gpu "RTX 3090" names the targets for one card, the tested ones too.')


def _mark_of(cell: Cell) -> str:
    mark = "-"
    if cell.default:
        mark = _MARKS.get(cell.default.evidence, "?")
        if cell.default.target.jit:
            mark += ",jit"
    for other in cell.tested_instead:
        mark += f"/{_MARKS[other.evidence]}"
        if other.target.gpu != cell.request.gpu:
            mark += f":{other.target.gpu.name}"
    return mark


def _series_with(word: str, targets: Sequence[Judged]) -> str:
    return ", ".join(judged.target.stack.series for judged in targets if _in_words(judged) == word)


def _in_words(judged: Judged) -> str:
    return judged.evidence if judged.is_tested else _UNTESTED


def _example(targets: Sequence[Judged]) -> str:
    """Name the last target that has been tested, or else the last."""
    tested = [judged for judged in targets if judged.is_tested]
    return (tested or targets)[-1].target.name
