"""From a lock to an image."""

import re
from dataclasses import dataclass
from pathlib import Path

from gpuimg.cache.folders import cache_root
from gpuimg.cache.writing import write_atomically
from gpuimg.engine.protocol import Engine, Image
from gpuimg.engine.select import open_engine, require_ability_to_build
from gpuimg.image.base import obtain_base
from gpuimg.image.disk import check_free_space
from gpuimg.image.render import render_dockerfile
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import Lock, fingerprint
from gpuimg.progress import stage


@dataclass(frozen=True)
class Builder:
    engine: Engine
    indexes: Indexes
    no_cache: bool = False
    source: str | None = None  # the repository that the image names as its own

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

        check_free_space(lock, self.engine)
        with (
            offline_context(lock, self.indexes, self.source) as context,
            stage("Building the image"),
        ):
            return self.engine.build(context, no_cache=self.no_cache)

    def _id_note(self, lock: Lock) -> Path:
        base = (
            self.engine.inspect(lock.pinned_base) if lock.pinned_base else None
        )  # a local base has no digest
        # The Dockerfile's labels hold the hashes of the lock and of all that gpuimg adds to it.
        inputs = [self.engine.name, base and base.id, render_dockerfile(lock, source=self.source)]
        return cache_root() / "locks" / "built" / f"{fingerprint(inputs)}.id"


def open_builder(
    engine_choice: str, indexes: Indexes, *, no_cache: bool = False, source: str | None = None
) -> Builder:
    """Refuses an engine that cannot build, before any base is pulled."""
    engine = open_engine(engine_choice)
    require_ability_to_build(engine)
    return Builder(engine, indexes, no_cache, source)
