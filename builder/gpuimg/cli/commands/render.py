"""The command `gpuimg render`."""

from pathlib import Path

import click

from gpuimg.cli.options import json_option, lock_option, selection_options
from gpuimg.cli.output import print_json
from gpuimg.console import say
from gpuimg.selection import Selection, choose_with_trust


@click.command("render")
@click.argument("name", required=False, metavar="[TARGET]")
@selection_options
@lock_option
@click.option(
    "--out",
    type=click.Path(path_type=Path, file_okay=False),
    help="Write a folder that plain `docker build` or `podman build` builds.",
)
@json_option
def command(name: str | None, selection: Selection, out: Path | None, as_json: bool) -> None:
    """Print a target's Dockerfile.

    With no TARGET, it takes the project's.

    \b
    Example:
      gpuimg render tf1.15-turing --out context
    """
    from gpuimg.image.context import write_standalone_context
    from gpuimg.image.downloads import arguments_of
    from gpuimg.image.render import download_urls, render_dockerfile

    lock_source = choose_with_trust(selection, name)
    lock = lock_source.find()
    indexes = selection.locker.indexes
    downloads = download_urls(lock, indexes)
    dockerfile = render_dockerfile(lock, downloads)
    for argument, meaning in arguments_of(downloads.values()).items():
        say(f"Build it with --build-arg {argument}=..., which is {meaning}")
    if out:
        write_standalone_context(lock, dockerfile, indexes, out)
    if as_json:
        folder = str(out) if out else None
        print_json(target=lock_source.target.name, dockerfile=dockerfile, folder=folder)
    elif out:
        click.echo(out)
    else:
        click.echo(dockerfile, nl=False)
