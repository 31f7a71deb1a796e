"""The command `gpuimg add`."""

import dataclasses

import click

from gpuimg.cache.folders import cache_folder, locked
from gpuimg.cli.commands import build
from gpuimg.cli.options import engine_option, json_option, selection_options
from gpuimg.console import say
from gpuimg.errors import InputError
from gpuimg.locking.lock import fingerprint
from gpuimg.project.config import PROJECT_FILE
from gpuimg.selection import Selection, choose_with_trust
from gpuimg.untrusted_paths import refuse_untrusted_link


@click.command("add")
@click.argument("packages", nargs=-1, required=True, metavar="PACKAGE...")
@selection_options
@engine_option
@json_option
def command(packages: tuple[str, ...], selection: Selection, as_json: bool) -> None:
    """Add packages to the project, then lock and build it.

    Write each as pip takes it. They go into gpuimg.yaml; if they cannot be locked, no file changes.

    \b
    Example:
      gpuimg add tqdm 'pandas<1.2'
    """
    from gpuimg.cache.writing import write_output
    from gpuimg.cli.batch import Batch
    from gpuimg.pipeline.build_options import BuildOptions
    from gpuimg.pipeline.fallback import fall_back_before_locking
    from gpuimg.project.editing import with_packages

    if selection.project is None:
        raise InputError(
            f"There is no {PROJECT_FILE} in this folder or above. "
            "Run `gpuimg init` in your project."
        )
    path = selection.project.folder / PROJECT_FILE
    # The claim is held until the build has ended too, since that reads the lock again.
    claim = cache_folder("edits", fingerprint(str(path))[:16])
    click.get_current_context().with_resource(
        locked(claim, waiting=f"Waiting for another `gpuimg add` in {path.parent}")
    )

    # A copy of the selection reads gpuimg.yaml anew, which another `add` may have changed by now.
    selection = dataclasses.replace(selection)
    before = path.read_bytes()
    text = with_packages(selection.required_project, packages)
    if b"\r" in before:
        text = text.replace("\n", "\r\n")
    write_output(path, text)

    selection = dataclasses.replace(selection)
    try:
        fall_back_before_locking(choose_with_trust(selection, None)).find()
    except BaseException:
        refuse_untrusted_link(path)
        path.write_bytes(before)
        say(f"{PROJECT_FILE} stays as it was.")
        raise
    say(f"Added {', '.join(packages)} to {path}")
    batch = Batch(several=False, junit=None, as_json=as_json)
    build.build_targets((None,), selection, BuildOptions(), batch)
