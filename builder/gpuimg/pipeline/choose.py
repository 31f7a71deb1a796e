"""The first step: from a name, the flags, the host and any lock to a target."""

import dataclasses
import functools
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from gpuimg.console import say
from gpuimg.errors import InputError, NothingFitsError
from gpuimg.host import detect_host
from gpuimg.locking.lock import Lock, read_lock
from gpuimg.locking.store import PROJECT_LOCK, committed_lock, further_lock_path
from gpuimg.matrix.gpus import Host
from gpuimg.matrix.load import Matrix, load_matrix
from gpuimg.matrix.request import Flags, Request, names_gpu, parse_request
from gpuimg.matrix.resolve import Target, request_without_base, resolve, resolve_locked, try_resolve
from gpuimg.matrix.stack import Stack
from gpuimg.project.check_fingerprint import check_fingerprint
from gpuimg.project.config import PROJECT_FILE, Project, find_project

if TYPE_CHECKING:
    from gpuimg.locking.indexes import Indexes
    from gpuimg.project.inputs import Inputs


@dataclass(frozen=True)
class Selection:
    """The options that every step goes by, and what they name, each read once."""

    flags: Flags
    matrix_files: tuple[Path, ...] = ()
    lock_file: Path | None = None
    trust: bool = False
    engine_choice: str = "auto"
    locked: bool = False  # fail rather than make or change a lock
    wheel_file: Path | None = None  # the user's copy of a TensorFlow from outside PyPI

    @functools.cached_property
    def project(self) -> Project | None:
        """The project in the current folder or above. It has no part in a command that names its target."""
        return find_project(Path.cwd())

    @property
    def required_project(self) -> Project:
        if self.project is None:
            raise InputError(
                f"No target was named, and there is no {PROJECT_FILE} in this folder or above. "
                "Name a target, such as tf1.15-ampere, or run `gpuimg init` in your project."
            )
        return self.project

    @functools.cached_property
    def inputs(self) -> "Inputs":
        from gpuimg.project.inputs import read_inputs

        return read_inputs(self.required_project)

    @functools.cached_property
    def given_lock(self) -> Lock | None:
        return read_lock(self.lock_file) if self.lock_file else None

    @functools.cached_property
    def matrix(self) -> Matrix:
        return load_matrix(self.matrix_files)

    @functools.cached_property
    def indexes(self) -> "Indexes":
        from gpuimg.locking.indexes import Indexes

        return Indexes()


def choose_target(
    selection: Selection, name: str | None, *, built: bool = False, afresh: bool = False
) -> Target:
    """With no name, the project's: on the stack of its lock, unless that is to be made `afresh`."""
    flags = dataclasses.replace(selection.flags, already_built=built)
    if name is not None:
        return _resolve(
            selection, name, parse_request(selection.matrix.tables, name, flags, detect_host())
        )
    project = selection.required_project
    if not (flags.base_image or flags.base):
        flags = dataclasses.replace(flags, base_image=project.settings.base_image)
    try:
        request = parse_request(
            selection.matrix.tables, project.settings.target, flags, detect_host(), shared=True
        )
    except InputError as error:
        raise InputError(
            f"{error}\nThe target is `target` in {project.folder / PROJECT_FILE}."
        ) from error
    if selection.lock_file:
        target = _resolve(selection, project.settings.target, request)
    else:
        target = _project_target(selection, request, afresh)
    return dataclasses.replace(
        target, project_image=project.image_name, project_check=check_fingerprint(project)
    )


def target_without_base(selection: Selection, target: Target) -> Target | None:
    """What may stand in for a target on its default base."""
    request = request_without_base(selection.matrix, target.request)
    if request is None:
        return None
    if target.project_image:
        other = _project_target(selection, request, afresh=False)
    else:
        other = resolve(selection.matrix, request)
    return dataclasses.replace(
        other,
        project_image=target.project_image,
        project_check=target.project_check,
        unreachable_base=target.stack.image,
    )


def announced_target(
    selection: Selection, name: str | None, *, built: bool = False, afresh: bool = False
) -> Target:
    """For commands that act on what the project's files ask for, and so need the user's trust in them."""
    target = choose_target(selection, name, built=built, afresh=afresh)
    if name is None:
        from gpuimg.project.trust import ensure_trusted

        ensure_trusted(selection.required_project, selection.inputs, granted=selection.trust)
    _announce(selection, target, name or selection.required_project.settings.target)
    return target


def built_target(selection: Selection, name: str | None) -> Target:
    """For commands that only move an image or its receipts, which need no trust."""
    target = choose_target(selection, name, built=True)
    _announce(selection, target, name or target.name)
    return target


def lock_warning(selection: Selection, target: Target) -> str | None:
    if not target.tolerated:
        return None
    command = (
        "gpuimg lock"
        if target.project_image
        else f"gpuimg lock tf{target.stack.series}-{target.gpu.name}"
    )
    if target.project_image and selection.flags.gpu:
        command += f" --gpu {target.gpu.name}"
    if selection.lock_file:
        command += " --out FILE"
    return (
        f"Warning: {lock_name(selection, target)} holds a stack with a known fault on {target.gpu.name}: "
        f"{'; '.join(target.tolerated)}. It is used all the same. To move on, run `{command}`."
    )


def lock_name(selection: Selection, target: Target) -> str:
    return target.lock_path.name if target.lock_path else str(selection.lock_file)


def is_for_written_target(selection: Selection, stack: Stack) -> bool:
    """Whether the stack serves `target` in gpuimg.yaml on some machine, whatever this one and the flags are."""
    written, matrix = selection.required_project.settings.target, selection.matrix
    for gpu in [None] if names_gpu(written) else stack.tensorflow_sass or stack.tensorflow_ptx:
        request = parse_request(
            matrix.tables, written, Flags(gpu=gpu, allow_jit=True, already_built=True), Host()
        )
        if _try_locked(matrix, request, stack):
            return True
    return False


def _announce(selection: Selection, target: Target, typed: str) -> None:
    if target.name == f"{typed}-bridged":
        say(f"{typed} is {target.name}. {target.caveat or ''}".strip())
    elif target.name != typed:
        say(f"{typed} is {target.name} here. {' '.join(target.reasons)}")
    elif target.caveat:
        say(target.caveat)
    if warning := lock_warning(selection, target):
        say(warning)


def _resolve(selection: Selection, name: str, request: Request) -> Target:
    lock = selection.given_lock
    if lock is None:
        return resolve(selection.matrix, request)
    stack = lock.stack
    lacks_nvcc = request.devel and stack.base == "scratch" and not stack.brings_nvcc
    if request.series != stack.series or not stack.is_on(request.base) or lacks_nvcc:
        raise InputError(
            f"{selection.lock_file} locks {stack.name}, so it cannot give {name}. Change the target."
        )
    request = dataclasses.replace(
        request,
        base_image=request.base_image or (None if request.base_mirror else lock.base_image),
        devel=request.devel
        or stack.brings_nvcc
        or (stack.base == "cuda" and lock.base_image == stack.devel_image),
    )
    try:
        return resolve_locked(selection.matrix, request, stack)
    except NothingFitsError as error:
        raise NothingFitsError(
            f"{error} Drop --lock, since {selection.lock_file} fixes the stack."
        ) from error


def _project_target(selection: Selection, request: Request, afresh: bool) -> Target:
    """gpuimg.lock is for `target` as written. Another stack that a machine or a flag calls for has its own lock."""
    project = selection.required_project
    main = project.folder / PROJECT_LOCK
    if not afresh and (target := _on_committed_lock(selection, request, main)):
        return (_on_further_lock(selection, request) if target.tolerated else None) or target
    target = _resolve_as_before(selection, request, main)
    request = target.request
    stack = _on_projects_python(project, target.stack)
    path = further_lock_path(project.folder, stack)
    if not afresh and (on_lock := _on_committed_lock(selection, request, path)):
        return on_lock
    if _is_as_written(selection, request, stack) and _may_replace(selection, request, main, afresh):
        path = main
    return dataclasses.replace(target, stack=stack, lock_path=path)


def _on_further_lock(selection: Selection, request: Request) -> Target | None:
    """`gpuimg lock` writes one where gpuimg.lock has a known fault on this GPU, but still serves `target`."""
    fresh = try_resolve(selection.matrix, request)
    if fresh is None:
        return None
    return _on_committed_lock(
        selection, request, further_lock_path(selection.required_project.folder, fresh.stack)
    )


def _resolve_as_before(selection: Selection, request: Request, main: Path) -> Target:
    """A project that was locked without its base, since that was out of reach, stays without it when locked again."""
    target = resolve(selection.matrix, request)
    with suppress(InputError):  # a damaged lock is being replaced
        lock = committed_lock(main) if target.base_image else None
        if lock and lock.project and lock.project.unreachable_base:
            baseless = request_without_base(selection.matrix, request)
            if baseless:
                return dataclasses.replace(
                    resolve(selection.matrix, baseless), unreachable_base=target.stack.image
                )
    return target


def _is_as_written(selection: Selection, request: Request, stack: Stack) -> bool:
    """A stack that only --gpu calls for is not, although it may run on the written GPU too."""
    written = selection.required_project.settings.target
    if names_gpu(written):
        gpu = parse_request(selection.matrix.tables, written, Flags(), Host()).gpu
        own = try_resolve(selection.matrix, dataclasses.replace(request, gpu=gpu))
        if own is None or own.stack.name != stack.name:
            return False
    return is_for_written_target(selection, stack)


def _on_projects_python(project: Project, stack: Stack) -> Stack:
    wanted = project.settings.python
    if wanted and stack.recipe is None and wanted != stack.python:
        raise InputError(
            f"{PROJECT_FILE} asks for Python {wanted}, and {stack.name} comes with {stack.python}. "
            "Delete `python`, or choose a target on the cuda or scratch base."
        )
    return stack.on_python(wanted)


def _may_replace(selection: Selection, request: Request, path: Path, afresh: bool) -> bool:
    """A lock that serves other machines stays, however old it is."""
    from gpuimg.project.locking.freshness import why_outdated

    try:
        lock = committed_lock(path)
        if lock is None or not is_for_written_target(selection, lock.stack):
            return True
        if not (afresh or why_outdated(lock, selection.inputs, selection.matrix)):
            return False
    except InputError:
        return True  # the step that needs the lock, or the project's files, says what is wrong
    here = dataclasses.replace(
        request, base=None, base_image=None, allow_jit=True, already_built=True
    )
    return _try_locked(selection.matrix, here, lock.stack) is not None


def _on_committed_lock(selection: Selection, request: Request, path: Path) -> Target | None:
    from gpuimg.project.locking.freshness import why_outdated

    try:
        lock = committed_lock(path)
        # An image stays that of its lock, however the files have changed since.
        if lock is None or (
            not request.already_built and why_outdated(lock, selection.inputs, selection.matrix)
        ):
            return None
    except InputError:
        return None
    target = _try_locked(selection.matrix, request, lock.stack)
    # On NGC the project's packages were chosen to suit those of the base.
    if (
        target
        and lock.stack.base == "ngc"
        and not (lock.has_base(target.base_image) or request.already_built)
    ):
        return None
    return target and dataclasses.replace(target, lock_path=path)


def _try_locked(matrix: Matrix, request: Request, stack: Stack) -> Target | None:
    if stack.base == "scratch" and stack.brings_nvcc != request.devel:
        return None
    if request.series == stack.series and stack.is_on(request.base):
        with suppress(NothingFitsError):
            return resolve_locked(matrix, request, stack)
    return None
