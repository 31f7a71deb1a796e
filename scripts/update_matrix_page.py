"""Writes docs/matrix.md and the README's grid from the matrix and the summary in receipts.yaml."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from gpuimg.checks.evidence.sweep_results import SHIPPED_RECEIPTS, SweepResults
from gpuimg.matrix.gpus import Host, families
from gpuimg.matrix.grid import grid, grid_without_base
from gpuimg.matrix.load import Matrix, load_matrix
from gpuimg.matrix.request import Flags
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.target import Target
from gpuimg.matrix.values import numbers

PAGE = Path(__file__).parent.parent / "docs" / "matrix.md"
README = Path(__file__).parent.parent / "README.md"
README_CARDS = ("A100", "RTX 4090", "H100", "RTX 5090")
GRID_MARK = "<!-- scripts/update_matrix_page.py writes this table. -->\n\n"
HEADER = ("Stack", "TensorFlow", "Python", "CUDA", "cuDNN", "Own driver", "GPUs", "Simulated")
INTRODUCTION = """\
# The matrix

<!-- Written by scripts/update_matrix_page.py from matrix.yaml and receipts.yaml. -->

A stack is one set of versions of TensorFlow, Python, CUDA and cuDNN that fit together. This page \
lists the stacks that
have been tested, and those that a GPU family gets by default. To see which stack a target gets:

```console
$ gpuimg resolve tf1.15-turing
tf1.15-turing: TensorFlow 1.15.5, Python 3.7, CUDA 10.0, cuDNN 7.6.5
  Stack   tf1.15-scratch
...
```

"Own driver" is the oldest NVIDIA driver that the stack was made for. "Simulated" names the \
compute capability of each
[simulated card](bridge.md#the-simulated-card) on which it ran. A result is dropped when the \
stack's packages change, or the
way in which its image is built.
"""
SECTIONS = {
    "gpu-tested": "Tested on a GPU",
    "cpu-tested": "Tested on the CPU",
    "declared": "Untested",
}


def table(rows: Sequence[Sequence[str]]) -> str:
    """Return the rows in Markdown, without the last column if it is empty."""
    width = len(HEADER) if any(row[-1] for row in rows) else len(HEADER) - 1
    lines = [HEADER, ["---"] * width, *rows]
    return "".join(f"| {' | '.join(line[:width])} |\n" for line in lines)


def gpus_of(matrix: Matrix, targets: Sequence[Target]) -> str:
    """Name the targets' GPUs, as a range if they are three or more families in a row."""
    names = [f"{target.gpu.name}-jit" if target.jit else target.gpu.name for target in targets]
    all_families = " ".join(family.name for family in families(matrix.tables))
    if len(names) > 2 and " ".join(names) in all_families:
        return f"{names[0]} to {names[-1]}"
    return ", ".join(names)


def row_of(matrix: Matrix, targets: Sequence[Target], results: SweepResults) -> list[str]:
    """Return the row for some targets of one stack."""
    stack = targets[0].stack
    simulated = []
    for receipt in results.receipts(targets[0]):
        simulated += [f"{run.capability} {run.status}" for run in receipt.simulated_runs]
    versions = [stack.tensorflow, stack.python, stack.cuda, stack.cudnn, stack.min_driver]
    return [stack.name, *versions, gpus_of(matrix, targets), ", ".join(dict.fromkeys(simulated))]


def targets_of(matrix: Matrix, stack: Stack) -> list[Target]:
    """Return a target for each family that a stack serves, or each card it is recompiled for."""
    series = [f"tf{stack.series}"]
    if stack.recompiled:
        targets = []
        for capability in stack.recompiled.capabilities:
            flags = Flags(base=stack.base_name, gpu=capability, allow_jit=True)
            targets += grid(matrix, flags, Host(), series)
        return targets
    flags = (
        Flags(base=stack.base, allow_jit=True)
        if stack.is_further_build
        else Flags(base=stack.base_name)
    )
    return [target for target in grid(matrix, flags, Host(), series) if target.stack == stack]


def page() -> str:
    """Return the page, which has a section for each level of evidence that some stack has."""
    matrix = load_matrix()
    results = SweepResults(summary=SHIPPED_RECEIPTS)
    default_stacks = {target.stack for target in grid(matrix, Flags(), Host())}
    rows: dict[str, list[Sequence[str]]] = {evidence: [] for evidence in SECTIONS}
    for stack in sorted(matrix.stacks, key=lambda stack: (numbers(stack.series), stack.name)):
        targets = targets_of(matrix, stack)
        for evidence in SECTIONS:
            shown = [target for target in targets if results.evidence(target) == evidence]
            if shown and (evidence != "declared" or stack in default_stacks):
                rows[evidence].append(row_of(matrix, shown, results))
    sections = [INTRODUCTION]
    for evidence, title in SECTIONS.items():
        if rows[evidence]:
            sections.append(f"## {title}\n\n{table(rows[evidence])}")
    return "\n".join(sections)


def readme_cell(target: Target | None, results: SweepResults) -> str:
    """Say how a series runs on a card, with a tick if it passed on such a simulated card."""
    if target is None:
        return "none"
    if target.stack.provides.translates_calls:
        kind = "bridged"
    elif target.stack.recompiled:
        kind = "recompiled"
    else:
        kind = "stock"
    return f"{kind} ✓" if results.has_passed_simulated(target) else kind


def readme_grid() -> str:
    """Return the table of images with no base. Series in a row that are alike share a line."""
    matrix = load_matrix()
    results = SweepResults(summary=SHIPPED_RECEIPTS)
    cells: dict[str, list[str]] = {series: [] for series in matrix.series}
    for card in README_CARDS:
        targets = grid_without_base(matrix, Flags(gpu=card), Host())
        by_series = {target.stack.series: target for target in targets}
        for series, row in cells.items():
            row.append(readme_cell(by_series.get(series), results))
    lines = [["TensorFlow", *README_CARDS], ["---"] * (len(README_CARDS) + 1)]
    for row, alike in itertools.groupby(cells, key=cells.__getitem__):
        first, *others = alike
        lines.append([f"{first} to {others[-1]}" if others else first, *row])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def readme() -> str:
    """Return the README with today's grid."""
    before, _, after = README.read_text(encoding="utf-8").partition(GRID_MARK)
    return before + GRID_MARK + readme_grid() + re.sub(r"\A(\|.*\n)*", "", after)


def write_pages() -> None:
    """Write docs/matrix.md and the README."""
    PAGE.write_text(page(), encoding="utf-8")
    README.write_text(readme(), encoding="utf-8")


if __name__ == "__main__":
    write_pages()
