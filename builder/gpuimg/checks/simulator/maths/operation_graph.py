"""Computes a graph of operations from cuDNN's backend API."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpuimg.checks.simulator.maths import convolution
from gpuimg.checks.simulator.maths.arrays import Array, Blend, UncomputableError, widened
from gpuimg.checks.simulator.maths.convolution import Geometry
from gpuimg.checks.simulator.maths.layer_functions import sigmoid

_CONVOLUTIONS = {
    "forward": convolution.convolve,
    "input": convolution.convolve_back_to_input,
    "filter": convolution.convolve_back_to_filter,
}
_POINTWISE: dict[str, Callable[..., Array]] = {
    "add": np.add,
    "multiply": np.multiply,
    "identity": np.positive,
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "sigmoid": sigmoid,
}


class GraphTensor(NamedTuple):
    """Stands for an operand or a result."""

    id: int
    array: Array | None  # None if it only leads from one operation to another


class GraphOperation(NamedTuple):
    """Holds what library/maths/cudnn_backend.c says of one operation."""

    name: str
    first: GraphTensor
    second: GraphTensor | None
    result: GraphTensor
    # For a convolution they are its alpha and beta. For any other, each scales one operand.
    first_factor: float
    second_factor: float
    settings: Any  # a convolution's geometry, or the ceiling of a ReLU


def run_operations(operations: list[GraphOperation]) -> None:
    """Compute cudnnBackendExecute, for operations that each follow those whose results they use."""
    between: dict[int, Array] = {}
    for operation in operations:
        if operation.name not in (*_CONVOLUTIONS, *_POINTWISE):
            raise UncomputableError("a graph of cuDNN with more than convolutions and activations")
        compute = _convolve if operation.name in _CONVOLUTIONS else _apply_pointwise
        between[operation.result.id] = compute(operation, between)


def _values(tensor: GraphTensor, between: dict[int, Array]) -> Array:
    return between[tensor.id] if tensor.array is None else widened(np.asarray(tensor.array))


def _convolve(operation: GraphOperation, between: dict[int, Array]) -> Array:
    assert operation.second
    first, second = _values(operation.first, between), _values(operation.second, between)
    geometry = Geometry(*operation.settings)
    result = operation.result.array
    if result is None:
        if operation.name != "forward":
            raise UncomputableError("a graph of cuDNN that goes on from a gradient")
        result = np.zeros(geometry.output_shape(first.shape, second.shape), first.dtype)
    blend = Blend(result, operation.first_factor, operation.second_factor)
    _CONVOLUTIONS[operation.name](first, second, geometry, blend)
    return result


def _apply_pointwise(operation: GraphOperation, between: dict[int, Array]) -> Array:
    factors = operation.first_factor, operation.second_factor
    # As with beta, an operand whose factor is zero is not read, and may be missing.
    scaled = [
        factor * _values(tensor, between) if factor else 0
        for factor, tensor in zip(factors, (operation.first, operation.second), strict=True)
        if tensor
    ]
    values = _POINTWISE[operation.name](*scaled)
    if operation.name == "relu":
        values = np.minimum(values, min(operation.settings, np.finfo(values.dtype).max))
    if operation.result.array is not None:
        operation.result.array[...] = values
    return values
