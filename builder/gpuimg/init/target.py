"""Chooses what will run the code on a GPU, which is often a later series than it was written for."""

from dataclasses import dataclass, replace
from pathlib import Path

from gpuimg.errors import NothingFitsError
from gpuimg.init.detection import Detection
from gpuimg.init.weigh import ApiUse
from gpuimg.matrix.gpus import Host, families
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.request import Flags, Request, parse_request, target_name
from gpuimg.matrix.resolve import Target, left_out_notes, resolve, try_resolve
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.values import numbers


@dataclass(frozen=True)
class Choice:
    name: str
    stack: Stack
    notes: tuple[str, ...]


def choose_for_project(folder: Path, detection: Detection, matrix: Matrix, flags: Flags, host: Host) -> Choice:
    if detection.tensorflow is None:
        instead = f"; it uses {detection.other_framework}" if detection.other_framework else ""
        raise NothingFitsError(
            f"The project in {folder} does not use TensorFlow{instead}. If it does, name the series with --tensorflow."
        )
    flags = replace(flags, devel=flags.devel or bool(detection.native.nvcc))
    return choose_for_series(matrix, detection.tensorflow, detection.api_use, flags, host)


def choose_for_series(matrix: Matrix, written_for: str, api_use: ApiUse, flags: Flags, host: Host) -> Choice:
    candidates = _candidates(matrix, written_for, api_use)
    if not flags.gpu and not host.cards:
        return _for_any_gpu(matrix, candidates, flags)
    request = parse_request(matrix.tables, f"tf{written_for}", flags, host)
    fitting = (try_resolve(matrix, replace(request, series=series)) for series in candidates)
    target = next(filter(None, fitting), None)
    if target is None:
        # For a series older than the matrix, the refusal of the last TensorFlow 1 says the most.
        last_1 = max((series for series in candidates if series.startswith("1.")), key=numbers, default=written_for)
        target = resolve(matrix, replace(request, series=written_for if written_for in matrix.series else last_1))
    notes, series = request.notes, target.stack.series
    if series != written_for:
        where = f"{request.gpu.name} with nvcc" if request.devel else request.gpu.name
        if request.driver and try_resolve(matrix, replace(request, driver=None)):
            where += f" with driver {request.driver}"
        notes += (f"No stack runs TensorFlow {written_for} on {where}. {series} is the nearest that suits the code.",)
    notes += (f"It builds on {target.base_image or 'no base'}, and needs driver {target.min_driver} or later.",)
    if target.stack.recompiled:
        notes += (f"{target.stack.recompiled} That makes the first build take minutes longer.",)
    if target.caveat:
        notes += (target.caveat,)
    notes += tuple(left_out_notes(matrix.tables, host, target))
    return Choice(_widest_name(matrix, request, target), target.stack, notes)


def _widest_name(matrix: Matrix, request: Request, target: Target) -> str:
    """The file is shared, so it names the card's family where all of it gets the same image."""
    for family in families(matrix.tables):
        if set(request.gpu.capabilities) <= set(family.capabilities):
            wider = try_resolve(matrix, replace(request, series=target.stack.series, gpu=family))
            if wider and (wider.stack, wider.jit) == (target.stack, target.jit):
                return wider.name
    return target.name


def _candidates(matrix: Matrix, written_for: str, api_use: ApiUse) -> list[str]:
    """The fewest missing names first, then the nearest, later before earlier.

    TensorFlow 2 code never goes to 1, whose names mean other things. TensorFlow 1 code goes to 2 last, if it can.
    """
    wanted = numbers(written_for)
    major = max(wanted[0], 1)
    missing = {series: len(api_use.missing_in(series)) for series in (*matrix.series, written_for)}

    def preference(series: str) -> tuple[object, ...]:
        version = numbers(series)
        distance = version if version >= wanted else tuple(-part for part in version)
        # A series is not preferred for having names that the original lacked too.
        lost = max(missing[series] - missing[written_for], 0)
        return version[0] != major, lost, version < wanted, distance

    def can_run_it(series: str) -> bool:
        if numbers(series)[0] == major:
            return True
        return numbers(series) > wanted and not missing[series]

    return sorted(filter(can_run_it, matrix.series), key=preference)


def _for_any_gpu(matrix: Matrix, candidates: list[str], flags: Flags) -> Choice:
    note = "No GPU was named or found, so the target names none. With --gpu, init picks a series that runs on it."
    for series in candidates:
        for stack in matrix.stacks:
            lacks_nvcc = flags.devel and (stack.image_deleted or not stack.devel_image)
            if stack.series == series and stack.is_on(flags.base) and not lacks_nvcc:
                return Choice(target_name(series, None, flags.base, flags.devel, flags.allow_jit), stack, (note,))
    raise NothingFitsError("No stack suits this code and these options. Name a GPU with --gpu to see why.")
