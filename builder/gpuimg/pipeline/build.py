"""The third step: from a lock to an image that has passed the audit and the smoke test, and has the target's tag."""

from typing import TYPE_CHECKING

from gpuimg.checks.audit.gate import audit_for_target
from gpuimg.checks.evidence.receipt import Receipt
from gpuimg.checks.smoke import SmokeTest
from gpuimg.console import human_size, say
from gpuimg.engine.protocol import Engine, Image
from gpuimg.errors import ServiceError
from gpuimg.image.builder import Builder
from gpuimg.locking.lock import Lock
from gpuimg.locking.store import remember_built
from gpuimg.matrix.resolve import Target
from gpuimg.pipeline.check import with_project_check
from gpuimg.pipeline.choose import Selection
from gpuimg.pipeline.lock import pinned_lock
from gpuimg.progress import stage
from gpuimg.project.import_check import with_import_trial

if TYPE_CHECKING:
    from gpuimg.registry.repository import Repository


def build_and_test(
    selection: Selection,
    target: Target,
    lock: Lock,
    builder: Builder,
    smoke_test: SmokeTest,
    prebuilt: "Repository | None" = None,
) -> tuple[Image, Receipt]:
    """An image of the same lock in `prebuilt` is pulled in place of building one, and tested just the same."""
    if pulled := prebuilt and _pull(selection, target, lock, builder.engine, prebuilt):
        lock, image = pulled
    else:
        lock = pinned_lock(selection, target, lock, builder)
        say(f"Building {target.name}: {target.stack.summary}")
        remember_built(lock)
        image = builder.build(lock)
    receipt = None if builder.no_cache else smoke_test.reusable_receipt(image, target)
    if receipt:
        say(
            f"Nothing has changed since the test of {receipt.time:%Y-%m-%d}; `gpuimg test` runs it again"
        )
    else:
        with stage("Auditing its libraries and GPU code"):
            audit = audit_for_target(selection.matrix, builder.engine, image, target)
        receipt = smoke_test.run(builder.engine, image, target, audit)
    if receipt.passed:
        builder.engine.tag(image.id, target.tag)
    receipt = with_project_check(receipt, selection, target, builder.engine, image)
    if target.project_image:
        receipt = with_import_trial(
            receipt, builder.engine, image, lock, selection.required_project.folder
        )
    return image, receipt


def _pull(
    selection: Selection, target: Target, lock: Lock, engine: Engine, repository: "Repository"
) -> tuple[Lock, Image] | None:
    from gpuimg.pipeline.pull import bring, published_with_lock

    try:
        if published := published_with_lock(selection.matrix, repository, target, lock):
            say(
                f"Taking {target.name} from {published.reference}, {human_size(published.download_size)}"
            )
            return published.lock, bring(engine, published)
        say(f"{repository.name} has no passing image of this lock")
    except ServiceError as error:
        say(f"Warning: cannot take a published image. {error}")
    return None
