from pathlib import Path

import click

from gpuimg.cli.options import engine_option, json_option, selection_options, smoke_test_options
from gpuimg.console import say
from gpuimg.edge import refuse_repository_link
from gpuimg.host import detect_host
from gpuimg.pipeline.choose import Selection


@click.command("sweep")
@click.argument("globs", nargs=-1, metavar="[GLOB]...")
@selection_options
@engine_option
@click.option(
    "--out",
    type=click.Path(path_type=Path, file_okay=False),
    help="The folder for the receipts.  [default: `sweep` in the cache, where `gpuimg list` reads them]",
)
@smoke_test_options
@json_option
def command(
    globs: tuple[str, ...],
    selection: Selection,
    out: Path | None,
    require_gpu: bool,
    simulate: bool | None,
    stall_limit: float | None,
    junit: Path | None,
    as_json: bool,
) -> None:
    """Build and test every series, and keep only the receipts.

    It takes the images with no base; recompiled ones need --gpu. With --require-gpu, it takes what this machine's card
    gets for each series. A second run skips what has passed.

    \b
    Example:
      gpuimg sweep 'tf2.*' --require-gpu --out receipts
    """
    from gpuimg.checks.evidence.sweep_results import sweep_results_folder
    from gpuimg.checks.smoke import Simulating, SmokeTest
    from gpuimg.cli.batch import Batch
    from gpuimg.image.builder import open_builder
    from gpuimg.pipeline.sweep import Sweep, passed_already, targets_to_sweep

    folder, targets = (
        out or sweep_results_folder(),
        targets_to_sweep(selection, globs, require_gpu=require_gpu),
    )
    refuse_repository_link(folder)  # now, and not after the first build
    simulating = Simulating(simulate, selection.flags.driver)
    smoke_test = SmokeTest(selection.matrix, detect_host(), require_gpu, stall_limit, simulating)
    done = passed_already(targets, folder, smoke_test)
    if done:
        say(f"Skipping {len(done)} of {len(targets)} stacks, which have passed already")
    say(f"The receipts go to {folder}")
    batch = Batch(several=True, junit=junit, as_json=as_json)
    sweep = Sweep(
        selection, open_builder(selection.engine_choice, selection.indexes), smoke_test, folder
    )
    with sweep.cleanup:
        for target in targets:
            if target.name not in done:
                with batch.attempt(target.name):
                    batch.record(target, *sweep.test(target))
    batch.finish(skipped=done, folder=str(folder))
