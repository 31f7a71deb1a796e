"""Measures gpuimg's files and images by kind, and removes those of the chosen kinds."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gpuimg.cache.folders import (
    IN_USE,
    abandoned_folders,
    cache_folder,
    cache_root,
    remove_abandoned_temporaries,
    try_lock,
)
from gpuimg.cache.kinds import KINDS, disk_use, remove
from gpuimg.engine.building import build_marker
from gpuimg.engine.commands import ask_engine
from gpuimg.engine.container_cleanup import has_jobs_under_way, remove_abandoned_containers
from gpuimg.engine.embedded import installed_embedded
from gpuimg.engine.image_cleanup import build_cache_sizes, prune_build_cache, remove_image
from gpuimg.engine.images import StoredImage, stored_images
from gpuimg.engine.protocol import Engine
from gpuimg.errors import ServiceError


@dataclass(frozen=True)
class Usage:
    """What gpuimg has stored of one kind in cache/kinds.py, or has removed of it."""

    kind: str
    size: int
    paths: Sequence[Path] = ()
    images: Sequence[StoredImage] = ()
    build_records: int = 0  # in Docker's build cache

    @property
    def count(self) -> int:
        return len(self.paths) + len(self.images) + self.build_records


@dataclass(frozen=True)
class Pruning:
    """What pruning removed, and what it could not."""

    removed: list[Usage]
    kept: list[str]  # each with the reason


def measure_usage(kinds: Collection[str], engines: Sequence[Engine]) -> list[Usage]:
    """Return what is stored of each of these kinds, in the order of KINDS."""
    images: list[StoredImage] = []
    for engine in engines:
        images += stored_images(engine)
    return [_usage_of(kind, images, engines) for kind in KINDS if kind in kinds]


def plan_pruning(kinds: Collection[str], engines: Sequence[Engine]) -> Pruning:
    """Return what `prune_kinds` would remove, and remove nothing."""
    with _exclusive_use_of_cache(kinds):
        usages = measure_usage(kinds, engines)
        abandoned = list(abandoned_folders("tmp"))
    planned = []
    for usage in usages:
        if usage.kind == "temporary":  # those of runs that are under way would stay
            planned.append(Usage(usage.kind, disk_use(abandoned), paths=abandoned))
        else:
            planned.append(usage)
    return Pruning(planned, kept=[])


def prune_kinds(kinds: Collection[str], engines: Sequence[Engine]) -> Pruning:
    """Remove all that is stored of these kinds, but for what is in use."""
    removed = []
    kept = []
    with _exclusive_use_of_cache(kinds):
        usages = measure_usage(kinds, engines)
        for engine in engines:
            remove_abandoned_containers(engine)
        for usage in usages:
            if usage.kind == "build-cache":
                removed.append(_prune_build_caches(usage, engines))
                continue
            gone = _prune_images_and_files(usage, engines)
            removed.append(gone)
            for image in usage.images:
                if image not in gone.images:
                    kept.append(f"{image.tag or image.id}, which is in use")
            gone_paths = set(gone.paths)
            for path in usage.paths:
                if path not in gone_paths:
                    kept.append(f"{path}, which is in use or another user's")
    return Pruning(removed, kept)


def _usage_of(kind: str, all_images: Sequence[StoredImage], engines: Sequence[Engine]) -> Usage:
    if kind == "build-cache":
        return _build_cache_usage(engines)
    images = []
    if kind == "images":
        images = [image for image in all_images if image.tag]
    elif kind == "untagged":
        images = [image for image in all_images if not image.tag]
    # An image with several tags counts once.
    image_sizes = {(image.engine.name, image.id): image.size for image in images}
    paths = KINDS[kind].paths()
    return Usage(kind, disk_use(paths) + sum(image_sizes.values()), paths, images)


def _build_cache_usage(engines: Sequence[Engine]) -> Usage:
    sizes = []
    for engine in engines:
        sizes += build_cache_sizes(engine)
    return Usage("build-cache", sum(sizes), build_records=len(sizes))


@contextmanager
def _exclusive_use_of_cache(kinds: Collection[str]) -> Iterator[None]:
    """Lock the cache. Refuse if another gpuimg, or its container, may be using these kinds."""
    may_be_mounted = any(KINDS[kind].mounted for kind in kinds)
    with (cache_folder() / IN_USE).open("ab") as in_use:
        if not try_lock(in_use) or (may_be_mounted and has_jobs_under_way()):
            raise ServiceError(
                f"Another gpuimg is using {cache_root()}. Prune when it has finished."
            )
        yield


def _prune_build_caches(before: Usage, engines: Sequence[Engine]) -> Usage:
    """Prune each engine's build cache, and return what went."""
    for engine in engines:
        prune_build_cache(engine)
    after = _build_cache_usage(engines)
    return Usage(
        before.kind,
        size=max(before.size - after.size, 0),
        build_records=max(before.count - after.count, 0),
    )


def _prune_images_and_files(usage: Usage, engines: Sequence[Engine]) -> Usage:
    """Remove the images and files of one kind, and return what went."""
    removed_images = []
    for image in usage.images:
        if _remove_stored_image(image):
            removed_images.append(image)
    if usage.kind in ("untagged", "images"):  # BuildKit's records would hold on to their layers
        for engine in engines:
            prune_build_cache(engine)
    _remove_files(usage)

    staying_paths = [path for path in usage.paths if os.path.lexists(path)]
    removed_paths = [path for path in usage.paths if path not in staying_paths]
    staying_sizes = {
        image.id: image.size for image in usage.images if image.engine.inspect(image.id)
    }
    freed = usage.size - disk_use(staying_paths) - sum(staying_sizes.values())
    return Usage(usage.kind, freed, removed_paths, removed_images)


def _remove_stored_image(image: StoredImage) -> bool:
    """Remove the image, and return whether that worked.

    It goes by its tag, so that it stays for as long as the user has a tag of their own on it.
    """
    reference = image.tag or image.id
    remove_image(image.engine, reference)
    if image.engine.inspect(image.id) is None:
        build_marker(image.id).unlink(missing_ok=True)
    return image.engine.inspect(reference) is None


def _remove_files(usage: Usage) -> None:
    if usage.kind == "temporary":
        remove_abandoned_temporaries()
        return
    if usage.kind == "engine":
        _empty_embedded_engine()
    for path in usage.paths:
        remove(path)


def _empty_embedded_engine() -> None:
    """Have the embedded Podman remove its layers, which without root only it can do."""
    if embedded := installed_embedded():
        # `system reset` would take the user's networks too.
        ask_engine(embedded, "rmi", "--all", "--force")
