"""The command `gpuimg sweep`."""

from pathlib import Path

import click

from gpuimg.cli.options import engine_option, json_option, selection_options, smoke_test_options
from gpuimg.console import say
from gpuimg.pipeline.build_options import SmokeTestOptions
from gpuimg.selection import Selection
from gpuimg.untrusted_paths import refuse_untrusted_link


@click.command("sweep")
@click.argument("globs", nargs=-1, metavar="[GLOB]...")
@selection_options
@engine_option
@click.option(
    "--out",
    type=click.Path(path_type=Path, file_okay=False),
    help="The folder for the receipts.  [default: `sweep` in the cache, "
    "where `gpuimg list` reads them]",
)
@smoke_test_options
@json_option
def command(
    globs: tuple[str, ...],
    selection: Selection,
    out: Path | None,
    testing: SmokeTestOptions,
    junit: Path | None,
    as_json: bool,
) -> None:
    """Build and test every series, and keep only the receipts.

    It takes the images with no base; recompiled ones need --gpu. With --require-gpu, it takes what
    this machine's card gets for each series. A second run skips what has passed.

    \b
    Example:
      gpuimg sweep 'tf2.*' --require-gpu --out receipts
    """
    from gpuimg.checks.evidence.sweep_results import sweep_results_folder
    from gpuimg.cli.batch import Batch
    from gpuimg.image.builder import open_builder
    from gpuimg.pipeline.stack_lock import StackLock
    from gpuimg.pipeline.sweep import Sweep, passed_already, targets_to_sweep

    matrix = selection.matrix
    flags = selection.flags
    folder = out or sweep_results_folder()
    targets = targets_to_sweep(matrix, flags, globs, require_gpu=testing.require_gpu)
    refuse_untrusted_link(folder)  # now, and not after the first build
    smoke_test = testing.smoke_test(matrix, flags.driver)
    done = passed_already(targets, folder, smoke_test)
    if done:
        say(f"Skipping {len(done)} of {len(targets)} stacks, which have passed already")
    say(f"The receipts go to {folder}")

    batch = Batch(several=True, junit=junit, as_json=as_json)
    builder = open_builder(selection.engine_choice, selection.locker.indexes)
    sweep = Sweep(builder, folder)
    with sweep.cleanup:
        for target in targets:
            if target.name in done:
                continue
            with batch.attempt(target.name):
                lock_source = StackLock(target, matrix, flags, selection.locker)
                tested = sweep.test(lock_source, smoke_test)
                batch.record(target, tested.image, tested.receipt)
    batch.finish(skipped=done, folder=str(folder))
