"""From a lock to an image that has passed the audit and the smoke test and carries the target's tag."""

import re
from dataclasses import dataclass
from pathlib import Path

from gpuimg import __version__
from gpuimg.cache.folders import cache_root
from gpuimg.cache.writing import write_atomically
from gpuimg.checks.audit.gate import audit_for_target
from gpuimg.checks.smoke import SmokeTest
from gpuimg.console import say
from gpuimg.engine.protocol import Engine, Image
from gpuimg.engine.select import require_ability_to_build
from gpuimg.evidence.receipt import Receipt
from gpuimg.image.base import obtain_base
from gpuimg.image.built import remember_lock
from gpuimg.image.disk import check_free_space
from gpuimg.image.render import render_dockerfile
from gpuimg.image.selftest import selftest_archive
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import Lock, fingerprint
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.resolve import Target


@dataclass(frozen=True)
class Builder:
    engine: Engine
    indexes: Indexes
    matrix: Matrix
    no_cache: bool = False

    def complete(self, lock: Lock) -> Lock:
        """Gets the base, and fills in the digest that it has now."""
        if lock.pinned_base and self.engine.inspect(lock.pinned_base) is None:
            check_free_space(lock, self.engine)
        return obtain_base(lock, self.engine)

    def build(self, lock: Lock) -> Image:
        """The image that the engine still has from the same inputs, or else a new one."""
        note = self._id_note(lock)
        noted = re.fullmatch(rb"sha256:[0-9a-f]{64}", note.read_bytes()) if note.exists() else None
        if not self.no_cache and noted and (image := self.engine.inspect(noted[0].decode())):
            return image
        image = self.build_anew(lock)
        write_atomically(note, image.id)
        return image

    def build_anew(self, lock: Lock) -> Image:
        from gpuimg.image.context import offline_context

        require_ability_to_build(self.engine)
        check_free_space(lock, self.engine)
        with offline_context(lock, self.indexes) as context:
            return self.engine.build(context, no_cache=self.no_cache)

    def build_tested(self, target: Target, lock: Lock, smoke_test: SmokeTest) -> tuple[Image, Receipt]:
        say(f"Building {target.name}: {target.stack.summary}")
        remember_lock(lock)
        image = self.build(lock)
        if receipt := None if self.no_cache else smoke_test.standing_receipt(image, target):
            say(f"Nothing has changed since the test of {receipt.time:%Y-%m-%d}; `gpuimg test` runs it again")
        else:
            say(f"Auditing {target.name}")
            audit = audit_for_target(self.matrix, self.engine, image, target)
            receipt = smoke_test.run(self.engine, image, target, audit)
        if receipt.passed:
            self.engine.tag(image.id, target.tag)
        return image, receipt

    def _id_note(self, lock: Lock) -> Path:
        base = self.engine.inspect(lock.pinned_base) if lock.pinned_base else None  # a local base has no digest
        inputs = [__version__, self.engine.name, base and base.id, render_dockerfile(lock), selftest_archive(lock)]
        return cache_root() / "locks" / "built" / f"{fingerprint(inputs)}.id"
