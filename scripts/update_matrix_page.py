"""Writes docs/matrix.md from the matrix and the receipts in receipts/."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from gpuimg.checks.evidence.sweep_results import SHIPPED_RECEIPTS, SweepResults
from gpuimg.matrix.gpus import Host, families
from gpuimg.matrix.grid import grid
from gpuimg.matrix.load import Matrix, load_matrix
from gpuimg.matrix.request import Flags
from gpuimg.matrix.resolve import Target
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.values import numbers

PAGE = Path(__file__).parent.parent / "docs" / "matrix.md"
HEADER = ("Stack", "TensorFlow", "Python", "CUDA", "cuDNN", "Own driver", "GPUs", "Simulated")
INTRODUCTION = """\
# The matrix

<!-- Written by scripts/update_matrix_page.py from matrix.yaml and receipts/. -->

These are the [stacks](glossary.md) that have been tested, and those that a GPU family gets by default. `gpuimg resolve
TARGET` names the others. The evidence comes from `gpuimg sweep`, and lapses when a stack's lock, or the
way in which it is built, changes.
"""
SECTIONS = {
    "gpu-tested": "Tested on a GPU",
    "cpu-tested": "Tested on the CPU",
    "declared": "Untested",
}


def table(rows: Sequence[Sequence[str]]) -> str:
    width = len(HEADER) if any(row[-1] for row in rows) else len(HEADER) - 1
    return "".join(f"| {' | '.join(row[:width])} |\n" for row in (HEADER, ["---"] * width, *rows))


def gpus_of(matrix: Matrix, targets: Sequence[Target]) -> str:
    names = [target.gpu.name + "-jit" * target.jit for target in targets]
    is_span = len(names) > 2 and " ".join(names) in " ".join(
        family.name for family in families(matrix.tables)
    )
    return f"{names[0]} to {names[-1]}" if is_span else ", ".join(names)


def row_of(matrix: Matrix, targets: Sequence[Target], record: SweepResults) -> Sequence[str]:
    stack = targets[0].stack
    runs = (run for receipt in record.receipts(targets[0]) for run in receipt.simulated_runs)
    simulated = ", ".join(dict.fromkeys(f"{run.capability} {run.status}" for run in runs))
    versions = stack.tensorflow, stack.python, stack.cuda, stack.cudnn, stack.min_driver
    return stack.name, *versions, gpus_of(matrix, targets), simulated


def targets_of(matrix: Matrix, stack: Stack) -> list[Target]:
    series = [f"tf{stack.series}"]
    if stack.recompiled:
        choices = (
            Flags(base=stack.base_name, gpu=each, allow_jit=True)
            for each in stack.recompiled.capabilities
        )
        return [target for flags in choices for target in grid(matrix, flags, Host(), series)]
    flags = Flags(base=stack.base if stack.label else stack.base_name, allow_jit=bool(stack.label))
    return [target for target in grid(matrix, flags, Host(), series) if target.stack == stack]


def sections() -> Iterator[str]:
    matrix = load_matrix()
    record = SweepResults([SHIPPED_RECEIPTS])
    defaults = {target.stack for target in grid(matrix, Flags(), Host())}
    rows: dict[str, list[Sequence[str]]] = {evidence: [] for evidence in SECTIONS}
    for stack in sorted(matrix.stacks, key=lambda stack: (numbers(stack.series), stack.name)):
        targets = targets_of(matrix, stack)
        for evidence in SECTIONS:
            shown = [target for target in targets if record.evidence(target) == evidence]
            if shown and (evidence != "declared" or stack in defaults):
                rows[evidence].append(row_of(matrix, shown, record))
    yield INTRODUCTION
    yield from (
        f"## {title}\n\n{table(rows[evidence])}"
        for evidence, title in SECTIONS.items()
        if rows[evidence]
    )


def page() -> str:
    return "\n".join(sections())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
