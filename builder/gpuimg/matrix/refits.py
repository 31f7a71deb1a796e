"""The stacks that put a stock wheel on cards that are newer than itself."""

from collections.abc import Iterator

from msgspec.structs import replace

from gpuimg.matrix.machine_code import has_ptx
from gpuimg.matrix.rules import unusable_generated_kernels
from gpuimg.matrix.stack import Recompiled, Stack
from gpuimg.matrix.tables import Refit, Tables, Wheel, row_for_series
from gpuimg.matrix.values import Capabilities, numbers, series_of


def refitted_stacks(tables: Tables, row: Refit, wheel: Wheel, stock: Stack) -> Iterator[Stack]:
    """From the stock wheel on the row's platform. The quickest to build comes first, and so is preferred."""
    if numbers(stock.cuda)[0] != numbers(wheel.cuda)[0]:
        return
    stock = replace(stock, aliases=row.aliases)
    search = row_for_series(tables.tool_search, stock.series)
    if search and "usr-local-cuda" not in search.libdevice:
        stock = replace(stock, cuda_folder=series_of(wheel.cuda))
    capabilities = tuple(capability for capability in row.recompile_for if has_ptx(wheel.ptx, capability))
    if any(unusable_generated_kernels(tables, stock.series, capability) for capability in capabilities):
        yield _recompiled(stock, row, wheel, capabilities, only_repairs=True)
    elif row.platform and row.platform not in wheel.platforms:
        yield replace(stock, name=f"{stock.name}-stock{series_of(stock.cuda)}")
    for capability in capabilities:
        yield _recompiled(stock, row, wheel, (capability,))
    if len(capabilities) > 1:
        yield _recompiled(stock, row, wheel, capabilities)


def _recompiled(
    stock: Stack, row: Refit, wheel: Wheel, capabilities: Capabilities, *, only_repairs: bool = False
) -> Stack:
    assert stock.recipe is not None
    architectures = ".".join(capability.replace(".", "") for capability in capabilities)
    return replace(
        stock,
        name=f"{stock.name}-recompiled{architectures}{'jit' if only_repairs else ''}",
        recompiled=Recompiled(capabilities=capabilities, only_repairs=only_repairs),
        tensorflow_sass=() if only_repairs else capabilities,
        own_nccl_sass=() if wheel.opens_nccl else wheel.sass,
        recipe=replace(stock.recipe, recompiler=row.tools),
    )
