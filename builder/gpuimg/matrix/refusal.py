"""Writes the error for a request that no stack fits, and finds the nearest requests that work."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gpuimg.errors import NothingFitsError
from gpuimg.matrix.drivers import DriverNeed, driver_end, need_of_stack, too_new_driver
from gpuimg.matrix.gpus import Gpu
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.ranking import best_stack, first_obstacle, name_for, obstacles_for, ranked_stacks
from gpuimg.matrix.request import Request
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.tables import Tables
from gpuimg.matrix.values import at_least, numbers


class Alternative(NamedTuple):
    """Holds a request that works, and the stack that it gets."""

    request: Request
    stack: Stack


def refusal(matrix: Matrix, request: Request) -> NothingFitsError:
    """Return an error of three lines: what was asked, why nothing fits, and what to try."""
    error = NothingFitsError(
        f"No image runs {_what_was_asked(request)}.\n"
        f"Why: {_why_nothing_fits(matrix, request)}.\n"
        f"Try: {_what_to_try(matrix, request)}."
    )
    details = list(request.notes)
    for stack in ranked_stacks(matrix, request):
        details.append(f"{stack.name}: {first_obstacle(matrix, stack, request)}")
    error.details = "\n".join(details)
    return error


def closest_request(matrix: Matrix, requests: Sequence[Request]) -> Request:
    """Return, of several requests that nothing fits, the one that comes closest to working.

    That is the one that asks least of the driver, or else the one with the fewest obstacles.
    """

    def distance(request: Request) -> tuple[float, ...]:
        obstacles = _obstacles_on_any_driver(matrix, request)
        if needs := _driver_needs(matrix, request, obstacles):
            oldest_driver = min(numbers(need.driver) for need in needs.values())
            return (0, *oldest_driver)
        fewest = min(map(len, obstacles.values()), default=math.inf)
        return (fewest,)

    return min(requests, key=distance)


def _what_was_asked(request: Request) -> str:
    conditions = []
    if request.base:
        conditions.append(f"the base {request.base}")
    if request.devel:
        conditions.append("nvcc")
    if request.driver:
        conditions.append(f"driver {request.driver}")
    asked = f"TensorFlow {request.series} on {request.gpu.name}"
    if conditions:
        asked += f" with {' and '.join(conditions)}"
    return asked


def _why_nothing_fits(matrix: Matrix, request: Request) -> str:
    """Return the obstacle of the stack that comes closest."""
    stacks = ranked_stacks(matrix, request)
    if not stacks:
        known = f"from {matrix.series[0]} to {matrix.series[-1]}"
        return f"gpuimg knows the series {known}, and this is none of them"
    if not any(stack.is_on(request.base) for stack in stacks):
        return f"the series has no such base; it has {', '.join(_bases_of(stacks))}"
    obstacles = _obstacles_on_any_driver(matrix, request)
    needs = _driver_needs(matrix, request, obstacles)
    if not needs:
        return _fault_of_wheel(matrix, obstacles) or min(obstacles.values(), key=len)[0]

    # Only the driver is in the way.
    easiest = min(needs, key=lambda stack: numbers(needs[stack].driver))
    preferred = next(iter(needs))
    why_not_easiest = next(obstacles_for(matrix, easiest, request))
    why_not_preferred = first_obstacle(matrix, preferred, request)
    if needs[preferred] == needs[easiest] or why_not_preferred == why_not_easiest:
        return why_not_easiest
    # Each on its own would leave the user to wonder about the other.
    return f"on CUDA {easiest.cuda} {why_not_easiest}; on CUDA {preferred.cuda} {why_not_preferred}"


def _fault_of_wheel(matrix: Matrix, obstacles: dict[Stack, list[str]]) -> str | None:
    """Return an obstacle in the stock wheel itself, which no other libraries could remove."""
    found = {obstacle for of_stack in obstacles.values() for obstacle in of_stack}
    rows = matrix.tables.known_bad
    return next((row.reason for row in rows if row.stock_only and row.reason in found), None)


def _bases_of(ranked: list[Stack]) -> list[str]:
    """Return each kind of base once, where its last stack ranks. NGC goes by its best release."""
    spellings = {}
    for stack in reversed(ranked):
        spellings[stack.base] = stack.base_name if stack.base == "ngc" else stack.base
    return list(reversed(spellings.values()))


def _obstacles_on_any_driver(matrix: Matrix, request: Request) -> dict[Stack, list[str]]:
    """Return the obstacles, but for the driver, of each stack on the base that was asked for."""
    on_any_driver = replace(request, driver=None)
    return {
        stack: list(obstacles_for(matrix, stack, on_any_driver))
        for stack in ranked_stacks(matrix, request)
        if stack.is_on(request.base)
    }


def _driver_needs(
    matrix: Matrix, request: Request, other_obstacles: dict[Stack, list[str]]
) -> dict[Stack, DriverNeed]:
    """Return the driver that each stack needs, for the stacks that nothing else stops."""
    return {
        stack: need_of_stack(matrix.tables, stack, request.gpu.capabilities)
        for stack, obstacles in other_obstacles.items()
        if not obstacles
    }


def _what_to_try(matrix: Matrix, request: Request) -> str:
    suggestions = []
    names = _names_to_suggest(matrix, request)
    if names:
        suggestions.append(" or ".join(names))
    if request.driver and best_stack(matrix, replace(request, driver=None)):
        driver = _better_driver(matrix.tables, request.gpu, request.driver)
        suggestions.append(f"{driver} (--driver any builds for another machine)")
    asked_for_tf1 = not at_least(request.series, "2.0")
    suggests_tf1 = any(name.startswith("tf1.") for name in names)
    if names and asked_for_tf1 and not suggests_tf1:
        suggestions.append("`gpuimg init`, which fits old code to the card")
    return ", or ".join(suggestions) or "`gpuimg list`, which shows what works"


def _names_to_suggest(matrix: Matrix, request: Request) -> list[str]:
    names = []
    for other in nearest_alternatives(matrix, request):
        name = name_for(matrix, other.request, other.stack)
        if name not in names:
            names.append(name)
    on_any_base = replace(request, base=None)
    if best_stack(matrix, on_any_base) is None:
        # The family as a whole does not work, but the user's card may be of a part that does.
        parts = [replace(on_any_base, gpu=part) for part in request.gpu.parts]
        for in_part in _those_that_work(matrix, parts):
            names.append(name_for(matrix, in_part.request, in_part.stack))
    return names


def _better_driver(tables: Tables, gpu: Gpu, driver: str) -> str:
    end = driver_end(tables, gpu.capabilities)
    if end is None:
        return "a newer driver"
    if too_new_driver(tables, gpu.capabilities, driver):
        return f"a driver of branch {end.last_branch}"
    return f"a newer driver, up to branch {end.last_branch}"


def nearest_alternatives(matrix: Matrix, request: Request) -> Iterator[Alternative]:
    """Yield what works on the same GPU with other options, in a later series, and in an earlier."""
    plain = Request(request.series, request.gpu, driver=request.driver, devel=request.devel)
    with_other_options = [plain, replace(plain, allow_jit=True), replace(plain, devel=False)]
    if in_same_series := _first_that_works(matrix, with_other_options):
        yield in_same_series
    yield from _in_later_series(matrix, plain, keeps_next=in_same_series is None)
    if in_earlier_series := _in_earlier_series(matrix, plain):
        yield in_earlier_series


def _in_later_series(matrix: Matrix, request: Request, *, keeps_next: bool) -> list[Alternative]:
    """Return the next series that works.

    One whose calls must be translated gives way to any other of the major version asked for. With
    `keeps_next`, both are returned.
    """
    asked = numbers(request.series)
    later = [replace(request, series=series) for series in matrix.series if numbers(series) > asked]
    first = _first_that_works(matrix, later)
    if first is None:
        return []
    if not first.stack.provides.translates_calls:
        return [first]
    of_same_major = [other for other in later if numbers(other.series)[0] == asked[0]]
    for other in _those_that_work(matrix, of_same_major):
        if not other.stack.provides.translates_calls:
            return [first, other] if keeps_next else [other]
    return [first]


def _in_earlier_series(matrix: Matrix, request: Request) -> Alternative | None:
    earlier = [series for series in matrix.series if numbers(series) < numbers(request.series)]
    newest_first = [replace(request, series=series) for series in reversed(earlier)]
    first = _first_that_works(matrix, newest_first)
    if first and first.stack.provides.translates_calls:
        return None  # going back to an older series on a bridge would help nobody
    return first


def _first_that_works(matrix: Matrix, requests: Iterable[Request]) -> Alternative | None:
    return next(_those_that_work(matrix, requests), None)


def _those_that_work(matrix: Matrix, requests: Iterable[Request]) -> Iterator[Alternative]:
    for request in requests:
        if stack := best_stack(matrix, request):
            yield Alternative(request, stack)
