"""Removes the images that a CI job has added, so that a lasting runner's disk does not fill."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from gpuimg.cache.writing import write_output
from gpuimg.engine.building import build_marker
from gpuimg.engine.commands import ask_engine
from gpuimg.engine.image_cleanup import prune_build_cache, remove_image
from gpuimg.engine.protocol import Engine, Image
from gpuimg.errors import InputError, ServiceError
from gpuimg.locking.store import built_lock
from gpuimg.matrix.target import Target

Snapshot = dict[str, list[str]]  # each image's tags, by its id


def take_snapshot(engines: Sequence[Engine], path: Path) -> int:
    """Write down the images that the engines have now, and return how many there are."""
    snapshot: Snapshot = {}
    for engine in engines:
        snapshot |= _images_of(engine)
    write_output(path, msgspec.json.encode(snapshot).decode())
    return len(snapshot)


def read_snapshot(path: Path) -> Snapshot:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Snapshot)
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(
            f"{path} is no snapshot, so nothing was removed. "
            f"Run `gpuimg ci snapshot {path}` at the start of the job."
        ) from error


def remove_new_images(engine: Engine, targets: Sequence[Target], earlier: Snapshot) -> list[str]:
    """Remove the targets' images and bases that the snapshot lacks, and return their ids.

    Whatever else is new may be another job's, and so may a tag that is none of the targets'.
    """
    own_tags = {target.tag for target in targets}
    bases = {target.base_image for target in targets if target.base_image}
    removed = []
    has_built = False
    for image, tags in _new_images(engine, targets, earlier):
        is_built_here = build_marker(image.id).exists()
        is_pulled_here = image.repo_digests and built_lock(image.labels.get("gpuimg.lock"))
        if not (own_tags.intersection(tags) or is_built_here or is_pulled_here):
            continue  # an image that another has built on top of one of ours has its labels
        has_built |= is_built_here
        if base := image.labels.get("gpuimg.base"):
            bases.add(base)
        for tag in own_tags.intersection(tags):
            remove_image(engine, tag)
        if own_tags.issuperset(tags):
            remove_image(engine, image.id)  # it has no tag, or was pulled by its digest
        if engine.inspect(image.id) is None:
            removed.append(image.id)

    for base in sorted(bases):
        found = engine.inspect(base)
        if found and found.id not in earlier:
            remove_image(engine, base)
            if engine.inspect(found.id) is None:
                removed.append(found.id)

    # The job may have moved a tag that the runner's owner had.
    for image_id, tags in earlier.items():
        for tag in own_tags.intersection(tags):
            if engine.inspect(tag) is None and engine.inspect(image_id):
                engine.tag(image_id, tag)
    if has_built:  # BuildKit's records would hold on to the layers
        prune_build_cache(engine)
    return removed


def _new_images(
    engine: Engine, targets: Sequence[Target], earlier: Snapshot
) -> Iterator[tuple[Image, list[str]]]:
    """Yield each new image of the targets' stacks, with its tags."""
    for stack_name in sorted({target.stack.name for target in targets}):
        images = _images_of(engine, f"--filter=label=gpuimg.stack={stack_name}")
        for image_id, tags in images.items():
            if image_id not in earlier and (image := engine.inspect(image_id)):
                yield image, tags


def _images_of(engine: Engine, *filters: str) -> Snapshot:
    row = "--format={{.ID}} {{.Repository}}:{{.Tag}}"
    listing = ask_engine(engine, "images", "--all", "--no-trunc", row, *filters)
    if listing.returncode:
        raise ServiceError(
            f"{engine.name} could not list its images: {listing.stderr.strip()}\n"
            "Check that it is well."
        )
    images: Snapshot = {}
    for line in listing.stdout.splitlines():
        image_id, name = line.split()
        tags = images.setdefault(image_id, [])
        if not name.endswith(":<none>"):
            tags.append(name.removeprefix("localhost/"))  # Podman's prefix for a local name
    return images
