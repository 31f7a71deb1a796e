"""Keeps gpuimg.lock in step with the project's files."""

from collections.abc import Callable

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from gpuimg.console import say
from gpuimg.errors import InputError
from gpuimg.findings import printable
from gpuimg.image.build import Builder
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import Lock, read_lock
from gpuimg.locking.store import find_lock, on_base, stored_lock
from gpuimg.matrix.resolve import Target
from gpuimg.matrix.tables import Tables
from gpuimg.project.checkout import PROJECT_FILE, PROJECT_LOCK, Checkout
from gpuimg.project.inputs import Inputs, read_inputs
from gpuimg.project.locking.addresses import address_of, is_git, origin_of
from gpuimg.project.locking.facts import TENSORFLOW, family_of
from gpuimg.project.tree import Tree


def current_lock(checkout: Checkout, target: Target) -> Lock | None:
    """gpuimg.lock, unless it is absent or out of date."""
    if not checkout.lock_path.exists():
        return None
    if Tree(checkout.folder).inside(PROJECT_LOCK) is None:
        raise InputError(f"{checkout.lock_path} is a link out of the project. Run `gpuimg lock` to replace it.")
    try:
        lock = read_lock(checkout.lock_path)
    except InputError as error:
        raise InputError(f"{error}\n`gpuimg lock` writes it anew.") from error
    if reason := _why_outdated(lock, read_inputs(checkout), target):
        say(f"{PROJECT_LOCK} is out of date: {reason}")
        return None
    return on_base(replace(lock, stack=target.stack), target.base_image)


def new_lock(
    checkout: Checkout, target: Target, tables: Tables, indexes: Indexes, builder: Callable[[], Builder]
) -> Lock:
    from gpuimg.project.locking.solve import solve_project

    inputs = read_inputs(checkout)
    if inputs.settings.apt and target.stack.base == "scratch":
        raise InputError(
            f"{PROJECT_FILE} lists `apt` packages, and {target.name} has no apt. "
            "List their conda-forge names under `system`, or choose a target on a cuda or ngc base."
        )
    assert tables.system is not None, "the shipped matrix has one"
    lock = solve_project(find_lock(target.stack, target.base_image, indexes), inputs, tables.system, indexes, builder)
    assert lock.project is not None
    if lock.project.changes:
        say("Changed from what was asked:")
    for change in lock.project.changes:
        say(printable(f"  {change}"))
    if lock.has_unlocked_steps:
        say("`apt` and `hook` are not locked: they use the network, and may give another image each time")
    return lock


def _why_outdated(lock: Lock, inputs: Inputs, target: Target) -> str | None:
    part = lock.project
    if (lock.stack.name, lock.stack.recipe) != (target.stack.name, target.stack.recipe):
        return (
            f"it is for {lock.stack.name if lock.stack.name != target.stack.name else 'another release of the stack'}"
        )
    if lock.stack.base == "ngc" and lock.base_image != target.base_image:
        return f"it was made on the packages of {lock.base_image}"
    if part is None or part.inputs != inputs.fingerprint:
        return f"{PROJECT_FILE} or the requirements have changed"
    return _why_untrusted(lock, inputs, target)


def _why_untrusted(lock: Lock, inputs: Inputs, target: Target) -> str | None:
    """Trust is given to what the project's files say, and a lock comes with the repository too."""
    assert lock.project is not None
    direct = [entry for entry in inputs.entries if entry.url and family_of(entry.name or "") != TENSORFLOW]
    named = {("other", origin_of(index)) for index in inputs.indexes}
    named |= {("git" if is_git(entry) else "url", origin_of(address_of(entry))) for entry in direct}
    sources = {(package.index, package.origin) for package in lock.layers.packages if package.origin}
    steps = set(lock.project.unlocked_apt), lock.project.unlocked_hook
    if sources - named or steps != (set(inputs.settings.apt), inputs.hook):
        return "it holds sources or steps that the project's files do not name"
    if any(family_of(canonicalize_name(package.name)) == TENSORFLOW for package in lock.layers.project):
        return "it would replace the stack's TensorFlow"
    # apt runs with this machine's network and needs no trust, so nothing beneath it may come from the repository.
    if inputs.settings.apt and lock.stack.base == "cuda":
        known = stored_lock(target.stack, target.base_image)
        if known is None or replace(lock.layers, system=(), build=(), project=()) != known.layers:
            return "its `apt` step stands on other packages than the stack's"
    return None
