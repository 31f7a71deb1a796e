from pathlib import Path
from typing import TYPE_CHECKING

import click

from gpuimg.cli.options import (
    engine_option,
    json_option,
    lock_option,
    selection_options,
    smoke_test_options,
    wheel_option,
)
from gpuimg.cli.publishing import registry_options
from gpuimg.errors import InputError
from gpuimg.host import detect_host
from gpuimg.pipeline.choose import Selection, announced_target

if TYPE_CHECKING:
    from gpuimg.registry.repository import Repository


@click.command("build")
@click.argument("names", nargs=-1, metavar="[TARGET]...")
@selection_options
@lock_option
@click.option("--locked", is_flag=True, help="Exit 2 rather than make or change a lock. For CI.")
@click.option(
    "--no-fallback",
    is_flag=True,
    help="Exit 4 if the base is out of reach, rather than do without it.",
)
@wheel_option
@engine_option
@click.option(
    "--no-cache",
    is_flag=True,
    help="Build every layer anew, and test again. Downloads are still reused.",
)
@click.option(
    "--prefer-published",
    is_flag=True,
    help="Pull and test the registry's image of the lock, if it has one.",
)
@registry_options
@click.option(
    "--source",
    metavar="URL",
    envvar="GPUIMG_SOURCE",
    show_envvar=True,
    help="Label the image with its source repository, to which GHCR then links it.",
)
@smoke_test_options
@json_option
def command(
    names: tuple[str, ...],
    selection: Selection,
    no_fallback: bool,
    no_cache: bool,
    prefer_published: bool,
    registry: str | None,
    config_file: Path | None,
    source: str | None,
    require_gpu: bool,
    simulate: bool | None,
    stall_limit: float | None,
    junit: Path | None,
    as_json: bool,
) -> None:
    """Build an image and test it.

    An image that passes is tagged gpuimg:TARGET. With no TARGET, it builds the project in this folder. If you named
    no base and NVIDIA's cannot be pulled, it builds the same TensorFlow with no base image.

    \b
    Examples:
      gpuimg build tf1.15-turing
      gpuimg build tf2.15 --gpu "RTX 4090" --base scratch
      gpuimg build --locked
    """
    prebuilt = None
    if prefer_published:
        from gpuimg.registry.config import open_registry

        if no_cache:
            raise InputError(
                "--no-cache builds anew, and --prefer-published avoids building. Drop one of them."
            )
        prebuilt = open_registry(registry, config_file)
    testing = require_gpu, simulate, stall_limit
    build_targets(
        names or (None,),
        selection,
        no_cache,
        *testing,
        junit,
        as_json,
        prebuilt=prebuilt,
        source=source,
        may_fall_back=not no_fallback,
    )


def build_targets(
    names: tuple[str | None, ...],
    selection: Selection,
    no_cache: bool = False,
    require_gpu: bool = False,
    simulate: bool | None = None,
    stall_limit: float | None = None,
    junit: Path | None = None,
    as_json: bool = False,
    *,
    prebuilt: "Repository | None" = None,
    source: str | None = None,
    may_fall_back: bool = True,
) -> None:
    """None stands for the project."""
    from gpuimg.checks.smoke import Simulating, SmokeTest
    from gpuimg.cli.batch import Batch
    from gpuimg.image.builder import open_builder
    from gpuimg.pipeline.build import build_and_test
    from gpuimg.pipeline.fallback import target_within_reach
    from gpuimg.pipeline.lock import find_lock

    batch = Batch(several=len(names) > 1, junit=junit, as_json=as_json)
    simulating = Simulating(simulate, selection.flags.driver)
    smoke_test = SmokeTest(selection.matrix, detect_host(), require_gpu, stall_limit, simulating)
    targets = {}
    for name in names:
        with batch.attempt(name or ""):
            target = announced_target(selection, name)
            smoke_test.refuse_if_gpu_lacking(target)
            if selection.locked:
                find_lock(selection, target)  # its refusal needs no engine
            targets[target.name] = target
    builder = open_builder(
        selection.engine_choice, selection.indexes, no_cache=no_cache, source=source
    )
    for target in targets.values():
        with batch.attempt(target.name):
            if may_fall_back:
                target = target_within_reach(
                    selection, target, builder.engine, ask_again=no_cache, prebuilt=prebuilt
                )
            lock = find_lock(selection, target)
            image, receipt = build_and_test(selection, target, lock, builder, smoke_test, prebuilt)
            batch.record(target, image, receipt)
    batch.finish()
