"""The stacks that put a stock wheel on cards that are newer than itself."""

from collections.abc import Iterator

from msgspec.structs import replace

from gpuimg.matrix.adaptations import Recompiled
from gpuimg.matrix.machine_code import has_ptx
from gpuimg.matrix.rules import unusable_generated_kernels
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.tables import Refit, Tables, Wheel, row_for_series
from gpuimg.matrix.values import Capabilities, numbers, series_of


def refitted_stacks(tables: Tables, row: Refit, wheel: Wheel, stock: Stack) -> Iterator[Stack]:
    """From the stock wheel on the row's platform. The quickest to build comes first, and so is preferred."""
    if numbers(stock.cuda)[0] != numbers(wheel.cuda)[0] and not row.bridge:
        return
    stack = replace(stock, aliases=row.aliases, variables=row.variables, xla_flags=row.xla_flags)
    search = row_for_series(tables.tool_search, stack.series)
    if search and "usr-local-cuda" not in search.libdevice:
        stack = replace(stack, cuda_folder=series_of(wheel.cuda))
    capabilities = tuple(
        capability for capability in row.recompile_for if has_ptx(wheel.ptx, capability)
    )
    if row.bridge:
        stack = _bridged(stack, row)
    elif any(
        unusable_generated_kernels(tables, stack.series, capability) for capability in capabilities
    ):
        yield _recompiled(stack, row, wheel, capabilities, only_repairs=True)
    elif row.platform and row.platform not in wheel.platforms:
        yield replace(stack, name=f"{stack.name}-stock{series_of(stack.cuda)}")
    for capability in capabilities:
        yield _recompiled(stack, row, wheel, (capability,))
    if len(capabilities) > 1:
        yield _recompiled(stack, row, wheel, capabilities)


def _bridged(stack: Stack, row: Refit) -> Stack:
    """It is never offered as `-jit`: CUDA 10's runtime has the driver compile every module at the start."""
    assert stack.recipe is not None
    recipe = replace(stack.recipe, bridge_tools=row.bridge_tools)
    return replace(stack, bridge=row.bridge, tensorflow_ptx=(), recipe=recipe)


def _recompiled(
    stack: Stack,
    row: Refit,
    wheel: Wheel,
    capabilities: Capabilities,
    *,
    only_repairs: bool = False,
) -> Stack:
    assert stack.recipe is not None
    adapted = replace(
        stack, recompiled=Recompiled(capabilities=capabilities, only_repairs=only_repairs)
    )
    architectures = ".".join(capability.replace(".", "") for capability in capabilities)
    return replace(
        adapted,
        name=f"{stack.name}-{adapted.variant}{architectures}{'jit' if only_repairs else ''}",
        tensorflow_sass=adapted.provides.machine_code,
        own_nccl_sass=() if wheel.opens_nccl else wheel.sass,
        recipe=replace(stack.recipe, recompiler=row.tools),
    )
