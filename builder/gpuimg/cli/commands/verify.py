import click

from gpuimg.cli.options import engine_option, json_option, lock_option, selection_options
from gpuimg.cli.output import print_json, print_table
from gpuimg.console import say
from gpuimg.errors import CHECK_FAILED, InputError
from gpuimg.findings import printable
from gpuimg.pipeline.choose import Selection


@click.command("verify")
@click.argument("name", required=False, metavar="[TARGET]")
@selection_options
@lock_option
@engine_option
@json_option
def command(name: str | None, selection: Selection, engine_choice: str, as_json: bool) -> None:
    """Build an image again from its lock, with no cached layer, and list the files that differ."""
    from gpuimg.engine.cleanup import remove_image
    from gpuimg.engine.select import open_engine
    from gpuimg.image.build import Builder
    from gpuimg.image.built import lock_of
    from gpuimg.image.compare import differences
    from gpuimg.locking.indexes import Indexes
    from gpuimg.locking.lock import fingerprint
    from gpuimg.locking.settings import read_settings

    target, engine = selection.announced_target(name, built=True), open_engine(engine_choice)
    tag, image = selection.built_image(target, engine)
    builder = Builder(engine, Indexes(read_settings()), selection.matrix, no_cache=True)
    known = selection.lock(target, builder.indexes) if selection.lock_file else lock_of(image)
    lock = builder.complete(known or selection.lock(target, builder.indexes))
    if known is None and image.labels.get("gpuimg.lock") != f"sha256:{fingerprint(lock)}":
        raise InputError(
            f"The cache does not have the lock that {tag} was built from, and the target's is another. "
            "Name it with --lock, or set GPUIMG_CACHE to the cache that built or pulled the image."
        )
    if lock.has_unlocked_steps:
        say("The project's `apt` packages and hook are not locked, so what they write may differ")
    rebuilt = builder.build_anew(lock)
    found = differences(engine, image, rebuilt)
    if rebuilt.id != image.id and not found:
        remove_image(engine, rebuilt.id)
    if as_json:
        fields = {"target": target.name, "tag": tag, "id": image.id, "rebuilt_id": rebuilt.id}
        print_json(**fields, reproduced=not found, differences=found)
    elif found:
        print_table([(", ".join(difference.changes), printable(difference.path)) for difference in found])
        click.echo(f"{tag} differs from a new build of its lock, {rebuilt.id}, in {len(found)} of its files")
    else:
        same = f"the same id, {image.id}" if rebuilt.id == image.id else "the same files, under another id"
        click.echo(f"{tag} is reproduced: a new build has {same}")
    if found:
        raise SystemExit(CHECK_FAILED)
