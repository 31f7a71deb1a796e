"""Builds and tests one stack after another, and keeps only the receipts."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from gpuimg.checks.evidence.receipt import Receipt
from gpuimg.checks.evidence.sharing import for_sharing
from gpuimg.checks.evidence.sweep_results import SweepResults, sweep_file
from gpuimg.checks.simulator.verdict import COULD_NOT_RUN
from gpuimg.checks.smoke import SmokeTest
from gpuimg.engine.protocol import Image
from gpuimg.errors import InputError, NothingFitsError
from gpuimg.host import detect_host
from gpuimg.image.builder import Builder
from gpuimg.matrix.grid import grid
from gpuimg.matrix.resolve import Target
from gpuimg.matrix.values import numbers
from gpuimg.pipeline.build import build_and_test
from gpuimg.pipeline.choose import Selection
from gpuimg.pipeline.lock import find_lock
from gpuimg.pipeline.sweep_cleanup import SweepCleanup


def targets_to_sweep(
    selection: Selection, globs: Sequence[str], *, require_gpu: bool
) -> list[Target]:
    """One for each stack: that of the newest GPU that it fits."""
    flags, host = selection.flags, detect_host()
    if not require_gpu:
        flags = dataclasses.replace(flags, base=flags.base or "scratch")
    elif not host.cards:
        raise InputError(
            f"--require-gpu needs a GPU, and {host.problem}. Drop it to test on the CPU."
        )
    elif flags.gpu is None:
        flags = dataclasses.replace(
            flags, gpu=max((card.capability for card in host.cards), key=numbers)
        )
    targets = {target.stack.name: target for target in grid(selection.matrix, flags, host, globs)}
    if not flags.gpu:  # recompiling for every card would take hours
        targets = {name: target for name, target in targets.items() if not target.stack.label}
    if not targets:
        raise NothingFitsError(
            "No target matches. `gpuimg list` with the same options shows them all."
        )
    return list(targets.values())


def passed_already(targets: Sequence[Target], folder: Path, smoke_test: SmokeTest) -> list[str]:
    record = SweepResults([folder])
    return [
        target.name
        for target in targets
        if any(
            smoke_test.passed_on_same_kind(receipt, target) for receipt in record.receipts(target)
        )
    ]


class Sweep:
    def __init__(
        self, selection: Selection, builder: Builder, smoke_test: SmokeTest, folder: Path
    ) -> None:
        self._selection, self._builder, self._smoke_test, self._folder = (
            selection,
            builder,
            smoke_test,
            folder,
        )
        self.cleanup = SweepCleanup(builder.engine)

    def test(self, target: Target) -> tuple[Image, Receipt]:
        lock = find_lock(self._selection, target)
        self.cleanup.before_build(target, lock)
        image, receipt = build_and_test(
            self._selection, target, lock, self._builder, self._smoke_test
        )
        # A shared receipt does not say why a simulation gave no result, and the next sweep must try such a one again.
        answered = tuple(run for run in receipt.simulated_runs if COULD_NOT_RUN not in run.detail)
        for_sharing(replace(receipt, simulation=answered)).save(
            sweep_file(self._folder, target, receipt.gpu)
        )
        self.cleanup.after_build(target, image, tagged=receipt.passed)
        return image, receipt
