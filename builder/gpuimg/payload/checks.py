"""What a check is, and how its numbers are judged."""

import math
from typing import Callable, Dict, Iterable, List, NamedTuple, Optional

# A float32 result is within these fractions of the largest expected value. TF32 and float16 keep
# only 10 bits.
FLOAT32_TOLERANCE = 1e-3
TF32_TOLERANCE = HALF_TOLERANCE = 1e-2

# The finding for a failure of the test itself, which shows no fault in the image.
BROKEN = "smoke-test-broken"
MULTI_GPU_FAILURE = "multi-gpu-failure"
# The name that checks/simulator/library/card.c gives its card.
SIMULATED_CARD = "gpuimg simulated card"
WRONG_NUMBERS = ("nan-result", "wrong-result")
# In the detail of a check whose numbers were compared.
ERROR_MEASURED = "relative error"
# Begins the detail of one for which a simulated card could not compute them. The reason follows.
UNCOMPARED = "the card cannot compute "


class Plan(NamedTuple):
    """What to test. The defaults are the CUDA step alone, on this machine's first GPU."""

    gpu: bool = True
    tensorflow: Optional[str] = None  # the series that must be there
    compiled_cudnn: Optional[str] = None
    cudnn_parts: Dict[str, List[str]] = {}  # noqa: RUF012
    nccl_sass: List[str] = []  # noqa: RUF012
    stall_seconds: float = 180
    simulated: bool = False
    bridged: bool = False


class Check(NamedTuple):
    name: str
    layer: str
    run: Callable[[], str]  # returns what it saw, or raises
    needs_gpu: bool = False
    essential: bool = True  # if not, only wrong numbers fail the image


class CheckError(Exception):
    def __init__(self, finding: str, detail: str) -> None:
        super().__init__(detail)
        self.finding = finding


class SkipError(Exception):
    """The check does not apply here, for the reason given."""


def compare(
    what: str, actual: Iterable[float], expected: Iterable[float], tolerance: float
) -> float:
    """Returns the largest error as a fraction of the largest expected value."""
    got, wanted = [float(value) for value in actual], [float(value) for value in expected]
    if len(got) != len(wanted):
        raise CheckError("wrong-result", f"{what} has {len(got)} values, not {len(wanted)}")
    not_finite = sum(not math.isfinite(value) for value in got)
    if not_finite:
        raise CheckError(
            "nan-result", f"{what} holds NaN or infinity in {not_finite} of {len(got)} values"
        )
    error = max(abs(a - b) for a, b in zip(got, wanted)) / max(map(abs, wanted))
    if error > tolerance:
        raise CheckError(
            "wrong-result",
            f"{what} is off by {error:.1e} against float64; {tolerance:.0e} is allowed",
        )
    return error


def describe_error(*errors: float) -> str:
    return f"{ERROR_MEASURED} {max(errors):.1e}"
