"""Which images a release should hold, and which of those a registry still lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpuimg.console import say
from gpuimg.errors import NothingFitsError
from gpuimg.image.render import builder_digest
from gpuimg.locking.lock import Lock
from gpuimg.matrix.gpus import Host, families_and_parts
from gpuimg.matrix.grid import grid, matches
from gpuimg.matrix.resolve import Target
from gpuimg.pipeline.choose import Selection
from gpuimg.pipeline.jobs import Job, Runners, jobs_of
from gpuimg.pipeline.licence import holds_nvidias_tensorflow
from gpuimg.pipeline.lock import find_lock
from gpuimg.registry.published import Published
from gpuimg.registry.repository import Repository
from gpuimg.registry.tags import target_tag


def release_jobs(
    selection: Selection,
    globs: Sequence[str],
    runners: Runners,
    *,
    allow_ngc: bool,
    allow_untested: bool,
) -> list[Job]:
    """Says what it withholds, and refuses a release that would hold nothing."""
    withheld: dict[str, list[str]] = {}
    released = []
    for target in _wanted_targets(selection, globs):
        if holds_nvidias_tensorflow(target.stack, target.base_image) and not allow_ngc:
            reason = "they hold NVIDIA's own TensorFlow, which takes --allow-ngc (in a workflow, GPUIMG_ALLOW_NGC)"
        elif not (allow_untested or runners.for_target(target)):
            reason = "no runner has their GPU, which takes --allow-untested (in a workflow, GPUIMG_ALLOW_UNTESTED)"
        else:
            released.append(target)
            continue
        withheld.setdefault(reason, []).append(target.name)
    reasons = "\n".join(
        f"Withheld, since {reason}: {' '.join(names)}" for reason, names in withheld.items()
    )
    if reasons and not released:
        raise NothingFitsError(f"Nothing can be released.\n{reasons}")
    if reasons:
        say(reasons)
    return jobs_of(released)


def _wanted_targets(selection: Selection, globs: Sequence[str]) -> Iterator[Target]:
    """The grid, and every other image that a user's card would choose or, in place of NVIDIA's, could take."""
    matrix, flags = selection.matrix, selection.flags
    kinds = [kind.name for kind in families_and_parts(matrix.tables)]
    seen: set[tuple[str, str | None]] = set()
    for gpu in [flags.gpu] if flags.gpu else kinds:
        targets = grid(matrix, replace(flags, gpu=gpu), Host())
        on_ngc = {
            target.stack.series
            for target in targets
            if target.stack.base == "ngc" and not flags.base
        }
        others = grid(matrix, replace(flags, gpu=gpu, base="scratch"), Host()) if on_ngc else []
        for target in (*targets, *(other for other in others if other.stack.series in on_ngc)):
            key = (
                target.stack.name,
                target.family,
            )  # a family's own target comes first, and serves its cards
            if key not in seen and matches(target, globs):
                seen.add(key)
                yield target


def unpublished_jobs(
    selection: Selection, jobs: Sequence[Job], repository: Repository, *, as_built_now: bool
) -> list[Job]:
    if repository.is_hidden():
        say(
            f"{repository.name} does not exist yet or is closed to this login, so every image counts as unpublished"
        )
        return list(jobs)
    return [
        job
        for job in jobs
        if not is_published(
            job, find_lock(selection, job[0]), repository, as_built_now=as_built_now
        )
    ]


def is_published(
    job: Sequence[Target], lock: Lock, repository: Repository, *, as_built_now: bool = False
) -> bool:
    """Whether each target's tag holds an image of this lock."""
    for image in Published.find_each(repository, map(target_tag, job)):
        if not (image and image.attached_lock and image.is_of(lock)):
            return False
        if as_built_now and image.labels.get("gpuimg.builder") != builder_digest(image.lock):
            return False
    return True
