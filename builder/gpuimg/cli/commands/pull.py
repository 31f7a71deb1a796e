from pathlib import Path

import click

from gpuimg.cli.options import engine_option, json_option, lock_option, selection_options
from gpuimg.cli.output import print_json
from gpuimg.cli.publishing import (
    assessment_fields,
    describe_assessment,
    digest_option,
    registry_options,
)
from gpuimg.console import human_size
from gpuimg.errors import RefusedError
from gpuimg.pipeline.choose import Selection, built_target


@click.command("pull")
@click.argument("name", required=False, metavar="[TARGET]")
@registry_options
@digest_option(
    "--digest", help_text="Take this image, such as a staged one, whatever the tags say."
)
@click.option("--dry-run", is_flag=True, help="Show the evidence and the size, and pull nothing.")
@selection_options
@lock_option
@engine_option
@json_option
def command(
    name: str | None,
    selection: Selection,
    registry: str | None,
    config_file: Path | None,
    digest: str | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Get a published image in place of building it.

    It first shows the image's evidence and size. With no TARGET, it takes the project's image.

    \b
    Example:
      gpuimg pull tf2.15-ada --registry ghcr.io/OWNER/tf
    """
    from gpuimg.checks.evidence.attached import attached_receipts
    from gpuimg.checks.evidence.level import assess
    from gpuimg.engine.select import open_engine
    from gpuimg.pipeline.pull import bring, find_published, tags_of_image
    from gpuimg.registry.config import open_registry

    repository, target = open_registry(registry, config_file), built_target(selection, name)
    published = find_published(selection, repository, [target], digest)
    receipts = attached_receipts(published)
    found, tags = assess(target, receipts), tags_of_image(selection.matrix, published, target)
    download = (
        f"{human_size(published.download_size)} to download, less the layers that are here already"
    )
    details = [published.lock.stack.summary, f"Image {published.reference}", download]
    click.echo(describe_assessment(found, details), err=as_json)
    if found.failed and not digest:
        raise RefusedError(
            f"{published.reference} has failed for {target.name}. Build your own with `gpuimg build`, "
            f"or take it all the same with --digest {published.digest}."
        )
    image = None
    if not dry_run:
        engine = open_engine(selection.engine_choice)
        image = bring(engine, published, receipts, target.project_image)
        engine.tag(image.id, target.tag)
    if as_json:
        remote = {
            "tags": tags,
            "digest": published.digest,
            "download_size": published.download_size,
        }
        local = {
            "tag": image and target.tag,
            "id": image and image.id,
            "size": image and image.size,
        }
        print_json(
            registry=repository.name,
            dry_run=dry_run,
            images=[assessment_fields(found) | remote | local],
        )
    elif image:
        click.echo(
            f"Pulled {target.tag}. Start it with `gpuimg run{f' {target.name}' if name else ''}`."
        )
