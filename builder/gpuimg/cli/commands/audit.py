from typing import TYPE_CHECKING

import click

from gpuimg.cli.options import (
    engine_option,
    json_option,
    lock_option,
    selection_options,
    stall_limit_option,
)
from gpuimg.cli.output import print_json, print_table, show
from gpuimg.console import printable
from gpuimg.errors import CHECK_FAILED, InputError
from gpuimg.host import detect_host
from gpuimg.matrix.gpus import Gpu, parse_gpu
from gpuimg.matrix.request import choose_driver, is_target
from gpuimg.pipeline.choose import Selection

if TYPE_CHECKING:
    from gpuimg.checks.audit.facts import Binary, Survey
    from gpuimg.checks.audit.judge import Audit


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

    It needs no GPU. With nothing named, it takes the project's image. With no GPU named, it judges every family.

    \b
    Examples:
      gpuimg audit my/image --gpu a100
      gpuimg audit --python .venv/bin/python --gpu "RTX 4090" --simulate
    """
    from gpuimg.checks.audit.gather import STALL_SECONDS, survey_image, survey_interpreter
    from gpuimg.checks.audit.judge import judge
    from gpuimg.checks.simulator.simulate import Simulations
    from gpuimg.engine.select import open_engine
    from gpuimg.pipeline.find_image import image_to_audit

    matrix, flags, stall_seconds = selection.matrix, selection.flags, stall_limit or STALL_SECONDS
    gpu = parse_gpu(matrix.tables, flags.gpu) if flags.gpu else None
    driver = choose_driver(flags.driver, gpu, detect_host())
    if bool(python) == bool(subject) and (python or not selection.project):
        raise InputError(
            "Name an image or a target, as in `gpuimg audit my/image --gpu ampere`, or give --python EXE."
        )
    if simulate and gpu is None and (python or (subject and not is_target(subject))):
        raise InputError(
            "--simulate needs a card. Name one, as in --gpu 'RTX 4090' or --gpu hopper."
        )
    if python:
        outcome = survey_interpreter(python, matrix.tables, stall_seconds)
    else:
        engine = open_engine(selection.engine_choice)
        image, named = image_to_audit(selection, subject, engine)
        gpu = named or gpu
        driver = choose_driver(flags.driver, gpu, detect_host())
        outcome = survey_image(engine, image, matrix.tables, stall_seconds)
    audit = judge(outcome, matrix, gpu, driver)
    if simulate and gpu:
        cards = Simulations(matrix, gpu.capabilities, driver, stall_limit)
        simulation = (
            cards.in_interpreter(python, outcome)
            if python
            else cards.in_image(engine, image, outcome)
        )
        audit = audit.with_simulation(simulation, matrix.tables)
    if as_json:
        _print_json(audit)
    else:
        _print_text(audit, gpu, driver)
    if "native" not in ([audit.verdict] if gpu else audit.verdicts.values()):
        raise SystemExit(CHECK_FAILED)


def _binaries(survey: "Survey | None") -> list[tuple[str, "Binary | None"]]:
    if survey is None or survey.tensorflow is None:
        return []
    own = [(binary.path.rpartition("/")[2], binary) for binary in survey.tensorflow.binaries]
    return [*own, *((library.soname, library.code) for library in survey.libraries)]


def _versions(survey: "Survey | None") -> dict[str, str | None]:
    return {
        "tensorflow": survey.tensorflow.version if survey and survey.tensorflow else None,
        "python": survey.python_version if survey else None,
        "cuda": survey.cuda if survey else None,
        "cudnn": survey.loaded_version("cudnn") if survey else None,
    }


def _print_json(audit: "Audit") -> None:
    libraries = [
        {
            "soname": name,
            "path": code and code.path,
            "sass": code.sass if code else (),
            "ptx": code.ptx if code else (),
        }
        for name, code in _binaries(audit.survey)
    ]
    fields = {
        "verdict": audit.verdict,
        "verdicts": audit.verdicts,
        "findings": audit.findings,
        "libraries": libraries,
    }
    print_json(**fields, simulation=audit.simulation, **_versions(audit.survey))


def _print_text(audit: "Audit", gpu: Gpu | None, driver: str | None) -> None:
    if binaries := _binaries(audit.survey):
        versions = zip(
            ["TensorFlow", "Python", "CUDA", "cuDNN"], _versions(audit.survey).values(), strict=True
        )
        click.echo(", ".join(f"{name} {version}" for name, version in versions if version) + "\n")
        if gpu is None:
            _print_architectures(
                {name: code for name, code in binaries if code and (code.sass or code.ptx)}
            )
        print_table(
            [
                (printable(name), printable(code.path) if code else "not found")
                for name, code in binaries
            ]
        )
        click.echo()
    if audit.simulation:
        from gpuimg.checks.simulator.describe import simulation_lines

        show("\n".join(simulation_lines(audit.simulation)) + "\n")
    for finding in audit.findings:
        show(f"{finding}\n")
    if gpu:
        click.echo(
            f"Verdict on {gpu.name}{f' with driver {driver}' if driver else ''}: {audit.verdict}"
        )
    else:
        print_table([list(audit.verdicts), list(audit.verdicts.values())])
        click.echo("\n--gpu FAMILY gives the reasons for a verdict.")


def _print_architectures(binaries: dict[str, "Binary"]) -> None:
    from gpuimg.checks.audit.facts import by_capability

    if columns := by_capability(
        {target for code in binaries.values() for target in (*code.sass, *code.ptx)}
    ):
        rows = [
            [printable(name), *(_marks(code, column) for column in columns)]
            for name, code in binaries.items()
        ]
        print_table([["M: machine code, P: PTX", *columns], *rows])
        click.echo()


def _marks(code: "Binary", capability: str) -> str:
    machine_code = "M" if capability in code.sass else ""
    ptx = "P" if capability in code.ptx else ""
    return machine_code + ptx or "."
