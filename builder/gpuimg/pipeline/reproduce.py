"""Builds an image again from its lock, with no cached layer, and compares the two."""

from dataclasses import replace
from typing import NamedTuple

from gpuimg.console import say
from gpuimg.engine.image_cleanup import remove_image
from gpuimg.engine.protocol import Image
from gpuimg.image.builder import open_builder
from gpuimg.image.compare import Difference, differences
from gpuimg.image.render import SOURCE_LABEL, builder_digest
from gpuimg.matrix.resolve import Target
from gpuimg.pipeline.choose import Selection
from gpuimg.pipeline.find_image import find_image, required_lock


class Reproduction(NamedTuple):
    tag: str
    image: Image
    rebuilt: Image
    differences: list[Difference]


def reproduce(selection: Selection, target: Target) -> Reproduction:
    builder = open_builder(selection.engine_choice, selection.indexes, no_cache=True)
    tag, image = find_image(selection, target, builder.engine, strict=True)
    lock = builder.complete(required_lock(selection, target, image))
    if lock.has_unlocked_steps:
        say("The project's `apt` packages and hook are not locked, so what they write may differ")
    if image.labels.get("gpuimg.builder") != builder_digest(lock):
        say(f"Another version of gpuimg built {tag}, so the files that gpuimg adds may differ")
    rebuilt = replace(builder, source=image.labels.get(SOURCE_LABEL)).build_anew(lock)
    found = differences(builder.engine, image, rebuilt)
    if rebuilt.id != image.id and not found:
        remove_image(builder.engine, rebuilt.id)
    return Reproduction(tag, image, rebuilt, found)
