"""Turns a target's name and the options into a target and the source of its lock.

Every command that takes a target starts with `choose`.
"""

import functools
from dataclasses import dataclass, replace
from pathlib import Path

from gpuimg.console import say
from gpuimg.errors import InputError, NothingFitsError
from gpuimg.host import detect_host
from gpuimg.locking.lock import Lock, read_lock
from gpuimg.matrix.gpus import Gpu, parse_gpu
from gpuimg.matrix.load import Matrix, load_matrix
from gpuimg.matrix.request import Flags, names_gpu, parse_request
from gpuimg.matrix.resolve import resolve
from gpuimg.pipeline.given_lock import GivenLock, resolve_on_given_lock
from gpuimg.pipeline.lock_source import LockSource
from gpuimg.pipeline.locker import Locker
from gpuimg.pipeline.stack_lock import StackLock
from gpuimg.project.config import PROJECT_FILE, Project, find_project
from gpuimg.project.project_lock import on_project_lock
from gpuimg.project.written_target import on_given_lock, project_request


@dataclass(frozen=True)
class Selection:
    """The options that choose a target and its lock. Each file that they name is read once."""

    flags: Flags
    matrix_files: tuple[Path, ...] = ()
    lock_file: Path | None = None
    trust: bool = False
    engine_choice: str = "auto"
    locked: bool = False
    wheel_file: Path | None = None

    @functools.cached_property
    def project(self) -> Project | None:
        """The project in this folder or above. A command that names its target ignores it."""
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
    def matrix(self) -> Matrix:
        return load_matrix(self.matrix_files)

    @functools.cached_property
    def given_lock(self) -> Lock:
        assert self.lock_file
        return read_lock(self.lock_file)

    @functools.cached_property
    def locker(self) -> Locker:
        return Locker(self.locked, self.wheel_file, self.engine_choice)


def choose(
    selection: Selection, name: str | None, *, already_built: bool = False, relock: bool = False
) -> LockSource:
    """Return the target, with the lock that the command uses. No name means the project's target.

    A command that uses an image which is `already_built` needs neither its base nor an up-to-date
    lock. `relock` is for `gpuimg lock`, which sets the project's present lock aside.
    """
    flags = replace(selection.flags, already_built=already_built)
    locker = selection.locker
    lock_file = selection.lock_file

    if name is None:
        project = selection.required_project
        matrix = selection.matrix
        request = project_request(project, matrix, flags)
        if lock_file:
            lock = selection.given_lock
            return on_given_lock(project, lock_file, lock, matrix, request, flags, locker)
        return on_project_lock(project, matrix, request, flags, locker, relock=relock)

    matrix = selection.matrix
    request = parse_request(matrix.tables, name, flags, detect_host())
    if lock_file:
        lock = selection.given_lock
        target = resolve_on_given_lock(lock_file, lock, matrix, request, name)
        return GivenLock(target, matrix, flags, locker, lock_file, lock)
    return StackLock(resolve(matrix, request), matrix, flags, locker)


def choose_with_trust(
    selection: Selection, name: str | None, *, already_built: bool = False, relock: bool = False
) -> LockSource:
    """Choose and announce the target of a command that acts on what a project's files ask for."""
    lock_source = choose(selection, name, already_built=already_built, relock=relock)
    if name is None:
        from gpuimg.project.trust import ensure_trusted

        project = selection.required_project
        ensure_trusted(project, project.inputs, granted=selection.trust)
        name = project.settings.target
    _announce(lock_source, name)
    return lock_source


def choose_built(selection: Selection, name: str | None) -> LockSource:
    """Choose and announce the target of a command that only moves an image or its receipts.

    Such a command does nothing that a project's files ask for, so it needs no trust in them.
    """
    lock_source = choose(selection, name, already_built=True)
    _announce(lock_source, name or lock_source.target.name)
    return lock_source


def choose_with_card(selection: Selection, name: str | None) -> tuple[LockSource, Gpu]:
    """Choose a built target, and the GPU for which to audit or simulate it.

    Here --gpu and --driver say what to judge for, and need not fit the target.
    """
    typed_gpu = selection.flags.gpu
    flags = selection.flags
    if names_gpu(name or selection.required_project.settings.target):
        flags = replace(flags, gpu=None)

    def choose_for(driver: str | None) -> LockSource:
        for_driver = replace(selection, flags=replace(flags, driver=driver))
        return choose_with_trust(for_driver, name, already_built=True)

    try:
        lock_source = choose_for(driver=None)
    except NothingFitsError:  # the question may well be whether a newer driver would do
        lock_source = choose_for(driver="any")
    # Advice on how to build the image repeats the options as they were typed.
    lock_source = replace(lock_source, flags=selection.flags)
    if typed_gpu:
        return lock_source, parse_gpu(selection.matrix.tables, typed_gpu)
    return lock_source, lock_source.target.gpu


def _announce(lock_source: LockSource, typed_name: str) -> None:
    """Tell the user the target's full name if they typed another, and what it costs them."""
    target = lock_source.target
    if target.name == f"{typed_name}-bridged":
        say(f"{typed_name} is {target.name}. {target.caveat or ''}".strip())
    elif target.name != typed_name:
        say(f"{typed_name} is {target.name} here. {' '.join(target.reasons)}")
    elif target.caveat:
        say(target.caveat)
    lock_source.warn_of_known_faults()
