"""This machine's first GPU, through the driver, and its own CUDA libraries."""

import ctypes
import os
import re
import sys
from pathlib import Path

import numpy as np

CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76


class NoCardError(Exception):
    pass


class Card:
    def __init__(self):
        try:
            self.driver = ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            raise NoCardError("this machine has no NVIDIA driver") from error
        if status := self.driver.cuInit(0):
            raise NoCardError(f"the driver offers no GPU (CUDA error {status})")
        context = ctypes.c_void_p()
        major = ctypes.c_int()
        minor = ctypes.c_int()
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.call("cuDeviceGetAttribute", ctypes.byref(major), CAPABILITY_MAJOR, 0)
        self.call("cuDeviceGetAttribute", ctypes.byref(minor), CAPABILITY_MINOR, 0)
        self.capability = major.value, minor.value

    def call(self, function, *arguments):
        if status := getattr(self.driver, function)(*arguments):
            raise RuntimeError(f"{function} returned {status}")

    def allocate(self, size):
        address = ctypes.c_uint64()
        self.call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(max(size, 1)))
        return address.value

    def upload(self, array, dtype="float32"):
        array = np.ascontiguousarray(array, dtype)
        address = self.allocate(array.nbytes)
        self.call(
            "cuMemcpyHtoD_v2", ctypes.c_uint64(address), array.ctypes, ctypes.c_size_t(array.nbytes)
        )
        return address

    def room_for(self, array, dtype="float32"):
        """Allocate a result of that shape, full of NaN so that an unwritten one cannot pass."""
        return self.upload(np.full(np.shape(array), np.nan), dtype)

    def download(self, address, shape, dtype="float32"):
        array = np.empty(shape, dtype)
        self.call("cuCtxSynchronize")
        self.call(
            "cuMemcpyDtoH_v2", array.ctypes, ctypes.c_uint64(address), ctypes.c_size_t(array.nbytes)
        )
        return array

    def assert_holds(self, address, expected, dtype="float32", tolerance=1e-4):
        """The default tolerance, a fraction of the largest value, is too tight for TF32."""
        error = (
            np.abs(self.download(address, np.shape(expected), dtype) - expected).max()
            / np.abs(expected).max()
        )
        assert error <= tolerance, f"wrong numbers: off by {error:.1e} of the largest"


def find_library(name):
    """Return a library's path: on LD_LIBRARY_PATH, else in NVIDIA's wheels, else the system's."""
    folders = [
        Path(folder) for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder
    ]
    folders += [folder for site in sys.path for folder in sorted(Path(site).glob("nvidia/*/lib"))]
    folders += [
        Path("/usr/local/cuda/lib64"),
        Path("/usr/lib/x86_64-linux-gnu"),
        Path("/usr/lib64"),
    ]
    for folder in folders:
        found = [
            path
            for path in folder.glob(f"lib{name}.so.*")
            if re.fullmatch(r"\.[0-9]+", path.name.split(".so")[1])
        ]
        if found:
            return max(found, key=lambda path: int(path.suffix[1:]))
    return None
