"""The command `gpuimg verify`."""

import click

from gpuimg.cli.options import engine_option, json_option, lock_option, selection_options
from gpuimg.cli.output import print_json, print_table, show
from gpuimg.console import printable
from gpuimg.errors import CHECK_FAILED
from gpuimg.selection import Selection, choose_with_trust


@click.command("verify")
@click.argument("name", required=False, metavar="[TARGET]")
@selection_options
@lock_option
@engine_option
@json_option
def command(name: str | None, selection: Selection, as_json: bool) -> None:
    """Check that an image can be rebuilt, file for file.

    It builds the image again from its lock, with no cached layer, and lists the files and settings
    that differ.

    \b
    Example:
      gpuimg verify tf1.15-turing
    """
    from gpuimg.image.builder import open_builder
    from gpuimg.pipeline.reproduce import reproduce

    lock_source = choose_with_trust(selection, name, already_built=True)
    builder = open_builder(selection.engine_choice, selection.locker.indexes)
    tag, image, rebuilt, differences = reproduce(lock_source, builder)
    if as_json:
        print_json(
            target=lock_source.target.name,
            tag=tag,
            id=image.id,
            rebuilt_id=rebuilt.id,
            reproduced=not differences,
            differences=differences,
        )
    elif differences:
        print_table([(", ".join(each.changes), printable(each.path)) for each in differences])
        show(
            f"{tag} differs from a new build of its lock, {rebuilt.id}, "
            f"in {len(differences)} files or settings"
        )
    elif rebuilt.id == image.id:
        show(f"{tag} is reproduced: a new build has the same id, {image.id}")
    else:
        show(f"{tag} is reproduced: a new build has the same files and settings, under another id")
    if differences:
        raise SystemExit(CHECK_FAILED)
