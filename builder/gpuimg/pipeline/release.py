"""Gathers the images to publish, from an engine or from where they are staged, with receipts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gpuimg.checks.evidence.attached import attached_receipts
from gpuimg.checks.evidence.imported import KnownImage, read_imported
from gpuimg.checks.evidence.receipt import Receipt, receipts_for
from gpuimg.engine.protocol import Engine, Image
from gpuimg.locking.lock import Lock
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.target import Target
from gpuimg.pipeline.find_image import find_image, lock_of_image
from gpuimg.pipeline.lock_source import LockSource
from gpuimg.pipeline.pull import find_published
from gpuimg.registry.published import PublishedImage
from gpuimg.registry.repository import Repository


@dataclass(frozen=True)
class Release:
    """One image, and the targets that share it."""

    ids: tuple[str, ...]
    lock: Lock
    builder: str | None  # the label that tells which gpuimg built it; the first release wrote none
    targets: tuple[Target, ...]
    receipts: tuple[Receipt, ...]
    source: Engine | PublishedImage  # what has its layers


def local_releases(lock_sources: Sequence[LockSource], engine: Engine) -> list[Release]:
    """Return one release for each distinct image that these targets have in the engine."""
    images: dict[str, Image] = {}
    sharing: dict[str, list[LockSource]] = {}
    for lock_source in lock_sources:
        image = find_image(lock_source, engine, refuse_outdated=True).image
        images[image.id] = image
        sharing.setdefault(image.id, []).append(lock_source)

    releases = []
    for image in images.values():
        first = sharing[image.id][0]
        release = Release(
            ids=(image.id,),
            lock=lock_of_image(first, image),
            builder=image.labels.get("gpuimg.builder"),
            targets=tuple(lock_source.target for lock_source in sharing[image.id]),
            receipts=tuple(receipts_for(image.id, first.target.project_image)),
            source=engine,
        )
        releases.append(release)
    return releases


def staged_release(
    lock_sources: Sequence[LockSource], repository: Repository, digest: str
) -> Release:
    """Return the release of a staged image, with its attached receipts and this machine's."""
    image = find_published(lock_sources, repository, digest)
    targets = tuple(lock_source.target for lock_source in lock_sources)
    kept_here = []
    for image_id in image.ids:
        kept_here += receipts_for(image_id, targets[0].project_image)
    receipts = (*attached_receipts(image), *kept_here)
    return Release(
        image.ids, image.lock, image.labels.get("gpuimg.builder"), targets, receipts, image
    )


def import_receipts(lock_source: LockSource, image: Image, paths: Sequence[Path]) -> list[Receipt]:
    """Read the image's receipts from these files and folders, and keep them in the cache."""
    target = lock_source.target
    lock = lock_of_image(lock_source, image)
    subject = KnownImage((image.id,), lock, target, tuple(receipts_for(image.id)))
    imported = read_imported(paths, [subject], lock_source.matrix)
    for receipt in imported:
        receipt.keep(target.project_image)
    return imported


def with_imported_receipts(
    releases: Sequence[Release], paths: Sequence[Path], matrix: Matrix, *, keep: bool
) -> list[Release]:
    """Add the receipts in these files and folders to the releases that they belong to."""
    subjects = [
        KnownImage(release.ids, release.lock, release.targets[0], release.receipts)
        for release in releases
    ]
    imported = read_imported(paths, subjects, matrix)
    if keep:
        # The first release speaks for all, since a project's image is always published alone.
        for receipt in imported:
            receipt.keep(releases[0].targets[0].project_image)
    extended = []
    for release in releases:
        own = [receipt for receipt in imported if receipt.image_id in release.ids]
        extended.append(replace(release, receipts=(*release.receipts, *own)))
    return extended
