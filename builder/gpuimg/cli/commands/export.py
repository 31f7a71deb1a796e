import shlex
from pathlib import Path

import click

from gpuimg.cli.options import FILE, engine_option, json_option, lock_option, selection_options
from gpuimg.cli.output import print_json, show
from gpuimg.cli.publishing import assessment_fields, describe_assessment
from gpuimg.console import human_size
from gpuimg.errors import InputError
from gpuimg.pipeline.choose import Selection, built_target

_SUFFIXES = {"oci": ".tar", "sif": ".sif"}


@click.command("export")
@click.argument("name", required=False, metavar="[TARGET]")
@click.option(
    "--out", "-o", type=FILE, help="The file to write.  [default: TARGET.tar or TARGET.sif]"
)
@click.option(
    "--format",
    "kind",
    type=click.Choice(list(_SUFFIXES)),
    help="An OCI archive or an Apptainer SIF.  [default: sif if --out ends in .sif, else oci]",
)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@selection_options
@lock_option
@engine_option
@json_option
def command(
    name: str | None,
    selection: Selection,
    out: Path | None,
    kind: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Write an image to a file, as for a cluster.

    With no TARGET, it takes the project's image.

    \b
    Example:
      gpuimg export tf1.15-turing --out tf.sif
    """
    from gpuimg.checks.evidence.level import assess
    from gpuimg.checks.evidence.receipt import receipts_for
    from gpuimg.engine.select import open_engine
    from gpuimg.image.export import export_image
    from gpuimg.payload.selftest import IMAGE_ID_VARIABLE
    from gpuimg.pipeline.find_image import find_image, target_as_built
    from gpuimg.registry.tags import target_tag

    target = built_target(selection, name)
    engine = open_engine(selection.engine_choice)
    target = target_as_built(selection, target, engine)
    kind = kind or ("sif" if out and out.suffix.lower() == ".sif" else "oci")
    out = out or Path(target_tag(target) + _SUFFIXES[kind])
    if out.exists() and not (force and out.is_file()):
        raise InputError(
            f"{out} exists. Name another file with --out, or replace a plain file with --force."
        )
    _, image = find_image(selection, target, engine)
    export_image(engine, image, target.tag, out, kind)

    found, size = assess(target, receipts_for(image.id, target.project_image)), out.stat().st_size
    if as_json:
        print_json(
            images=[
                assessment_fields(found)
                | {"id": image.id, "format": kind, "path": str(out), "size": size}
            ]
        )
        return
    # Only a SIF can hold the image's id, and without it the receipt of an image with unlocked steps is refused.
    source = (
        [out.name]
        if kind == "sif"
        else ["--env", f"{IMAGE_ID_VARIABLE}={image.id}", f"oci-archive:{out.name}"]
    )
    runner = shlex.join(["apptainer", "exec", "--nv", *source])
    details = [
        f"Wrote {out}, {human_size(size)}",
        f"On a GPU node: {runner} gpuimg-selftest --require-gpu --out receipt.json",
        f"Back here: gpuimg receipts {f'{target.name} ' if name else ''}--add receipt.json",
    ]
    show(describe_assessment(found, details))
