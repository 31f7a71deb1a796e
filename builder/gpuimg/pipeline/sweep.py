"""Builds and tests one stack after another, and keeps only the receipts."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from gpuimg.checks.evidence.sharing import for_sharing
from gpuimg.checks.evidence.sweep_results import SweepResults, sweep_file
from gpuimg.checks.simulator.verdict import COULD_NOT_RUN
from gpuimg.checks.smoke import SmokeTest
from gpuimg.errors import InputError, NothingFitsError
from gpuimg.host import detect_host
from gpuimg.image.builder import Builder
from gpuimg.matrix.grid import grid, grid_without_base
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.request import Flags
from gpuimg.matrix.target import Target
from gpuimg.matrix.values import numbers
from gpuimg.pipeline.build import TestedImage, build_and_test
from gpuimg.pipeline.lock_source import LockSource
from gpuimg.pipeline.sweep_cleanup import SweepCleanup


def targets_to_sweep(
    matrix: Matrix, flags: Flags, globs: Sequence[str], *, require_gpu: bool
) -> list[Target]:
    """Return one target for each stack: that of the newest GPU that the stack fits."""
    host = detect_host()
    if require_gpu and not host.cards:
        raise InputError(
            f"--require-gpu needs a GPU, and {host.problem}. Drop it to test on the CPU."
        )
    if require_gpu and flags.gpu is None:
        newest = max((card.capability for card in host.cards), key=numbers)
        flags = dataclasses.replace(flags, gpu=newest)

    if require_gpu or flags.base or flags.base_image:
        targets = grid(matrix, flags, host, globs)
    else:
        targets = grid_without_base(matrix, flags, host, globs)

    by_stack = {}
    for target in targets:  # from the oldest GPU to the newest
        # Further builds need a GPU to be named, since recompiling for every card would take hours.
        if flags.gpu or not target.stack.is_further_build:
            by_stack[target.stack.name] = target
    if not by_stack:
        raise NothingFitsError(
            "No target matches. `gpuimg list` with the same options shows them all."
        )
    return list(by_stack.values())


def passed_already(targets: Sequence[Target], folder: Path, smoke_test: SmokeTest) -> list[str]:
    """Return the names of the targets for which the folder has a pass of this same test."""
    results = SweepResults([folder])
    names = []
    for target in targets:
        receipts = results.receipts(target)
        if any(smoke_test.passed_on_same_kind(receipt, target) for receipt in receipts):
            names.append(target.name)
    return names


class Sweep:
    """Tests targets, and writes their receipts into a folder. Use it within `with cleanup`."""

    def __init__(self, builder: Builder, folder: Path) -> None:
        self._builder = builder
        self._folder = folder
        self.cleanup = SweepCleanup(builder.engine)

    def test(self, lock_source: LockSource, smoke_test: SmokeTest) -> TestedImage:
        target = lock_source.target
        lock = lock_source.find()
        self.cleanup.before_build(target, lock)
        tested = build_and_test(lock_source, lock, self._builder, smoke_test)
        receipt = tested.receipt
        # A simulation that could not run is left out, so that the next sweep tries it again. A
        # shared receipt would not say why it gave no result.
        answered = tuple(run for run in receipt.simulated_runs if COULD_NOT_RUN not in run.detail)
        shared = for_sharing(replace(receipt, simulation=answered))
        shared.save(sweep_file(self._folder, target, receipt.gpu))
        self.cleanup.after_build(target, tested.image, tagged=receipt.passed)
        return tested
