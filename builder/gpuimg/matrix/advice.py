"""Advises a target and a driver, for the fix of a finding about someone's TensorFlow."""

from dataclasses import replace

from gpuimg.matrix.drivers import driver_end, need_of_stack, too_new_driver
from gpuimg.matrix.gpus import Gpu
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.ranking import best_stack
from gpuimg.matrix.refusal import nearest_alternatives
from gpuimg.matrix.request import Request
from gpuimg.matrix.resolve import resolve, try_resolve
from gpuimg.matrix.target import Target
from gpuimg.matrix.values import numbers

_SEE_THE_LIST = "`gpuimg list` shows the targets that work."


def lowest_driver(matrix: Matrix, series: str, gpu: Gpu) -> str:
    """Return the oldest driver on which the series runs on the GPU. There must be one."""
    drivers = set()
    for stack in matrix.stacks_by_series[series]:
        drivers.add(stack.min_driver)
        drivers.add(need_of_stack(matrix.tables, stack, gpu.capabilities).driver)
    return next(
        driver
        for driver in sorted(drivers, key=numbers)
        if best_stack(matrix, Request(series, gpu, driver=driver))
    )


def way_out(matrix: Matrix, series: str | None, gpu: Gpu | None, driver: str | None) -> str:
    """Return the sentences that name the nearest working target. None stands for the unknown."""
    if gpu is None:
        if series in matrix.series:
            return f"`gpuimg build tf{series}`, with --gpu for another machine's card, avoids this."
        return _SEE_THE_LIST
    end = driver_end(matrix.tables, gpu.capabilities)
    if end and driver and too_new_driver(matrix.tables, gpu.capabilities, driver):
        on_last_branch = way_out(matrix, series, gpu, end.last_branch)
        return f"{on_last_branch} No driver after branch {end.last_branch} has this GPU."
    if not series:
        return _SEE_THE_LIST

    request = Request(series, gpu, driver=driver)
    if target := try_resolve(matrix, request):
        return f"{_offer(target)}.{_bridge_instead(matrix, target)}"
    if best_stack(matrix, replace(request, driver=None)):
        needed = lowest_driver(matrix, series, gpu)
        target = resolve(matrix, replace(request, driver=needed))
        return f"{_offer(target)}, on driver {needed} or later."
    if nearest := next(nearest_alternatives(matrix, request), None):
        return f"{_offer(resolve(matrix, nearest.request))}, with another series of TensorFlow."
    return _SEE_THE_LIST


def _offer(target: Target) -> str:
    if target.stack.provides.translates_calls:
        return (
            f"`gpuimg build {target.name}` is made to avoid this, "
            "by a bridge that has been tested only without a GPU"
        )
    return f"`gpuimg build {target.name}` avoids this"


def _bridge_instead(matrix: Matrix, target: Target) -> str:
    """Offer the bridge to those who cannot get NVIDIA's build, or who need the stock wheel."""
    if target.stack.variant != "nvidia":
        return ""
    bridged = try_resolve(matrix, replace(target.request, base="bridged"))
    return f" Without NVIDIA's build, {_offer(bridged)}." if bridged else ""
