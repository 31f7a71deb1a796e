"""Recompiled kernels of TensorFlow 1.15, launched as it does through CUDA 10.0's own runtime."""

import ctypes

import numpy as np
import pytest

from gpuimg.payload.reference import random_array

pytestmark = pytest.mark.gpu

# From tensorflow/core/kernels/bias_op_gpu.cu.cc, for float.
ADD_BIAS = "_ZN10tensorflow14BiasNHWCKernelIfEEviPKT_S3_PS1_i"
SUM_BY_ATOMICS = "_ZN10tensorflow26BiasGradNHWC_SharedAtomicsIfEEviPKT_PS1_i"
SUM_BY_SHUFFLES = "_ZN10tensorflow26BiasGradNCHW_SharedAtomicsIfEEvPKT_PS1_iiii"


class Wrapper(ctypes.Structure):
    """What nvcc hands to the runtime: fatbinary_section.h in the toolkit."""

    _fields_ = (
        ("magic", ctypes.c_int),
        ("version", ctypes.c_int),
        ("code", ctypes.c_void_p),
        ("unused", ctypes.c_void_p),
    )


class Dimensions(ctypes.Structure):
    _fields_ = (("x", ctypes.c_uint), ("y", ctypes.c_uint), ("z", ctypes.c_uint))


class Runtime:
    def __init__(self, kit, major):
        self.library = ctypes.CDLL(str(kit / "libcudart.so.10.0"))
        self.code = np.fromfile(kit / f"kernels-{major}.0.fatbin", "u1")
        self.wrapper = Wrapper(0x466243B1, 1, self.code.ctypes.data, None)
        register = self.library["__cudaRegisterFatBinary"]
        register.restype = ctypes.c_void_p
        module = ctypes.c_void_p(register(ctypes.byref(self.wrapper)))
        # The runtime knows a kernel by any address on the host, so that of its name will do.
        self.names = {
            name: ctypes.create_string_buffer(name.encode())
            for name in (ADD_BIAS, SUM_BY_ATOMICS, SUM_BY_SHUFFLES)
        }
        for name in self.names.values():
            self.library["__cudaRegisterFunction"](
                module, name, name, name, -1, None, None, None, None, None
            )

    def launch(self, name, blocks, shared_bytes, *arguments):
        places = (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
        grid = Dimensions(blocks, 1, 1), Dimensions(256, 1, 1)
        status = self.library.cudaLaunchKernel(
            self.names[name], *grid, places, ctypes.c_size_t(shared_bytes), None
        )
        if status:
            raise RuntimeError(f"cudaLaunchKernel returned {status}")


@pytest.fixture(scope="module")
def runtime(card, kit):
    if not (kit / f"kernels-{card.capability[0]}.0.fatbin").exists():
        pytest.skip(f"gpuimg recompiles for no card of capability {card.capability}")
    return Runtime(kit, card.capability[0])


def address(value):
    return ctypes.c_uint64(value)


def test_a_plain_kernel(card, runtime):
    values = random_array(500, 24)
    bias = random_array(24)
    result = card.room_for(values)
    arrays = map(address, (card.upload(values), card.upload(bias), result))
    runtime.launch(ADD_BIAS, 7, 0, ctypes.c_int(values.size), *arrays, ctypes.c_int(len(bias)))
    card.assert_holds(result, values + bias)


def test_a_kernel_with_barriers_and_atomics(card, runtime):
    values = random_array(500, 24)
    sums = card.upload(np.zeros(24))
    arrays = map(address, (card.upload(values), sums))
    runtime.launch(SUM_BY_ATOMICS, 7, 4 * 24, ctypes.c_int(values.size), *arrays, ctypes.c_int(24))
    card.assert_holds(sums, values.sum(0))


def test_a_kernel_with_shuffles(card, runtime):
    values = random_array(6, 24, 300)
    sums = card.upload(np.zeros(24))
    groups = 2
    arrays = map(address, (card.upload(values), sums))
    runtime.launch(
        SUM_BY_SHUFFLES, 24 * groups, 0, *arrays, *map(ctypes.c_int, (*values.shape, groups))
    )
    card.assert_holds(sums, values.sum((0, 2)))
