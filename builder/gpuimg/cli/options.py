"""Options that several commands share."""

import dataclasses
import functools
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from gpuimg.cli.output import JSON_WANTED
from gpuimg.errors import InputError
from gpuimg.matrix.request import Flags
from gpuimg.matrix.values import is_image_reference
from gpuimg.pipeline.build_options import SmokeTestOptions
from gpuimg.selection import Selection

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

FILE = click.Path(path_type=Path, dir_okay=False)


def _remember_json(context: click.Context, _: click.Parameter, wanted: bool) -> bool:
    """Note --json early, so that even an error in another option is printed as JSON."""
    context.meta[JSON_WANTED] = wanted
    return wanted


def _image_reference(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    if not text:
        return None
    if not is_image_reference(text.strip()):
        raise InputError(
            f"{text!r} is not an image reference. "
            "Write it as [HOST[:PORT]/]name[:TAG][@sha256:DIGEST]."
        )
    return text.strip()


def _registry(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    registry = re.sub(r"^https?://", "", (text or "").strip()).rstrip("/")
    if registry and not is_image_reference(f"{registry}/nvidia/cuda"):
        raise InputError(f"{text!r} is not a registry. Write it as HOST[:PORT][/PATH].")
    return registry or None


def _not_nan(_: click.Context, __: click.Parameter, number: float | None) -> float | None:
    if number and math.isnan(number):
        raise click.BadParameter("nan is not a number of seconds.")
    return number


def _all_of(*decorators: Decorator) -> Decorator:
    """Return one decorator that has the effect of these, written one above the other."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def stall_limit_option(help_text: str) -> Decorator:
    seconds = click.FloatRange(0, 50_000, min_open=True)
    return click.option(
        "--stall-limit", type=seconds, callback=_not_nan, metavar="SECONDS", help=help_text
    )


json_option = click.option(
    "--json",
    "as_json",
    is_flag=True,
    is_eager=True,
    callback=_remember_json,
    help="Print one JSON object.",
)

engine_option = click.option(
    "--engine",
    "engine_choice",
    type=click.Choice(["auto", "docker", "podman", "embedded"]),
    default="auto",
    envvar="GPUIMG_ENGINE",
    show_envvar=True,
    help="auto, docker, podman or embedded. auto takes the first that works.",
    metavar="ENGINE",
)

matrix_option = click.option(
    "--matrix",
    "matrix_files",
    type=FILE,
    multiple=True,
    help="A file that adds or replaces matrix rows.",
)

_smoke_test_options = _all_of(
    click.option("--require-gpu", is_flag=True, help="Fail rather than test on the CPU."),
    click.option(
        "--simulate/--no-simulate",
        default=None,
        help="Always or never try simulated cards.  [default: where no real card is at hand]",
    ),
    stall_limit_option(
        "Fail a check that gives no answer for this long.  [default: 180; 3600 for -jit targets]"
    ),
    click.option("--junit", type=FILE, help="Also write the results as JUnit XML."),
)

_selection_options = _all_of(
    click.option(
        "--gpu",
        metavar="G",
        help="The GPU: a card ('RTX 3090'), family (ampere), "
        "capability (8.6) or cloud instance type.",
    ),
    click.option(
        "--driver",
        metavar="V",
        help="The NVIDIA driver's version, or `any`.  [default: the host's]",
    ),
    click.option(
        "--base",
        metavar="B",
        help="The base image: cuda, ngc, a release such as ngc21.10, or scratch for none. "
        "bridged is scratch with gpuimg's bridge.",
    ),
    click.option(
        "--base-image",
        metavar="REF",
        callback=_image_reference,
        help="An image to use in place of NVIDIA's.",
    ),
    click.option(
        "--base-mirror",
        metavar="HOST[/PATH]",
        callback=_registry,
        envvar="GPUIMG_BASE_MIRROR",
        show_envvar=True,
        help="A registry that mirrors nvidia/cuda and nvidia/tensorflow.",
    ),
    click.option("--devel", is_flag=True, help="Include nvcc, to compile custom ops."),
    click.option(
        "--allow-jit",
        is_flag=True,
        help="Accept an image that starts slowly, as the driver must first compile its code.",
    ),
    matrix_option,
    click.option(
        "--trust",
        is_flag=True,
        help="Agree to the indexes, host variables and mounts that the project asks for.",
    ),
)

lock_option = click.option(
    "--lock", "lock_file", type=FILE, help="Use this lock, whatever the matrix says."
)

wheel_option = click.option(
    "--wheel",
    "wheel_file",
    type=click.Path(path_type=Path, exists=True, dir_okay=False),
    help="Your copy of NVIDIA's TensorFlow wheel, to take in place of the one on its index.",
)


def selection_options(command: Command) -> Command:
    """Add the options that choose a target, and pass them to the command as one `selection`.

    It also takes in --lock, --locked, --wheel and --engine, where the command has them.
    """

    @functools.wraps(command)
    def with_selection(**arguments: Any) -> None:
        flags = Flags(**_take_fields(Flags, arguments))
        selection = Selection(flags, **_take_fields(Selection, arguments))
        command(selection=selection, **arguments)

    return _selection_options(with_selection)


def smoke_test_options(command: Command) -> Command:
    """Add --junit, and the options that say how to test, which the command gets as `testing`."""

    @functools.wraps(command)
    def with_testing(**arguments: Any) -> None:
        testing = SmokeTestOptions(**_take_fields(SmokeTestOptions, arguments))
        command(testing=testing, **arguments)

    return _smoke_test_options(with_testing)


def _take_fields(record: type[Any], arguments: dict[str, Any]) -> dict[str, Any]:
    """Remove from `arguments` those that are fields of the dataclass, and return them."""
    names = [field.name for field in dataclasses.fields(record)]
    return {name: arguments.pop(name) for name in names if name in arguments}
