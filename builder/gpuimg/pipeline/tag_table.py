"""Tells which tag of a registry serves each series, card and driver, for use without gpuimg."""

import functools
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import replace

import msgspec

from gpuimg.checks.evidence.attached import attached_receipts
from gpuimg.checks.evidence.level import assess
from gpuimg.checks.evidence.receipt import Receipt
from gpuimg.matrix.drivers import release_drivers
from gpuimg.matrix.gpus import Gpu, Host, families, family_of, parse_target_gpu
from gpuimg.matrix.grid import cells, matches
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.request import Flags, Request
from gpuimg.matrix.tables import Tables
from gpuimg.matrix.target import Target
from gpuimg.matrix.values import at_least
from gpuimg.pipeline.pull import targets_on_offer
from gpuimg.registry.published import PublishedImage
from gpuimg.registry.repository import Repository

_INTRODUCTION = """\
## Which tag?

`nvidia-smi --query-gpu=name,compute_cap,driver_version --format=csv` prints your card, its \
capability and your driver. Find the tag below, and run `docker pull {repository}:TAG`.

If your driver has no column, take the nearest older one. A dash means that no image here fits."""


class TagChoice(msgspec.Struct, frozen=True):
    series: str
    capability: str
    driver: str
    tag: str | None  # None if no image in the registry fits


def choose_tags(
    matrix: Matrix, flags: Flags, repository: Repository, globs: Sequence[str]
) -> list[TagChoice]:
    """Return the choices for each series and capability that has an image on some driver."""
    tags = set(repository.tags())
    digest_of = functools.cache(repository.digest)

    @functools.cache
    def stack_and_receipts(digest: str | None) -> tuple[str | None, Sequence[Receipt]]:
        image = PublishedImage.find(repository, digest) if digest else None
        if image is None:
            return None, ()
        return image.labels.get("gpuimg.stack"), attached_receipts(image)

    def serves(tag: str, target: Target) -> bool:
        stack_name, receipts = stack_and_receipts(digest_of(tag))
        # An earlier release may have left another stack under the tag.
        return stack_name == target.stack.name and not assess(target, receipts).failed

    choices = []
    for request in _requests(matrix, flags):
        capabilities = request.gpu.capabilities
        drivers = release_drivers(matrix.tables, capabilities)
        row = []
        for driver in [request.driver] if request.driver else drivers:
            tag = _best_tag(matrix, replace(request, driver=driver), tags, globs, serves)
            row.append(TagChoice(request.series, capabilities[0], driver, tag))
        if any(choice.tag for choice in row):
            choices += row
    return choices


def _requests(matrix: Matrix, flags: Flags) -> Iterator[Request]:
    """Yield a request for each series on each capability, or on those of --gpu."""
    gpus = [parse_target_gpu(matrix.tables, flags.gpu)] if flags.gpu else families(matrix.tables)
    for gpu in gpus:
        for part in gpu.parts:
            yield from cells(matrix, replace(flags, gpu=part.name), Host())


def _best_tag(
    matrix: Matrix,
    request: Request,
    tags: Set[str],
    globs: Sequence[str],
    serves: Callable[[str, Target], bool],
) -> str | None:
    assert request.driver
    for target, candidates in targets_on_offer(matrix, request, tags):
        # A column stands for later drivers too, so a base's exception for one branch will not do.
        if not at_least(request.driver, target.min_driver):
            continue
        for tag in candidates:
            is_wanted = matches(target, globs) or matches(replace(target, name=tag), globs)
            if is_wanted and serves(tag, target):
                return tag
    return None


def format_tag_table(choices: Sequence[TagChoice], repository_name: str, tables: Tables) -> str:
    """Return Markdown with a table for each capability: a row per series, a column per driver."""
    by_capability: dict[str, dict[str, list[TagChoice]]] = {}
    for choice in choices:
        by_capability.setdefault(choice.capability, {}).setdefault(choice.series, []).append(choice)

    paragraphs = [_INTRODUCTION.format(repository=repository_name)]
    for capability, by_series in by_capability.items():
        family = family_of(tables, Gpu.of_capability(capability))
        paragraphs.append(f"### Capability {capability}" + (f" ({family})" if family else ""))
        models: list[str] = []
        for cards in tables.cards:
            if cards.capability == capability:
                models += cards.models
        if models:
            paragraphs.append(", ".join(sorted(models)))
        paragraphs.append(_markdown_table(list(by_series.values())))
    return "\n\n".join(paragraphs)


def _markdown_table(rows: Sequence[Sequence[TagChoice]]) -> str:
    heading = ["TensorFlow", *(f"Driver {choice.driver}" for choice in rows[0])]
    lines = [heading, ["---"] * len(heading)]
    for row in rows:
        lines.append([row[0].series, *(f"`{choice.tag}`" if choice.tag else "-" for choice in row)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
