"""Falls back to the same series with no base image, when the default base cannot be pulled.

This is only for a base that nobody chose. A named base, a lock and a release mean that very image.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from gpuimg.cache.folders import cache_root
from gpuimg.cache.writing import write_atomically
from gpuimg.console import printable, say, say_detail
from gpuimg.engine.protocol import Engine
from gpuimg.engine.transfer import is_not_in_registry
from gpuimg.errors import ServiceError
from gpuimg.locking.lock import fingerprint
from gpuimg.pipeline.find_image import has_image
from gpuimg.pipeline.lock_source import LockSource

if TYPE_CHECKING:
    from gpuimg.registry.repository import Repository

ANSWER_SECONDS = 15  # for the base's registry to begin sending it


def fall_back_if_needed(
    lock_source: LockSource,
    engine: Engine,
    *,
    retry_base: bool = False,
    prebuilt: "Repository | None" = None,
) -> LockSource:
    """Return the target to build: this one or, if its base is out of reach, the baseless one."""
    base = lock_source.target.base_image
    if base is None or lock_source.locker.locked:
        return lock_source
    if engine.inspect(base) or lock_source.has_fixed_base():
        return lock_source
    baseless = lock_source.without_base()
    if baseless is None:
        return lock_source
    if prebuilt and _is_published(lock_source, prebuilt):
        return lock_source  # a published image has its base within it

    result = f"{baseless.target.name}, with no base image"
    base_option = f"`--base {lock_source.target.stack.base}`"
    marker = _unreachable_marker(base)
    if not retry_base and marker.exists() and has_image(baseless, engine):
        say(f"{base} could not be pulled before, so this is {result}; {base_option} tries again.")
        return baseless
    try:
        engine.try_pull(base, ANSWER_SECONDS)
    except ServiceError as error:
        say_detail(printable(str(error)))
        if is_not_in_registry(error):
            say(f"{base} is not in its registry, so this builds {result}.")
        else:
            say(f"{base} is out of reach, so this builds {result}; {base_option} insists on it.")
        write_atomically(marker, f"{base}\n")
        return baseless
    marker.unlink(missing_ok=True)
    return lock_source


def fall_back_before_locking(lock_source: LockSource) -> LockSource:
    """Do the same for a command that only locks. An engine is opened only if a base is in doubt."""
    from gpuimg.engine.select import open_engine

    target = lock_source.target
    if target.base_image is None or target.request.base or lock_source.has_fixed_base():
        return lock_source
    return fall_back_if_needed(lock_source, open_engine(lock_source.locker.engine_choice))


def _is_published(lock_source: LockSource, repository: "Repository") -> bool:
    from gpuimg.pipeline.pull import published_with_lock

    try:
        lock = lock_source.stored()
        if lock is None:
            return False
        found = published_with_lock(lock_source.matrix, repository, lock_source.target, lock)
    except ServiceError:
        return False
    return found is not None


def _unreachable_marker(base: str) -> Path:
    """Return the file that spares a build with nothing to do from waiting for that base again."""
    return cache_root() / "metadata" / f"unreachable-{fingerprint(base)}"
