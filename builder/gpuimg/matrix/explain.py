"""Says in sentences why a stack was chosen, and why each other stack of its series was not."""

from collections.abc import Iterator

from gpuimg.matrix.drivers import compatibility_note, is_below_own
from gpuimg.matrix.gpus import Gpu
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.machine_code import has_machine_code
from gpuimg.matrix.ranking import (
    DriverRank,
    driver_rank,
    fallback_rank,
    first_obstacle,
    ranked_stacks,
)
from gpuimg.matrix.request import Request
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.tables import Tables

# What to call a field that a row lists as `recalled`.
_FIELD_DESCRIPTIONS = {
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


def reasons_for(
    tables: Tables, stack: Stack, request: Request, *, jit: bool, from_lock: bool = False
) -> tuple[str, ...]:
    """Return the sentences that say why the stack serves the request, and what to know about it."""
    reasons = [
        *request.notes,
        _about_machine_code(request.gpu, jit=jit),
        _about_cudnn(stack),
        "It is the stack of the lock." if from_lock else _about_base(stack, request),
        *_about_origin(stack),
        *lost_features(tables, stack, request.gpu),
        _about_driver(stack, request.driver),
        _about_unconfirmed_facts(stack),
    ]
    return tuple(reason for reason in reasons if reason)


def _about_machine_code(gpu: Gpu, *, jit: bool) -> str:
    code = f"machine code for capability {' and '.join(gpu.capabilities)}"
    if jit:
        return f"cuBLAS and cuDNN have {code}; TensorFlow compiles its PTX."
    return f"TensorFlow, cuBLAS and cuDNN all have {code}."


def _about_cudnn(stack: Stack) -> str | None:
    tensorflow = f"a TensorFlow compiled with {stack.compiled_cudnn}"
    if stated := stack.provides.stated_cudnn:
        return f"cuDNN {stack.cudnn} answers as {stated}, for {tensorflow}."
    if stack.compiled_cudnn:
        return f"cuDNN {stack.cudnn} serves {tensorflow}."
    return None


def _about_base(stack: Stack, request: Request) -> str | None:
    if request.base == "ngc":
        return "The base ngc was asked for, and this is its newest release that fits."
    if request.base == "bridged":
        return "The bridge was asked for, and it needs no base image."
    if request.base:
        return f"The base {request.base} was asked for."
    if stack.base != "ngc":
        return None
    fits = "fits"
    if request.driver and not is_below_own(stack, request.driver):
        fits = "fits on its own driver"
    return f"It is the newest of NVIDIA's builds that {fits}, and no stock wheel does."


def _about_origin(stack: Stack) -> Iterator[str]:
    if stack.notices:
        yield from stack.notices.values()
    elif stack.recipe and stack.recipe.index:
        yield (
            f"Its TensorFlow is the {stack.variant} variant from {stack.recipe.index}, "
            "locked at the first build."
        )
    elif stack.is_further_build:
        yield f"Its TensorFlow is the {stack.variant} variant, on CUDA {stack.cuda}."


def lost_features(tables: Tables, stack: Stack, gpu: Gpu) -> Iterator[str]:
    """Yield a sentence for each thing that the stack cannot do on the GPU."""
    has_own_nccl = stack.variant != "nvidia" and any(
        wheel.version == stack.tensorflow and not wheel.opens_nccl for wheel in tables.wheels
    )
    nccl = stack.nccl_sass if has_own_nccl else ()
    if nccl and not all(has_machine_code(nccl, capability) for capability in gpu.capabilities):
        yield (
            "The NCCL in this TensorFlow has no code for such a card, "
            "so training on several GPUs needs `tf.distribute.ReductionToOneDevice`."
        )
    if stack.provides.translates_calls:
        for row in tables.bridge_losses:
            if stack.series in row.tensorflow:
                yield f"The bridge loses {row.lost}."


def _about_driver(stack: Stack, driver: str | None) -> str | None:
    if not driver:
        return None
    if caveat := compatibility_note(stack, driver):
        return caveat
    return f"Driver {driver} meets the {stack.min_driver} that it needs."


def _about_unconfirmed_facts(stack: Stack) -> str | None:
    if not stack.recalled:
        return None
    descriptions = [_FIELD_DESCRIPTIONS.get(field, field) for field in stack.recalled]
    facts = ", ".join(dict.fromkeys(descriptions))
    return f"Some facts come from memory and are unconfirmed: {facts}. The build checks them."


def why_passed_over(matrix: Matrix, request: Request, chosen: Stack) -> dict[str, str]:
    """Return why each other stack of the series was not chosen, by the stack's name."""
    reasons = {}
    for other in ranked_stacks(matrix, request):
        if other == chosen:
            continue
        reason = first_obstacle(matrix, other, request)
        if not reason:
            reason = f"it fits too, but {_why_preferred(matrix, chosen, other, request)}"
        reasons[other.name] = reason
    return reasons


def _why_preferred(matrix: Matrix, chosen: Stack, other: Stack, request: Request) -> str:
    """Say why `ranked_stacks` puts the chosen stack before another that also fits."""
    if fallback_rank(matrix, other, request.gpu) > fallback_rank(matrix, chosen, request.gpu):
        return "this variant is taken only where nothing else fits"
    other_rank = driver_rank(matrix.tables, other, request.driver)
    if other_rank > driver_rank(matrix.tables, chosen, request.driver):
        if other_rank is DriverRank.MINOR_VERSION_COMPATIBILITY:
            return "only by minor-version compatibility"
        return "only by the exception that NVIDIA's image makes for data-centre cards"
    if chosen.base == "ngc":
        return "a newer release comes first"
    if chosen.provides.variant or other.provides.variant:
        return "the other is quicker to build"
    if chosen.base == other.base:
        return "the matrix lists the other first"
    if other.base == "ngc":
        return "a stock wheel comes first"
    return f"the {chosen.base} base comes first"
