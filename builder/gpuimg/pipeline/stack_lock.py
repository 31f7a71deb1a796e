"""The lock of a named target: the one that gpuimg ships, or one that it has kept in the cache."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gpuimg.console import say
from gpuimg.locking import store
from gpuimg.locking.lock import Lock
from gpuimg.matrix.resolve import request_without_base, resolve
from gpuimg.matrix.rules import known_faults
from gpuimg.pipeline.lock_source import WritableLockSource

if TYPE_CHECKING:
    from gpuimg.engine.protocol import Image


@dataclass(frozen=True)
class StackLock(WritableLockSource):
    @property
    def file_name(self) -> None:
        return None

    def stored(self) -> Lock | None:
        return store.stack_lock(self.target.stack, self.target.base_image)

    def _stored_or_new(self) -> Lock:
        return self.locker.find(self.target.stack, self.target.base_image)

    def solve(self) -> Lock:
        lock = self.locker.with_external_wheel(self.locker.solve(self.target.stack))
        return lock.on_base(self.target.base_image)

    def save(self, lock: Lock) -> Path:
        return store.cache_stack_lock(lock)

    def has_fixed_base(self) -> bool:
        # The shipped locks pin no base, so a digest means that an earlier build has used it.
        lock = self.stored()
        return lock is not None and lock.base_digest is not None

    def without_base(self) -> "StackLock | None":
        request = request_without_base(self.matrix, self.target.request)
        if request is None:
            return None
        return replace(self, target=resolve(self.matrix, request))

    def warn_if_outdated(self, tag: str, image: "Image", built_from: Lock | None) -> None:
        if built_from is None:
            return
        capabilities = self.target.gpu.capabilities
        for fault in known_faults(self.matrix.tables, built_from.stack.build, capabilities):
            say(
                f"Warning: {tag} has a known fault: {fault.reason}. "
                f"`{self.build_command()}` updates it."
            )
