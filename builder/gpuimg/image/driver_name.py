"""Leads the name libcuda.so, which cuDNN 8.9 opens, to the driver in an image with no base.

NVIDIA's toolkit 1.17 makes that link beside the driver, where the loader's cache misses it
(github.com/NVIDIA/nvidia-container-toolkit/issues/944), and this glibc searches no such folder by
itself. A link of our own would have to know the host's folder. An empty library that needs
libcuda.so.1 does not, and the loader looks for its functions in what it needs.
"""

from gpuimg.payload.elf_writer import small_library
from gpuimg.payload.loader import DRIVER

_FOLDER = "usr/local/lib/gpuimg/driver"


def driver_name_files() -> dict[str, bytes]:
    """Return the files, by path, to add after the build's last ldconfig.

    The name then appears only once the toolkit mounts a driver and runs ldconfig.
    """
    return {
        f"{_FOLDER}/libcuda.so": small_library(needs=[DRIVER]),
        "etc/ld.so.conf.d/zz-driver-name.conf": f"/{_FOLDER}\n".encode(),
    }
