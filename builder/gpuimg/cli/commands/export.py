"""The command `gpuimg export`."""

import shlex
from pathlib import Path

import click

from gpuimg.cli.options import FILE, engine_option, json_option, lock_option, selection_options
from gpuimg.cli.output import print_json, show
from gpuimg.cli.publishing import assessment_fields, describe_assessment
from gpuimg.console import human_size
from gpuimg.errors import InputError
from gpuimg.selection import Selection, choose_built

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
    from gpuimg.pipeline.find_image import as_built, find_image
    from gpuimg.registry.tags import target_tag

    lock_source = choose_built(selection, name)
    engine = open_engine(selection.engine_choice)
    lock_source = as_built(lock_source, engine)
    target = lock_source.target
    if kind is None:
        kind = "sif" if out and out.suffix.lower() == ".sif" else "oci"
    if out is None:
        out = Path(target_tag(target) + _SUFFIXES[kind])
    if out.exists() and not (force and out.is_file()):
        raise InputError(
            f"{out} exists. Name another file with --out, or replace a plain file with --force."
        )
    image = find_image(lock_source, engine).image
    export_image(engine, image, target.tag, out, kind)

    assessment = assess(target, receipts_for(image.id, target.project_image))
    size = out.stat().st_size
    if as_json:
        fields = assessment_fields(assessment, id=image.id, format=kind, path=str(out), size=size)
        print_json(images=[fields])
        return
    receipts_command = f"gpuimg receipts {target.name}" if name else "gpuimg receipts"
    details = [
        f"Wrote {out}, {human_size(size)}",
        f"On a GPU node: {_selftest_command(out.name, kind, image.id)}",
        f"Back here: {receipts_command} --add receipt.json",
    ]
    show(describe_assessment(assessment, details))


def _selftest_command(file_name: str, kind: str, image_id: str) -> str:
    """Return the command that tests the exported file on a cluster."""
    from gpuimg.payload.selftest import IMAGE_ID_VARIABLE

    if kind == "sif":
        image = [file_name]
    else:
        # Only a SIF can hold the image's id. Without the id, the receipt of an image with
        # unlocked steps would be refused.
        image = ["--env", f"{IMAGE_ID_VARIABLE}={image_id}", f"oci-archive:{file_name}"]
    selftest = ["gpuimg-selftest", "--require-gpu", "--out", "receipt.json"]
    return shlex.join(["apptainer", "exec", "--nv", *image, *selftest])
