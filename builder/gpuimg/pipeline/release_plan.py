"""Decides which images a release should hold, and which of those a registry still lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpuimg.console import say
from gpuimg.errors import NothingFitsError
from gpuimg.image.render import builder_digest
from gpuimg.locking.lock import Lock
from gpuimg.matrix.drivers import release_drivers
from gpuimg.matrix.gpus import Host, families_and_parts
from gpuimg.matrix.grid import cells, matches
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.request import Flags, Request
from gpuimg.matrix.resolve import fitting_targets
from gpuimg.matrix.target import Target
from gpuimg.pipeline.jobs import Job, Runners, group_into_jobs
from gpuimg.pipeline.licence import holds_nvidias_tensorflow
from gpuimg.pipeline.locker import Locker
from gpuimg.registry.published import PublishedImage
from gpuimg.registry.repository import Repository
from gpuimg.registry.tags import target_tag

_NEEDS_ALLOW_NGC = (
    "they hold NVIDIA's own TensorFlow, which takes --allow-ngc (in a workflow, GPUIMG_ALLOW_NGC)"
)
_NEEDS_ALLOW_UNTESTED = (
    "no runner has their GPU, which takes --allow-untested (in a workflow, GPUIMG_ALLOW_UNTESTED)"
)


def release_jobs(
    matrix: Matrix,
    flags: Flags,
    globs: Sequence[str],
    runners: Runners,
    *,
    allow_ngc: bool,
    allow_untested: bool,
) -> list[Job]:
    """Return the jobs of a release. Say what is withheld, and refuse if that is everything."""
    released = []
    withheld: dict[str, list[str]] = {}  # the targets' names, by reason
    for target in _wanted_targets(matrix, flags, globs):
        if holds_nvidias_tensorflow(target.stack, target.base_image) and not allow_ngc:
            withheld.setdefault(_NEEDS_ALLOW_NGC, []).append(target.name)
        elif not allow_untested and not runners.for_target(target):
            withheld.setdefault(_NEEDS_ALLOW_UNTESTED, []).append(target.name)
        else:
            released.append(target)

    if withheld:
        reasons = "\n".join(
            f"Withheld, since {reason}: {' '.join(names)}" for reason, names in withheld.items()
        )
        if not released:
            raise NothingFitsError(f"Nothing can be released.\n{reasons}")
        say(reasons)
    return group_into_jobs(released)


def _wanted_targets(matrix: Matrix, flags: Flags, globs: Sequence[str]) -> Iterator[Target]:
    """Yield a target for each image that some card would get on some driver of the release."""
    seen = set()
    for request in _requests(matrix, flags):
        for target in _targets_to_serve(matrix, request):
            # A family's own target comes first, and serves those of its cards with the same stack.
            key = (target.stack.name, target.family)
            if key not in seen and matches(target, globs):
                seen.add(key)
                yield target


def _requests(matrix: Matrix, flags: Flags) -> Iterator[Request]:
    """Yield each series on each GPU, with no driver and on each branch. The flags narrow these."""
    gpu_names = [gpu.name for gpu in families_and_parts(matrix.tables)]
    if flags.gpu:
        gpu_names = [flags.gpu]
    for gpu_name in gpu_names:
        for request in cells(matrix, replace(flags, gpu=gpu_name), Host()):
            yield request
            if flags.driver is None:
                for branch in release_drivers(matrix.tables, request.gpu.capabilities):
                    yield replace(request, driver=branch)


def _targets_to_serve(matrix: Matrix, request: Request) -> Iterator[Target]:
    """Yield the best target that anyone may release.

    Before it come NVIDIA's own builds where they rank higher: its best container and its wheel.
    """
    bases_seen = set()
    for target in fitting_targets(matrix, request):
        if not holds_nvidias_tensorflow(target.stack, target.base_image):
            yield target
            return
        if target.stack.base not in bases_seen:
            bases_seen.add(target.stack.base)
            yield target


def unpublished_jobs(
    jobs: Sequence[Job], repository: Repository, locker: Locker, *, require_same_builder: bool
) -> list[Job]:
    """Return the jobs whose image the registry lacks."""
    if repository.is_hidden():
        say(
            f"{repository.name} does not exist yet or is closed to this login, "
            "so every image counts as unpublished"
        )
        return list(jobs)
    unpublished = []
    for job in jobs:
        lock = locker.find(job[0].stack, job[0].base_image)
        if not is_published(job, lock, repository, require_same_builder=require_same_builder):
            unpublished.append(job)
    return unpublished


def is_published(
    job: Sequence[Target], lock: Lock, repository: Repository, *, require_same_builder: bool = False
) -> bool:
    """Tell whether each target's tag holds an image of this lock.

    With `require_same_builder`, the image must also have been built as this gpuimg would build it.
    """
    for image in PublishedImage.find_each(repository, map(target_tag, job)):
        if image is None or image.attached_lock is None or not image.is_of(lock):
            return False
        builder = image.labels.get("gpuimg.builder")
        if require_same_builder and builder != builder_digest(image.lock):
            return False
    return True
