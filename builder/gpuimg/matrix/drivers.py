"""Decides which driver a TensorFlow needs on a GPU, for every command that asks.

A CUDA release runs on the driver that it shipped with, which we call its own. From CUDA 11 on it
also runs on older drivers of its major, which NVIDIA calls minor-version compatibility. That covers
machine code, but no PTX that is newer than the driver.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from gpuimg.matrix.machine_code import has_machine_code
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.tables import DriverEnd, Platform, Tables, Toolkit, row_for_series
from gpuimg.matrix.values import agree, at_least, numbers, series_of

COMPATIBILITY_COST = (
    "minor-version compatibility: XLA may compile more slowly, "
    "and a custom op needs machine code for the card"
)

# The branches that a release of images serves. This is a choice and no fact of compatibility, so it
# is not in the matrix: many machines stay on a branch that is older than the newest CUDA's own.
RELEASE_DRIVERS = ("535", "550", "570", "580")


@dataclass(frozen=True)
class DriverNeed:
    """Names the oldest driver that will do, and why no older one does."""

    driver: str
    cause: str = ""  # empty where this CUDA does not start on an older driver

    def refusal(self, driver: str) -> str:
        """Return the rest of a sentence, after its subject, that turns an older driver down."""
        because = f", because {self.cause}" if self.cause else ""
        return f"needs driver {self.driver} or later, not {driver}{because}"


@dataclass(frozen=True)
class DriverRelease:
    """Describes what a driver can do."""

    version: str
    cuda: str  # the newest series that it runs in full
    ptx: str  # the newest that it compiles


def describe_driver(tables: Tables, version: str | None) -> DriverRelease:
    """Return what a driver runs and compiles.

    No version stands for the newest that the matrix knows. One older than all counts as the oldest.
    """
    toolkits = [row for row in tables.toolkits if row.ptx]
    toolkits.sort(key=lambda row: numbers(row.driver))
    if version is None:
        version = toolkits[-1].driver
    supported = [row for row in toolkits if at_least(version, row.driver)]
    toolkit = supported[-1] if supported else toolkits[0]
    if "." not in version and agree(version, toolkit.driver):
        version = toolkit.driver  # a branch stands for its release
    return DriverRelease(version, series_of(toolkit.name), str(toolkit.ptx))


def first_driver_for(tables: Tables, capability: str) -> str | None:
    """Return the first driver that knows the capability, if the matrix says."""
    for limit in tables.driver_limits:
        if limit.first and capability in limit.capabilities:
            return limit.first
    for toolkit in tables.toolkits:
        if capability in toolkit.first_for:
            return toolkit.driver
    return None


def driver_end(tables: Tables, capabilities: Sequence[str]) -> DriverEnd | None:
    """Return where NVIDIA's drivers first drop one of the capabilities, if they do."""
    ends = [
        row.end
        for row in tables.driver_limits
        if row.end and set(row.capabilities) & set(capabilities)
    ]
    return min(ends, key=lambda end: numbers(end.dropped_in), default=None)


def too_new_driver(tables: Tables, capabilities: Sequence[str], driver: str) -> str | None:
    """Return why the driver is too new for one of the capabilities, or None if it is not."""
    end = driver_end(tables, capabilities)
    if end is None or not at_least(driver, end.dropped_in):
        return None
    return (
        f"driver {driver} no longer supports this GPU, "
        f"for which {end.last_branch} is the last branch"
    )


def release_drivers(tables: Tables, capabilities: Sequence[str]) -> list[str]:
    """Return the branches that a release serves on a GPU, or its last if all have dropped it."""
    end = driver_end(tables, capabilities)
    if end is None:
        return list(RELEASE_DRIVERS)
    supported = [branch for branch in RELEASE_DRIVERS if not at_least(branch, end.dropped_in)]
    return supported or [end.last_branch]


def first_toolkit(tables: Tables, cuda: str | None) -> Toolkit | None:
    """Return the first release of a CUDA's series. Later patches change neither PTX nor floor."""
    if not cuda:
        return None
    releases = [row for row in tables.toolkits if series_of(row.name) == series_of(cuda)]
    return min(releases, key=lambda row: numbers(row.driver), default=None)


def floor_of_cuda(tables: Tables, cuda: str | None) -> str | None:
    """Return the oldest driver on which a CUDA starts.

    A bare major, such as a library's name gives, counts as its first release.
    """
    if not cuda:
        return None
    floors = [_floor(row) for row in tables.toolkits if agree(series_of(cuda), row.name)]
    return min(floors, key=numbers, default=None)


def _floor(toolkit: Toolkit) -> str:
    return toolkit.floor or toolkit.driver


def need_on_cards(
    tables: Tables, toolkit: Toolkit, ptx_by_capability: Mapping[str, str | None], *, jit: bool
) -> DriverNeed:
    """Return the oldest driver on which a TensorFlow works by minor-version compatibility.

    Each capability comes with the newest version of PTX that the driver must compile for it, if
    any.
    """
    needs = [DriverNeed(_floor(toolkit))]
    if jit:
        needs.append(DriverNeed(toolkit.driver, "an older driver cannot compile PTX of this CUDA"))
    for capability, ptx_version in ptx_by_capability.items():
        needs += _to_know_the_card(tables, toolkit, capability)
        if ptx_version:
            needs += _to_compile(tables, ptx_version, capability)
    return _strictest(needs)


def _strictest(needs: Sequence[DriverNeed]) -> DriverNeed:
    return max(needs, key=lambda need: numbers(need.driver))


def _to_know_the_card(tables: Tables, toolkit: Toolkit, capability: str) -> Iterator[DriverNeed]:
    """Yield the need for a driver that knows the card.

    For a card that is newer than the CUDA, this only rules out drivers below the CUDA's own.
    """
    if first := first_driver_for(tables, capability):
        yield DriverNeed(
            min(first, toolkit.driver, key=numbers),
            f"capability {capability} came with driver {first}",
        )


def _to_compile(tables: Tables, ptx_version: str, capability: str) -> Iterator[DriverNeed]:
    """Yield the need for a driver that compiles this version of PTX."""
    able = [row.driver for row in tables.toolkits if row.ptx and at_least(row.ptx, ptx_version)]
    if able:
        cause = f"on capability {capability} the driver must compile kernels from PTX {ptx_version}"
        yield DriverNeed(min(able, key=numbers), cause)


def need_of_stack(tables: Tables, stack: Stack, capabilities: Sequence[str]) -> DriverNeed:
    """Return the oldest driver that runs the stack on these cards: at most the stack's own."""
    toolkit = first_toolkit(tables, stack.cuda)
    if toolkit is None:
        return DriverNeed(stack.min_driver)
    ptx = {capability: _generated_ptx(tables, stack, capability) for capability in capabilities}
    need = need_on_cards(tables, toolkit, ptx, jit=False)
    if stack.needs_jit(capabilities):  # the PTX is that of the CUDA that compiled the wheel
        compiler = _toolkit_of_wheel(tables, stack) or toolkit
        need = _strictest([need, need_on_cards(tables, compiler, {}, jit=True)])
    platform = _platform_of(tables, stack)
    if platform and platform.min_driver and not at_least(need.driver, platform.min_driver):
        need = DriverNeed(platform.min_driver, platform.min_driver_reason)
    if not at_least(stack.min_driver, need.driver):
        return DriverNeed(stack.min_driver)
    return need


def _toolkit_of_wheel(tables: Tables, stack: Stack) -> Toolkit | None:
    """Return the CUDA that compiled the stock wheel of the stack's series. NGC has none."""
    if stack.base == "ngc":
        return None
    for wheel in tables.wheels:
        if wheel.name == f"tf{stack.series}":
            return first_toolkit(tables, wheel.cuda)
    return None


def _generated_ptx(tables: Tables, stack: Stack, capability: str) -> str | None:
    """Return the version of PTX that the driver must compile for the generated kernels, if any."""
    if stack.variant != "stock":
        return None
    generated = row_for_series(tables.generated_kernels, stack.series)
    if generated is None or has_machine_code(generated.sass, capability):
        return None
    return generated.ptx_version


def is_below_own(stack: Stack, driver: str | None) -> bool:
    """Return whether a driver is given, and is older than the stack's own."""
    return driver is not None and not at_least(driver, stack.min_driver)


def oldest_driver(
    tables: Tables, stack: Stack, capabilities: Sequence[str], driver: str | None
) -> str:
    """Return the driver from which on every driver runs the stack.

    It is below the stack's own only where `driver` is.
    """
    if not is_below_own(stack, driver):
        return stack.min_driver
    if base_demand(tables, stack, driver):
        # A base that makes an exception for one branch may well refuse the next.
        return stack.min_driver
    need = need_of_stack(tables, stack, capabilities).driver
    return base_demand(tables, stack, need) or need


def base_demand(tables: Tables, stack: Stack, driver: str | None) -> str | None:
    """Return the driver that the stack's base demands, if that is newer than this one.

    An nvidia/cuda image states its demand in NVIDIA_REQUIRE_CUDA.
    """
    if driver is None or stack.base != "cuda":
        return None
    toolkit = first_toolkit(tables, stack.cuda)
    if toolkit and not at_least(driver, toolkit.driver):
        return toolkit.driver
    return None


def base_refusal(
    tables: Tables, stack: Stack, capabilities: Sequence[str], driver: str
) -> str | None:
    """Return why the stack's nvidia/cuda image may not start on the driver, or None.

    Such an image makes an exception for data-centre cards on some older branches of the driver.
    """
    demand = base_demand(tables, stack, driver)
    if demand is None:
        return None
    platform = _platform_of(tables, stack)
    rows = [row for row in tables.cards if row.capability in capabilities]
    in_data_centres = bool(rows) and all(row.data_centre for row in rows)
    branch = driver.partition(".")[0]
    if in_data_centres and platform and branch in platform.data_centre_drivers:
        return None
    return (
        f"NVIDIA's image may refuse to start on driver {driver}, "
        f"since it asks for {demand}; scratch does not"
    )


def compatibility_note(stack: Stack, driver: str | None) -> str | None:
    """Return what it costs to run the stack on a driver older than its own, or else None."""
    if not is_below_own(stack, driver):
        return None
    return (
        f"Driver {driver} is older than this stack's own, {stack.min_driver}, "
        f"so it runs by {COMPATIBILITY_COST}."
    )


def _platform_of(tables: Tables, stack: Stack) -> Platform | None:
    """Return the platform with the stack's image and CUDA packages. A stack does not name it."""
    if stack.recipe is None:
        return None
    contents = (stack.image, stack.recipe.cuda_conda, stack.recipe.cuda_wheels)
    for platform in tables.platforms:
        if (platform.image, platform.conda, platform.wheels) == contents:
            return platform
    return None
