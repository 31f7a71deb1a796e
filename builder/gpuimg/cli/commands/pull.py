"""The command `gpuimg pull`."""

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
from gpuimg.selection import Selection, choose_built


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
    If you named no base and the registry lacks NVIDIA's own build, it takes another that fits.

    \b
    Example:
      gpuimg pull tf2.15-ada --registry ghcr.io/OWNER/tf
    """
    from gpuimg.checks.evidence.attached import attached_receipts
    from gpuimg.checks.evidence.level import assess
    from gpuimg.engine.select import open_engine
    from gpuimg.pipeline.pull import (
        as_released,
        find_published,
        name_to_type,
        pull_image,
        tags_of_image,
    )
    from gpuimg.registry.user_config import open_registry

    repository = open_registry(registry, config_file)
    lock_source = choose_built(selection, name)
    if name and not digest:
        lock_source = as_released(lock_source, repository)
    target = lock_source.target
    published = find_published([lock_source], repository, digest)
    receipts = attached_receipts(published)
    assessment = assess(target, receipts)
    tags = tags_of_image(selection.matrix, published, target)
    details = [
        published.lock.stack.summary,
        f"Image {published.reference}",
        f"{human_size(published.download_size)} to download, less the layers that are here already",
    ]
    click.echo(describe_assessment(assessment, details), err=as_json)
    if assessment.failed and not digest:
        raise RefusedError(
            f"{published.reference} has failed for {target.name}. Build your own with "
            f"`gpuimg build`, or take it all the same with --digest {published.digest}."
        )

    local: dict[str, object] = {"tag": None, "id": None, "size": None}
    if not dry_run:
        engine = open_engine(selection.engine_choice)
        image = pull_image(engine, published, receipts, target.project_image)
        engine.tag(image.id, target.tag)
        local = {"tag": target.tag, "id": image.id, "size": image.size}

    if as_json:
        fields = assessment_fields(
            assessment,
            tags=tags,
            digest=published.digest,
            download_size=published.download_size,
            **local,
        )
        print_json(registry=repository.name, dry_run=dry_run, images=[fields])
    elif not dry_run:
        run = "gpuimg run"
        if name:
            run += f" {name_to_type(selection.matrix, target)}"
        click.echo(f"Pulled {target.tag}. Start it with `{run}`.")
