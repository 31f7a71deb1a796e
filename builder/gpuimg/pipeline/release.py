"""Gathers what is to be published: images of an engine, or one that is staged in the registry."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gpuimg.engine.protocol import Engine, Image
from gpuimg.errors import InputError
from gpuimg.evidence.receipt import Receipt, receipts_for
from gpuimg.image.built import lock_of
from gpuimg.locking.lock import Lock
from gpuimg.matrix.resolve import Target
from gpuimg.pipeline.publish import Release
from gpuimg.pipeline.pull import by_digest
from gpuimg.registry.repository import Repository


def required_lock(image: Image, target: Target) -> Lock:
    lock = lock_of(image)
    if lock is None:
        command = "gpuimg build" if target.project_image else f"gpuimg build {target.name}"
        raise InputError(
            f"The cache does not have the lock that {target.tag} was built from. Set GPUIMG_CACHE to the cache "
            f"that built or pulled it, or run `{command}`."
        )
    return lock


def local_releases(engine: Engine, images: Sequence[tuple[Target, Image]]) -> list[Release]:
    sharing: Mapping[str, list[Target]] = {image.id: [] for _, image in images}
    for target, image in images:
        sharing[image.id].append(target)
    locks = {image.id: required_lock(image, target) for target, image in images}
    return [
        Release((image_id,), locks[image_id], tuple(targets), tuple(receipts_for(image_id)), engine)
        for image_id, targets in sharing.items()
    ]


def staged_release(repository: Repository, digest: str, targets: Sequence[Target]) -> Release:
    image = by_digest(repository, digest, targets)
    kept_here = [receipt for image_id in image.ids for receipt in receipts_for(image_id)]
    return Release(image.ids, image.lock, tuple(targets), (*image.receipts(), *kept_here), image)


def with_receipts(release: Release, receipts: Sequence[Receipt]) -> Release:
    own = (receipt for receipt in receipts if receipt.image_id in release.ids)
    return replace(release, receipts=(*release.receipts, *own))
