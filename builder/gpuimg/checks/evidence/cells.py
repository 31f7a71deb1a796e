"""Gives each cell of the grid its evidence, and finds tested images beside the untested ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from gpuimg.checks.evidence.receipt import Evidence
from gpuimg.checks.evidence.sweep_results import TESTED, SweepResults
from gpuimg.matrix.gpus import Host
from gpuimg.matrix.grid import cells, matches
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.request import Flags, Request
from gpuimg.matrix.resolve import target_without_base, try_resolve
from gpuimg.matrix.target import Target


@dataclass(frozen=True)
class Judged:
    """Holds a target with the evidence of its own image."""

    target: Target
    evidence: Evidence

    @property
    def is_tested(self) -> bool:
        return self.evidence in TESTED


@dataclass(frozen=True)
class Cell:
    """Holds what a series offers on one GPU."""

    request: Request
    default: Judged | None  # None where no single image serves the whole GPU family
    tested_instead: tuple[Judged, ...]  # other images, which lend the default no evidence


def judged_cells(
    matrix: Matrix, flags: Flags, host: Host, globs: Sequence[str], results: SweepResults
) -> list[Cell]:
    """Return the cells that match a glob and offer an image, the oldest series and family first."""
    found = []
    for request in cells(matrix, flags, host):
        target = try_resolve(matrix, request)
        if not (_may_name_series(globs, request.series) or (target and matches(target, globs))):
            continue  # before its evidence, which is slow to work out
        default = Judged(target, results.evidence(target)) if target else None
        others: tuple[Judged, ...] = ()
        if not (default and default.is_tested):
            others = _tested_without_base(matrix, request, results)
        offered = [default, *others] if default else others
        if any(matches(one.target, globs) for one in offered):
            found.append(Cell(request, default, others))
    return found


def _may_name_series(globs: Sequence[str], series: str) -> bool:
    starts = [glob.lower().partition("-")[0] for glob in globs]
    return not globs or any(fnmatchcase(f"tf{series}", start) for start in starts)


def _tested_without_base(
    matrix: Matrix, request: Request, results: SweepResults
) -> tuple[Judged, ...]:
    """Return the tested image with no base for the GPU, or else those for single cards of it."""
    if request.base not in (None, "scratch"):
        return ()  # the user wants that base

    def tested_for(one: Request) -> Judged | None:
        target = target_without_base(matrix, replace(one, base=None))
        judged = Judged(target, results.evidence(target)) if target else None
        return judged if judged and judged.is_tested else None

    if whole := tested_for(request):
        return (whole,)
    if len(request.gpu.capabilities) == 1:
        return ()
    parts = [tested_for(replace(request, gpu=part)) for part in request.gpu.parts]
    return tuple(part for part in parts if part)
