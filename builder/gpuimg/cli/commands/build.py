from pathlib import Path

import click

from gpuimg.cli.options import engine_option, json_option, lock_option, selection_options, smoke_test_options
from gpuimg.host import detect_host
from gpuimg.pipeline.choose import Selection


@click.command("build")
@click.argument("names", nargs=-1, metavar="[TARGET]...")
@selection_options
@lock_option
@engine_option
@click.option("--no-cache", is_flag=True, help="Build every layer anew, and test again. Downloads are still reused.")
@smoke_test_options
@json_option
def command(
    names: tuple[str, ...],
    selection: Selection,
    engine_choice: str,
    no_cache: bool,
    require_gpu: bool,
    stall_limit: float | None,
    junit: Path | None,
    as_json: bool,
) -> None:
    """Build each target's image, audit and smoke-test it, and tag it gpuimg:TARGET if it passes.

    With no TARGET, build the project in this folder.
    """
    from gpuimg.checks.smoke import SmokeTest
    from gpuimg.cli.batch import Batch
    from gpuimg.engine.select import open_engine, require_ability_to_build
    from gpuimg.image.build import Builder
    from gpuimg.locking.indexes import Indexes
    from gpuimg.locking.settings import read_settings
    from gpuimg.project.trial import with_import_trial

    batch = Batch(several=len(names) > 1, junit=junit, as_json=as_json)
    smoke_test = SmokeTest(selection.matrix, detect_host(), require_gpu, stall_limit)
    targets = {}
    for name in names or (None,):
        with batch.attempt(name or ""):
            target = selection.announced_target(name)
            smoke_test.refuse_if_gpu_lacking(target)
            targets[target.name] = target
    builder = Builder(open_engine(engine_choice), Indexes(read_settings()), selection.matrix, no_cache)
    require_ability_to_build(builder.engine)  # before any base is pulled
    for target in targets.values():
        with batch.attempt(target.name):
            lock = selection.completed_lock(target, builder)
            image, receipt = builder.build_tested(target, lock, smoke_test)
            if target.project_image and selection.project:
                receipt = with_import_trial(receipt, builder.engine, image, lock, selection.project.folder)
            batch.record(target, target.tag if receipt.passed else None, image, receipt)
    batch.finish()
