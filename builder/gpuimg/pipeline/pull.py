"""Finds a target's image in a registry, and pulls it with its lock and receipts."""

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
from gpuimg.matrix.request import Flags, Request, parse_request
from gpuimg.matrix.resolve import try_resolve
from gpuimg.matrix.siblings import sibling_tags
from gpuimg.matrix.target import Target
from gpuimg.pipeline.lock_source import LockSource
from gpuimg.registry.published import PublishedImage
from gpuimg.registry.repository import Repository
from gpuimg.registry.tags import descriptive_tag, immutable_tags, target_tag


def find_published(
    lock_sources: Sequence[LockSource], repository: Repository, digest: str | None
) -> PublishedImage:
    """Return the image that these targets share. Warn if it is not of the user's own lock file."""
    first = lock_sources[0]
    if digest:
        image = _by_digest(repository, digest, [each.target for each in lock_sources])
    else:
        image = _by_target(repository, first.matrix, first.target)
    wanted = first.stored() if first.file_name else None
    if wanted and not wanted.admits(image.lock):
        say(f"Warning: {image.reference} was built from another lock than {first.file_name}.")
    return image


def published_with_lock(
    matrix: Matrix, repository: Repository, target: Target, lock: Lock
) -> PublishedImage | None:
    """Return the image that building this lock would give, unless it has failed for the target."""
    existing = set(repository.tags())
    candidates = [*_candidate_tags(matrix, target), *immutable_tags(lock, target, None)]
    for image in PublishedImage.find_each(
        repository, [tag for tag in candidates if tag in existing]
    ):
        if image and image.is_of(lock):
            if assess(target, attached_receipts(image)).failed:
                return None
            return image
    return None


def pull_image(
    engine: Engine,
    published: PublishedImage,
    receipts: Sequence[Receipt] = (),
    project_image: str | None = None,
) -> Image:
    """Pull the image, and keep its lock and these receipts in the cache.

    It pulls by digest, so that a tag which moves meanwhile cannot give another image.
    """
    image = engine.inspect(published.reference) or engine.pull(published.reference)
    if image.id not in published.ids:
        raise ServiceError(
            f"{engine.name} pulled {image.id}, which is not {published.reference}. "
            "Check its mirrors."
        )
    remember_built(published.lock)
    for attached in receipts:
        # The engine that tested the image may have known it by its other id.
        receipt = replace(attached, image_id=image.id)
        if receipt.project_check or not receipt.path.exists():
            receipt.keep(project_image)
    return image


def tags_of_image(matrix: Matrix, image: PublishedImage, target: Target) -> list[str]:
    """Return those tags of the target, and of others that share its image, which point to it."""
    existing = set(image.repository.tags())
    candidates = [
        target_tag(target),
        descriptive_tag(image.lock, target),
        *immutable_tags(image.lock, target, image.labels.get("gpuimg.builder")),
        *_candidate_tags(matrix, target),
    ]
    return [
        tag
        for tag in dict.fromkeys(candidates)
        if tag in existing and image.repository.digest(tag) == image.digest
    ]


def pullable(
    matrix: Matrix, flags: Flags, repository: Repository, host: Host, globs: Sequence[str]
) -> list[tuple[str, Target]]:
    """List the registry's tags with their targets, for --gpu, else this machine's, else any GPU."""
    tags = set(repository.tags())
    if flags.gpu or host.cards:
        gpu_suffixes = [""]
    else:
        gpu_suffixes = [f"-{gpu.name}" for gpu in families_and_parts(matrix.tables)]

    offered: dict[str, Target] = {}
    for series in matrix.series:
        for suffix in gpu_suffixes:
            request = parse_request(matrix.tables, f"tf{series}{suffix}", flags, host)
            for tag, target in _targets_on_offer(matrix, request, tags).items():
                # Of the targets that share a tag's image, the one with that very name is shown.
                if matches(target, globs) and (tag not in offered or target.name == tag):
                    offered[tag] = target
    return list(offered.items())


def _by_digest(repository: Repository, digest: str, targets: Sequence[Target]) -> PublishedImage:
    image = PublishedImage.find(repository, digest)
    if image is None:
        raise InputError(
            f"{repository.name} has no image {digest}. "
            "Give the digest that `gpuimg publish` printed."
        )
    for target in targets:
        if not _is_image_of(image, target):
            kind = "a project's image" if image.lock.project else "the image"
            raise InputError(
                f"{image.reference} is {kind} of {image.lock.stack.name}, not the one for "
                f"{target.tag}. Name the target that it was staged as, with or without -devel; "
                "a project's image takes no target."
            )
    return image


def _by_target(repository: Repository, matrix: Matrix, target: Target) -> PublishedImage:
    """Look under the target's own tag, and then under those of targets that share its image."""
    tags = set(repository.tags())
    for tag in _candidate_tags(matrix, target):
        if tag not in tags:
            continue
        image = PublishedImage.find(repository, tag)
        if image and _is_image_of(image, target):
            return image

    advice = "Build it with `gpuimg build`."
    if not target.project_image:
        on_offer = _targets_on_offer(matrix, Request(target.stack.series, target.gpu), tags)
        names = [other.name for other in on_offer.values() if other.stack != target.stack]
        if names:
            advice = f"It has {', '.join(names)} for this GPU."
    state = "has no image for" if tags else "is empty or does not exist, so it has no"
    raise NothingFitsError(f"{repository.name} {state} {target_tag(target)}. {advice}")


def _targets_on_offer(matrix: Matrix, request: Request, tags: Set[str]) -> dict[str, Target]:
    """Return what can be pulled for a series and a GPU, on any base, by the tag that holds it."""
    bases: list[str | None] = [request.base]
    if not request.base:
        bases += [stack.base_name for stack in matrix.stacks_by_series.get(request.series, ())]

    offered: dict[str, Target] = {}
    stacks_seen = set()
    for base in dict.fromkeys(bases):
        target = try_resolve(matrix, dataclasses.replace(request, base=base, already_built=True))
        if target is None or target.stack.name in stacks_seen:
            continue
        existing = [tag for tag in _candidate_tags(matrix, target) if tag in tags]
        if existing:
            stacks_seen.add(target.stack.name)
            offered[existing[0]] = target
    return offered


def _candidate_tags(matrix: Matrix, target: Target) -> list[str]:
    """Return the target's own tag, then its family's, then those of other GPUs with its image."""
    names = [local_tag.rpartition(":")[2] for local_tag in sibling_tags(matrix, target)]
    own, *others = [target_tag(target, name) for name in names]
    of_family = [tag for tag in others if target.family in tag.split("-")]
    return [own, *of_family, *(tag for tag in others if tag not in of_family)]


def _is_image_of(image: PublishedImage, target: Target) -> bool:
    """Tell whether the image has the target's stack, and nvcc exactly if the target does."""
    lock = image.lock
    stack = target.stack
    wrong_base = stack.image if target.devel else stack.devel_image
    if stack.base == "cuda" and lock.has_base(wrong_base):
        return False
    if lock.stack.has_locked_nvcc != stack.has_locked_nvcc:
        return False
    return lock.stack.name == stack.name and bool(lock.project) == bool(target.project_image)
