"""Chooses the stack for a request: the first in order of preference that has no obstacle."""

from collections.abc import Iterator
from enum import IntEnum

from gpuimg.matrix.devel import has_devel_flavour
from gpuimg.matrix.drivers import base_demand, is_below_own
from gpuimg.matrix.gpus import Gpu
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.request import Request, target_name
from gpuimg.matrix.rules import obstacles
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.tables import Tables
from gpuimg.matrix.values import numbers


class FallbackRank(IntEnum):
    """Says whether a stack is a default on a GPU, or how late a fallback. Lower is better."""

    DEFAULT = 0
    FURTHER_BUILD = 1
    DEFAULT_OF_ANOTHER_GPU_ON_A_BASE = 2
    TRANSLATED_CALLS = 3


class DriverRank(IntEnum):
    """Says how well a driver suits a stack. Lower is better."""

    OWN_DRIVER_IS_MET = 0
    MINOR_VERSION_COMPATIBILITY = 1
    BASE_MUST_MAKE_AN_EXCEPTION = 2


def best_stack(matrix: Matrix, request: Request) -> Stack | None:
    """Return the most preferred stack that fits the request, or None."""
    for stack in ranked_stacks(matrix, request):
        if first_obstacle(matrix, stack, request) is None:
            return stack
    return None


def ranked_stacks(matrix: Matrix, request: Request) -> list[Stack]:
    """Return every stack of the request's series, whether or not it fits, the preferred first."""

    def rank(stack: Stack) -> tuple[int, ...]:
        """Rank fallbacks and added nvcc last, so that adding one changes no existing target."""
        needs_added_nvcc = request.devel and stack.base == "scratch"
        return (
            fallback_rank(matrix, stack, request.gpu),
            needs_added_nvcc,
            driver_rank(matrix.tables, stack, request.driver),
            *_base_rank(stack),
        )

    return sorted(matrix.stacks_by_series.get(request.series, ()), key=rank)


def fallback_rank(matrix: Matrix, stack: Stack, gpu: Gpu) -> FallbackRank:
    """Return whether the stack is a default on this GPU, or else which kind of fallback it is."""
    if not stack.is_further_build:
        return FallbackRank.DEFAULT
    default_for = matrix.default_for.get(stack.name, ())
    if set(default_for) & set(gpu.capabilities):
        return FallbackRank.DEFAULT
    if stack.provides.translates_calls:
        return FallbackRank.TRANSLATED_CALLS
    if default_for and stack.image:
        return FallbackRank.DEFAULT_OF_ANOTHER_GPU_ON_A_BASE
    return FallbackRank.FURTHER_BUILD


def driver_rank(tables: Tables, stack: Stack, driver: str | None) -> DriverRank:
    """Return how well the driver suits the stack. No driver suits every stack best."""
    if not is_below_own(stack, driver):
        return DriverRank.OWN_DRIVER_IS_MET
    if base_demand(tables, stack, driver):
        return DriverRank.BASE_MUST_MAKE_AN_EXCEPTION
    return DriverRank.MINOR_VERSION_COMPATIBILITY


def _base_rank(stack: Stack) -> tuple[int, ...]:
    """Rank nvidia/cuda first, then scratch, a deleted nvidia/cuda, and NGC from its newest on."""
    if stack.base == "ngc":
        year, month = numbers(stack.base_name.removeprefix("ngc"))
        return (3, -year, -month)
    if stack.base == "scratch":
        return (1,)
    if stack.image_deleted:
        return (2,)
    return (0,)


def first_obstacle(matrix: Matrix, stack: Stack, request: Request) -> str | None:
    """Return the most telling reason why the stack does not fit the request, or None if it does."""
    return next(obstacles_for(matrix, stack, request), None)


def obstacles_for(matrix: Matrix, stack: Stack, request: Request) -> Iterator[str]:
    """Yield every reason why the stack does not fit the request's GPU, driver and options."""
    if not stack.is_on(request.base):
        yield f"the base {request.base} was asked for"
    yield from obstacles(
        matrix.tables,
        stack,
        request.gpu.capabilities,
        driver=request.driver,
        allow_jit=request.allow_jit,
        own_base=request.replaces_base_of(stack),
    )
    if request.devel and not has_devel_flavour(matrix.tables, stack):
        yield "it is not offered with nvcc"
    if request.base_image and stack.base == "scratch":
        yield "it has no base image for --base-image to replace"
    if stack.image_deleted and not _may_have_copy_of_base(request):
        yield f"NVIDIA deleted {stack.image}; if you have a copy, name it with --base-image"


def _may_have_copy_of_base(request: Request) -> bool:
    if request.base_image:
        return True
    # A mirror or an earlier build counts only where the user asked for that base.
    return bool(request.base and (request.base_mirror or request.already_built))


def name_for(matrix: Matrix, request: Request, stack: Stack) -> str:
    """Return the shortest target name that leads back to the stack without any flag."""
    jit = stack.needs_jit(request.gpu.capabilities)
    base = _base_in_name(matrix, request, stack, jit=jit)
    return target_name(stack.series, request.gpu, base, request.devel, jit)


def _base_in_name(matrix: Matrix, request: Request, stack: Stack, *, jit: bool) -> str | None:
    """Return how the name spells the base. None leaves it out."""
    short_spellings: list[str | None]
    if stack.provides.word_in_name:
        short_spellings = [stack.provides.word_in_name]
    elif stack.is_further_build:
        short_spellings = [None, stack.base]
    else:
        short_spellings = [None]
    for base in short_spellings:
        plain = Request(request.series, request.gpu, base=base, devel=request.devel, allow_jit=jit)
        if plain == request or best_stack(matrix, plain) == stack:
            return base
    return stack.base_name
