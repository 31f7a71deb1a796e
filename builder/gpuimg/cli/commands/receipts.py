"""The command `gpuimg receipts`."""

from pathlib import Path

import click

from gpuimg.cli.options import engine_option, json_option, lock_option, selection_options
from gpuimg.cli.output import print_json, show
from gpuimg.cli.publishing import RECEIPTS, assessment_fields, describe_assessment
from gpuimg.console import say
from gpuimg.errors import CHECK_FAILED
from gpuimg.selection import Selection, choose_built


@click.command("receipts")
@click.argument("name", required=False, metavar="[TARGET]")
@click.option(
    "--add",
    "paths",
    type=RECEIPTS,
    multiple=True,
    help="Import a receipt from another machine, or a folder of them.",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path, file_okay=False),
    help="Copy the receipts into this folder, without the checks' output or your cards' UUIDs.",
)
@selection_options
@lock_option
@engine_option
@json_option
def command(
    name: str | None, selection: Selection, paths: tuple[Path, ...], out: Path | None, as_json: bool
) -> None:
    """Show an image's test reports, or import one.

    A receipt is the report of one test. With no TARGET, it takes the project's image.

    \b
    Examples:
      gpuimg receipts tf1.15-turing
      gpuimg receipts tf1.15-turing --add receipt.json
    """
    from gpuimg.checks.evidence.level import assess
    from gpuimg.checks.evidence.receipt import receipts_for
    from gpuimg.checks.evidence.sharing import for_sharing
    from gpuimg.engine.select import open_engine
    from gpuimg.pipeline.find_image import as_built, find_image
    from gpuimg.pipeline.release import import_receipts

    lock_source = choose_built(selection, name)
    engine = open_engine(selection.engine_choice)
    lock_source = as_built(lock_source, engine)
    target = lock_source.target
    image = find_image(lock_source, engine).image
    if paths:
        for receipt in import_receipts(lock_source, image, paths):
            for finding in receipt.findings:
                say(str(finding))
    receipts = receipts_for(image.id, target.project_image)
    if out:
        for receipt in receipts:
            for_sharing(receipt).save(out / receipt.path.name)

    assessment = assess(target, receipts)
    files = [str(receipt.path_for(target.project_image)) for receipt in receipts]
    if as_json:
        print_json(images=[assessment_fields(assessment, id=image.id, receipts=files)])
    else:
        details = [f"Image {image.id}", *(f"Receipt {file}" for file in files)]
        show(describe_assessment(assessment, details))
    if assessment.failed:
        raise SystemExit(CHECK_FAILED)
