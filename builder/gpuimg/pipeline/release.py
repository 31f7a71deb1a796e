"""The fourth step: gathers what is to be published, from an engine or from where it is staged, with its receipts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gpuimg.checks.evidence.attached import attached_receipts
from gpuimg.checks.evidence.imported import Subject, read_imported
from gpuimg.checks.evidence.receipt import Receipt, receipts_for
from gpuimg.engine.protocol import Engine, Image
from gpuimg.engine.select import open_engine
from gpuimg.locking.lock import Lock
from gpuimg.matrix.resolve import Target
from gpuimg.pipeline.choose import Selection
from gpuimg.pipeline.find_image import find_image, required_lock
from gpuimg.pipeline.pull import find_published
from gpuimg.registry.published import Published
from gpuimg.registry.repository import Repository


@dataclass(frozen=True)
class Release:
    """One image, and the targets that share it."""

    ids: tuple[str, ...]
    lock: Lock
    builder: str | None  # the label that tells which gpuimg built it; the first release wrote none
    targets: tuple[Target, ...]
    receipts: tuple[Receipt, ...]
    source: Engine | Published  # what has its layers


def local_releases(selection: Selection, targets: Sequence[Target]) -> list[Release]:
    engine = open_engine(selection.engine_choice)
    images = [find_image(selection, target, engine, strict=True)[1] for target in targets]
    releases = []
    for image in {image.id: image for image in images}.values():
        sharing = tuple(
            target for target, other in zip(targets, images, strict=True) if other.id == image.id
        )
        lock, builder = (
            required_lock(selection, sharing[0], image),
            image.labels.get("gpuimg.builder"),
        )
        receipts = tuple(receipts_for(image.id, sharing[0].project_image))
        releases.append(Release((image.id,), lock, builder, sharing, receipts, engine))
    return releases


def staged_release(
    selection: Selection, repository: Repository, digest: str, targets: Sequence[Target]
) -> Release:
    image = find_published(selection, repository, targets, digest)
    kept_here = [
        receipt
        for image_id in image.ids
        for receipt in receipts_for(image_id, targets[0].project_image)
    ]
    receipts = (*attached_receipts(image), *kept_here)
    return Release(
        image.ids, image.lock, image.labels.get("gpuimg.builder"), tuple(targets), receipts, image
    )


def import_receipts(
    selection: Selection, target: Target, image: Image, paths: Sequence[Path]
) -> list[Receipt]:
    subject = Subject(
        (image.id,), required_lock(selection, target, image), target, tuple(receipts_for(image.id))
    )
    imported = read_imported(paths, [subject], selection.matrix)
    for receipt in imported:
        receipt.keep(target.project_image)
    return imported


def with_imported(
    selection: Selection, releases: Sequence[Release], paths: Sequence[Path], *, keep: bool
) -> list[Release]:
    """Adds the receipts in these files and folders."""
    subjects = [
        Subject(release.ids, release.lock, release.targets[0], release.receipts)
        for release in releases
    ]
    imported = read_imported(paths, subjects, selection.matrix)
    if keep:
        for receipt in imported:
            receipt.keep(
                releases[0].targets[0].project_image
            )  # a project's image is published alone
    return [
        replace(
            release,
            receipts=(*release.receipts, *(one for one in imported if one.image_id in release.ids)),
        )
        for release in releases
    ]
