"""Builds an image again from its lock, with no cached layer, and compares the two."""

from dataclasses import replace
from typing import NamedTuple

from gpuimg.console import say
from gpuimg.engine.image_cleanup import remove_image
from gpuimg.engine.protocol import Image
from gpuimg.image.builder import Builder
from gpuimg.image.compare import Difference, differences
from gpuimg.image.render import SOURCE_LABEL, builder_digest
from gpuimg.pipeline.find_image import find_image, lock_of_image
from gpuimg.pipeline.lock_source import LockSource


class Reproduction(NamedTuple):
    tag: str
    image: Image
    rebuilt: Image
    differences: list[Difference]


def reproduce(lock_source: LockSource, builder: Builder) -> Reproduction:
    """Rebuild the target's image. A new image that differs is kept, for the user to look into."""
    tag, image = find_image(lock_source, builder.engine, refuse_outdated=True)
    lock = builder.complete(lock_of_image(lock_source, image))
    if lock.has_unlocked_steps:
        say("The project's `apt` packages and hook are not locked, so what they write may differ")
    if image.labels.get("gpuimg.builder") != builder_digest(lock):
        say(f"Another version of gpuimg built {tag}, so the files that gpuimg adds may differ")
    builder = replace(builder, no_cache=True, source=image.labels.get(SOURCE_LABEL))
    rebuilt = builder.build_anew(lock)
    found = differences(builder.engine, image, rebuilt)
    if rebuilt.id != image.id and not found:
        remove_image(builder.engine, rebuilt.id)
    return Reproduction(tag, image, rebuilt, found)
