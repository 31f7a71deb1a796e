"""Chooses the target for a project: of the code's own series if a stack serves that on the GPU."""

import functools
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from gpuimg.errors import InputError, NothingFitsError
from gpuimg.locking.lock import Compat
from gpuimg.matrix.devel import has_devel_flavour
from gpuimg.matrix.explain import lost_features
from gpuimg.matrix.gpus import Host, families
from gpuimg.matrix.host_cards import left_out_notes
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.request import Flags, Request, parse_request, target_name
from gpuimg.matrix.resolve import resolve, try_resolve
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.tables import Oldest
from gpuimg.matrix.target import Target
from gpuimg.matrix.values import at_least, numbers
from gpuimg.project.init.api import LAST_WITH_KERAS_2
from gpuimg.project.init.api_use import ApiUse
from gpuimg.project.init.declarations import VERSIONS
from gpuimg.project.init.detection import Detection
from gpuimg.project.package_tables import pythons_of

_PYTHONS = VERSIONS["python"]
_COMPAT_NOTES = {
    "keras2": "With `compat: keras2`, `keras` and `tf.keras` are Keras 2, as the code expects.",
    "tf1": (
        "With `compat: tf1`, `import tensorflow` gives its TensorFlow 1 interface, "
        "which has no contrib."
    ),
}


@dataclass(frozen=True)
class ProposedTarget:
    """Holds the target that `init` writes, and what it tells the user about it."""

    name: str
    stack: Stack
    notes: tuple[str, ...]
    compat: Compat | None = None
    python: str | None = None  # in place of the stack's own
    oldest: Oldest | None = None  # with `compat`, what it runs with in place of the stack's own


def choose_for_project(
    folder: Path,
    detection: Detection,
    matrix: Matrix,
    flags: Flags,
    host: Host,
    *,
    wants_compat: bool = False,
) -> ProposedTarget:
    """Choose the target for a repository. Refuse one that does not use TensorFlow."""
    if detection.tensorflow is None:
        instead = f"; it uses {detection.other_framework}" if detection.other_framework else ""
        raise NothingFitsError(
            f"The project in {folder} does not use TensorFlow{instead}. "
            "If it does, name the series with --tensorflow."
        )
    choose = functools.partial(_choose, matrix, detection, host=host, wants_compat=wants_compat)
    choice = choose(flags)
    if flags.devel or not detection.native.nvcc:
        return choice
    # The code may do without its CUDA sources, but not without its TensorFlow.
    with suppress(NothingFitsError):
        with_nvcc = choose(replace(flags, devel=True))
        if with_nvcc.stack.series == choice.stack.series:
            return with_nvcc
    note = "No such image has nvcc, so the project's CUDA sources cannot be compiled in it."
    return replace(choice, notes=(*choice.notes, note))


def _choose(
    matrix: Matrix, detection: Detection, flags: Flags, *, host: Host, wants_compat: bool
) -> ProposedTarget:
    """Choose the target that best runs the code on the named or the host's GPU."""
    written_for, api_use = str(detection.tensorflow), detection.api_use
    candidates = _candidate_series(matrix, written_for, api_use)
    if wants_compat:
        candidates = _series_with_compat(matrix, written_for, candidates)
    if not flags.gpu and not host.cards:
        return _for_any_gpu(matrix, detection, candidates, flags)
    request = parse_request(matrix.tables, f"tf{written_for}", flags, host)
    targets = _fitting_targets(matrix, request, candidates)
    if not targets:
        # resolve's refusal says why nothing fits.
        series = _series_to_explain(written_for, candidates)
        target = resolve(matrix, replace(request, series=series))
    elif compat_for(written_for, targets[0].stack.series):
        target = min(targets, key=lambda one: _compat_rank(matrix, written_for, api_use, one.stack))
    else:
        target = targets[0]

    notes = _notes(matrix, written_for, request, target, host, is_by_choice=wants_compat)
    target = _for_whole_family(matrix, request, target)
    name = target.name
    if request.base is None:  # the file also serves machines whose cards need no bridge
        name = name.replace("-bridged", "")
    elif request.base == "scratch" and "-bridged" not in name:  # or which would take a base
        name = target_name(target.stack.series, target.gpu, "scratch", target.devel, target.jit)
    return _proposal(matrix, detection, name, target.stack, notes)


def _proposal(
    matrix: Matrix, detection: Detection, name: str, stack: Stack, notes: tuple[str, ...]
) -> ProposedTarget:
    """Return the proposal, on the Python that is nearest to those that the project states."""
    compat = compat_for(str(detection.tensorflow), stack.series)
    oldest = _oldest(matrix, stack) if compat else None
    usual = oldest.python if oldest else stack.python

    def distance(python: str) -> tuple[int, int]:
        steps = [abs(_PYTHONS.index(python) - _PYTHONS.index(one)) for one in detection.pythons]
        return min(steps), abs(_PYTHONS.index(python) - _PYTHONS.index(usual))

    python = min(pythons_of(stack), key=distance)
    if python not in detection.pythons:
        note = f"The project states another Python. {python} is the nearest that this image has."
        notes += (note,)
    written = python if oldest or python != stack.python else None
    return ProposedTarget(name, stack.on_python(python), notes, compat, written, oldest)


def _series_with_compat(matrix: Matrix, written_for: str, candidates: list[str]) -> list[str]:
    """Return the candidates that run the code with `compat`, and are too new for any bridge."""
    bridged = [stack.series for stack in matrix.stacks if stack.provides.translates_calls]
    newest_bridged = max(map(numbers, bridged), default=())
    later = [
        series
        for series in candidates
        if compat_for(written_for, series) and numbers(series) > newest_bridged
    ]
    if not later:
        raise InputError(
            f"Code for TensorFlow {written_for} needs no old names on any later series. "
            "Leave --compat out."
        )
    return later


def _series_to_explain(written_for: str, candidates: list[str]) -> str:
    """Return the series whose refusal says the most: the code's own, else the last TensorFlow 1."""
    if written_for in candidates:
        return written_for
    version_1 = [series for series in candidates if series.startswith("1.")]
    return max(version_1, key=numbers, default=candidates[-1])


def _notes(
    matrix: Matrix,
    written_for: str,
    request: Request,
    target: Target,
    host: Host,
    *,
    is_by_choice: bool,
) -> tuple[str, ...]:
    """Return what the user should know about the chosen target."""
    notes = list(request.notes)
    series = target.stack.series
    if series != written_for and not is_by_choice:
        where = f"{request.gpu.name} with nvcc" if request.devel else request.gpu.name
        if request.driver and try_resolve(matrix, replace(request, driver=None)):
            where += f" with driver {request.driver}"
        notes.append(
            f"No image runs TensorFlow {written_for} on {where}. "
            f"{series} is the nearest that suits the code."
        )
    if compat := compat_for(written_for, series):
        notes.append(_COMPAT_NOTES[compat])
    base = f"the base image {target.base_image}" if target.base_image else "no base image"
    notes.append(f"It needs {base}, and driver {target.min_driver} or later.")
    notes += target.stack.notices.values()
    if target.stack.recompiled:
        notes.append("The first build takes minutes longer, since it compiles GPU code.")
    notes += lost_features(matrix.tables, target.stack, request.gpu)
    if target.caveat:
        notes.append(target.caveat)
    notes += left_out_notes(matrix.tables, host, target)
    return tuple(notes)


def _fitting_targets(matrix: Matrix, request: Request, candidates: list[str]) -> list[Target]:
    """Return the targets of those candidates that run on the GPU, the best first.

    A bridge serves the code's own series, and a later one only to spare the code `compat`.
    """
    written_for = request.series
    targets = []
    for series in candidates:
        target = try_resolve(matrix, replace(request, series=series))
        if target and (not target.stack.provides.translates_calls or at_least(series, written_for)):
            targets.append(target)

    def rank(target: Target) -> tuple[bool, bool]:
        series = target.stack.series
        needs_compat = compat_for(written_for, series) is not None
        bridges_other_series = target.stack.provides.translates_calls and series != written_for
        return needs_compat, bridges_other_series

    return sorted(targets, key=rank)


def compat_for(written_for: str, series: str) -> Compat | None:
    """Return the `compat` setting that code written for one series needs on another, if any."""
    if not at_least(written_for, "2.0") and at_least(series, "2.0"):
        return "tf1"
    if numbers(written_for) <= numbers(LAST_WITH_KERAS_2) < numbers(series):
        return "keras2"
    return None


def _oldest(matrix: Matrix, stack: Stack) -> Oldest | None:
    """Return the oldest Python and NumPy that the stack's stock wheel takes, if they are known."""
    wheels = matrix.stock_wheels if stack.recipe else ()
    return next((wheel.oldest for wheel in wheels if wheel.version == stack.tensorflow), None)


def _compat_rank(
    matrix: Matrix, written_for: str, api_use: ApiUse, stack: Stack
) -> tuple[object, ...]:
    """Rank a stack for code that needs `compat`. Lower is better.

    Old code and its packages suffer more from a new Python than from a later TensorFlow.
    """
    missing = api_use.missing_in(stack.series, compat_for(written_for, stack.series))
    oldest = _oldest(matrix, stack)
    python = oldest.python if oldest else stack.python
    return len(missing), numbers(python), numbers(stack.series)


def _for_whole_family(matrix: Matrix, request: Request, target: Target) -> Target:
    """Return the target for the card's whole family, if all of it gets the same image.

    gpuimg.yaml is shared, so it should suit other cards too.
    """
    for family in families(matrix.tables):
        if set(request.gpu.capabilities) <= set(family.capabilities):
            wider = try_resolve(matrix, replace(request, series=target.stack.series, gpu=family))
            if wider and (wider.stack, wider.jit) == (target.stack, target.jit):
                return wider
    return target


def _candidate_series(matrix: Matrix, written_for: str, api_use: ApiUse) -> list[str]:
    """Return the series that might run the code, the best first."""
    wanted = numbers(written_for)
    missing_originally = len(api_use.missing_in(written_for))

    def rank(series: str) -> tuple[object, ...]:
        needs_compat = compat_for(written_for, series) is not None
        # A series is not preferred for having names that the original lacked too.
        lost_names = max(len(api_use.missing_in(series)) - missing_originally, 0)
        version = numbers(series)
        is_earlier = version < wanted
        nearest_first = tuple(-part for part in version) if is_earlier else version
        return needs_compat, lost_names, is_earlier, nearest_first

    # TensorFlow 2 code never goes to 1, whose names mean other things.
    candidates = [series for series in matrix.series if numbers(series)[0] >= wanted[0]]
    return sorted(candidates, key=rank)


def _for_any_gpu(
    matrix: Matrix, detection: Detection, candidates: list[str], flags: Flags
) -> ProposedTarget:
    """Choose a target that names no GPU, from the first candidate that has a suitable stack."""
    note = (
        "No GPU was named or found, so the target names none. "
        "With --gpu, init picks a series that runs on it."
    )
    for series in candidates:
        for stack in matrix.stacks:
            if stack.series == series and _suits_flags(matrix, stack, flags):
                name = target_name(series, None, flags.base, flags.devel, flags.allow_jit)
                return _proposal(matrix, detection, name, stack, (note,))
    raise NothingFitsError(
        "No stack suits this code and these options. Name a GPU with --gpu to see why."
    )


def _suits_flags(matrix: Matrix, stack: Stack, flags: Flags) -> bool:
    if flags.devel and (stack.image_deleted or not has_devel_flavour(matrix.tables, stack)):
        return False
    if flags.base_image and stack.base == "scratch":
        return False
    return stack.is_on(flags.base)
