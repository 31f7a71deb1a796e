"""Names the tags of a published image."""

from gpuimg.locking.lock import Lock
from gpuimg.matrix.target import Target

# A project's image must never pass for its stack's.
PROJECT_PREFIX = "project-"
_HASH_DIGITS = 12


def target_tag(target: Target, name: str | None = None) -> str:
    """Return the target's tag in a registry or, with `name`, the tag of that sibling of it."""
    prefix = PROJECT_PREFIX if target.project_image else ""
    return f"{prefix}{name or target.name}"


def descriptive_tag(lock: Lock, target: Target) -> str:
    """Return the tag that states the image's versions and base, and no GPU."""
    stack = lock.stack
    versions = f"tf{stack.tensorflow}-py{stack.python}-cuda{stack.cuda}-cudnn{stack.cudnn}"
    # Every NGC image has nvcc, so there -devel names no other image.
    flavour = "-devel" if target.devel and stack.base != "ngc" else ""
    return target_tag(target, f"{versions}-{stack.base_name}{flavour}")


def immutable_tags(lock: Lock, target: Target, builder: str | None) -> list[str]:
    """Return the tags that never move, of which an image takes one.

    It takes the first, unless another version of gpuimg has published the same lock there.
    """
    of_lock = f"{descriptive_tag(lock, target)}-{_short(lock.digest)}"
    return [of_lock, f"{of_lock}-{_short(builder)}"] if builder else [of_lock]


def staging_tag(image_id: str) -> str:
    """Return the tag that an image has until it is released.

    It needs one, since engines push only to a tag, and registries delete what has none.
    """
    return f"staged-{_short(image_id)}"


def _short(digest: str) -> str:
    return digest.removeprefix("sha256:")[:_HASH_DIGITS]
