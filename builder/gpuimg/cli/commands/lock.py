"""The command `gpuimg lock`."""

from pathlib import Path

import click
import msgspec

from gpuimg.cli.options import FILE, engine_option, json_option, selection_options, wheel_option
from gpuimg.cli.output import print_json
from gpuimg.selection import Selection, choose_with_trust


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

    With no TARGET, it writes the project's gpuimg.lock. Every shipped target has a lock already. It
    needs an engine only for an NGC base or a source package, and the next build pins the base's
    digest anew.

    \b
    Examples:
      gpuimg lock
      gpuimg lock tf2.15-ada --out my.lock
    """
    from gpuimg.cache.writing import write_output
    from gpuimg.locking.lock import fingerprint, format_lock
    from gpuimg.pipeline.fallback import fall_back_before_locking
    from gpuimg.pipeline.lock_source import WritableLockSource

    lock_source = choose_with_trust(selection, name, relock=True)
    # On NGC a project's packages are chosen to suit those of the base, so that must be in reach.
    if name is None and lock_source.target.stack.base == "ngc":
        lock_source = fall_back_before_locking(lock_source)
    assert isinstance(lock_source, WritableLockSource), "this command has no --lock"
    lock = lock_source.solve()
    if out:
        write_output(out, format_lock(lock))
        path = out
    else:
        path = lock_source.save(lock)

    if not as_json:
        click.echo(path)
        return
    fields: dict[str, object] = {
        "target": lock_source.target.name,
        "stack": lock_source.target.stack.name,
        "path": str(path),
        "sha256": fingerprint(lock),
        "packages": len(lock.layers.packages),
    }
    if lock.project:
        fields["date"] = lock.project.date.isoformat()
        fields["changes"] = [msgspec.structs.asdict(change) for change in lock.project.changes]
    print_json(**fields)
