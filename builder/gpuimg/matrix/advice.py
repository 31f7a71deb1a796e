"""What a fix advises: the target nearest to a TensorFlow that has no such fault, and the driver for it."""

from dataclasses import replace

from gpuimg.matrix.drivers import driver_end, need_of_stack, too_new_driver
from gpuimg.matrix.gpus import Gpu
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.request import Request
from gpuimg.matrix.resolve import Target, nearest_targets, resolve, try_resolve
from gpuimg.matrix.values import numbers


def lowest_driver(matrix: Matrix, series: str, gpu: Gpu) -> str:
    """For a series that fits the GPU on some driver."""
    stacks = matrix.stacks_by_series[series]
    drivers = {stack.min_driver for stack in stacks}
    drivers |= {need_of_stack(matrix.tables, stack, gpu.capabilities).driver for stack in stacks}
    oldest_first = sorted(drivers, key=numbers)
    return next(
        driver
        for driver in oldest_first
        if try_resolve(matrix, Request(series, gpu, driver=driver))
    )


def way_out(matrix: Matrix, series: str | None, gpu: Gpu | None, driver: str | None) -> str:
    end = gpu and driver_end(matrix.tables, gpu.capabilities)
    if gpu and end and driver and too_new_driver(matrix.tables, gpu.capabilities, driver):
        return f"{way_out(matrix, series, gpu, end.last_branch)} No driver after branch {end.last_branch} has this GPU."
    if series and gpu:
        if target := try_resolve(matrix, Request(series, gpu, driver=driver)):
            return f"{_offer(target)}.{_bridge_instead(matrix, target)}"
        if try_resolve(matrix, Request(series, gpu)):
            needed = lowest_driver(matrix, series, gpu)
            target = resolve(matrix, Request(series, gpu, driver=needed))
            return f"{_offer(target)}, on driver {needed} or later."
        if target := next(nearest_targets(matrix, Request(series, gpu, driver=driver)), None):
            return f"{_offer(target)}, with another series of TensorFlow."
    if series in matrix.series and gpu is None:
        return f"`gpuimg build tf{series}`, with --gpu for another machine's card, avoids this."
    return "`gpuimg list` shows the targets that work."


def _offer(target: Target) -> str:
    if target.stack.variant == "bridged":
        return f"`gpuimg build {target.name}` is made to avoid this, by a bridge that has been tested only without a GPU"
    return f"`gpuimg build {target.name}` avoids this"


def _bridge_instead(matrix: Matrix, target: Target) -> str:
    """For those who cannot get NVIDIA's build, or need the stock wheel."""
    if target.stack.variant != "nvidia":
        return ""
    bridged = try_resolve(matrix, replace(target.request, base="bridged"))
    return f" Without NVIDIA's build, {_offer(bridged)}." if bridged else ""
