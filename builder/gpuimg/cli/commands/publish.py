"""The command `gpuimg publish`."""

from pathlib import Path

import click

from gpuimg.cli.options import engine_option, json_option, lock_option, selection_options
from gpuimg.cli.output import print_json, show
from gpuimg.cli.publishing import (
    RECEIPTS,
    assessment_fields,
    describe_assessment,
    digest_option,
    registry_options,
)
from gpuimg.console import say
from gpuimg.errors import InputError
from gpuimg.selection import Selection, choose_built


@click.command("publish")
@click.argument("names", nargs=-1, metavar="[TARGET]...")
@registry_options
@click.option(
    "--allow-untested", is_flag=True, help="Publish targets that none of their GPUs has tested."
)
@click.option(
    "--allow-ngc", is_flag=True, help="Publish NVIDIA's own TensorFlow; its licence limits that."
)
@click.option(
    "--stage", is_flag=True, help="Push without release tags, to test the image elsewhere."
)
@digest_option(
    "--promote",
    "staged_digest",
    help_text="Give the release tags to this staged image. Needs no engine.",
)
@click.option(
    "--receipt",
    "receipt_paths",
    type=RECEIPTS,
    multiple=True,
    help="A receipt from elsewhere, or a folder.",
)
@click.option("--dry-run", is_flag=True, help="Show the plan, and push nothing.")
@selection_options
@lock_option
@engine_option
@json_option
def command(
    names: tuple[str, ...],
    selection: Selection,
    registry: str | None,
    config_file: Path | None,
    allow_untested: bool,
    allow_ngc: bool,
    stage: bool,
    staged_digest: str | None,
    receipt_paths: tuple[Path, ...],
    dry_run: bool,
    as_json: bool,
) -> None:
    """Push tested images to a registry, with their evidence.

    Each gets its receipts, lock and SBOM. With no TARGET, it takes the project's image.

    \b
    Example:
      gpuimg publish tf2.15-ada --registry ghcr.io/OWNER/tf --dry-run
    """
    from gpuimg.engine.select import open_engine
    from gpuimg.pipeline.publish import Publisher
    from gpuimg.pipeline.release import local_releases, staged_release, with_imported_receipts
    from gpuimg.registry.user_config import open_registry

    if stage and staged_digest:
        raise InputError("--stage and --promote are two steps. Give one of them.")
    repository = open_registry(registry, config_file, writing=not dry_run)
    by_name = {}
    for name in names or (None,):
        lock_source = choose_built(selection, name)
        by_name[lock_source.target.name] = lock_source  # two spellings may mean one target
    lock_sources = list(by_name.values())
    if staged_digest:
        releases = [staged_release(lock_sources, repository, staged_digest)]
    else:
        releases = local_releases(lock_sources, open_engine(selection.engine_choice))
    releases = with_imported_receipts(releases, receipt_paths, selection.matrix, keep=not dry_run)

    publisher = Publisher(
        repository=repository, stage=stage, allow_untested=allow_untested, allow_ngc=allow_ngc
    )
    targets = publisher.plan(releases) if dry_run else publisher.publish(releases)

    if as_json:
        images = [
            assessment_fields(target.assessment, tags=target.tags, digest=target.digest)
            for target in targets
        ]
        print_json(registry=repository.name, dry_run=dry_run, images=images)
        return
    tag_label = "Would tag" if dry_run else "Tagged"
    digest_label = "Staged as" if stage else "Digest"
    for target in targets:
        details = [f"{tag_label} {repository.name}:{tag}" for tag in target.tags]
        if target.digest:
            details.append(f"{digest_label} {target.digest}")
        show(describe_assessment(target.assessment, details))
    if dry_run:
        say(
            f"Nothing was pushed. Without --dry-run, {len(releases)} image(s) go to "
            f"{repository.name} with evidence."
        )
