"""Computes cuDNN's convolutions, as one product of matrices for each place in the filter.

The axes of data are batch, channel and space. Those of a filter are the output's channel, the
input's channel within its group, and space.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuimg.checks.simulator.maths.arrays import Array, BadCallError, Blend, widened

Shape = Sequence[int]
Index = tuple[Any, ...]


class Geometry(NamedTuple):
    """Says how a window moves over the data, along each axis of space."""

    before: Sequence[int]  # the padding
    after: Sequence[int]
    strides: Sequence[int]
    dilations: Sequence[int]
    is_flipped: bool = False  # a true convolution, and not a cross-correlation
    groups: int = 0  # 0 if only the shapes tell

    def padded(self, x: Array, value: float = 0) -> Array:
        """Return a copy of the data with its padding."""
        widths = [(0, 0), (0, 0), *zip(self.before, self.after, strict=True)]
        return np.pad(widened(x), widths, constant_values=value)

    def padded_zeros(self, like: Array) -> tuple[Array, Array]:
        """Return zeros for such data with its padding, and the view of them without."""
        whole = self.padded(np.zeros(like.shape, like.dtype))
        inner = (slice(at, at + size) for at, size in zip(self.before, like.shape[2:], strict=True))
        index: Index = (..., *inner)
        return whole, whole[index]

    def taps(self, padded: Shape, window: Shape, output: Shape) -> Iterator[tuple[Index, Index]]:
        """Yield each place in the window, and the padded data that it meets for the outputs."""
        axes = list(zip(padded[2:], window, self.strides, self.dilations, output[2:], strict=True))
        for size, width, stride, dilation, count in axes:
            if count != (size - (width - 1) * dilation - 1) // stride + 1:
                raise BadCallError("a call of cuDNN whose shapes do not fit each other")
        for place in np.ndindex(*window):
            met = [
                slice(at * dilation, at * dilation + (count - 1) * stride + 1, stride)
                for at, (_, _, stride, dilation, count) in zip(place, axes, strict=True)
            ]
            in_window = [~at for at in place] if self.is_flipped else place
            yield (..., *in_window), (..., *met)

    def count_groups(self, x: Shape, w: Shape) -> int:
        """Return the number of groups, of which each has its own channels."""
        if x[1] % w[1] or self.groups not in (0, x[1] // w[1]):
            raise BadCallError("a call of cuDNN whose channels do not fit each other")
        return x[1] // w[1]

    def output_shape(self, x: Shape, w: Shape) -> Shape:
        """Return the shape of a convolution's result."""
        axes = zip(x[2:], w[2:], *self[:4], strict=True)
        space = [
            (size + before + after - (width - 1) * dilation - 1) // stride + 1
            for size, width, before, after, stride, dilation in axes
        ]
        return (x[0], w[0], *space)


def _as_matrices(data: Array, groups: int) -> Array:
    """Return a matrix for each group, with a row for each of its channels."""
    return widened(data).swapaxes(0, 1).reshape(groups, data.shape[1] // groups, -1)


def _as_data(matrices: Array, shape: Shape) -> Array:
    return matrices.reshape(shape[1], shape[0], *shape[2:]).swapaxes(0, 1)


def _tap_of(w: Array, place: Index, groups: int) -> Array:
    return np.ascontiguousarray(widened(w[place])).reshape(groups, -1, w.shape[1])


def convolved(x: Array, w: Array, geometry: Geometry, shape: Shape) -> Array:
    """Return a convolution, which must have that shape."""
    groups = geometry.count_groups(x.shape, w.shape)
    padded = geometry.padded(x)
    products = (
        _tap_of(w, place, groups) @ _as_matrices(padded[met], groups)
        for place, met in geometry.taps(padded.shape, w.shape[2:], shape)
    )
    return _as_data(sum(products, start=next(products)), shape)


def convolve(x: Array, w: Array, geometry: Geometry, y: Blend) -> None:
    """Compute cudnnConvolutionForward."""
    y.store(convolved(x, w, geometry, y.array.shape))


def convolve_back_to_input(w: Array, dy: Array, geometry: Geometry, dx: Blend) -> None:
    """Compute cudnnConvolutionBackwardData."""
    groups = geometry.count_groups(dx.array.shape, w.shape)
    padded, result = geometry.padded_zeros(dx.array)
    upstream = _as_matrices(dy, groups)
    for place, met in geometry.taps(padded.shape, w.shape[2:], dy.shape):
        product = _tap_of(w, place, groups).swapaxes(1, 2) @ upstream
        padded[met] += _as_data(product, padded[met].shape)
    dx.store(result)


def convolve_back_to_filter(x: Array, dy: Array, geometry: Geometry, dw: Blend) -> None:
    """Compute cudnnConvolutionBackwardFilter."""
    shape = dw.array.shape
    groups = geometry.count_groups(x.shape, shape)
    padded = geometry.padded(x)
    upstream = _as_matrices(dy, groups)
    result = np.empty(shape, padded.dtype)
    for place, met in geometry.taps(padded.shape, shape[2:], dy.shape):
        product = upstream @ _as_matrices(padded[met], groups).swapaxes(1, 2)
        result[place] = product.reshape(shape[:2])
    dw.store(result)
