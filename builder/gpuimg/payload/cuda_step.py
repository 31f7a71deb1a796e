"""Calls the driver, cuBLAS and cuDNN directly, so that a failure names its layer.

Needs only the standard library.
"""

import ctypes
import random
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint64, c_void_p
from typing import Any, List

from .checks import (
    FLOAT32_TOLERANCE,
    SIMULATED_CARD,
    TF32_TOLERANCE,
    Check,
    CheckError,
    Plan,
    compare,
    describe_error,
)
from .library_step import cudnn_version, open_library

# From cuda.h, cublas_api.h and cudnn.h.
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76
_NOT_TRANSPOSED = _NCHW = _FLOAT = _IMPLICIT_GEMM = 0
_TRANSPOSED = _CROSS_CORRELATION = 1
_FINDINGS_BY_STATUS = {
    "ALLOC_FAILED": "gpu-memory",
    "OUT_OF_MEMORY": "gpu-memory",
    "ARCH_MISMATCH": "unsupported-gpu-arch",
    "NO_BINARY_FOR_GPU": "unsupported-gpu-arch",
    "COMPAT_NOT_SUPPORTED_ON_DEVICE": "driver-too-old",
    "NO_DEVICE": "driver-not-loaded",
    "SYSTEM_DRIVER_MISMATCH": "driver-not-loaded",
}
_CUBLAS_STATUSES = {
    1: "NOT_INITIALIZED",
    3: "ALLOC_FAILED",
    8: "ARCH_MISMATCH",
    13: "EXECUTION_FAILED",
}

# The factors of a result, and of what was in its place.
_ALPHA, _BETA = c_float(0.5), c_float(2)


def checks(plan: Plan) -> List[Check]:
    gpu = _Gpu()
    return [
        Check("driver", "driver", lambda: gpu.start(plan), needs_gpu=True),
        Check("cublas-sgemm", "cuBLAS", lambda: _multiply(gpu), needs_gpu=True),
        Check("cudnn-convolution", "cuDNN", lambda: _convolve(gpu), needs_gpu=True),
    ]


def count_cards() -> int:
    driver, count = _Api(ctypes.CDLL("libcuda.so.1")), c_int()
    driver("cuInit", 0)
    driver("cuDeviceGetCount", byref(count))
    return count.value


class _Api:
    """A library whose functions return a status, which is zero for success."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library

    def __call__(self, function: str, *arguments: Any) -> None:
        status = getattr(self._library, function)(*arguments)
        if status:
            name = self._status_name(function, status)
            finding = next(
                (found for part, found in _FINDINGS_BY_STATUS.items() if part in name),
                "smoke-test-error",
            )
            raise CheckError(finding, f"{function} returned {name} ({status})")

    def create(self, function: str) -> c_void_p:
        handle = c_void_p()
        self(function, byref(handle))
        return handle

    def _status_name(self, function: str, status: int) -> str:
        if function.startswith("cublas"):
            return f"CUBLAS_STATUS_{_CUBLAS_STATUSES.get(status, status)}"
        name = c_char_p()
        if function.startswith("cudnn"):
            self._library.cudnnGetErrorString.restype = c_char_p
            name.value = self._library.cudnnGetErrorString(status)
        else:
            self._library.cuGetErrorName(status, byref(name))
        return (name.value or b"an unknown error").decode()


class _Gpu:
    def start(self, plan: Plan) -> str:
        try:
            self._driver = driver = _Api(ctypes.CDLL("libcuda.so.1"))
        except OSError as error:
            raise CheckError("driver-not-loaded", str(error)) from error
        device, major, minor, version, context = c_int(), c_int(), c_int(), c_int(), c_void_p()
        name = ctypes.create_string_buffer(256)
        driver("cuInit", 0)
        driver("cuDriverGetVersion", byref(version))
        driver("cuDeviceGet", byref(device), 0)
        driver("cuDeviceGetName", name, len(name), device)
        if name.value.decode() == SIMULATED_CARD and not plan.simulated:
            raise CheckError(
                "gpu-required",
                "the driver that was loaded is gpuimg's simulated one, which is no GPU",
            )
        if name.value.decode() != SIMULATED_CARD and plan.simulated:
            raise CheckError(
                "driver-not-loaded", "a real driver was loaded in place of the simulated one"
            )
        driver("cuDeviceGetAttribute", byref(major), _CAPABILITY_MAJOR, device)
        driver("cuDeviceGetAttribute", byref(minor), _CAPABILITY_MINOR, device)
        driver("cuDevicePrimaryCtxRetain", byref(context), device)
        driver("cuCtxSetCurrent", context)
        values = _random_values(64, seed=0)
        compare(
            "memory copied to the GPU and back",
            self.download(self.upload(values), len(values)),
            values,
            0,
        )
        self.tolerance = TF32_TOLERANCE if major.value >= 8 else FLOAT32_TOLERANCE
        cuda = f"{version.value // 1000}.{version.value % 1000 // 10}"
        return (
            f"{name.value.decode()}, capability {major.value}.{minor.value}, driver for CUDA {cuda}"
        )

    def allocate(self, size: int) -> c_uint64:
        pointer = c_uint64()
        self._driver("cuMemAlloc_v2", byref(pointer), c_size_t(max(size, 1)))
        return pointer

    def upload(self, values: List[float]) -> c_uint64:
        array = (c_float * len(values))(*values)
        pointer = self.allocate(ctypes.sizeof(array))
        self._driver("cuMemcpyHtoD_v2", pointer, array, c_size_t(ctypes.sizeof(array)))
        return pointer

    def download(self, pointer: c_uint64, count: int) -> List[float]:
        array = (c_float * count)()
        self._driver("cuCtxSynchronize")
        self._driver("cuMemcpyDtoH_v2", array, pointer, c_size_t(ctypes.sizeof(array)))
        return list(array)


def _random_values(count: int, seed: int) -> List[float]:
    generator = random.Random(seed)
    return [c_float(generator.uniform(-1, 1)).value for _ in range(count)]


def _multiply(gpu: _Gpu) -> str:
    m, n, k = 48, 32, 64
    # They lie column by column. Each column of A and B has k values, and A is to be transposed.
    a, b, c = (_random_values(size, seed) for seed, size in enumerate([k * k, k * k, m * n], 1))
    products = [
        sum(a[i + row * k] * b[i + column * k] for i in range(k))
        for column in range(n)
        for row in range(m)
    ]
    cublas = _Api(open_library("cublas"))
    handle, result = cublas.create("cublasCreate_v2"), gpu.upload(c)
    operands = byref(_ALPHA), gpu.upload(a), k, gpu.upload(b), k, byref(_BETA), result, m
    cublas("cublasSgemm_v2", handle, _TRANSPOSED, _NOT_TRANSPOSED, m, n, k, *operands)
    actual = gpu.download(result, len(c))
    return describe_error(compare("cuBLAS's product", actual, _blended(products, c), gpu.tolerance))


def _blended(results: List[float], before: List[float]) -> List[float]:
    return [_ALPHA.value * new + _BETA.value * old for new, old in zip(results, before)]


def _convolve(gpu: _Gpu) -> str:
    channels, length, filters, width = 8, 32, 4, 3
    positions = length - width + 1
    signal, weights = (
        _random_values(channels * length, seed=3),
        _random_values(filters * channels * width, seed=4),
    )
    taps = [(channel, offset) for channel in range(channels) for offset in range(width)]
    sums = [
        sum(
            signal[c * length + position + i] * weights[(f * channels + c) * width + i]
            for c, i in taps
        )
        for f in range(filters)
        for position in range(positions)
    ]
    cudnn = _Api(open_library("cudnn"))
    handle = cudnn.create("cudnnCreate")
    x, y = cudnn.create("cudnnCreateTensorDescriptor"), cudnn.create("cudnnCreateTensorDescriptor")
    w, convolution = (
        cudnn.create("cudnnCreateFilterDescriptor"),
        cudnn.create("cudnnCreateConvolutionDescriptor"),
    )
    cudnn("cudnnSetTensor4dDescriptor", x, _NCHW, _FLOAT, 1, channels, 1, length)
    cudnn("cudnnSetTensor4dDescriptor", y, _NCHW, _FLOAT, 1, filters, 1, positions)
    cudnn("cudnnSetFilter4dDescriptor", w, _FLOAT, _NCHW, filters, channels, 1, width)
    padding, stride, dilation = (0, 0), (1, 1), (1, 1)
    cudnn(
        "cudnnSetConvolution2dDescriptor",
        convolution,
        *padding,
        *stride,
        *dilation,
        _CROSS_CORRELATION,
        _FLOAT,
    )
    size = c_size_t()
    cudnn(
        "cudnnGetConvolutionForwardWorkspaceSize",
        handle,
        x,
        w,
        convolution,
        y,
        _IMPLICIT_GEMM,
        byref(size),
    )
    before = _random_values(len(sums), seed=5)
    output, expected = gpu.upload(before), _blended(sums, before)
    inputs = (
        byref(_ALPHA),
        x,
        gpu.upload(signal),
        w,
        gpu.upload(weights),
        convolution,
        _IMPLICIT_GEMM,
    )
    cudnn(
        "cudnnConvolutionForward",
        handle,
        *inputs,
        gpu.allocate(size.value),
        size,
        byref(_BETA),
        y,
        output,
    )
    error = compare(
        "cuDNN's convolution", gpu.download(output, len(expected)), expected, gpu.tolerance
    )
    return "cuDNN {}.{}.{}, {}".format(*cudnn_version(), describe_error(error))
