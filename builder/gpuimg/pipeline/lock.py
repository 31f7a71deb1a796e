"""The second step: the lock that a target is built from.

A project's lock is solved again only when the project's files change, or on `gpuimg lock`.
"""

import functools
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gpuimg.console import printable, say
from gpuimg.errors import InputError
from gpuimg.locking import store
from gpuimg.locking.lock import Lock, Package
from gpuimg.locking.store import PROJECT_LOCK
from gpuimg.matrix.resolve import Target
from gpuimg.matrix.stack import Stack
from gpuimg.pipeline.choose import Selection, lock_name
from gpuimg.project.config import PROJECT_FILE
from gpuimg.project.locking.addresses import sources_in

if TYPE_CHECKING:
    from gpuimg.image.builder import Builder


def stored_lock(selection: Selection, target: Target) -> Lock | None:
    """The target's lock, if there is one. Nothing is solved or written."""
    if selection.given_lock:
        return selection.given_lock.on_base(target.base_image)
    if target.lock_path is None:
        return store.stack_lock(target.stack, target.base_image)
    committed = store.committed_lock(target.lock_path)
    return committed.on_base(target.base_image) if committed and target.from_lock else None


def find_lock(selection: Selection, target: Target) -> Lock:
    """The stored lock, or else a new one."""
    lock = _stored_or_new(selection, target)
    if selection.wheel_file:
        from gpuimg.locking.external_wheel import wheel_from_file

        if wheel_from_file(target.stack, selection.wheel_file) not in lock.layers.tensorflow:
            raise InputError(
                f"The lock holds another wheel than {selection.wheel_file}. "
                "Drop --wheel, or give it to `gpuimg lock` to change the lock."
            )
    return lock


def _stored_or_new(selection: Selection, target: Target) -> Lock:
    if selection.given_lock and selection.given_lock.lacks_tensorflow:
        raise InputError(
            f"{selection.lock_file} has no TensorFlow yet. Run `gpuimg lock {target.name} --out FILE`."
        )
    if selection.given_lock:
        if target.project_image:
            selection.indexes.add_others(sources_in(selection.inputs))
        return selection.given_lock.on_base(target.base_image)
    if target.lock_path is None:
        return find_stack_lock(selection, target.stack, target.base_image)
    committed, name = store.committed_lock(target.lock_path), target.lock_path.name
    if committed and target.from_lock:
        selection.indexes.add_others(sources_in(selection.inputs))
        return _on_wanted_base(selection, target, committed)
    if committed:
        state = f"{name} is out of date: {_why_replaced(selection, committed)}"
    elif name == PROJECT_LOCK:
        state = f"The project has no {name}"
    else:
        state = f"The project has no lock for {target.stack.name}, which this machine or these options call for"
    _refuse_if_locked(
        selection, state, f"Run `gpuimg lock` with the same options, and commit {name}."
    )
    if committed or name != PROJECT_LOCK:
        say(state)
    lock = solve_lock(selection, target)
    say(f"Wrote {save_lock(target, lock)}")
    return lock


def _keeping_layer_of(earlier: Lock, lock: Lock) -> Lock:
    """Where packages were only added, they get a layer of their own, and the engine reuses that of the rest."""
    kept, packages = earlier.layers.project, lock.layers.project
    if not kept or not set(kept) <= set(packages):
        return lock
    added = tuple(package for package in packages if package not in kept)
    return replace(lock, layers=replace(lock.layers, project=kept, added=added))


def find_stack_lock(
    selection: Selection, stack: Stack, base_image: str | None, *, whole: bool = True
) -> Lock:
    """One that need not be `whole` may still lack a TensorFlow from outside PyPI."""
    lock = store.stack_lock(stack, base_image)
    if lock is None:
        from gpuimg.locking.solve_stack import solve_stack

        _refuse_if_locked(
            selection, f"There is no lock for this row of {stack.name}", "Give one with --lock."
        )
        lock = solve_stack(stack, selection.indexes)
        store.keep(lock)
    if whole and lock.lacks_tensorflow:
        _refuse_if_locked(
            selection, f"The lock of {stack.name} has no TensorFlow yet", "Run `gpuimg lock`."
        )
        lock = _with_outside_wheel(selection, lock)
        say(f"Locked {lock.layers.tensorflow[-1].file} by its SHA-256 in {store.keep(lock)}")
    return lock.on_base(base_image)


def _with_outside_wheel(selection: Selection, lock: Lock) -> Lock:
    from gpuimg.locking.external_wheel import wheel_from_file, wheel_from_index

    if selection.wheel_file:
        return lock.with_tensorflow(wheel_from_file(lock.stack, selection.wheel_file))
    return (
        lock.with_tensorflow(wheel_from_index(lock.stack, selection.indexes))
        if lock.lacks_tensorflow
        else lock
    )


def _outside_wheel_of(lock: Lock, stack: Stack) -> Package | None:
    """A project keeps its wheel, which may be one that no index has."""
    if stack.needs_outside_wheel and stack.recipe and lock.stack.recipe == stack.recipe:
        own = (
            "other",
            stack.recipe.index,
        )  # the lock came with the repository, and may name any address
        return next(
            (
                package
                for package in lock.layers.tensorflow
                if (package.index, package.origin) == own
            ),
            None,
        )
    return None


def solve_lock(selection: Selection, target: Target) -> Lock:
    """Afresh: a project's packages on its stack's lock, or else the stack's own."""
    from gpuimg.project.locking.solve_project import solve_project

    assert not target.from_lock, (
        "solving may run packages' code, so its recipe must not come from a repository"
    )
    if target.lock_path is None:
        from gpuimg.locking.solve_stack import solve_stack

        return _with_outside_wheel(selection, solve_stack(target.stack, selection.indexes)).on_base(
            target.base_image
        )
    if selection.inputs.settings.apt and target.stack.base == "scratch":
        raise InputError(
            f"{PROJECT_FILE} lists `apt` packages, and {target.name} has no apt. "
            "List their conda-forge names under `system`, or choose a target on a cuda or ngc base."
        )
    system = selection.matrix.tables.system
    assert system is not None, "the shipped matrix has one"
    selection.indexes.add_others(sources_in(selection.inputs))
    builder = functools.cache(lambda: _open_builder(selection))
    beneath = find_stack_lock(selection, target.stack, target.base_image, whole=False)
    earlier = None
    with suppress(InputError):  # a damaged lock is being replaced
        earlier = store.committed_lock(target.lock_path)
    if earlier and (wheel := _outside_wheel_of(earlier, target.stack)):
        beneath = beneath.with_tensorflow(wheel)
    beneath = _with_outside_wheel(selection, beneath)
    lock = solve_project(beneath, selection.inputs, system, selection.indexes, builder)
    if target.unreachable_base and lock.project:
        part = replace(lock.project, unreachable_base=target.unreachable_base)
        lock = replace(lock, version=3, project=part)  # the first with that field
    _say_what_differs(lock)
    return _keeping_layer_of(earlier, lock) if earlier else lock


def _open_builder(selection: Selection) -> "Builder":
    from gpuimg.image.builder import open_builder

    return open_builder(selection.engine_choice, selection.indexes)


def save_lock(target: Target, lock: Lock) -> Path:
    """Where later builds find it."""
    return store.commit(target.lock_path, lock) if target.lock_path else store.keep(lock)


def pinned_lock(selection: Selection, target: Target, lock: Lock, builder: "Builder") -> Lock:
    """Gets the base. A lock that had no digest for it is stored with the one that it has now."""
    pinned = builder.complete(lock)
    if pinned == lock or selection.lock_file:
        return pinned
    if target.lock_path:
        if store.committed_lock(target.lock_path) != lock:
            return pinned  # a flag has named the base, so the project's lock stays as it is
        state = f"{target.lock_path.name} does not pin its base"
        _refuse_if_locked(selection, state, "Build without it once, and commit.")
    say(f"Pinned the base to {pinned.base_digest} in {save_lock(target, pinned)}")
    return pinned


def _why_replaced(selection: Selection, committed: Lock) -> str:
    from gpuimg.project.locking.freshness import why_outdated

    if reason := why_outdated(committed, selection.inputs, selection.matrix):
        return reason
    return f"it is for {committed.stack.name}, and `target` is {selection.required_project.settings.target}"


def _on_wanted_base(selection: Selection, target: Target, committed: Lock) -> Lock:
    lock = committed.on_base(target.base_image)
    if committed.base_image is None:
        return lock
    if committed.has_base(target.base_image):
        # A mirror that was filled by pushing may know the image by another digest, so only --locked insists on it.
        return lock.pinned_as(committed.pinned_base) if selection.locked else lock
    flags, state = selection.flags, f"{lock_name(selection, target)} is on {committed.base_image}"
    if not (flags.base_image or flags.devel):  # so the project's own target asks for the other base
        advice = "Run `gpuimg lock`, or give the options that it was made with."
        _refuse_if_locked(selection, f"{state}, not {target.base_image}", advice)
        # Only an edit of `target` leads here, whereas a lock on any other base may come from `gpuimg lock` with a flag.
        if target.devel and committed.base_image == committed.stack.image and not flags.base_mirror:
            say(f"Moved {save_lock(target, lock)} to {target.base_image}, with the same packages")
            return lock
    say(f"{state}. Its packages go on {target.base_image} this time.")
    return lock


def _refuse_if_locked(selection: Selection, state: str, advice: str) -> None:
    if selection.locked:
        raise InputError(f"{state}, and --locked forbids making or changing a lock. {advice}")


def _say_what_differs(lock: Lock) -> None:
    changes = lock.project.changes if lock.project else ()
    if changes:
        say("Changed from what was asked:")
    for change in changes:
        say(printable(f"  {change}"))
    if lock.has_unlocked_steps:
        say(
            "`apt`, `hook` and `network` are not locked: they download, and may give another image each time"
        )
