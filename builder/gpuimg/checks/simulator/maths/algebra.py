"""Computes the calls of cuBLAS, cuSOLVER and cuFFT. Each array's first axis is its batch."""

from typing import NamedTuple

import numpy as np

from gpuimg.checks.simulator.maths.arrays import Array, Blend, widened


class Matrices(NamedTuple):
    """Holds an operand, which is already transposed if it should be."""

    array: Array
    is_conjugated: bool

    @property
    def values(self) -> Array:
        return self.array.conj() if self.is_conjugated else widened(self.array)


def multiply(alpha: complex, a: Matrices, b: Matrices, beta: complex, c: Array) -> None:
    """Compute gemm and gemv."""
    Blend(c, alpha, beta).store(a.values @ b.values)


def multiply_and_finish(
    alpha: complex,
    a: Matrices,
    b: Matrices,
    beta: complex,
    c: Matrices,
    bias: Array | None,
    has_relu: bool,
    d: Matrices,
) -> None:
    """Compute cublasLtMatmul."""
    result = Blend(c.array, alpha, beta).mixed_with(a.values @ b.values)
    if bias is not None:
        result = result + bias
    d.array[...] = np.maximum(result, 0) if has_relu else result


def scale(factor: complex, x: Array) -> None:
    """Compute scal."""
    x *= factor


def solve_triangular(
    a: Matrices, is_lower: bool, has_unit_diagonal: bool, is_on_left: bool, alpha: complex, b: Array
) -> None:
    """Compute trsm, by substitution. NumPy's own solver would swap rows, and lose small values."""
    [triangle], [unknowns] = a.values, b
    if not is_on_left:
        triangle, unknowns, is_lower = triangle.T, unknowns.T, not is_lower
    if not is_lower:
        triangle, unknowns = triangle[::-1, ::-1], unknowns[::-1]
    for at, row in enumerate(triangle):
        rest = alpha * unknowns[at] - row[:at] @ unknowns[:at]
        unknowns[at] = rest if has_unit_diagonal else rest / row[at]


def factorise(a: Array, failure: Array) -> None:
    """Compute potrf, which reads and writes only the lower half."""
    [matrix] = a
    failure[0] = 0
    try:
        np.copyto(matrix, np.linalg.cholesky(matrix), where=np.tri(len(matrix), dtype=bool))
    except np.linalg.LinAlgError:
        # It is the size of the first leading block that is not positive definite.
        sizes = range(1, len(matrix) + 1)
        failure[0] = next(size for size in sizes if not _has_factor(matrix[:size, :size]))


def _has_factor(matrix: Array) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True


def transform(source: Array, result: Array, is_inverse: bool, spoils_source: bool) -> None:
    """Compute an FFT. cuFFT scales neither direction."""
    axes = range(1, source.ndim)
    if not np.iscomplexobj(source):
        result[...] = np.fft.rfftn(source, axes=axes)
    elif not np.iscomplexobj(result):
        signal = np.fft.irfftn(source, result.shape[1:], axes, norm="forward")
        if spoils_source:
            source[...] = -source
        result[...] = signal
    elif is_inverse:
        result[...] = np.fft.ifftn(source, axes=axes, norm="forward")
    else:
        result[...] = np.fft.fftn(source, axes=axes)
