"""Gets a lock's base image, and completes the lock with its digest."""

from msgspec.structs import replace

from gpuimg.console import say
from gpuimg.engine.protocol import Engine, Image
from gpuimg.engine.transfer import is_not_in_registry
from gpuimg.errors import ServiceError
from gpuimg.locking.lock import Lock
from gpuimg.matrix.values import repository_of


def obtain_base(lock: Lock, engine: Engine) -> Lock:
    """Make sure that the engine has the lock's base, and return the lock with the base's digest.

    As in `docker build`, an image that the engine has is not pulled again: it may be the user's
    own.
    """
    if lock.pinned_base is None:
        return lock
    image = engine.inspect(lock.pinned_base) or _pull(lock, lock.pinned_base, engine)
    if lock.base_digest:
        return lock
    digest = _digest(image, lock.pinned_base)
    if digest is None:
        say(f"{lock.base_image} is in no registry, so it has no digest for the lock to pin")
    return replace(lock, base_digest=digest)


def _pull(lock: Lock, reference: str, engine: Engine) -> Image:
    """Pull the base, or raise an error that lists the ways to do without its registry."""
    try:
        return engine.pull(reference)
    except ServiceError as error:
        options = [
            "a mirror of its registry: --base-mirror HOST[/PATH]",
            "a copy or another image: --base-image REF",
        ]
        if lock.base_digest:
            options.append(
                "what the tag names today: run `gpuimg lock` with the same target and options"
            )
        if lock.stack.base == "cuda":
            options.append("no base image, with CUDA from locked packages: --base scratch")
        listed = "".join(f"\n  - {option}" for option in options)
        if is_not_in_registry(error):
            cause = "is not in its registry: it was deleted, or the name is wrong"
            advice = "Trying again will not help. Use"
        else:
            cause = "is out of reach"
            advice = "Check the network and login, or use"
        raise ServiceError(f"The base image {cause}. {error}\n{advice}{listed}") from error


def _digest(image: Image, reference: str) -> str | None:
    """Return the image's digest in the reference's repository. It may have others elsewhere."""
    if stated := reference.partition("@")[2]:
        return stated
    digests = {repository_of(entry): entry.partition("@")[2] for entry in image.repo_digests}
    return digests.get(repository_of(reference))
