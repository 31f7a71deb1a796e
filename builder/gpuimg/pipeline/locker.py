"""Finds or solves the lock of a stack, within what --locked and --wheel allow."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from gpuimg.console import say
from gpuimg.errors import InputError
from gpuimg.locking import store
from gpuimg.locking.lock import Lock
from gpuimg.matrix.stack import Stack

if TYPE_CHECKING:
    from gpuimg.locking.indexes import Indexes


@dataclass(frozen=True)
class Locker:
    locked: bool = False  # fail rather than make or change a lock
    wheel_file: Path | None = None  # the user's copy of a TensorFlow from outside PyPI
    engine_choice: str = "auto"  # some packages can be locked only by building them

    @functools.cached_property
    def indexes(self) -> "Indexes":
        """The sources of packages. Building uses the same ones, with all that locking has added."""
        from gpuimg.locking.indexes import Indexes

        return Indexes()

    def find_partial(self, stack: Stack, base_image: str | None) -> Lock:
        """Return the stack's lock, which may still lack a TensorFlow from outside PyPI."""
        return self._stored_or_solved(stack, base_image).on_base(base_image)

    def find(self, stack: Stack, base_image: str | None) -> Lock:
        """Return the stack's whole lock. Whatever had to be solved for it is kept in the cache."""
        lock = self._stored_or_solved(stack, base_image)
        if lock.lacks_tensorflow:
            self.refuse_if_locked(
                f"The lock of {stack.name} has no TensorFlow yet", "Run `gpuimg lock`."
            )
            lock = self.with_external_wheel(lock)
            path = store.cache_stack_lock(lock)
            say(f"Locked {lock.layers.tensorflow[-1].file} by its SHA-256 in {path}")
        return lock.on_base(base_image)

    def solve(self, stack: Stack) -> Lock:
        """Choose the stack's packages anew, all but a TensorFlow from outside PyPI."""
        from gpuimg.locking.solve_stack import solve_stack

        return solve_stack(stack, self.indexes)

    def with_external_wheel(self, lock: Lock) -> Lock:
        """Add the TensorFlow that --wheel names or, if the lock has none, the one on its index."""
        from gpuimg.locking.external_wheel import wheel_from_file, wheel_from_index

        if self.wheel_file:
            return lock.with_tensorflow(wheel_from_file(lock.stack, self.wheel_file))
        if lock.lacks_tensorflow:
            return lock.with_tensorflow(wheel_from_index(lock.stack, self.indexes))
        return lock

    def refuse_if_locked(self, cause: str, advice: str) -> None:
        if self.locked:
            raise InputError(f"{cause}, and --locked forbids making or changing a lock. {advice}")

    def _stored_or_solved(self, stack: Stack, base_image: str | None) -> Lock:
        lock = store.stack_lock(stack, base_image)
        if lock is None:
            self.refuse_if_locked(
                f"There is no lock for this row of {stack.name}", "Give one with --lock."
            )
            lock = self.solve(stack)
            store.cache_stack_lock(lock)
        return lock
