"""Finds a target's image in an engine, and tells whether it is still that of the target's lock."""

import re
from typing import NamedTuple

from gpuimg.console import say
from gpuimg.engine.protocol import Engine, Image
from gpuimg.errors import InputError, RefusedError
from gpuimg.locking import store
from gpuimg.locking.lock import Lock
from gpuimg.matrix.siblings import sibling_tags
from gpuimg.matrix.values import is_image_reference
from gpuimg.pipeline.lock_source import LockSource


class TaggedImage(NamedTuple):
    tag: str  # may be that of a target for another GPU, which shares the image
    image: Image


def find_image(
    lock_source: LockSource, engine: Engine, *, refuse_outdated: bool = False
) -> TaggedImage:
    """Return the target's local image. Warn, or refuse, if its lock has changed since the build."""
    tag, image = _required_image(lock_source, engine)
    built_from = store.built_lock(image.labels.get("gpuimg.lock"))
    difference = _lock_difference(lock_source, image, built_from)
    if difference is None:
        lock_source.warn_if_outdated(tag, image, built_from)
        return TaggedImage(tag, image)

    message = f"{tag} {difference}. `{lock_source.build_command()}` updates it."
    if not refuse_outdated:
        say(f"Warning: {message}")
        return TaggedImage(tag, image)
    if built_from:
        message += f" To take it as it is, give --lock {store.built_path(built_from.digest)}"
    raise RefusedError(message)


def has_image(lock_source: LockSource, engine: Engine) -> bool:
    return _image_by_tag(lock_source, engine) is not None


def as_built(lock_source: LockSource, engine: Engine) -> LockSource:
    """Return this target or, if only that has been built, the same series with no base image."""
    target = lock_source.target
    # A lock file of the user's has settled the base already.
    if target.base_image is None or lock_source.file_name or has_image(lock_source, engine):
        return lock_source
    baseless = lock_source.without_base()
    if baseless is None or not has_image(baseless, engine):
        return lock_source
    say(
        f"Using {baseless.target.name}, which has no base image, "
        f"since {target.name} has not been built."
    )
    return baseless


def lock_of_image(lock_source: LockSource, image: Image) -> Lock:
    """Return the lock that the image was built from, or refuse if it is not on this machine."""
    digest = image.labels.get("gpuimg.lock")
    if lock := store.built_lock(digest):
        return lock
    if lock := lock_source.stored():
        lock = lock.pinned_as(image.labels.get("gpuimg.base"))
        if lock.digest == digest:
            return lock
    raise InputError(
        f"The cache does not have the lock that {lock_source.target.tag} was built from. "
        "Name it with --lock, set GPUIMG_CACHE to the cache that built or pulled the image, "
        f"or run `{lock_source.build_command()}`."
    )


def find_or_pull(reference: str, engine: Engine) -> Image:
    """Return any image by its reference, and pull it if the engine lacks it."""
    if not is_image_reference(reference):
        raise InputError(
            f"{reference!r} is neither a target nor an image reference. "
            "For an interpreter, use --python."
        )
    if image := engine.inspect(reference):
        return image
    # For one of gpuimg's own tags, an engine would ask Docker Hub, where anyone may own the name.
    if re.match(r"gpuimg[\w-]*(:[^/]*)?\Z", reference):
        raise InputError(f"{engine.name} has no image {reference}. Build it with `gpuimg build`.")
    return engine.pull(reference)


def _required_image(lock_source: LockSource, engine: Engine) -> TaggedImage:
    if found := _image_by_tag(lock_source, engine):
        return found
    tag = lock_source.target.tag
    if image := lock_source.find_image_under_other_tag(engine):
        engine.tag(image.id, tag)
        return TaggedImage(tag, image)
    raise InputError(
        f"{engine.name} has no image {tag}. Build it with `{lock_source.build_command()}`."
    )


def _image_by_tag(lock_source: LockSource, engine: Engine) -> TaggedImage | None:
    """Look under the target's own tag, and then under those of targets that share its image."""
    stack_name = lock_source.target.stack.name
    for tag in sibling_tags(lock_source.matrix, lock_source.target):
        image = engine.inspect(tag)
        if image and image.labels.get("gpuimg.stack", stack_name) == stack_name:
            return TaggedImage(tag, image)
    return None


def _lock_difference(lock_source: LockSource, image: Image, built_from: Lock | None) -> str | None:
    """Say how the image differs from the lock that the user wants now. None if it does not."""
    wanted = None
    if name := lock_source.file_name:
        try:
            wanted = lock_source.stored()
        except InputError as error:
            return f"cannot be held against its lock: {str(error).splitlines()[0].rstrip('.')}"
    elif built_from:
        # A shipped lock outdates no image, since one that was pulled may well be of another.
        name = "the one that `gpuimg lock` has made since"
        wanted = store.cached_since_build(built_from)

    if wanted is None or (built_from and wanted.admits(built_from)):
        return None
    # If the cache lacks the image's lock, its labels still tell.
    if wanted.pinned_as(image.labels.get("gpuimg.base")).digest == image.labels.get("gpuimg.lock"):
        return None
    return f"was built from another lock than {name}"
