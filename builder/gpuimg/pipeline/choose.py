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
from gpuimg.locking.store import PROJECT_LOCK, committed_lock
from gpuimg.matrix.gpus import Host
from gpuimg.matrix.load import Matrix, load_matrix
from gpuimg.matrix.request import Flags, Request, names_gpu, parse_request
from gpuimg.matrix.resolve import Target, resolve, resolve_locked
from gpuimg.project.checkout import PROJECT_FILE, Checkout, find_project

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
    def project(self) -> Checkout | None:
        """The project in the current folder or above. It has no part in a command that names its target."""
        return find_project(Path.cwd())

    @property
    def required_project(self) -> Checkout:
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
        from gpuimg.locking.settings import read_settings

        return Indexes(read_settings())


def choose_target(selection: Selection, name: str | None, *, built: bool = False, afresh: bool = False) -> Target:
    """With no name, the project's: on the stack of its lock, unless that is to be made `afresh`."""
    flags = dataclasses.replace(selection.flags, already_built=built)
    if name is not None:
        return _resolve(selection, name, parse_request(selection.matrix.tables, name, flags, detect_host()))
    project = selection.required_project
    try:
        request = parse_request(selection.matrix.tables, project.settings.target, flags, detect_host())
    except InputError as error:
        raise InputError(f"{error}\nThe target is `target` in {project.folder / PROJECT_FILE}.") from error
    target = None if afresh or selection.lock_file else _on_committed_lock(selection, request)
    target = target or _resolve(selection, project.settings.target, request)
    return dataclasses.replace(target, project_image=project.image_name)


def announced_target(selection: Selection, name: str | None, *, built: bool = False, afresh: bool = False) -> Target:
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
    command = "gpuimg lock" if target.project_image else f"gpuimg lock tf{target.stack.series}-{target.gpu.name}"
    if selection.lock_file:
        command += " --out FILE"
    return (
        f"Warning: {selection.lock_file or PROJECT_LOCK} holds a stack with a known fault on {target.gpu.name}: "
        f"{'; '.join(target.tolerated)}. It is used all the same. To move on, run `{command}`."
    )


def is_for_written_target(selection: Selection, lock: Lock) -> bool:
    """Whether the lock serves `target` in gpuimg.yaml on some machine, whatever this one and the flags are."""
    written, matrix = selection.required_project.settings.target, selection.matrix
    for gpu in [None] if names_gpu(written) else lock.stack.tensorflow_sass or lock.stack.tensorflow_ptx:
        request = parse_request(matrix.tables, written, Flags(gpu=gpu, allow_jit=True, already_built=True), Host())
        if _try_locked(matrix, request, lock):
            return True
    return False


def _announce(selection: Selection, target: Target, typed: str) -> None:
    if target.name != typed:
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
    if request.series != stack.series or not stack.is_on(request.base):
        raise InputError(f"{selection.lock_file} locks {stack.name}, so it cannot give {name}. Change the target.")
    request = dataclasses.replace(
        request,
        base_image=request.base_image or (None if request.base_mirror else lock.base_image),
        devel=request.devel or (stack.base == "cuda" and lock.base_image == stack.devel_image),
    )
    try:
        return resolve_locked(selection.matrix, request, stack)
    except NothingFitsError as error:
        raise NothingFitsError(f"{error}\nThe stack is that of {selection.lock_file}; try without --lock.") from error


def _on_committed_lock(selection: Selection, request: Request) -> Target | None:
    from gpuimg.project.locking.freshness import why_outdated

    try:
        lock = committed_lock(selection.required_project.folder)
        # An image stays that of its lock, however the files have changed since.
        if lock is None or (not request.already_built and why_outdated(lock, selection.inputs, selection.matrix)):
            return None
    except InputError:
        return None  # the step that needs the lock, or those files, says what is wrong
    target = _try_locked(selection.matrix, request, lock)
    # On NGC the project's packages were chosen to suit those of the base.
    if target and lock.stack.base == "ngc" and not (lock.has_base(target.base_image) or request.already_built):
        return None
    return target


def _try_locked(matrix: Matrix, request: Request, lock: Lock) -> Target | None:
    if request.series == lock.stack.series and lock.stack.is_on(request.base):
        with suppress(NothingFitsError):
            return resolve_locked(matrix, request, lock.stack)
    return None
