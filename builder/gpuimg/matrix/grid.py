"""Lists the targets of the matrix, as a grid with a cell for each series and GPU family."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from gpuimg.errors import NothingFitsError
from gpuimg.matrix.gpus import Gpu, Host, families, parse_target_gpu
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.refusal import closest_request, refusal
from gpuimg.matrix.request import Flags, Request, parse_request
from gpuimg.matrix.resolve import target_without_base, try_resolve
from gpuimg.matrix.target import Target


def grid(matrix: Matrix, flags: Flags, host: Host, globs: Sequence[str] = ()) -> list[Target]:
    """Return the targets that work and match a glob, the oldest series and family first."""
    resolved = (try_resolve(matrix, request) for request in cells(matrix, flags, host))
    return [target for target in resolved if target and matches(target, globs)]


def grid_without_base(
    matrix: Matrix, flags: Flags, host: Host, globs: Sequence[str] = ()
) -> list[Target]:
    """Return the grid that is built from public packages alone. The flags must name no base."""
    resolved = (target_without_base(matrix, request) for request in cells(matrix, flags, host))
    return [target for target in resolved if target and matches(target, globs)]


def why_empty(
    matrix: Matrix, flags: Flags, host: Host, globs: Sequence[str] = ()
) -> NothingFitsError:
    """Return the error for a grid with no target: the refusal of the cell that comes closest."""
    all_cells = cells(matrix, flags, host)
    asked = [cell for cell in all_cells if _any_matches(_short_names(cell.series, cell.gpu), globs)]
    if not asked and not grid(matrix, flags, host):
        asked = all_cells  # the options are to blame, whatever the globs say
    if not asked:
        return NothingFitsError(
            f"No target matches {' or '.join(globs)}.\n"
            "Why: no target has such a name with these options.\n"
            "Try: a pattern such as 'tf1.*' or '*-ampere', --gpu for a card, or --base for a base."
        )
    closest = refusal(matrix, closest_request(matrix, asked))
    if len(asked) == 1:
        return closest
    error = NothingFitsError(f"No target matches. This one comes closest:\n{closest}")
    error.details = closest.details
    return error


def matches(target: Target, globs: Sequence[str]) -> bool:
    """Return whether a glob matches the target's name, whole or cut short, or there is no glob."""
    names = [*_short_names(target.stack.series, target.gpu), target.name]
    return _any_matches(names, globs)


def cells(matrix: Matrix, flags: Flags, host: Host) -> list[Request]:
    """Return a request for each series on each family, or on the GPU that --gpu names."""
    gpus = [parse_target_gpu(matrix.tables, flags.gpu)] if flags.gpu else families(matrix.tables)
    requests = []
    for series in matrix.series:
        for gpu in gpus:
            requests.append(parse_request(matrix.tables, f"tf{series}-{gpu.name}", flags, host))
    return requests


def _short_names(series: str, gpu: Gpu) -> list[str]:
    return [f"tf{series}-{gpu.name}", f"tf{series}"]


def _any_matches(names: Sequence[str], globs: Sequence[str]) -> bool:
    if not globs:
        return True
    return any(fnmatchcase(name, glob.lower()) for name in names for glob in globs)
