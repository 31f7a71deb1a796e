"""Finds the receipts of sweeps that count for a target.

A receipt counts only for the image that gpuimg would build today: from the same lock, and in the
same way.
"""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from gpuimg.cache.folders import cache_root
from gpuimg.checks.evidence.level import assess
from gpuimg.checks.evidence.receipt import Evidence, Receipt, readable_receipts
from gpuimg.checks.evidence.summary import as_receipt, read_summary
from gpuimg.locking.store import stack_lock
from gpuimg.matrix.gpus import Card, Gpu
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.target import Target
from gpuimg.shipped import DATA

SHIPPED_RECEIPTS = DATA / "receipts.yaml"
TESTED: tuple[Evidence, ...] = ("gpu-tested", "cpu-tested")


def sweep_results_folder() -> Path:
    """Return the folder to which a sweep writes by default, and which `gpuimg list` reads."""
    return cache_root() / "sweep"


def sweep_file(folder: Path, target: Target, card: Card | None) -> Path:
    """Return the file for a sweep's receipt. There is one for each image and kind of card.

    A -jit target has its own: it shares its image with others, but shows something else.
    """
    ran_on = Gpu.of_capability(card.capability).name if card else "cpu"
    jit = "-jit" if target.jit else ""
    return folder / f"{target.image_name}-{ran_on}{jit}.json"


def sweep_files(folder: Path) -> list[Path]:
    """Return the files that sweeps have written to a folder."""
    return sorted(folder.glob("tf*.json"))


class SweepResults:
    """Gives the evidence of the receipts in some folders of sweeps, and in a summary."""

    def __init__(self, folders: Iterable[Path] = (), *, summary: Path | None = None) -> None:
        self._entries = read_summary(summary) if summary else {}
        self._paths: list[Path] = []
        for folder in folders:
            self._paths += sweep_files(folder)
        # By stack and base image, since `gpuimg list` asks about each for many targets.
        self._current: dict[tuple[str, str | None], list[Receipt]] = {}

    def receipts(self, target: Target) -> list[Receipt]:
        """Return the receipts of the image that gpuimg would build for the target today."""
        stack = target.stack
        key = (stack.name, target.base_image)
        if key not in self._current:
            self._current[key] = [
                receipt
                for receipt in self._named_for(stack)
                if is_current(receipt, stack, target.base_image)
            ]
        return self._current[key]

    def evidence(self, target: Target) -> Evidence:
        """Return the evidence that those receipts give for the target."""
        return assess(target, self.receipts(target)).evidence

    def simulated_capabilities(self, target: Target) -> set[str]:
        """Return the capabilities of the simulated cards on which the target's image has passed."""
        runs = [run for receipt in self.receipts(target) for run in receipt.simulated_runs]
        return {run.capability for run in runs if run.status == "passed"}

    def has_passed_simulated(self, target: Target) -> bool:
        """Return whether the target is tested, and has passed on a simulation of each card."""
        has_every_card = set(target.gpu.capabilities) <= self.simulated_capabilities(target)
        return has_every_card and self.evidence(target) in TESTED

    def _named_for(self, stack: Stack) -> list[Receipt]:
        """Return the receipts whose names begin with the stack's, and read no other file."""
        prefix = f"{stack.name}-"
        summed_up = [
            as_receipt(entry, stack.name)
            for name, entry in self._entries.items()
            if name.startswith(prefix)
        ]
        paths = [path for path in self._paths if path.name.startswith(prefix)]
        return [*summed_up, *readable_receipts(paths)]


def is_current(receipt: Receipt, stack: Stack, base_image: str | None) -> bool:
    """Return whether the receipt names today's lock and builder of a stack on this base."""
    lock = stack_lock(stack, base_image)
    if lock is None:
        return False
    # A receipt of the base as it was counts, whichever digest this machine has pinned since.
    lock = replace(lock, base_digest=None).pinned_as(receipt.base_image)
    if receipt.lock != lock.digest or not receipt.builder:
        return False
    from gpuimg.image.render import builder_digest  # slow to import

    return receipt.builder == builder_digest(lock)
