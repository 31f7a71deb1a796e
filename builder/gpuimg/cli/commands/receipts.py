from pathlib import Path

import click

from gpuimg.cli.options import engine_option, json_option, lock_option, selection_options
from gpuimg.cli.output import print_json
from gpuimg.cli.publishing import RECEIPTS, built_target, describe_standing, standing_fields
from gpuimg.console import say
from gpuimg.errors import CHECK_FAILED
from gpuimg.pipeline.choose import Selection


@click.command("receipts")
@click.argument("name", required=False, metavar="[TARGET]")
@click.option(
    "--add", "paths", type=RECEIPTS, multiple=True, help="Take back a receipt, such as a self-test's, or a folder."
)
@selection_options
@lock_option
@engine_option
@json_option
def command(name: str | None, selection: Selection, paths: tuple[Path, ...], engine_choice: str, as_json: bool) -> None:
    """Show what was and was not run on a built image, and take back receipts from other machines.

    With no TARGET, the project's image.
    """
    from gpuimg.checks.imported import Subject, take_back
    from gpuimg.engine.select import open_engine
    from gpuimg.evidence.receipt import receipts_for
    from gpuimg.evidence.standing import standing
    from gpuimg.pipeline.release import required_lock

    target = built_target(selection, name)
    _, image = selection.built_image(target, open_engine(engine_choice))
    if paths:
        subject = Subject((image.id,), required_lock(image, target), target)
        for receipt in take_back(paths, [subject], selection.matrix):
            receipt.save()
            for finding in receipt.findings:
                say(str(finding))
    receipts = receipts_for(image.id)
    found, files = standing(target, receipts), [str(receipt.path) for receipt in receipts]
    if as_json:
        print_json(images=[standing_fields(found) | {"id": image.id, "receipts": files}])
    else:
        click.echo(describe_standing(found, [f"Image {image.id}", *(f"Receipt {file}" for file in files)]))
    if found.failed:
        raise SystemExit(CHECK_FAILED)
