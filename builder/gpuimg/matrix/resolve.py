"""Chooses the stack for a request, names the target, and explains both."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from gpuimg.errors import NothingFitsError
from gpuimg.matrix.drivers import (
    Need,
    base_demand,
    compatibility_note,
    driver_end,
    is_below_own,
    need_of_stack,
    oldest_driver,
    too_new_driver,
)
from gpuimg.matrix.gpus import Card, Gpu, Host, families, family_of
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.machine_code import has_machine_code
from gpuimg.matrix.request import Request, target_name
from gpuimg.matrix.rules import all_known_faults, obstacles
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.tables import Tables
from gpuimg.matrix.values import at_least, in_mirror, numbers

_FACTS = {
    "sass": "which GPUs it supports",
    "cudnn_sass": "which GPUs its cuDNN supports",
    "tensorflow": "TensorFlow's version",
    "python": "Python's version",
    "cuda": "CUDA's version",
    "cudnn": "cuDNN's version",
    "image": "the base's tag",
    "index": "the wheel's index",
    "pins": "its packages' versions",
}


@dataclass(frozen=True)
class Target:
    name: str
    gpu: Gpu
    family: str | None  # the one that has all of the GPU's capabilities
    stack: Stack
    base_image: str | None
    own_base: bool  # the user's, in place of NVIDIA's
    devel: bool
    jit: bool
    allow_jit: bool
    min_driver: (
        str  # the oldest driver that runs it; below the stack's own only if the one asked for is
    )
    caveat: str | None  # what such an older driver costs
    reasons: tuple[str, ...]
    passed_over: dict[str, str]  # why not each other stack of the series
    request: Request  # what it answers
    project_image: str | None = (
        None  # the name of the project's images, where the target is a project's
    )
    project_check: str | None = None  # a hash of that project's check, which its evidence needs
    lock_path: Path | None = None  # and where the project keeps the lock for it
    from_lock: bool = False  # a lock chose the stack
    tolerated: tuple[str, ...] = ()  # what the matrix has learned against that stack since
    unreachable_base: str | None = (
        None  # the default base, where this target stands in for the one on it
    )

    @property
    def image_name(self) -> str:
        """The same for all targets that share an image."""
        return f"{self.stack.name}-devel" if self.devel else self.stack.name

    @property
    def tag(self) -> str:
        return f"{self.project_image or 'gpuimg'}:{self.name}"


def resolve(matrix: Matrix, request: Request) -> Target:
    target = try_resolve(matrix, request)
    if target is None:
        raise refusal(matrix, request)
    return target


def try_resolve(matrix: Matrix, request: Request) -> Target | None:
    verdicts = _judge(matrix, request)
    stack = _first_fit(verdicts)
    if stack is None:
        return None
    jit = stack.needs_jit(request.gpu.capabilities)
    return Target(
        name=target_name(
            stack.series, request.gpu, _base_in_name(matrix, request, stack), request.devel, jit
        ),
        gpu=request.gpu,
        family=family_of(matrix.tables, request.gpu),
        stack=_with_nvcc(matrix.tables, stack) if request.devel else stack,
        base_image=_base_image(stack, request),
        own_base=_has_own_base(stack, request),
        devel=request.devel,
        jit=jit,
        allow_jit=request.allow_jit,
        min_driver=oldest_driver(matrix.tables, stack, request.gpu.capabilities, request.driver),
        caveat=compatibility_note(stack, request.driver),
        reasons=(*request.notes, *_reasons(matrix.tables, stack, request, jit)),
        passed_over={
            other.name: obstacle
            or f"it fits too, but {_why_preferred(matrix, stack, other, request)}"
            for other, obstacle in verdicts.items()
            if other != stack
        },
        request=request,
    )


def resolve_locked(matrix: Matrix, request: Request, locked: Stack) -> Target:
    """On a lock's stack. It is refused only where it never fitted, and not for what has been learned since."""
    request = replace(request, base=locked.base_name)
    current, capabilities = matrix.with_current_facts(locked), request.gpu.capabilities
    faults = list(all_known_faults(matrix.tables, current.build, capabilities))
    other_rows = tuple(row for row in matrix.tables.known_bad if row not in faults)
    # The further builds answer to `scratch` too, and must not stand in for the locked one.
    stacks = tuple(stack for stack in matrix.stacks if locked.label or not stack.label)
    lenient = replace(
        matrix, tables=msgspec.structs.replace(matrix.tables, known_bad=other_rows), stacks=stacks
    )
    target = try_resolve(lenient.with_stack(current), request) or resolve(
        lenient.with_stack(locked), request
    )
    tolerated = tuple(_obstacles(matrix, current, request))
    reasons = _reasons(
        matrix.tables, current, replace(request, base=None), target.jit, from_lock=True
    )
    return replace(
        target,
        stack=current,
        min_driver=oldest_driver(matrix.tables, current, capabilities, request.driver),
        reasons=(*request.notes, *reasons),
        passed_over={},
        from_lock=True,
        tolerated=tolerated,
    )


def request_without_base(matrix: Matrix, request: Request) -> Request | None:
    """The same series from public packages alone. None if a base was named, or if no such stack fits."""
    if request.base or request.base_image:
        return None
    for base in ("scratch", "bridged"):
        other = replace(request, base=base)
        stack = _first_fit(_judge(matrix, other))
        if stack and not stack.needs_outside_wheel:
            return other
    return None


def _base_in_name(matrix: Matrix, request: Request, stack: Stack) -> str | None:
    """The least that leads back to this stack without any flag."""
    jit = stack.needs_jit(request.gpu.capabilities)
    shorter: tuple[str | None, ...] = (None, stack.base) if stack.label else (None,)
    if stack.variant == "bridged":  # its tag always says so
        shorter = ("bridged",)
    for base in shorter:
        plain = Request(request.series, request.gpu, base=base, devel=request.devel, allow_jit=jit)
        if plain == request or stack == _first_fit(_judge(matrix, plain)):
            return base
    return stack.base_name


def fitting_cards(tables: Tables, host: Host, target: Target) -> tuple[list[Card], list[str]]:
    """The cards that the stack fits, those of the target first, and why the others are left out."""
    fitting, reasons = [], [host.problem] if host.problem else []
    for card in host.cards:
        found = obstacles(
            tables,
            target.stack,
            [card.capability],
            driver=host.driver,
            allow_jit=target.jit,
            own_base=target.own_base,
        )
        if obstacle := next((reason for reason in found if reason not in target.tolerated), None):
            reasons.append(
                f"{target.stack.name} does not fit GPU {card.position}, {card.name}: {obstacle}"
            )
        else:
            fitting.append(card)
    return sorted(fitting, key=lambda card: card.capability not in target.gpu.capabilities), reasons


def left_out_notes(tables: Tables, host: Host, target: Target) -> list[str]:
    """For commands that only choose a target: the cards of this machine that it would not use."""
    return [
        f"{reason}." for reason in fitting_cards(tables, replace(host, problem=None), target)[1]
    ]


def sibling_tags(matrix: Matrix, target: Target) -> list[str]:
    """The tags under which the target's image may have been built: its own, then those for other GPUs."""
    if target.from_lock:
        matrix = matrix.with_stack(target.stack)
    if target.image_name not in matrix.target_names:
        matrix.target_names[target.image_name] = _names_of_image(matrix, target)
    tags = (replace(target, name=name).tag for name in matrix.target_names[target.image_name])
    return list(dict.fromkeys([target.tag, *tags]))


def _names_of_image(matrix: Matrix, target: Target) -> list[str]:
    gpus = families(matrix.tables)
    gpus += [part for family in gpus for part in family.parts]
    base, devel = target.stack.base_name, target.devel
    request = Request(
        target.stack.series, target.gpu, base=base, devel=devel, allow_jit=True, already_built=True
    )
    siblings = filter(None, (try_resolve(matrix, replace(request, gpu=gpu)) for gpu in gpus))
    return [sibling.name for sibling in siblings if sibling.stack.name == target.stack.name]


def _judge(matrix: Matrix, request: Request) -> dict[Stack, str | None]:
    """The stacks of the series in order of preference, each with its first obstacle."""
    stacks = sorted(matrix.stacks_by_series.get(request.series, ()), key=_preference)
    stacks.sort(key=lambda stack: _driver_rank(matrix.tables, stack, request.driver))
    # The bridge, further builds and nvcc on scratch only fill gaps, so no name changes its stack.
    stacks.sort(key=lambda stack: request.devel and stack.base == "scratch")
    stacks.sort(key=lambda stack: _gap_rank(matrix, stack, request.gpu))
    return {stack: next(_obstacles(matrix, stack, request), None) for stack in stacks}


def _gap_rank(matrix: Matrix, stack: Stack, gpu: Gpu) -> int:
    """0 for a stack that is a default on this GPU. The others follow: on scratch, on a base, and on the bridge."""
    if not stack.label or set(matrix.default_for.get(stack.name, ())) & set(gpu.capabilities):
        return 0
    if stack.bridge:
        return 3
    return 2 if stack.name in matrix.default_for and stack.image else 1


def _first_fit(verdicts: dict[Stack, str | None]) -> Stack | None:
    return next((stack for stack, obstacle in verdicts.items() if obstacle is None), None)


def _preference(stack: Stack) -> tuple[int, ...]:
    if stack.base == "ngc":
        return 3, *(-part for part in numbers(stack.base_name.removeprefix("ngc")))
    if stack.base == "scratch":
        return (1,)
    return (2,) if stack.image_deleted else (0,)


def _driver_rank(tables: Tables, stack: Stack, driver: str | None) -> int:
    """Best is a stack whose own driver is met, and worst one whose base would have to make an exception."""
    if not is_below_own(stack, driver):
        return 0
    return 2 if base_demand(tables, stack, driver) else 1


def _obstacles(matrix: Matrix, stack: Stack, request: Request) -> Iterator[str]:
    if not stack.is_on(request.base):
        yield f"the base {request.base} was asked for"
    yield from obstacles(
        matrix.tables,
        stack,
        request.gpu.capabilities,
        driver=request.driver,
        allow_jit=request.allow_jit,
        own_base=_has_own_base(stack, request),
    )
    if request.devel and not has_devel_flavour(matrix.tables, stack):
        yield "it is not offered with nvcc"
    if request.base_image and stack.base == "scratch":
        yield "it has no base image for --base-image to replace"
    has_copy = request.base_image or (
        request.base and (request.base_mirror or request.already_built)
    )
    if stack.image_deleted and not has_copy:
        yield f"NVIDIA deleted {stack.image}; if you have a copy, name it with --base-image"


def has_devel_flavour(tables: Tables, stack: Stack) -> bool:
    return stack.devel_image is not None or _with_nvcc(tables, stack).brings_nvcc


def _with_nvcc(tables: Tables, stack: Stack) -> Stack:
    devel = tables.system and tables.system.devel
    if stack.base != "scratch" or not (
        stack.recipe and devel and at_least(stack.cuda, devel.from_cuda)
    ):
        return stack
    if stack.variant == "bridged":  # nvcc's headers would not fit the old runtime that it keeps
        return stack
    major, minor = numbers(stack.cuda)[:2]
    # A mirror may lack the stack's own release. An earlier nvcc's code runs on its libraries; a later one's may not.
    specs = (f"{devel.nvcc}>={major},<{major}.{minor + 1}", *devel.compilers)
    return msgspec.structs.replace(stack, recipe=msgspec.structs.replace(stack.recipe, devel=specs))


def _has_own_base(stack: Stack, request: Request) -> bool:
    return request.base_image not in (None, stack.image, stack.devel_image)


def _base_image(stack: Stack, request: Request) -> str | None:
    image = stack.devel_image if request.devel else stack.image
    return request.base_image or (image and in_mirror(image, request.base_mirror))


def _reasons(
    tables: Tables, stack: Stack, request: Request, jit: bool, *, from_lock: bool = False
) -> Iterator[str]:
    capabilities = " and ".join(request.gpu.capabilities)
    if jit:
        yield f"cuBLAS and cuDNN have machine code for capability {capabilities}; TensorFlow compiles its PTX."
    else:
        yield f"TensorFlow, cuBLAS and cuDNN all have machine code for capability {capabilities}."
    if stated := stack.provides.stated_cudnn:
        yield f"cuDNN {stack.cudnn} answers as {stated}, for a TensorFlow compiled with {stack.compiled_cudnn}."
    elif stack.compiled_cudnn:
        yield f"cuDNN {stack.cudnn} serves a TensorFlow compiled with {stack.compiled_cudnn}."
    if from_lock:
        yield "It is the stack of the lock."
    elif request.base:
        newest = ", and this is its newest release that fits" if request.base == "ngc" else ""
        yield f"The base {request.base} was asked for{newest}."
    elif stack.base == "ngc":
        how = (
            " on its own driver"
            if request.driver and not is_below_own(stack, request.driver)
            else ""
        )
        yield f"It is the newest of NVIDIA's builds that fits{how}, and no stock wheel does."
    yield from _origin(tables, stack, request.gpu)
    if caveat := compatibility_note(stack, request.driver):
        yield caveat
    elif request.driver:
        yield f"Driver {request.driver} meets the {stack.min_driver} that it needs."
    if stack.recalled:
        facts = ", ".join(dict.fromkeys(_FACTS.get(field, field) for field in stack.recalled))
        yield f"Some facts come from memory and are unconfirmed: {facts}. The build checks them."


def _origin(tables: Tables, stack: Stack, gpu: Gpu) -> Iterator[str]:
    if stack.notices:
        yield from stack.notices.values()
    elif stack.recipe and stack.recipe.index:
        yield f"Its TensorFlow is the {stack.variant} variant from {stack.recipe.index}, locked at the first build."
    elif stack.label:
        yield f"Its TensorFlow is the {stack.variant} variant, on CUDA {stack.cuda}."
    if stack.own_nccl_sass and not all(
        has_machine_code(stack.own_nccl_sass, each) for each in gpu.capabilities
    ):
        yield "The NCCL in this TensorFlow has no code for such a card, so training on several GPUs will not work."
    if stack.variant == "bridged":
        losses = [row.lost for row in tables.bridge_losses if stack.series in row.tensorflow]
        yield from (f"The bridge loses {loss}." for loss in losses)


def _why_preferred(matrix: Matrix, chosen: Stack, other: Stack, request: Request) -> str:
    tables, driver = matrix.tables, request.driver
    if _gap_rank(matrix, other, request.gpu) > _gap_rank(matrix, chosen, request.gpu):
        return "this variant is taken only where nothing else fits"
    rank = _driver_rank(tables, other, driver)
    if rank > _driver_rank(tables, chosen, driver):
        if rank == 1:
            return "only by minor-version compatibility"
        return "only by the exception that NVIDIA's image makes for data-centre cards"
    if chosen.base == "ngc":
        return "a newer release comes first"
    if chosen.provides.variant or other.provides.variant:
        return "the other is quicker to build"
    if chosen.base == other.base:
        return "the matrix lists the other first"
    return (
        "a stock wheel comes first"
        if other.base == "ngc"
        else f"the {chosen.base} base comes first"
    )


def refusal(matrix: Matrix, request: Request) -> NothingFitsError:
    """Three lines: what, why, and what to do."""
    terms = {
        f"the base {request.base}": request.base,
        "nvcc": request.devel,
        f"driver {request.driver}": request.driver,
    }
    asked = " and ".join(term for term, given in terms.items() if given)
    what = f"No image runs TensorFlow {request.series} on {request.gpu.name}{f' with {asked}' if asked else ''}."
    nearest = list(dict.fromkeys(target.name for target in nearest_targets(matrix, request)))
    on_any_base = replace(request, base=None)
    if not try_resolve(
        matrix, on_any_base
    ):  # the user's card may be of the part of a family that does work
        parts = (replace(on_any_base, gpu=part) for part in request.gpu.parts)
        if in_part := _first_target(matrix, parts):
            nearest.append(in_part.name)
    ways = [" or ".join(nearest)] if nearest else []
    if request.driver and try_resolve(matrix, replace(request, driver=None)):
        ways.append(
            f"{_better_driver(matrix.tables, request.gpu, request.driver)} (--driver any builds for another machine)"
        )
    if (
        nearest
        and not at_least(request.series, "2.0")
        and not any(name.startswith("tf1.") for name in nearest)
    ):
        ways.append("`gpuimg init`, which fits old code to the card")
    advice = ", or ".join(ways) or "`gpuimg list`, which shows what works"
    error = NothingFitsError(f"{what}\nWhy: {_why_nothing_fits(matrix, request)}.\nTry: {advice}.")
    obstacles_by_stack = (
        f"{stack.name}: {obstacle}" for stack, obstacle in _judge(matrix, request).items()
    )
    error.details = "\n".join([*request.notes, *obstacles_by_stack])
    return error


def _better_driver(tables: Tables, gpu: Gpu, driver: str) -> str:
    end = driver_end(tables, gpu.capabilities)
    if end is None:
        return "a newer driver"
    if too_new_driver(tables, gpu.capabilities, driver):
        return f"a driver of branch {end.last_branch}"
    return f"a newer driver, up to branch {end.last_branch}"


def closest_request(matrix: Matrix, requests: Sequence[Request]) -> Request:
    """Of several that nothing fits: the one that asks least of the driver, or else that has the fewest obstacles."""

    def distance(request: Request) -> tuple[float, ...]:
        found = _obstacles_on_any_driver(matrix, request)
        if needs := _driver_needs(matrix, request, found):
            return 0, *min(numbers(need.driver) for need in needs.values())
        return (min(map(len, found.values()), default=math.inf),)

    return min(requests, key=distance)


def _obstacles_on_any_driver(matrix: Matrix, request: Request) -> dict[Stack, list[str]]:
    stacks = [stack for stack in _judge(matrix, request) if stack.is_on(request.base)]
    return {
        stack: list(_obstacles(matrix, stack, replace(request, driver=None))) for stack in stacks
    }


def _driver_needs(
    matrix: Matrix, request: Request, found: dict[Stack, list[str]]
) -> dict[Stack, Need]:
    """Of the stacks that only the driver stops."""
    fitting = [stack for stack in found if not found[stack]]
    return {
        stack: need_of_stack(matrix.tables, stack, request.gpu.capabilities) for stack in fitting
    }


def _why_nothing_fits(matrix: Matrix, request: Request) -> str:
    """The obstacle of the stack that comes closest."""
    stacks = list(_judge(matrix, request))
    if not stacks:
        return f"gpuimg knows the series from {matrix.series[0]} to {matrix.series[-1]}, and this is none of them"
    if not any(stack.is_on(request.base) for stack in stacks):
        bases = {
            stack.base: stack.base_name if stack.base == "ngc" else stack.base
            for stack in reversed(stacks)
        }
        return f"the series has no such base; it has {', '.join(reversed(bases.values()))}"
    found = _obstacles_on_any_driver(matrix, request)
    needs = _driver_needs(matrix, request, found)
    if not needs:
        return min(found.values(), key=len)[0]
    easiest, usual = min(needs, key=lambda stack: numbers(needs[stack].driver)), next(iter(needs))
    why = next(_obstacles(matrix, easiest, request))
    if needs[usual] == needs[easiest] or why == next(_obstacles(matrix, usual, request)):
        return why
    # Each on its own would leave the user to wonder about the other.
    return f"on CUDA {easiest.cuda} {why}; on CUDA {usual.cuda} {next(_obstacles(matrix, usual, request))}"


def nearest_targets(matrix: Matrix, request: Request) -> Iterator[Target]:
    """The first target for the same GPU in each direction: another base, a later series, an earlier one."""
    free = Request(request.series, request.gpu, driver=request.driver, devel=request.devel)
    later = [series for series in matrix.series if numbers(series) > numbers(request.series)]
    earlier = [series for series in matrix.series if numbers(series) < numbers(request.series)]
    if target := _first_target(
        matrix, [free, replace(free, allow_jit=True), replace(free, devel=False)]
    ):
        yield target
    if target := _in_another_series(matrix, free, later):
        yield target
    # Going back to a series for CUDA 10 would help nobody.
    target = _first_target(matrix, (replace(free, series=series) for series in reversed(earlier)))
    if target and target.stack.variant != "bridged":
        yield target


def _in_another_series(matrix: Matrix, request: Request, candidates: list[str]) -> Target | None:
    """The first that fits. A bridged one gives way to any other of the same major version."""
    first = _first_target(matrix, (replace(request, series=series) for series in candidates))
    if first and first.stack.variant == "bridged":
        for series in candidates:
            other = try_resolve(matrix, replace(request, series=series))
            if (
                other
                and other.stack.variant != "bridged"
                and numbers(series)[0] == numbers(request.series)[0]
            ):
                return other
    return first


def _first_target(matrix: Matrix, requests: Iterable[Request]) -> Target | None:
    return next(filter(None, (try_resolve(matrix, request) for request in requests)), None)
