"""The command `gpuimg audit`."""

import click

from gpuimg.cli.options import (
    engine_option,
    json_option,
    lock_option,
    selection_options,
    stall_limit_option,
)
from gpuimg.errors import CHECK_FAILED, InputError
from gpuimg.host import detect_host
from gpuimg.matrix.gpus import parse_gpu
from gpuimg.matrix.request import choose_driver, is_target
from gpuimg.selection import Selection, choose_with_card


@click.command("audit")
@click.argument("subject", required=False, metavar="[IMAGE_OR_TARGET]")
@click.option(
    "--python",
    type=click.Path(readable=False),
    metavar="EXE",
    help="Audit this interpreter's environment instead, with no engine.",
)
@click.option(
    "--simulate",
    is_flag=True,
    help="Also run TensorFlow on a simulated card of that GPU and driver.",
)
@selection_options
@lock_option
@engine_option
@stall_limit_option(
    "Give up on an import or a library that gives no answer for this long.  [default: 60]"
)
@json_option
def command(
    subject: str | None,
    python: str | None,
    simulate: bool,
    selection: Selection,
    stall_limit: float | None,
    as_json: bool,
) -> None:
    """Tell whether an image or a venv will work on a GPU.

    It needs no GPU. With nothing named, it takes the project's image. With no GPU named, it judges
    every family.

    \b
    Examples:
      gpuimg audit my/image --gpu a100
      gpuimg audit --python .venv/bin/python --gpu "RTX 4090" --simulate
    """
    from gpuimg.checks.audit.gather import STALL_SECONDS, survey_image, survey_interpreter
    from gpuimg.checks.audit.judge import judge
    from gpuimg.checks.simulator.simulate import Simulations
    from gpuimg.cli.audit_output import print_audit, print_audit_json
    from gpuimg.engine.select import open_engine
    from gpuimg.pipeline.find_image import as_built, find_image, find_or_pull

    matrix = selection.matrix
    flags = selection.flags
    stall_seconds = stall_limit or STALL_SECONDS
    gpu = parse_gpu(matrix.tables, flags.gpu) if flags.gpu else None
    driver = choose_driver(flags.driver, gpu, detect_host())

    names_both = python and subject
    if names_both or not (python or subject or selection.project):
        raise InputError(
            "Name an image or a target, as in `gpuimg audit my/image --gpu ampere`, "
            "or give --python EXE."
        )
    is_of_target = not python and (not subject or is_target(subject))
    if simulate and gpu is None and not is_of_target:
        raise InputError(
            "--simulate needs a card. Name one, as in --gpu 'RTX 4090' or --gpu hopper."
        )

    if python:
        survey = survey_interpreter(python, matrix.tables, stall_seconds)
    else:
        engine = open_engine(selection.engine_choice)
        if subject is None or is_target(subject):
            lock_source, gpu = choose_with_card(selection, subject)
            image = find_image(as_built(lock_source, engine), engine).image
            driver = choose_driver(flags.driver, gpu, detect_host())
        else:
            image = find_or_pull(subject, engine)
        survey = survey_image(engine, image, matrix.tables, stall_seconds)
    audit = judge(survey, matrix, gpu, driver)

    if simulate and gpu:
        cards = Simulations(matrix, gpu.capabilities, driver, stall_limit)
        if python:
            runs = cards.in_interpreter(python, survey)
        else:
            runs = cards.in_image(engine, image, survey)
        audit = audit.with_simulation(runs, matrix.tables)

    if as_json:
        print_audit_json(audit)
    else:
        print_audit(audit, gpu, driver)
    # With no GPU named, it is enough that the environment works on any family.
    verdicts = [audit.verdict] if gpu else list(audit.verdicts.values())
    if "native" not in verdicts:
        raise SystemExit(CHECK_FAILED)
