"""Removes a sweep's images and downloads as it goes, so that it needs disk for only two stacks."""

import shutil
from collections.abc import Iterable

from gpuimg.cache.folders import cache_root, sole_use_if_free
from gpuimg.console import say
from gpuimg.engine.image_cleanup import prune_build_cache, remove_image
from gpuimg.engine.protocol import Engine, Image
from gpuimg.errors import ServiceError
from gpuimg.locking.fetch import cached_path
from gpuimg.locking.lock import Lock, Package
from gpuimg.matrix.target import Target


class SweepCleanup:
    """Tracks what the sweep has put on the machine. Earlier images and downloads stay."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._packages: set[Package] = set()  # those that the sweep has downloaded
        self._images: list[str] = []  # the current stack's image and its base
        self._older_images: list[str] = []
        self._replaced: Image | None = None  # what had the current target's tag before

    def before_build(self, target: Target, lock: Lock) -> None:
        """Remove the downloads that this stack does not need, and note what it will add."""
        self._remove_packages(self._packages - set(lock.layers.packages))
        for package in lock.layers.packages:
            if not cached_path(package).exists():
                self._packages.add(package)
        self._replaced = self._engine.inspect(target.tag)
        self._older_images += self._images
        self._images = []
        if lock.pinned_base and not self._engine.inspect(lock.pinned_base):
            self._images.append(lock.pinned_base)

    def after_build(self, target: Target, image: Image, *, tagged: bool) -> None:
        """Note the new image, and remove the last stack's, whose CUDA layer it could share."""
        if self._replaced is None:
            self._images.insert(0, target.tag if tagged else image.id)
        elif not tagged and image.id != self._replaced.id:
            self._images.insert(0, image.id)
        self._remove_older_images()
        self._remove_build_caches()

    def __enter__(self) -> "SweepCleanup":
        return self

    def __exit__(self, interruption: object, *_: object) -> None:
        """Remove the rest. A sweep that was cut short keeps its last downloads and GPU code."""
        self._older_images += self._images
        self._remove_older_images()
        if not interruption:
            self._remove_build_caches()
            self._remove_packages(set(self._packages))

    def _remove_older_images(self) -> None:
        for reference in self._older_images:
            remove_image(self._engine, reference)
        self._older_images = []

    def _remove_build_caches(self) -> None:
        """Remove what builds have cached: Podman's GPU code here, and all of Docker's below."""
        with sole_use_if_free() as is_alone:
            if is_alone:  # or another build may be reading it
                for path in list((cache_root() / "compiled").rglob("*.cubin")):
                    path.unlink()
        try:
            prune_build_cache(self._engine)
        except ServiceError as error:  # the results must not be lost over it
            say(f"{error}\nRun `gpuimg cache prune` later to free that space.")

    def _remove_packages(self, packages: Iterable[Package]) -> None:
        with sole_use_if_free() as is_alone:
            if not is_alone:
                return  # another command may be building from them
            for package in packages:
                if cached_path(package).exists():  # an unfinished download is kept, to be resumed
                    shutil.rmtree(cached_path(package).parent)
                self._packages.remove(package)
