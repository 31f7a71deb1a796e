"""Takes stock of gpuimg's files and images, and removes those of the chosen kinds."""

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
from gpuimg.engine.building import build_record
from gpuimg.engine.commands import ask
from gpuimg.engine.container_cleanup import has_jobs_under_way, remove_abandoned_containers
from gpuimg.engine.embedded import installed_embedded
from gpuimg.engine.image_cleanup import build_cache_sizes, prune_build_cache, remove_image
from gpuimg.engine.images import StoredImage, stored_images
from gpuimg.engine.protocol import Engine
from gpuimg.errors import ServiceError


@dataclass(frozen=True)
class Stock:
    kind: str
    paths: Sequence[Path]
    images: Sequence[StoredImage]
    size: int
    records: int = 0  # in Docker's build cache

    @property
    def count(self) -> int:
        return len(self.paths) + len(self.images) + self.records


def take_stock(kinds: Collection[str], engines: Sequence[Engine]) -> list[Stock]:
    images = [image for engine in engines for image in stored_images(engine)]
    return [_build_cache(engines) if s.kind == "build-cache" else s for s in _stocks(kinds, images)]


def _build_cache(engines: Sequence[Engine]) -> Stock:
    sizes = [size for engine in engines for size in build_cache_sizes(engine)]
    return Stock("build-cache", (), (), sum(sizes), len(sizes))


def _stocks(kinds: Collection[str], all_images: Sequence[StoredImage]) -> Iterator[Stock]:
    for name in filter(kinds.__contains__, KINDS):
        paths = KINDS[name].paths()
        images = [image for image in all_images if name == ("images" if image.tag else "untagged")]
        image_sizes = {(image.engine.name, image.id): image.size for image in images}
        yield Stock(name, paths, images, disk_use(paths) + sum(image_sizes.values()))


@contextmanager
def _sole_use(kinds: Collection[str]) -> Iterator[None]:
    with (cache_folder() / IN_USE).open("ab") as in_use:
        if not try_lock(in_use) or (
            any(KINDS[name].mounted for name in kinds) and has_jobs_under_way()
        ):
            raise ServiceError(
                f"Another gpuimg is using {cache_root()}. Prune when it has finished."
            )
        yield


def plan_pruning(kinds: Collection[str], engines: Sequence[Engine]) -> list[Stock]:
    with _sole_use(kinds):
        stocks, abandoned = take_stock(kinds, engines), list(abandoned_folders("tmp"))
    return [
        Stock(s.kind, abandoned, (), disk_use(abandoned)) if s.kind == "temporary" else s
        for s in stocks
    ]


def prune(kinds: Collection[str], engines: Sequence[Engine]) -> tuple[list[Stock], list[str]]:
    """What went, and what would not go."""
    with _sole_use(kinds):
        stocks, removed, kept = take_stock(kinds, engines), [], []
        for engine in engines:
            remove_abandoned_containers(engine)
        for stock in stocks:
            images = [image for image in stock.images if _remove_image(image)]
            kept += [
                f"{image.tag or image.id}, which is in use"
                for image in stock.images
                if image not in images
            ]
            if stock.kind in ("untagged", "images", "build-cache"):
                for engine in engines:
                    prune_build_cache(engine)
            if stock.kind == "build-cache":
                left = _build_cache(engines)
                size, count = max(stock.size - left.size, 0), max(stock.count - left.count, 0)
                removed.append(Stock(stock.kind, (), (), size, count))
                continue
            _remove_files(stock)
            staying = [path for path in stock.paths if os.path.lexists(path)]
            kept += [f"{path}, which is in use or another user's" for path in staying]
            sizes_staying = {
                image.id: image.size for image in stock.images if image.engine.inspect(image.id)
            }
            size = stock.size - disk_use(staying) - sum(sizes_staying.values())
            removed.append(
                Stock(
                    stock.kind, [path for path in stock.paths if path not in staying], images, size
                )
            )
        return removed, kept


def _remove_image(image: StoredImage) -> bool:
    """By tag, so that an image stays for as long as the user has a tag of their own on it."""
    remove_image(image.engine, image.tag or image.id)
    if image.engine.inspect(image.id) is None:
        build_record(image.id).unlink(missing_ok=True)
    return image.engine.inspect(image.tag or image.id) is None


def _remove_files(stock: Stock) -> None:
    if stock.kind == "temporary":
        remove_abandoned_temporaries()
        return
    if stock.kind == "engine" and (embedded := installed_embedded()):
        # Without root, only Podman can remove its layers. `system reset` would take the user's networks too.
        ask(embedded, "rmi", "--all", "--force")
    for path in stock.paths:
        remove(path)
