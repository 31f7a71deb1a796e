"""Which driver a TensorFlow needs on a GPU. `resolve`, `audit`, `doctor`, `test` and `run` all ask here.

A CUDA release runs on the driver that it shipped with, its own. From CUDA 11 on it also runs on older drivers of its
major, which NVIDIA calls minor-version compatibility. That covers machine code, but no PTX newer than the driver.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from gpuimg.matrix.machine_code import has_machine_code
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.tables import DriverEnd, Platform, Tables, Toolkit, row_for_series
from gpuimg.matrix.values import agree, at_least, numbers, series_of

COMPATIBILITY_COST = "minor-version compatibility: XLA may compile more slowly, and a custom op needs machine code for the card"


@dataclass(frozen=True)
class Need:
    driver: str
    cause: str = ""  # empty where this CUDA does not start on an older driver

    def refusal(self, driver: str) -> str:
        because = f", because {self.cause}" if self.cause else ""
        return f"needs driver {self.driver} or later, not {driver}{because}"


@dataclass(frozen=True)
class DriverRelease:
    version: str
    cuda: str  # the newest series that it runs in full
    ptx: str  # the newest that it compiles


def describe_driver(tables: Tables, version: str | None) -> DriverRelease:
    """With no version, the newest that the matrix knows. One older than all counts as the oldest."""
    rows = sorted((row for row in tables.toolkits if row.ptx), key=lambda row: numbers(row.driver))
    row = next(
        (row for row in reversed(rows) if version is None or at_least(version, row.driver)), rows[0]
    )
    if version is None or (
        "." not in version and agree(version, row.driver)
    ):  # a branch stands for its release
        version = row.driver
    return DriverRelease(version, series_of(row.name), str(row.ptx))


def first_driver_for(tables: Tables, capability: str) -> str | None:
    stated = [
        row.first for row in tables.driver_limits if row.first and capability in row.capabilities
    ]
    with_cuda = [row.driver for row in tables.toolkits if capability in row.first_for]
    return next(iter(stated + with_cuda), None)


def driver_end(tables: Tables, capabilities: Sequence[str]) -> DriverEnd | None:
    """Where NVIDIA's drivers stop serving all of these."""
    ends = [
        row.end
        for row in tables.driver_limits
        if row.end and set(row.capabilities) & set(capabilities)
    ]
    return min(ends, key=lambda end: numbers(end.dropped_in), default=None)


def too_new_driver(tables: Tables, capabilities: Sequence[str], driver: str) -> str | None:
    end = driver_end(tables, capabilities)
    if end is None or not at_least(driver, end.dropped_in):
        return None
    return f"driver {driver} no longer supports this GPU, for which {end.last_branch} is the last branch"


def first_toolkit(tables: Tables, cuda: str | None) -> Toolkit | None:
    """The first release of a series of CUDA. Later patches bring no new PTX and no new floor."""
    releases = [row for row in tables.toolkits if cuda and series_of(row.name) == series_of(cuda)]
    return min(releases, key=lambda row: numbers(row.driver), default=None)


def floor_of_cuda(tables: Tables, cuda: str | None) -> str | None:
    """The oldest driver on which a CUDA starts. A bare major, such as a library's name gives, counts as its first."""
    floors = [_floor(row) for row in tables.toolkits if cuda and agree(series_of(cuda), row.name)]
    return min(floors, key=numbers, default=None)


def _floor(toolkit: Toolkit) -> str:
    return toolkit.floor or toolkit.driver


def need_on_cards(
    tables: Tables, toolkit: Toolkit, ptx_by_capability: Mapping[str, str | None], *, jit: bool
) -> Need:
    """The oldest driver on which a TensorFlow works by minor-version compatibility.

    Each capability comes with the newest version of PTX that the driver must compile for it, if any.
    """
    needs = [Need(_floor(toolkit))]
    if jit:
        needs.append(Need(toolkit.driver, "an older driver cannot compile PTX of this CUDA"))
    for capability, ptx_version in ptx_by_capability.items():
        needs += _to_know_the_card(tables, toolkit, capability)
        if ptx_version:
            needs += _to_compile(tables, ptx_version, capability)
    return max(needs, key=lambda need: numbers(need.driver))


def _to_know_the_card(tables: Tables, toolkit: Toolkit, capability: str) -> Iterator[Need]:
    """For a card that is newer than the CUDA, this only rules out drivers below the CUDA's own."""
    if first := first_driver_for(tables, capability):
        yield Need(
            min(first, toolkit.driver, key=numbers),
            f"capability {capability} came with driver {first}",
        )


def _to_compile(tables: Tables, ptx_version: str, capability: str) -> Iterator[Need]:
    able = [row.driver for row in tables.toolkits if row.ptx and at_least(row.ptx, ptx_version)]
    if able:
        cause = f"on capability {capability} the driver must compile kernels from PTX {ptx_version}"
        yield Need(min(able, key=numbers), cause)


def need_of_stack(tables: Tables, stack: Stack, capabilities: Sequence[str]) -> Need:
    toolkit, platform = first_toolkit(tables, stack.cuda), _platform_of(tables, stack)
    if toolkit is None:
        return Need(stack.min_driver)
    ptx = {capability: _generated_ptx(tables, stack, capability) for capability in capabilities}
    need = need_on_cards(tables, toolkit, ptx, jit=False)
    if stack.needs_jit(capabilities):  # the PTX is that of the CUDA that compiled the wheel
        built_with = next(
            (row.cuda for row in tables.wheels if row.name == f"tf{stack.series}"), None
        )
        compiler = first_toolkit(tables, built_with if stack.base != "ngc" else None) or toolkit
        need = max(
            need,
            need_on_cards(tables, compiler, {}, jit=True),
            key=lambda need: numbers(need.driver),
        )
    if platform and platform.min_driver and not at_least(need.driver, platform.min_driver):
        need = Need(platform.min_driver, platform.min_driver_reason)
    return need if at_least(stack.min_driver, need.driver) else Need(stack.min_driver)


def _generated_ptx(tables: Tables, stack: Stack, capability: str) -> str | None:
    generated = (
        row_for_series(tables.generated_kernels, stack.series) if stack.variant == "stock" else None
    )
    return (
        generated.ptx_version
        if generated and not has_machine_code(generated.sass, capability)
        else None
    )


def is_below_own(stack: Stack, driver: str | None) -> bool:
    return driver is not None and not at_least(driver, stack.min_driver)


def oldest_driver(
    tables: Tables, stack: Stack, capabilities: Sequence[str], driver: str | None
) -> str:
    """Every driver from this one on runs the stack. It is below the stack's own only where `driver` is."""
    # A base that makes an exception for one branch may well refuse the next.
    if not is_below_own(stack, driver) or base_demand(tables, stack, driver):
        return stack.min_driver
    need = need_of_stack(tables, stack, capabilities).driver
    return base_demand(tables, stack, need) or need


def base_demand(tables: Tables, stack: Stack, driver: str | None) -> str | None:
    """The driver that an nvidia/cuda image demands through NVIDIA_REQUIRE_CUDA, if it is newer than this one."""
    if driver is None or stack.base != "cuda":
        return None
    toolkit = first_toolkit(tables, stack.cuda)
    if toolkit and not at_least(driver, toolkit.driver):
        return toolkit.driver
    return None


def base_refusal(
    tables: Tables, stack: Stack, capabilities: Sequence[str], driver: str
) -> str | None:
    """Such an image makes an exception for data-centre cards on some older branches of the driver."""
    demand = base_demand(tables, stack, driver)
    if demand is None:
        return None
    platform = _platform_of(tables, stack)
    rows = [row for row in tables.cards if row.capability in capabilities]
    in_data_centres = bool(rows) and all(row.data_centre for row in rows)
    if in_data_centres and platform and driver.partition(".")[0] in platform.data_centre_drivers:
        return None
    return f"NVIDIA's image may refuse to start on driver {driver}, since it asks for {demand}; scratch does not"


def compatibility_note(stack: Stack, driver: str | None) -> str | None:
    """What it costs to run a stack on a driver older than its own."""
    if not is_below_own(stack, driver):
        return None
    return f"Driver {driver} is older than this stack's own, {stack.min_driver}, so it runs by {COMPATIBILITY_COST}."


def _platform_of(tables: Tables, stack: Stack) -> Platform | None:
    if stack.recipe is None:
        return None
    packages = stack.image, stack.recipe.cuda_conda, stack.recipe.cuda_wheels
    return next(
        (row for row in tables.platforms if (row.image, row.conda, row.wheels) == packages), None
    )
