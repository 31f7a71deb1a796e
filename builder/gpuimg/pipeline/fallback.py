"""The way on when a target's default base image cannot be pulled: the same series with no base image.

It is only for a base that nobody chose. A named base, a lock and a release mean that very image.
"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gpuimg.cache.folders import cache_root
from gpuimg.cache.writing import write_atomically
from gpuimg.console import printable, say, say_detail
from gpuimg.engine.protocol import Engine
from gpuimg.errors import ServiceError
from gpuimg.locking import store
from gpuimg.locking.lock import fingerprint
from gpuimg.matrix.resolve import Target
from gpuimg.pipeline.choose import Selection, target_without_base
from gpuimg.pipeline.find_image import has_image
from gpuimg.pipeline.lock import stored_lock

if TYPE_CHECKING:
    from gpuimg.registry.repository import Repository

ANSWER_SECONDS = 15  # for the base's registry to begin sending it


def target_within_reach(
    selection: Selection,
    target: Target,
    engine: Engine,
    *,
    ask_again: bool = False,
    prebuilt: "Repository | None" = None,
) -> Target:
    """The target to build: this one, or the one with no base if its base is out of reach."""
    base = target.base_image
    if base is None or selection.locked or engine.inspect(base) or _has_own_lock(selection, target):
        return target
    other = target_without_base(selection, target)
    if other is None or (prebuilt and _is_published(selection, target, prebuilt)):
        return target
    way_back = f"`--base {target.stack.base}` insists on it"
    if not ask_again and _note_on(base).exists() and has_image(selection, other, engine):
        say(
            f"{base} was out of reach before, so this is {other.name}, with no base image; {way_back}."
        )
        return other
    try:
        engine.try_pull(base, ANSWER_SECONDS)
    except ServiceError as error:
        say_detail(printable(str(error)))
        say(f"{base} is out of reach, so this builds {other.name}, with no base image; {way_back}.")
        write_atomically(_note_on(base), f"{base}\n")
        return other
    _note_on(base).unlink(missing_ok=True)
    return target


def first_target_of_project(selection: Selection, target: Target) -> Target:
    """For commands that lock a project before any build. It opens an engine only if there is a base to ask for."""
    from gpuimg.engine.select import open_engine

    if target.base_image is None or target.request.base or _has_own_lock(selection, target):
        return target
    return target_within_reach(selection, target, open_engine(selection.engine_choice))


def _has_own_lock(selection: Selection, target: Target) -> bool:
    """A project's, or one in which an earlier build pinned the base. The shipped locks pin none."""
    if target.lock_path:
        return target.lock_path.exists() or target.lock_path.with_name(store.PROJECT_LOCK).exists()
    lock = stored_lock(selection, target)
    return bool(lock and lock.base_digest)


def _is_published(selection: Selection, target: Target, repository: "Repository") -> bool:
    """A published image brings its base with it."""
    from gpuimg.pipeline.pull import published_with_lock

    with suppress(ServiceError):
        lock = stored_lock(selection, target)
        return bool(lock and published_with_lock(selection.matrix, repository, target, lock))
    return False


def _note_on(base: str) -> Path:
    """While this file exists, a build with nothing to do does not wait for that base again."""
    return cache_root() / "metadata" / f"unreachable-{fingerprint(base)}"
