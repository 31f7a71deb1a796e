"""Every target of the matrix, by series and GPU family."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from gpuimg.errors import NothingFitsError
from gpuimg.matrix.gpus import Host, families, parse_target_gpu
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.request import Flags, Request, parse_request
from gpuimg.matrix.resolve import Target, closest_request, refusal, try_resolve


def grid(matrix: Matrix, flags: Flags, host: Host, globs: Sequence[str] = ()) -> list[Target]:
    """The targets that work and match a glob, the oldest series and family first."""
    resolved = (try_resolve(matrix, request) for request in _cells(matrix, flags, host))
    return [target for target in resolved if target and matches(target, globs)]


def why_empty(
    matrix: Matrix, flags: Flags, host: Host, globs: Sequence[str] = ()
) -> NothingFitsError:
    """For a grid with no target: the refusal of the cell that comes closest."""
    cells = [
        cell
        for cell in _cells(matrix, flags, host)
        if _matches_cell(cell.series, cell.gpu.name, globs)
    ]
    if not cells and not grid(matrix, flags, host):
        cells = _cells(matrix, flags, host)
    if not cells:
        return NothingFitsError(
            f"No target matches {' or '.join(globs)}.\n"
            "Why: no target has such a name with these options.\n"
            "Try: a pattern such as 'tf1.*' or '*-ampere', --gpu for a card, or --base for a base."
        )
    closest = refusal(matrix, closest_request(matrix, cells))
    error = NothingFitsError(
        f"No target matches. This one comes closest:\n{closest}" if len(cells) > 1 else str(closest)
    )
    error.details = closest.details
    return error


def _cells(matrix: Matrix, flags: Flags, host: Host) -> list[Request]:
    gpus = [parse_target_gpu(matrix.tables, flags.gpu)] if flags.gpu else families(matrix.tables)
    names = (f"tf{series}-{gpu.name}" for series in matrix.series for gpu in gpus)
    return [parse_request(matrix.tables, name, flags, host) for name in names]


def matches(target: Target, globs: Sequence[str]) -> bool:
    """With no glob, every target does."""
    return _matches_cell(target.stack.series, target.gpu.name, globs, target.name)


def _matches_cell(series: str, gpu: str, globs: Sequence[str], *other_names: str) -> bool:
    names = (f"tf{series}-{gpu}", f"tf{series}", *other_names)
    return not globs or any(fnmatchcase(name, glob.lower()) for name in names for glob in globs)
