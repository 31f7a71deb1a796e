"""Builds the image of a lock."""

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
from gpuimg.locking.lock import Lock, Packages, fingerprint
from gpuimg.progress import stage


@dataclass(frozen=True)
class Builder:
    """Builds locks with one engine, from packages that it downloads from these indexes."""

    engine: Engine
    indexes: Indexes
    no_cache: bool = False
    source: str | None = None  # the repository that the image names as its own

    def complete(self, lock: Lock) -> Lock:
        """Get the lock's base, and return the lock with the digest that the base has now."""
        if lock.pinned_base and self.engine.inspect(lock.pinned_base) is None:
            check_free_space(lock, self.engine)
        return obtain_base(lock, self.engine)

    def build(self, lock: Lock, *, needed_next: Packages = ()) -> Image:
        """Return the image that the engine still has from the same inputs, or else build one."""
        id_file = self._id_file(lock)
        if not self.no_cache:
            earlier = self._image_named_in(id_file)
            if earlier:
                return earlier
        image = self.build_anew(lock, needed_next=needed_next)
        write_atomically(id_file, image.id)
        return image

    def build_anew(self, lock: Lock, *, needed_next: Packages = ()) -> Image:
        """Have the engine build the lock, even if an earlier build gave an image.

        The network is idle meanwhile, so it downloads the tools that are `needed_next`.
        """
        from gpuimg.image.context import offline_context
        from gpuimg.locking.fetch import fetching_ahead

        check_free_space(lock, self.engine)
        with (
            offline_context(lock, self.indexes, self.source) as context,
            fetching_ahead(needed_next),
            stage("Building the image"),
        ):
            return self.engine.build(context, no_cache=self.no_cache)

    def _id_file(self, lock: Lock) -> Path:
        """Return the cache's file for the id of the image that these inputs gave."""
        # The base counts by its id, since a local one has no digest.
        base = self.engine.inspect(lock.pinned_base) if lock.pinned_base else None
        base_id = base.id if base else None
        # The Dockerfile's labels hold the hashes of the lock and of all that gpuimg adds to it.
        inputs = [self.engine.name, base_id, render_dockerfile(lock, source=self.source)]
        return cache_root() / "locks" / "built" / f"{fingerprint(inputs)}.id"

    def _image_named_in(self, id_file: Path) -> Image | None:
        if not id_file.exists():
            return None
        image_id = id_file.read_bytes()
        if not re.fullmatch(rb"sha256:[0-9a-f]{64}", image_id):
            return None
        return self.engine.inspect(image_id.decode())


def open_builder(
    engine_choice: str, indexes: Indexes, *, no_cache: bool = False, source: str | None = None
) -> Builder:
    """Return a builder. Refuse an engine that cannot build, before any base is pulled."""
    engine = open_engine(engine_choice)
    require_ability_to_build(engine)
    return Builder(engine, indexes, no_cache, source)
