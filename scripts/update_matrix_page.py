"""Writes docs/matrix.md from the matrix and the receipts in receipts/."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from gpuimg.evidence.swept import SHIPPED_RECEIPTS, Record
from gpuimg.matrix.gpus import Host
from gpuimg.matrix.grid import grid
from gpuimg.matrix.load import Matrix, load_matrix
from gpuimg.matrix.request import Flags
from gpuimg.matrix.resolve import Target
from gpuimg.matrix.stack import Stack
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
FURTHER = """\
## Further builds with no base image

These [fill the gaps](targets.md#variants) above. A recompiled stack that is `declared` has not been built in full.
The `-jit` target of its series has the same packages, so look at the simulated cards of that stack.
"""


def table(rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (HEADER, ["---"] * len(HEADER), *rows))


def row_of(targets: Sequence[Target], record: Record) -> Sequence[str]:
    families_by_evidence: dict[str, list[str]] = {}
    for target in targets:
        families_by_evidence.setdefault(record.evidence(target), []).append(target.gpu.name + "-jit" * target.jit)
    evidence = "; ".join(f"`{level}`: {', '.join(names)}" for level, names in families_by_evidence.items())
    stack = targets[0].stack
    runs = (run for receipt in record.receipts(targets[0]) for run in receipt.simulated_runs)
    simulated = ", ".join(dict.fromkeys(f"{run.capability} {run.status}" for run in runs))
    return stack.name, stack.tensorflow, stack.python, stack.cuda, stack.cudnn, stack.min_driver, evidence, simulated


def targets_of(matrix: Matrix, stack: Stack) -> list[Target]:
    series = [f"tf{stack.series}"]
    if stack.recompiled:
        choices = (Flags(base=stack.base_name, gpu=each, allow_jit=True) for each in stack.recompiled.capabilities)
        return [target for flags in choices for target in grid(matrix, flags, Host(), series)]
    flags = Flags(base=stack.base if stack.label else stack.base_name, allow_jit=bool(stack.label))
    return [target for target in grid(matrix, flags, Host(), series) if target.stack == stack]


def sections() -> Iterator[str]:
    matrix = load_matrix()
    record = Record([SHIPPED_RECEIPTS])
    titles = {"scratch": "## No base image\n", "further": FURTHER, "cuda": "## `nvidia/cuda`\n", "ngc": "## NGC\n"}
    rows: dict[str, list[Sequence[str]]] = {section: [] for section in titles}
    for stack in sorted(matrix.stacks, key=lambda stack: (numbers(stack.series), stack.name)):
        if targets := targets_of(matrix, stack):
            rows["further" if stack.label else stack.base].append(row_of(targets, record))
    yield INTRODUCTION
    for section, title in titles.items():
        yield f"{title}\n{table(rows[section])}"


def page() -> str:
    return "\n".join(sections())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
