"""Builds the image of a lock, audits and tests it, and gives it the target's tag if it passes."""

from typing import TYPE_CHECKING, NamedTuple

from gpuimg.checks.audit.for_target import audit_for_target
from gpuimg.checks.evidence.receipt import Receipt
from gpuimg.checks.simulator.compile import packages_to_install
from gpuimg.checks.smoke import SmokeTest
from gpuimg.console import human_size, say
from gpuimg.engine.protocol import Engine, Image
from gpuimg.errors import ServiceError
from gpuimg.image.builder import Builder
from gpuimg.locking.lock import Lock
from gpuimg.locking.store import remember_built
from gpuimg.pipeline.lock_source import LockSource
from gpuimg.progress import stage

if TYPE_CHECKING:
    from gpuimg.registry.repository import Repository


class TestedImage(NamedTuple):
    image: Image
    lock: Lock  # with the digest of the base that was used
    receipt: Receipt


def build_and_test(
    lock_source: LockSource,
    lock: Lock,
    builder: Builder,
    smoke_test: SmokeTest,
    prebuilt: "Repository | None" = None,
) -> TestedImage:
    """Build and test the image. If `prebuilt` has one of this lock, pull and test that instead."""
    target = lock_source.target
    engine = builder.engine
    pulled = _try_pull(lock_source, lock, engine, prebuilt) if prebuilt else None
    if pulled:
        lock, image = pulled
    else:
        lock = pin_base(lock_source, lock, builder)
        say(f"Building {target.name}: {target.stack.summary}")
        remember_built(lock)
        will_simulate = smoke_test.simulations(target).capabilities and not engine.is_remote
        image = builder.build(lock, needed_next=packages_to_install() if will_simulate else ())
        lock, image = lock_source.mended(lock, image, builder)

    receipt = None if builder.no_cache else smoke_test.reusable_receipt(image, target)
    if receipt:
        say(
            f"Nothing has changed since the test of {receipt.time:%Y-%m-%d}; "
            "`gpuimg test` runs it again"
        )
    else:
        with stage("Auditing its libraries and GPU code"):
            audit = audit_for_target(lock_source.matrix, engine, image, target)
        receipt = smoke_test.run(engine, image, target, audit)
    if receipt.passed:
        engine.tag(image.id, target.tag)
    return TestedImage(image, lock, receipt)


def pin_base(lock_source: LockSource, lock: Lock, builder: Builder) -> Lock:
    """Get the base image, and return the lock with its digest. Later builds use that digest too."""
    pinned = builder.complete(lock)
    if pinned != lock:
        lock_source.save_base_digest(lock, pinned)
    return pinned


def _try_pull(
    lock_source: LockSource, lock: Lock, engine: Engine, repository: "Repository"
) -> tuple[Lock, Image] | None:
    """Pull the published image of this lock. If that fails, say why, so that the build goes on."""
    from gpuimg.pipeline.pull import published_with_lock, pull_image

    target = lock_source.target
    try:
        if published := published_with_lock(lock_source.matrix, repository, target, lock):
            size = human_size(published.download_size)
            say(f"Taking {target.name} from {published.reference}, {size}")
            return published.lock, pull_image(engine, published)
        say(f"{repository.name} has no passing image of this lock")
    except ServiceError as error:
        say(f"Warning: cannot take a published image. {error}")
    return None
