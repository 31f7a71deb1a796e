from pathlib import Path

import click
import msgspec

from gpuimg.cli.options import FILE, engine_option, json_option, selection_options, wheel_option
from gpuimg.cli.output import print_json
from gpuimg.pipeline.choose import Selection, announced_target


@click.command("lock")
@click.argument("name", metavar="[TARGET]", required=False)
@selection_options
@wheel_option
@engine_option
@click.option(
    "--out",
    type=FILE,
    help="Write the lock here, for `build --lock`, and leave the kept one alone.",
)
@json_option
def command(name: str | None, selection: Selection, out: Path | None, as_json: bool) -> None:
    """Choose the exact version of every package anew.

    With no TARGET, it writes the project's gpuimg.lock. Every shipped target has a lock already. It needs an engine
    only for an NGC base or a source package, and the next build pins the base's digest anew.

    \b
    Examples:
      gpuimg lock
      gpuimg lock tf2.15-ada --out my.lock
    """
    from gpuimg.cache.writing import write_output
    from gpuimg.locking.lock import fingerprint, format_lock
    from gpuimg.pipeline.fallback import first_target_of_project
    from gpuimg.pipeline.lock import save_lock, solve_lock

    target = announced_target(selection, name, afresh=True)
    if (
        name is None and target.stack.base == "ngc"
    ):  # a project's packages are chosen to suit those of that base
        target = first_target_of_project(selection, target)
    lock = solve_lock(selection, target)
    if out:
        write_output(out, format_lock(lock))
    path = str(out or save_lock(target, lock))
    if as_json:
        sha256, packages = fingerprint(lock), len(lock.layers.packages)
        fields = {"target": target.name, "stack": target.stack.name, "path": path, "sha256": sha256}
        if part := lock.project:
            changes = [msgspec.structs.asdict(change) for change in part.changes]
            print_json(**fields, packages=packages, date=part.date.isoformat(), changes=changes)
        else:
            print_json(**fields, packages=packages)
    else:
        click.echo(path)
