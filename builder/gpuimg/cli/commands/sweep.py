import dataclasses
from pathlib import Path

import click

from gpuimg.cli.options import engine_option, json_option, selection_options, smoke_test_options
from gpuimg.console import say
from gpuimg.errors import InputError, NothingFitsError
from gpuimg.host import detect_host
from gpuimg.matrix.grid import grid
from gpuimg.matrix.resolve import Target
from gpuimg.matrix.values import numbers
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
    engine_choice: str,
    out: Path | None,
    require_gpu: bool,
    stall_limit: float | None,
    junit: Path | None,
    as_json: bool,
) -> None:
    """Build, audit and smoke-test every series on scratch, keeping only the receipts.

    With --require-gpu, test instead what this machine's card gets for each series, on any base.
    A second run skips what has passed.
    """
    from gpuimg.checks.smoke import SmokeTest
    from gpuimg.cli.batch import Batch
    from gpuimg.engine.select import open_engine
    from gpuimg.evidence.swept import Record, sweep_file, swept_folder
    from gpuimg.image.build import Builder
    from gpuimg.locking.indexes import Indexes
    from gpuimg.locking.settings import read_settings
    from gpuimg.pipeline.sweep import Leftovers

    folder, targets = out or swept_folder(), _targets(selection, globs, require_gpu)
    smoke_test = SmokeTest(selection.matrix, detect_host(), require_gpu, stall_limit)
    record, batch = Record([folder]), Batch(several=True, junit=junit, as_json=as_json)
    done = [t.name for t in targets if any(smoke_test.passed_on_same_kind(r, t) for r in record.receipts(t))]
    if done:
        say(f"Skipping {len(done)} of {len(targets)} stacks, which have passed already")
    say(f"The receipts go to {folder}")
    builder = Builder(open_engine(engine_choice), Indexes(read_settings()), selection.matrix)
    with Leftovers(builder.engine) as leftovers:
        for target in (target for target in targets if target.name not in done):
            with batch.attempt(target.name):
                leftovers.before_build(target, selection.lock(target, builder.indexes))
                image, receipt = builder.build_tested(target, selection.completed_lock(target, builder), smoke_test)
                receipt.for_sharing().save(sweep_file(folder, target, receipt.gpu))
                batch.record(target, target.tag if receipt.passed else None, image, receipt)
                leftovers.after_build(target, image, tagged=receipt.passed)
    batch.finish(skipped=done, folder=str(folder))


def _targets(selection: Selection, globs: tuple[str, ...], require_gpu: bool) -> list[Target]:
    """One for each stack: that of the newest GPU that it fits."""
    flags, host = selection.flags, detect_host()
    if not require_gpu:
        flags = dataclasses.replace(flags, base=flags.base or "scratch")
    elif not host.cards:
        raise InputError(f"--require-gpu needs a GPU, and {host.problem}. Drop it to test on the CPU.")
    elif flags.gpu is None:
        flags = dataclasses.replace(flags, gpu=max((card.capability for card in host.cards), key=numbers))
    targets = {target.stack.name: target for target in grid(selection.matrix, flags, host, globs)}
    if not targets:
        raise NothingFitsError("No target matches. `gpuimg list` with the same options shows them all.")
    return list(targets.values())
