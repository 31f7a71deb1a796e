"""Finds a target's image in a registry, and pulls it with its lock and receipts."""

import dataclasses
from collections.abc import Iterator, Sequence, Set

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
from gpuimg.matrix.ranking import best_stack
from gpuimg.matrix.request import Flags, Request, parse_request, target_name
from gpuimg.matrix.resolve import fitting_targets
from gpuimg.matrix.siblings import sibling_tags
from gpuimg.matrix.target import Target
from gpuimg.pipeline.licence import holds_nvidias_tensorflow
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


def as_released(lock_source: LockSource, repository: Repository) -> LockSource:
    """Return this target or, if a release has withheld it, the best published one that fits.

    A base or a lock that the user chose means that very image.
    """
    target = lock_source.target
    is_chosen = target.request.base or target.request.base_image or lock_source.file_name
    if is_chosen or not holds_nvidias_tensorflow(target.stack, target.base_image):
        return lock_source
    matrix = lock_source.matrix
    tags = set(repository.tags())
    if _under_candidate_tags(repository, matrix, target, tags):
        return lock_source
    other = next(_alternatives(repository, matrix, target, tags), None)
    if other is None:
        return lock_source
    say(
        f"{repository.name} has no {target.name}, which holds NVIDIA's own TensorFlow, "
        f"so this takes {name_to_type(matrix, other)}."
    )
    return dataclasses.replace(lock_source, target=other)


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
            for target, (tag, *_) in targets_on_offer(matrix, request, tags):
                # Of the targets that share a tag's image, the one with that very name is shown.
                if matches(target, globs) and (tag not in offered or target.name == tag):
                    offered[tag] = dataclasses.replace(target, name=name_to_type(matrix, target))
    return list(offered.items())


def targets_on_offer(
    matrix: Matrix, request: Request, tags: Set[str]
) -> Iterator[tuple[Target, list[str]]]:
    """Yield the targets that fit the request, best first, each with the tags that may hold it."""
    request = dataclasses.replace(request, already_built=True)
    for target in fitting_targets(matrix, request):
        if existing := [tag for tag in _candidate_tags(matrix, target) if tag in tags]:
            yield target, existing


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
    """Return the target's image, or raise an error that offers the others which would do."""
    tags = set(repository.tags())
    if image := _under_candidate_tags(repository, matrix, target, tags):
        return image

    advice = "Build it with `gpuimg build`."
    others = _alternatives(repository, matrix, target, tags)
    if names := [name_to_type(matrix, other) for other in others]:
        on_driver = f" on driver {target.request.driver}" if target.request.driver else ""
        advice = (
            f"It has {', '.join(names)} for this GPU{on_driver}. "
            "Pull by that name, or build this target with `gpuimg build`."
        )
    state = "has no image for" if tags else "is empty or does not exist, so it has no"
    raise NothingFitsError(f"{repository.name} {state} {target_tag(target)}. {advice}")


def _under_candidate_tags(
    repository: Repository, matrix: Matrix, target: Target, tags: Set[str]
) -> PublishedImage | None:
    """Look under the target's own tag, and then under those of targets that share its image."""
    existing = [tag for tag in _candidate_tags(matrix, target) if tag in tags]
    for image in PublishedImage.find_each(repository, existing):
        if image and _is_image_of(image, target):
            return image
    return None


def _alternatives(
    repository: Repository, matrix: Matrix, target: Target, tags: Set[str]
) -> Iterator[Target]:
    """Yield the series' targets on other stacks that `pull` would take for this GPU and driver."""
    if target.project_image:
        return
    request = dataclasses.replace(target.request, base=None, base_image=None)
    for other, _ in targets_on_offer(matrix, request, tags):
        if other.stack.name == target.stack.name:
            continue
        image = _under_candidate_tags(repository, matrix, other, tags)
        if image and not assess(other, attached_receipts(image)).failed:
            yield other


def name_to_type(matrix: Matrix, target: Target) -> str:
    """Return a name that leads to the target on its driver, where its own may lead elsewhere."""
    if target.from_lock:
        return target.name
    flags = Flags(driver=target.request.driver, already_built=True)
    stack = best_stack(matrix, parse_request(matrix.tables, target.name, flags, Host()))
    if stack and stack.name == target.stack.name:
        return target.name
    base = target.stack.base_name
    return target_name(target.stack.series, target.gpu, base, target.devel, target.jit)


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
