"""Finds a target's image in a registry, and brings it here with its lock and receipts."""

import dataclasses
from collections.abc import Sequence, Set

from msgspec.structs import replace

from gpuimg.checks.evidence.attached import attached_receipts
from gpuimg.checks.evidence.level import assess
from gpuimg.checks.evidence.receipt import Receipt
from gpuimg.console import say
from gpuimg.engine.protocol import Engine, Image
from gpuimg.errors import InputError, NothingFitsError, ServiceError
from gpuimg.locking.lock import Lock
from gpuimg.locking.store import remember_built
from gpuimg.matrix.gpus import Host, families_and_parts
from gpuimg.matrix.grid import matches
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.request import Request, parse_request
from gpuimg.matrix.resolve import Target, sibling_tags, try_resolve
from gpuimg.pipeline.choose import Selection, lock_name
from gpuimg.pipeline.lock import stored_lock
from gpuimg.registry.published import Published
from gpuimg.registry.repository import Repository
from gpuimg.registry.tags import descriptive_tag, immutable_tags, target_tag


def find_published(
    selection: Selection, repository: Repository, targets: Sequence[Target], digest: str | None
) -> Published:
    """Says so if it is of another lock than the project's, or than the one that --lock names."""
    target = targets[0]
    image = (
        _by_digest(repository, digest, targets)
        if digest
        else _by_target(repository, selection.matrix, target)
    )
    wanted = stored_lock(selection, target) if selection.lock_file or target.project_image else None
    if wanted and not wanted.admits(image.lock):
        say(
            f"Warning: {image.reference} was built from another lock than {lock_name(selection, target)}."
        )
    return image


def _by_digest(repository: Repository, digest: str, targets: Sequence[Target]) -> Published:
    image = Published.find(repository, digest)
    if image is None:
        raise InputError(
            f"{repository.name} has no image {digest}. Give the digest that `gpuimg publish` printed."
        )
    for target in targets:
        if not _serves(image, target):
            kind = "a project's image" if image.lock.project else "the image"
            raise InputError(
                f"{image.reference} is {kind} of {image.lock.stack.name}, not the one for {target.tag}. Name the "
                "target that it was staged as, with or without -devel; a project's image takes no target."
            )
    return image


def _by_target(repository: Repository, matrix: Matrix, target: Target) -> Published:
    """The target's own tag, else that of a target for another GPU that shares its image."""
    tags = set(repository.tags())
    for tag in _tags_of(matrix, target):
        if tag in tags and (image := Published.find(repository, tag)) and _serves(image, target):
            return image
    others = (
        {}
        if target.project_image
        else _on_offer(matrix, Request(target.stack.series, target.gpu), tags)
    )
    offered = [other.name for other in others.values() if other.stack != target.stack]
    advice = (
        f"It has {', '.join(offered)} for this GPU." if offered else "Build it with `gpuimg build`."
    )
    state = "has no image for" if tags else "is empty or does not exist, so it has no"
    raise NothingFitsError(f"{repository.name} {state} {target_tag(target)}. {advice}")


def tags_of_image(matrix: Matrix, image: Published, target: Target) -> list[str]:
    """Those of the tags of the target and its siblings that point to the image now."""
    existing = set(image.repository.tags())
    immutable = immutable_tags(image.lock, target, image.labels.get("gpuimg.builder"))
    tags = dict.fromkeys(
        [
            target_tag(target),
            descriptive_tag(image.lock, target),
            *immutable,
            *_tags_of(matrix, target),
        ]
    )
    return [tag for tag in tags if tag in existing and image.repository.digest(tag) == image.digest]


def published_with_lock(
    matrix: Matrix, repository: Repository, target: Target, lock: Lock
) -> Published | None:
    """The image that building this lock would give, unless it has failed for the target."""
    existing = set(repository.tags())
    tags = [
        tag
        for tag in (*_tags_of(matrix, target), *immutable_tags(lock, target, None))
        if tag in existing
    ]
    for image in Published.find_each(repository, tags):
        if image and image.is_of(lock):
            return None if assess(target, attached_receipts(image)).failed else image
    return None


def bring(
    engine: Engine,
    published: Published,
    receipts: Sequence[Receipt] = (),
    project: str | None = None,
) -> Image:
    """By digest, so that a tag that moves meanwhile cannot bring another image than the one that was shown."""
    image = engine.inspect(published.reference) or engine.pull(published.reference)
    if image.id not in published.ids:
        raise ServiceError(
            f"{engine.name} pulled {image.id}, which is not {published.reference}. Check its mirrors."
        )
    remember_built(published.lock)
    for receipt in (replace(receipt, image_id=image.id) for receipt in receipts):
        if receipt.project_check or not receipt.path.exists():
            receipt.keep(project)
    return image


def pullable(
    selection: Selection, repository: Repository, host: Host, globs: Sequence[str]
) -> list[tuple[str, Target]]:
    """Tags and their targets, for the GPU that is named or else this machine's. With neither, for any."""
    matrix, flags, tags = selection.matrix, selection.flags, set(repository.tags())
    gpus = (
        [""]
        if flags.gpu or host.cards
        else [f"-{kind.name}" for kind in families_and_parts(matrix.tables)]
    )
    offered: dict[str, Target] = {}
    for name in (f"tf{series}{gpu}" for series in matrix.series for gpu in gpus):
        for tag, target in _on_offer(
            matrix, parse_request(matrix.tables, name, flags, host), tags
        ).items():
            if matches(target, globs) and (tag not in offered or target.name == tag):
                offered[tag] = target
    return list(offered.items())


def _on_offer(matrix: Matrix, request: Request, tags: Set[str]) -> dict[str, Target]:
    """What can be pulled for a series and a GPU, on any base, by the tag that holds it."""
    offered: dict[str, tuple[str, Target]] = {}
    bases = [None, *(stack.base_name for stack in matrix.stacks_by_series.get(request.series, ()))]
    for base in [request.base] if request.base else dict.fromkeys(bases):
        target = try_resolve(matrix, dataclasses.replace(request, base=base, already_built=True))
        if target and (tag := next(filter(tags.__contains__, _tags_of(matrix, target)), None)):
            offered.setdefault(target.stack.name, (tag, target))
    return dict(offered.values())


def _tags_of(matrix: Matrix, target: Target) -> list[str]:
    """Its own, its family's, and then those of other GPUs that share the image."""
    own, *others = (
        target_tag(target, tag.rpartition(":")[2]) for tag in sibling_tags(matrix, target)
    )
    return [own, *sorted(others, key=lambda tag: target.family not in tag.split("-"))]


def _serves(image: Published, target: Target) -> bool:
    lock, stack = image.lock, target.stack
    other_flavour = stack.image if target.devel else stack.devel_image
    if stack.base == "cuda" and lock.has_base(other_flavour):
        return False
    if lock.stack.brings_nvcc != stack.brings_nvcc:
        return False
    return lock.stack.name == stack.name and bool(lock.project) == bool(target.project_image)
