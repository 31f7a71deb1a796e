"""Chooses what will run the code on a GPU, which is often a later series than it was written for."""

from dataclasses import dataclass, replace
from pathlib import Path

from gpuimg.errors import NothingFitsError
from gpuimg.locking.lock import Compat
from gpuimg.matrix.gpus import Host, families
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.request import Flags, Request, parse_request, target_name
from gpuimg.matrix.resolve import Target, has_devel_flavour, left_out_notes, resolve, try_resolve
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.tables import Oldest
from gpuimg.matrix.values import at_least, numbers
from gpuimg.project.init.api import LAST_WITH_KERAS_2
from gpuimg.project.init.detection import Detection
from gpuimg.project.init.weigh import ApiUse

_COMPAT_NOTES = {
    "keras2": "With `compat: keras2`, `keras` and `tf.keras` are Keras 2, as the code expects.",
    "tf1": "With `compat: tf1`, `import tensorflow` gives its TensorFlow 1 interface, which has no contrib.",
}


@dataclass(frozen=True)
class Choice:
    name: str
    stack: Stack
    notes: tuple[str, ...]
    compat: Compat | None = None
    oldest: Oldest | None = None  # with `compat`, what it runs with in place of the stack's own


def choose_for_project(
    folder: Path, detection: Detection, matrix: Matrix, flags: Flags, host: Host
) -> Choice:
    if detection.tensorflow is None:
        instead = f"; it uses {detection.other_framework}" if detection.other_framework else ""
        raise NothingFitsError(
            f"The project in {folder} does not use TensorFlow{instead}. If it does, name the series with --tensorflow."
        )
    flags = replace(flags, devel=flags.devel or bool(detection.native.nvcc))
    return choose_for_series(matrix, detection.tensorflow, detection.api_use, flags, host)


def choose_for_series(
    matrix: Matrix, written_for: str, api_use: ApiUse, flags: Flags, host: Host
) -> Choice:
    candidates = _candidates(matrix, written_for, api_use)
    if not flags.gpu and not host.cards:
        return _for_any_gpu(matrix, written_for, candidates, flags)
    request = parse_request(matrix.tables, f"tf{written_for}", flags, host)
    targets = _fitting_targets(matrix, request, candidates)
    target = targets[0] if targets else None
    if target and compat_for(written_for, target.stack.series):
        # Old code and its packages suffer more from a new Python than from a later TensorFlow.
        target = min(targets, key=lambda it: _distance(matrix, written_for, api_use, it.stack))
    if target is None:
        # For a series older than the matrix, the refusal of the last TensorFlow 1 says the most.
        last_1 = max(
            (series for series in candidates if series.startswith("1.")),
            key=numbers,
            default=written_for,
        )
        target = resolve(
            matrix, replace(request, series=written_for if written_for in matrix.series else last_1)
        )
    notes, series = request.notes, target.stack.series
    if series != written_for:
        where = f"{request.gpu.name} with nvcc" if request.devel else request.gpu.name
        if request.driver and try_resolve(matrix, replace(request, driver=None)):
            where += f" with driver {request.driver}"
        notes += (
            f"No image runs TensorFlow {written_for} on {where}. {series} is the nearest that suits the code.",
        )
    compat = compat_for(written_for, series)
    oldest = _oldest(matrix, target.stack) if compat else None
    if compat:
        notes += (_COMPAT_NOTES[compat],)
    base = f"the base image {target.base_image}" if target.base_image else "no base image"
    notes += (f"It needs {base}, and driver {target.min_driver} or later.",)
    if target.stack.notices:
        notes += (*target.stack.notices.values(), "The first build takes minutes longer for that.")
    if target.caveat:
        notes += (target.caveat,)
    notes += tuple(left_out_notes(matrix.tables, host, target))
    stack = target.stack.on_python(oldest.python) if oldest else target.stack
    name = _widest_name(matrix, request, target)
    if request.base is None:  # the file also serves machines whose cards need no bridge
        name = name.removesuffix("-bridged")
    return Choice(name, stack, notes, compat, oldest)


def _fitting_targets(matrix: Matrix, request: Request, candidates: list[str]) -> list[Target]:
    """The best first. A bridge serves the code's own series, and a later one only to spare the code `compat`."""
    written_for, targets = request.series, []
    for series in candidates:
        target = try_resolve(matrix, replace(request, series=series))
        if target and (target.stack.variant != "bridged" or at_least(series, written_for)):
            targets.append(target)

    def rank(target: Target) -> tuple[bool, bool]:
        series = target.stack.series
        return compat_for(
            written_for, series
        ) is not None, target.stack.variant == "bridged" and series != written_for

    return sorted(targets, key=rank)


def compat_for(written_for: str, series: str) -> Compat | None:
    if not at_least(written_for, "2.0") and at_least(series, "2.0"):
        return "tf1"
    return (
        "keras2" if numbers(written_for) <= numbers(LAST_WITH_KERAS_2) < numbers(series) else None
    )


def _oldest(matrix: Matrix, stack: Stack) -> Oldest | None:
    wheels = (
        wheel for wheel in matrix.stock_wheels if wheel.version == stack.tensorflow and stack.recipe
    )
    return next((wheel.oldest for wheel in wheels), None)


def _distance(
    matrix: Matrix, written_for: str, api_use: ApiUse, stack: Stack
) -> tuple[object, ...]:
    missing = api_use.missing_in(stack.series, compat_for(written_for, stack.series))
    oldest = _oldest(matrix, stack)
    return len(missing), numbers(oldest.python if oldest else stack.python), numbers(stack.series)


def _widest_name(matrix: Matrix, request: Request, target: Target) -> str:
    """The file is shared, so it names the card's family where all of it gets the same image."""
    for family in families(matrix.tables):
        if set(request.gpu.capabilities) <= set(family.capabilities):
            wider = try_resolve(matrix, replace(request, series=target.stack.series, gpu=family))
            if wider and (wider.stack, wider.jit) == (target.stack, target.jit):
                return wider.name
    return target.name


def _candidates(matrix: Matrix, written_for: str, api_use: ApiUse) -> list[str]:
    """Those of the code's own kind first, then the fewest missing names, then the nearest, later before earlier.

    TensorFlow 2 code never goes to 1, whose names mean other things.
    """
    wanted = numbers(written_for)
    missing = {series: len(api_use.missing_in(series)) for series in (*matrix.series, written_for)}

    def preference(series: str) -> tuple[object, ...]:
        version = numbers(series)
        distance = version if version >= wanted else tuple(-part for part in version)
        # A series is not preferred for having names that the original lacked too.
        lost = max(missing[series] - missing[written_for], 0)
        return compat_for(written_for, series) is not None, lost, version < wanted, distance

    return sorted(
        (series for series in matrix.series if numbers(series)[0] >= wanted[0]), key=preference
    )


def _for_any_gpu(matrix: Matrix, written_for: str, candidates: list[str], flags: Flags) -> Choice:
    note = "No GPU was named or found, so the target names none. With --gpu, init picks a series that runs on it."
    for series in candidates:
        for stack in matrix.stacks:
            lacks_nvcc = flags.devel and (
                stack.image_deleted or not has_devel_flavour(matrix.tables, stack)
            )
            lacks_base = flags.base_image and stack.base == "scratch"
            if (
                stack.series == series
                and stack.is_on(flags.base)
                and not (lacks_nvcc or lacks_base)
            ):
                name = target_name(series, None, flags.base, flags.devel, flags.allow_jit)
                return Choice(name, stack, (note,), compat_for(written_for, series))
    raise NothingFitsError(
        "No stack suits this code and these options. Name a GPU with --gpu to see why."
    )
