"""cuBLAS, cuFFT and cuSOLVER through the bridge, against NumPy."""

import ctypes

import numpy as np
import pytest

from card.old_api import C2R, R_16F, R_32F, Z2D, ints
from gpuimg.payload.reference import coarse_array, random_array

pytestmark = pytest.mark.gpu

AS_IT_IS, TRANSPOSED = 0, 1
DEFAULT_ALGORITHM = -1
TENSOR_CORES = 99
ALPHA = ctypes.byref(ctypes.c_float(0.5))
BETA = ctypes.byref(ctypes.c_float(2))


@pytest.fixture(scope="module")
def handle(cublas):
    return cublas.create("_v2")


def in_columns(matrices):
    return np.swapaxes(matrices, -1, -2)


# On Ampere, cuBLAS 10 gets a product of 2 by 2 right and fails on larger ones.
@pytest.mark.parametrize(("m", "n", "k"), [(2, 3, 4), (96, 64, 256), (1024, 1024, 1024)])
def test_a_product_is_right_to_float32s_own_precision(card, cublas, handle, m, n, k):
    a = random_array(k, m)
    b = random_array(k, n) / 2
    c = random_array(m, n)
    on_a, on_b, on_c = (card.upload(in_columns(matrix)) for matrix in (a, b, c))
    cublas.Sgemm_v2(handle, TRANSPOSED, AS_IT_IS, m, n, k, ALPHA, on_a, k, on_b, k, BETA, on_c, m)
    card.assert_holds(on_c, in_columns(0.5 * a.T @ b + 2 * c), tolerance=1e-5)


@pytest.mark.parametrize("form", ["Ex", "BatchedEx", "StridedBatchedEx"])
@pytest.mark.parametrize(
    ("dtype", "code", "algorithm"),
    [("float32", R_32F, DEFAULT_ALGORITHM), ("float16", R_16F, TENSOR_CORES)],
)
def test_the_gemms_that_changed(card, cublas, handle, form, dtype, code, algorithm):
    batch = 1 if form == "Ex" else 3
    m = 32
    n = 48
    k = 16
    matrices = coarse_array(batch, m, k), coarse_array(batch, k, n), coarse_array(batch, m, n)
    addresses = [card.upload(in_columns(matrix), dtype) for matrix in matrices]
    operands = []
    for address, matrix in zip(addresses, matrices, strict=True):
        rows = matrix.shape[1]
        size = matrix[0].size
        if form == "BatchedEx":
            operands.append(
                [
                    card.upload(address + np.arange(batch) * size * np.dtype(dtype).itemsize, "u8"),
                    code,
                    rows,
                ]
            )
        else:
            operands.append([address, code, rows] + [size] * (form == "StridedBatchedEx"))
    (a, b, c), count = operands, [] if form == "Ex" else [batch]
    gemm = getattr(cublas, f"Gemm{form}")
    gemm(handle, AS_IT_IS, AS_IT_IS, m, n, k, ALPHA, *a, *b, BETA, *c, *count, R_32F, algorithm)
    card.assert_holds(
        addresses[2], in_columns(0.5 * matrices[0] @ matrices[1] + 2 * matrices[2]), dtype, 1e-3
    )


@pytest.mark.parametrize("sizes", [(128,), (12, 30), (4, 6, 10)])
@pytest.mark.parametrize(
    ("function", "code", "real"), [("ExecC2R", C2R, "float32"), ("ExecZ2D", Z2D, "float64")]
)
def test_an_inverse_real_fft_is_right_and_leaves_its_input_alone(
    card, cufft, sizes, function, code, real
):
    signal = random_array(3, *sizes)
    complex_type = np.result_type(real, "complex64")
    spectrum = np.fft.rfftn(signal, axes=range(1, signal.ndim)).astype(complex_type)
    source = card.upload(spectrum, complex_type)
    result = card.room_for(signal, real)
    # As TensorFlow plans it.
    plan = cufft.ask("Create", kind=ctypes.c_int)
    cufft.SetAutoAllocation(plan, 0)
    layouts = ints(*spectrum.shape[1:]), 1, spectrum[0].size, ints(*sizes), 1, signal[0].size
    work_size = cufft.ask(
        "MakePlanMany", plan, len(sizes), ints(*sizes), *layouts, code, len(signal)
    )
    cufft.SetWorkArea(plan, card.allocate(work_size))
    cufft.SetStream(plan, None)
    getattr(cufft, function)(plan, source, result)
    card.assert_holds(result, signal * signal[0].size, real)
    card.assert_holds(source, spectrum, complex_type, tolerance=0)
    cufft.Destroy(plan)


def test_a_cholesky_factor(card, cusolver):
    root = coarse_array(32, 32)
    lower = 0
    matrix = root @ root.T + 8 * np.eye(32)
    solver = cusolver.create("")
    on_card = card.upload(in_columns(np.tril(matrix)))
    length = cusolver.ask("Spotrf_bufferSize", solver, lower, 32, on_card, 32, kind=ctypes.c_int)
    cusolver.Spotrf(
        solver, lower, 32, on_card, 32, card.allocate(4 * length), length, card.allocate(4)
    )
    card.assert_holds(on_card, in_columns(np.linalg.cholesky(matrix)))
