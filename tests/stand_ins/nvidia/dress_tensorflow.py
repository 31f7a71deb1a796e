"""Makes an installed stock TensorFlow 1.15.5 pass for NVIDIA's.

Its argument is the folder of compiled libraries.
The paths in the comments are in github.com/NVIDIA/tensorflow, branch r1.15.5+nv23.03.
"""

import mmap
import re
import shutil
import site
import sys
from pathlib import Path

VERSION = "1.15.5+nv23.03"
# tensorflow/tools/pip_package/setup.py. What is installed here does not meet those of NumPy, gast
# and astunparse.
REQUIREMENTS = [
    "absl-py (>=0.9.0)",
    "astunparse (==1.6.3)",
    "astor (==0.8.1)",
    "gast (==0.3.3)",
    "google-pasta (>=0.1.6)",
    "keras-applications (>=1.0.8)",
    "keras-preprocessing (>=1.0.5)",
    "opt-einsum (>=2.3.2)",
    "six (>=1.10.0)",
    "protobuf (<4.0.0,>=3.6.1)",
    "tensorboard (<1.16.0,>=1.15.0)",
    "tensorflow-estimator (==1.15.1)",
    "termcolor (>=1.1.0)",
    "wrapt (>=1.11.1)",
    "h5py (==2.10.0)",
    "grpcio (>=1.8.6)",
    'numpy (~=1.19.0) ; python_version < "3.7"',
    'numpy (<1.24,>=1.22.0) ; python_version >= "3.7"',
    'wheel (>=0.26) ; python_version >= "3"',
]
# The two ways in which tensorflow/compiler/jit/xla_compilation_cache.{h,cc} differ from stock's, as
# edits of the stock wheel's machine code. TensorFlow itself then defers, and whatever makes
# NVIDIA's compile at once works here too.
LATE_COMPILATION = [
    # Compile: kDefaultCompilationThreshold is 3, not 2.
    ("41b501 41be02000000 bf18000000", "41b501 41be03000000 bf18000000"),
    # CompileImpl: a cluster's first execution is no exception, so the jump for it goes.
    ("4d85ed 7417 488b9590f4ffff", "4d85ed 9090 488b9590f4ffff"),
]


def compile_late(library):
    with library.open("r+b") as file, mmap.mmap(file.fileno(), 0) as code:
        for stock, nvidias in (map(bytes.fromhex, edit) for edit in LATE_COMPILATION):
            start = code.find(stock)
            assert start >= 0, "this is not the library of tensorflow-gpu 1.15.5 for Python 3.7"
            assert code.rfind(stock) == start
            code[start : start + len(stock)] = nvidias


def split_library(core, compiled):
    """Move the kernels to libtensorflow_cc, and link NCCL.

    The sources are .bazelrc's dynamic_pywrap and README.md's TF_NCCL_VERSION.
    """
    module = core / "python/_pywrap_tensorflow_internal.so"
    module.rename(core / "libtensorflow_cc.so.1")
    shutil.copy(compiled / module.name, module)
    shutil.copy(compiled / "libnccl.so.2", "/usr/lib/x86_64-linux-gnu")


def state_each_library(core):
    """Give each library a number of its own, as third_party/gpus/cuda/cuda_config.h.tpl does."""
    header = core / "include/external/local_config_cuda/cuda/cuda/cuda_config.h"
    names = ["CUDART", "CUPTI", "CUBLAS", "CUSOLVER", "CURAND", "CUFFT", "CUSPARSE"]
    lines = "".join(rf"#define TF_{name}_VERSION \1\n" for name in names)
    text, count = re.subn(r"#define TF_CUDA_LIB_VERSION (.*)\n", lines, header.read_text())
    assert count == 1
    header.write_text(text)


def rename_distribution(packages):
    """Name it `tensorflow`, as README.md does. Only NVIDIA's index has `nvidia-tensorflow`."""
    stock = packages / "tensorflow_gpu-1.15.5.dist-info"
    folder = packages / f"tensorflow-{VERSION}.dist-info"
    stock.rename(folder)
    fields = ["Metadata-Version: 2.1", "Name: tensorflow", f"Version: {VERSION}"]
    fields += [f"Requires-Dist: {requirement}" for requirement in REQUIREMENTS]
    (folder / "METADATA").write_text("\n".join(fields) + "\n")
    (folder / "RECORD").write_text((folder / "RECORD").read_text().replace(stock.name, folder.name))


packages = Path(site.getsitepackages()[0])
core = packages / "tensorflow_core"
if core.exists():  # the small matrix has no TensorFlow
    split_library(core, Path(sys.argv[1]))
    compile_late(core / "libtensorflow_cc.so.1")
    state_each_library(core)
    rename_distribution(packages)
