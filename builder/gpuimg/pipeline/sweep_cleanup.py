"""Lets a sweep run on a disk that holds only two stacks."""

import shutil
from collections.abc import Iterable

from gpuimg.cache.folders import sole_use_if_free
from gpuimg.console import say
from gpuimg.engine.image_cleanup import prune_build_cache, remove_image
from gpuimg.engine.protocol import Engine, Image
from gpuimg.errors import ServiceError
from gpuimg.locking.fetch import cached_path
from gpuimg.locking.lock import Lock, Package
from gpuimg.matrix.resolve import Target


class SweepCleanup:
    """What the sweep brought onto the machine. Whatever was there before it stays."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._packages: set[Package] = set()
        self._images: list[str] = []
        self._older_images: list[str] = []
        self._replaced: Image | None = None

    def before_build(self, target: Target, lock: Lock) -> None:
        self._remove_packages(self._packages - set(lock.layers.packages))
        self._packages |= {
            package for package in lock.layers.packages if not cached_path(package).exists()
        }
        self._replaced = self._engine.inspect(target.tag)
        self._older_images += self._images
        self._images = (
            [lock.pinned_base]
            if lock.pinned_base and not self._engine.inspect(lock.pinned_base)
            else []
        )

    def after_build(self, target: Target, image: Image, *, tagged: bool) -> None:
        """The last stack's image goes only now, so that this one could share its CUDA layer."""
        if self._replaced is None:
            self._images.insert(0, target.tag if tagged else image.id)
        elif not tagged and image.id != self._replaced.id:
            self._images.insert(0, image.id)
        self._remove_older_images()

    def __enter__(self) -> "SweepCleanup":
        return self

    def __exit__(self, interruption: object, *_: object) -> None:
        """A sweep that was cut short keeps its last downloads, for the run that resumes it."""
        self._older_images += self._images
        self._remove_older_images()
        if not interruption:
            self._remove_packages(set(self._packages))

    def _remove_older_images(self) -> None:
        for reference in self._older_images:
            remove_image(self._engine, reference)
        self._older_images = []
        try:
            prune_build_cache(self._engine)
        except ServiceError as error:  # the results must not be lost over it
            say(f"{error}\nRun `gpuimg cache prune` later to free that space.")

    def _remove_packages(self, packages: Iterable[Package]) -> None:
        with sole_use_if_free() as is_alone:
            for package in packages if is_alone else ():
                if cached_path(package).exists():  # an unfinished download is kept, to be resumed
                    shutil.rmtree(cached_path(package).parent)
                self._packages.remove(package)
