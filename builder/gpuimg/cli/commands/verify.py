import click

from gpuimg.cli.options import engine_option, json_option, lock_option, selection_options
from gpuimg.cli.output import print_json, print_table, show
from gpuimg.console import printable
from gpuimg.errors import CHECK_FAILED
from gpuimg.pipeline.choose import Selection, announced_target


@click.command("verify")
@click.argument("name", required=False, metavar="[TARGET]")
@selection_options
@lock_option
@engine_option
@json_option
def command(name: str | None, selection: Selection, as_json: bool) -> None:
    """Check that an image can be rebuilt, file for file.

    It builds the image again from its lock, with no cached layer, and lists the files and settings that differ.

    \b
    Example:
      gpuimg verify tf1.15-turing
    """
    from gpuimg.pipeline.reproduce import reproduce

    target = announced_target(selection, name, built=True)
    tag, image, rebuilt, found = reproduce(selection, target)
    if as_json:
        fields = {"target": target.name, "tag": tag, "id": image.id, "rebuilt_id": rebuilt.id}
        print_json(**fields, reproduced=not found, differences=found)
    elif found:
        print_table(
            [(", ".join(difference.changes), printable(difference.path)) for difference in found]
        )
        show(
            f"{tag} differs from a new build of its lock, {rebuilt.id}, in {len(found)} files or settings"
        )
    else:
        same = (
            f"the same id, {image.id}"
            if rebuilt.id == image.id
            else "the same files and settings, under another id"
        )
        show(f"{tag} is reproduced: a new build has {same}")
    if found:
        raise SystemExit(CHECK_FAILED)
