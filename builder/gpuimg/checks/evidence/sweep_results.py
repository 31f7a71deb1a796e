"""What the receipts of sweeps show of a target.

A receipt counts only for the image that gpuimg would build today: from the same lock, and in the same way.
"""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from gpuimg.cache.folders import cache_root
from gpuimg.checks.evidence.level import assess
from gpuimg.checks.evidence.receipt import Evidence, Receipt, readable_receipts
from gpuimg.locking.store import stack_lock
from gpuimg.matrix.gpus import Card, Gpu
from gpuimg.matrix.resolve import Target
from gpuimg.shipped import DATA

SHIPPED_RECEIPTS = DATA / "receipts"


def sweep_results_folder() -> Path:
    return cache_root() / "sweep"


def sweep_file(folder: Path, target: Target, card: Card | None) -> Path:
    """One for each image and kind of card. A -jit target shares its image with others, and shows something else."""
    ran_on = Gpu.of_capability(card.capability).name if card else "cpu"
    return folder / f"{target.image_name}-{ran_on}{'-jit' if target.jit else ''}.json"


class SweepResults:
    """The receipts in some folders."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self._paths = [path for folder in folders for path in sorted(folder.glob("tf*.json"))]
        self._current: dict[tuple[str, str | None], list[Receipt]] = {}

    def receipts(self, target: Target) -> list[Receipt]:
        key = target.stack.name, target.base_image
        if key not in self._current:
            receipts = readable_receipts(
                path for path in self._paths if path.name.startswith(f"{target.stack.name}-")
            )
            self._current[key] = [receipt for receipt in receipts if _is_current(receipt, target)]
        return self._current[key]

    def evidence(self, target: Target) -> Evidence:
        return assess(target, self.receipts(target)).evidence


def _is_current(receipt: Receipt, target: Target) -> bool:
    lock = stack_lock(target.stack, target.base_image)
    if lock is None:
        return False
    # A receipt of the base as it was counts, whichever digest this machine has pinned since.
    lock = replace(lock, base_digest=None).pinned_as(receipt.base_image)
    if receipt.lock != lock.digest or not receipt.builder:
        return False
    from gpuimg.image.render import builder_digest  # slow to import

    return receipt.builder == builder_digest(lock)
