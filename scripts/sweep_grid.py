"""Tests the images that each series gets with no base, and records each result as it comes.

    python scripts/sweep_grid.py --commit
    python scripts/sweep_grid.py --gpu T4 'tf1.*'

It skips each stack that has passed on all its simulated cards according to receipts.yaml. So a
sweep that was cut off goes on where it stopped, also on another machine. GPUIMG_ENGINE chooses the
engine.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import update_matrix_page
import update_receipts
from gpuimg.checks.evidence.sweep_results import SweepResults
from gpuimg.errors import GpuimgError, NothingFitsError
from gpuimg.image.builder import open_builder
from gpuimg.matrix.gpus import Gpu, Host
from gpuimg.matrix.grid import grid_without_base
from gpuimg.matrix.load import Matrix, load_matrix
from gpuimg.matrix.request import Flags
from gpuimg.matrix.target import Target
from gpuimg.matrix.values import numbers
from gpuimg.pipeline.build_options import SmokeTestOptions
from gpuimg.pipeline.locker import Locker
from gpuimg.pipeline.stack_lock import StackLock
from gpuimg.pipeline.sweep import Sweep

ROOT = Path(__file__).parent.parent
RECORDS = (update_receipts.SUMMARY, update_matrix_page.PAGE, update_matrix_page.README)
# In the order in which they are swept.
TODAYS_CARDS = ("A100", "RTX 4090", "RTX 5090", "H100")


@dataclass(frozen=True)
class Job:
    """Holds a target to build, and the capabilities to simulate in its image."""

    target: Target
    capabilities: tuple[str, ...]


def open_jobs(
    matrix: Matrix, cards: Sequence[str], globs: Sequence[str], results: SweepResults
) -> list[Job]:
    """Return a job for each stack that has not yet passed for one of the cards that get it."""
    by_stack: dict[str, list[Target]] = {}
    for card in cards:
        for target in grid_without_base(matrix, Flags(gpu=card), Host(), globs):
            by_stack.setdefault(target.stack.name, []).append(target)
    if not by_stack:
        raise NothingFitsError("No target matches. Give a pattern such as tf2.15 or 'tf1.*'.")

    jobs = []
    for targets in by_stack.values():
        if all(map(results.has_passed_simulated, targets)):
            continue
        # The new entry replaces the old, so it must repeat the old one's cards.
        capabilities = results.simulated_capabilities(targets[0])
        for target in targets:
            capabilities.update(target.gpu.capabilities)
        jobs.append(Job(targets[0], tuple(sorted(capabilities, key=numbers))))
    # Stacks that compile GPU code take many times longer, and so come last.
    return sorted(jobs, key=lambda job: job.target.stack.recompiled is not None)


def run(matrix: Matrix, jobs: Sequence[Job], *, commits: bool) -> None:
    """Run the jobs, and record each result. One that cannot be built does not stop the others."""
    locker = Locker(locked=True)
    builder = open_builder(os.environ.get("GPUIMG_ENGINE", "auto"), locker.indexes)
    folder = Path(tempfile.mkdtemp(prefix="sweep-"))
    print(f"{len(jobs)} stacks are left. Their whole receipts go to {folder}", flush=True)
    sweep = Sweep(builder, folder)
    with sweep.cleanup:
        for job in jobs:
            target = job.target
            cards = Gpu(target.gpu.name, job.capabilities)
            smoke_test = SmokeTestOptions(simulate=True).smoke_test(matrix, "any", cards)
            try:
                sweep.test(StackLock(target, matrix, Flags(), locker), smoke_test)
            except GpuimgError as error:
                print(f"{target.name} was not built: {error}", flush=True)
                continue
            record(folder, target.stack.name, commits=commits)


def record(folder: Path, stack_name: str, *, commits: bool) -> None:
    """Bring receipts.yaml and the pages made from it up to date with a sweep's folder."""
    update_receipts.update(update_receipts.SUMMARY, folder, f"{stack_name}-")
    update_matrix_page.write_pages()
    if commits and has_uncommitted_changes():
        message = f"--message=Record the test of {stack_name}"
        subprocess.run(["git", "commit", "--quiet", message, "--", *RECORDS], cwd=ROOT, check=False)


def has_uncommitted_changes() -> bool:
    """Return whether a file that the sweep writes differs from the last commit."""
    command = ["git", "diff", "--quiet", "HEAD", "--", *map(str, RECORDS)]
    return subprocess.run(command, cwd=ROOT, check=False).returncode != 0


def main() -> None:
    """Sweep the cards on the command line, and exit 1 if a stack has still not passed."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("globs", nargs="*", metavar="GLOB", help="only the targets that match")
    parser.add_argument(
        "--gpu", action="append", help=f"a card, in place of {', '.join(TODAYS_CARDS)}"
    )
    parser.add_argument("--commit", action="store_true", help="commit each result with git")
    parser.add_argument("--dry-run", action="store_true", help="only list the stacks that are left")
    options = parser.parse_args()
    if options.commit and has_uncommitted_changes():
        sys.exit("First commit your changes to receipts.yaml, docs/matrix.md and README.md.")
    matrix = load_matrix()

    def jobs_left() -> list[Job]:
        results = SweepResults(summary=update_receipts.SUMMARY)
        return open_jobs(matrix, options.gpu or TODAYS_CARDS, options.globs, results)

    if not options.dry_run:
        run(matrix, jobs_left(), commits=options.commit)
    jobs = jobs_left()
    for job in jobs:
        print(f"Left: {job.target.stack.name}, for {' and '.join(job.capabilities)}")
    sys.exit(1 if jobs else 0)


if __name__ == "__main__":
    try:
        main()
    except GpuimgError as error:
        sys.exit(str(error))
