"""Tab completion of targets, GPUs, bases and series. click itself completes the rest."""

import itertools
import re
from collections.abc import Callable, Iterator

import click
from click.shell_completion import CompletionItem

from gpuimg.errors import GpuimgError
from gpuimg.matrix.gpus import Gpu, families
from gpuimg.matrix.load import Matrix, load_matrix
from gpuimg.matrix.request import Request, target_name
from gpuimg.matrix.resolve import try_resolve


class _Completed(click.types.StringParamType):
    def __init__(self, words: Callable[[Matrix, str], Iterator[str]]) -> None:
        self._words = words

    def shell_complete(
        self, context: click.Context, _: click.Parameter, typed: str
    ) -> list[CompletionItem]:
        try:
            matrix = load_matrix(context.params.get("matrix_files") or ())
        except GpuimgError:
            return []  # the command itself will say what is wrong
        typed = typed.lower()
        return [
            CompletionItem(word)
            for word in dict.fromkeys(self._words(matrix, typed))
            if word.startswith(typed)
        ]


def add_completion(command: click.Command) -> None:
    """Add completion to each parameter by what --help calls it, so that no command is missed."""
    for parameter in command.params:
        name = parameter.metavar or ""
        if "TARGET" in name or "GLOB" in name:
            parameter.type = _Completed(_targets)
        elif name in _BY_METAVAR:
            parameter.type = _Completed(_BY_METAVAR[name])
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            add_completion(subcommand)


def _targets(matrix: Matrix, typed: str) -> Iterator[str]:
    """Yield the targets that resolve. Suffixes are offered only once a dash follows the GPU."""
    series, _, rest = typed.removeprefix("tf").partition("-")
    if not rest and "-" not in typed:
        candidates = [name for name in matrix.series if f"tf{name}".startswith(typed)]
    else:
        candidates = [series]
    # Only a capability, such as sm86, begins with an s.
    gpus = _capabilities(matrix) if rest.startswith("s") else families(matrix.tables)
    for name in candidates:
        for gpu in gpus:
            if try_resolve(matrix, Request(name, gpu)):
                yield f"tf{name}-{gpu.name}"
            if rest.startswith(f"{gpu.name}-"):
                yield from _suffixed(matrix, name, gpu)


def _suffixed(matrix: Matrix, series: str, gpu: Gpu) -> Iterator[str]:
    stacks = matrix.stacks_by_series.get(series, ())
    bases = [stack.base_name for stack in stacks if not stack.is_further_build]
    for base in (None, *bases, "bridged"):
        for devel, jit in itertools.product((False, True), repeat=2):
            request = Request(series, gpu, base=base, devel=devel, allow_jit=jit)
            if target := try_resolve(matrix, request):
                yield target_name(series, gpu, base, devel, target.jit)


def _capabilities(matrix: Matrix) -> list[Gpu]:
    return [part for family in families(matrix.tables) for part in family.parts]


def _gpus(matrix: Matrix, typed: str) -> Iterator[str]:
    yield from (gpu.name for gpu in (*families(matrix.tables), *_capabilities(matrix)))
    if typed:  # there are hundreds of cards; dashes spare the quotes
        for row in matrix.tables.cards:
            for model in row.models:
                yield "-".join(re.findall(r"[a-z0-9]+", model.lower()))


def _bases(matrix: Matrix, _: str) -> Iterator[str]:
    for stack in matrix.stacks:
        yield stack.base
        if not stack.is_further_build:
            yield stack.base_name
    yield "bridged"


def _series(matrix: Matrix, _: str) -> Iterator[str]:
    yield from matrix.series


_BY_METAVAR = {"G": _gpus, "B": _bases, "SERIES": _series}
