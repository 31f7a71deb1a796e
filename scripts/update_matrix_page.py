"""Writes docs/matrix.md from the matrix and the receipts in receipts/."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from gpuimg.evidence.swept import SHIPPED_RECEIPTS, Record
from gpuimg.matrix.gpus import Host
from gpuimg.matrix.grid import grid
from gpuimg.matrix.load import load_matrix
from gpuimg.matrix.request import Flags
from gpuimg.matrix.resolve import Target
from gpuimg.matrix.values import numbers

PAGE = Path(__file__).parent.parent / "docs" / "matrix.md"
HEADER = ("Stack", "TensorFlow", "Python", "CUDA", "cuDNN", "Own driver", "GPUs and evidence", "Simulated")
INTRODUCTION = """\
# The matrix

<!-- Written by scripts/update_matrix_page.py from matrix.yaml and receipts/. -->

Each row is a stack, with the GPU families for which it has machine code. [Targets](targets.md) says which stack a
target gets, and when a driver older than its own will do. The evidence comes from the receipts of
[`gpuimg sweep`](commands.md#sweep), and lapses when a stack's lock changes. The last column is the outcome on
[simulated cards](simulation.md), which is no evidence.

| Evidence | Meaning |
| --- | --- |
| `declared` | From documents alone |
| `cpu-tested` | Built, audited as `native` for that family, and smoke-tested, but not on such a card |
| `gpu-tested` | Smoke-tested on a card of that family |
"""


def table(rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (HEADER, ["---"] * len(HEADER), *rows))


def row_of(targets: Sequence[Target], record: Record) -> Sequence[str]:
    families_by_evidence: dict[str, list[str]] = {}
    for target in targets:
        families_by_evidence.setdefault(record.evidence(target), []).append(target.gpu.name)
    evidence = "; ".join(f"`{level}`: {', '.join(names)}" for level, names in families_by_evidence.items())
    stack = targets[0].stack
    runs = (run for receipt in record.receipts(targets[0]) for run in receipt.simulated_runs)
    simulated = ", ".join(dict.fromkeys(f"{run.capability} {run.status}" for run in runs))
    return stack.name, stack.tensorflow, stack.python, stack.cuda, stack.cudnn, stack.min_driver, evidence, simulated


def sections() -> Iterator[str]:
    matrix = load_matrix()
    record = Record([SHIPPED_RECEIPTS])
    yield INTRODUCTION
    for base, title in {"scratch": "No base image", "cuda": "`nvidia/cuda`", "ngc": "NGC"}.items():
        names = sorted({stack.base_name for stack in matrix.stacks if stack.base == base})
        by_stack: dict[str, list[Target]] = {}
        for target in (target for name in names for target in grid(matrix, Flags(base=name), Host())):
            by_stack.setdefault(target.stack.name, []).append(target)
        ordered = sorted(by_stack.values(), key=lambda targets: numbers(targets[0].stack.series))
        yield f"## {title}\n\n{table(row_of(targets, record) for targets in ordered)}"


def page() -> str:
    return "\n".join(sections())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
