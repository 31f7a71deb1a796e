import dataclasses

import click

from gpuimg.cache.folders import cache_folder, locked
from gpuimg.cli.commands import build
from gpuimg.cli.options import engine_option, json_option, selection_options
from gpuimg.console import say
from gpuimg.edge import refuse_repository_link
from gpuimg.errors import InputError
from gpuimg.locking.lock import fingerprint
from gpuimg.pipeline.choose import Selection, announced_target
from gpuimg.project.config import PROJECT_FILE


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
    from gpuimg.pipeline.fallback import first_target_of_project
    from gpuimg.pipeline.lock import find_lock
    from gpuimg.project.editing import with_packages

    if selection.project is None:
        raise InputError(
            f"There is no {PROJECT_FILE} in this folder or above. Run `gpuimg init` in your project."
        )
    path = selection.project.folder / PROJECT_FILE
    # Held until the build has ended too, since that reads the lock again.
    claim = cache_folder("edits", fingerprint(str(path))[:16])
    click.get_current_context().with_resource(
        locked(claim, waiting=f"Waiting for another `gpuimg add` in {path.parent}")
    )
    selection = dataclasses.replace(selection)  # another `add` may have changed the file meanwhile
    before, text = path.read_bytes(), with_packages(selection.required_project, packages)
    write_output(path, text.replace("\n", "\r\n") if b"\r" in before else text)
    selection = dataclasses.replace(selection)  # which reads the file again
    try:
        find_lock(selection, first_target_of_project(selection, announced_target(selection, None)))
    except BaseException:
        refuse_repository_link(path)
        path.write_bytes(before)
        say(f"{PROJECT_FILE} stays as it was.")
        raise
    say(f"Added {', '.join(packages)} to {path}")
    build.build_targets((None,), selection, as_json=as_json)
