"""What the installed TensorFlow's files say about it, without importing it."""

import importlib.util
import re
import sys
from pathlib import Path
from typing import Dict, List, Optional

# TensorFlow 1.13 cannot be imported without a driver, or at least NVIDIA's stub of one.
DRIVER_STUB = "/usr/local/cuda/lib64/stubs/libcuda.so"
RECOMPILED_MARK = "RECOMPILED.txt"  # in the package, where gpuimg has changed its libraries

_HEADERS = (
    "include/external/local_config_cuda/cuda/cuda/cuda_config.h",
    "include/third_party/gpus/cuda/cuda_config.h",
)
_BINARIES = (
    "libtensorflow_framework.so*",
    "libtensorflow_cc.so*",
    "python/_pywrap_tensorflow_internal.so",
)
_DISTRIBUTION = re.compile(
    r"(?:nvidia_)?(?:tensorflow|tf_nightly)(?:_gpu|_cpu)?-([^-]+?)(?:-py.*)?\.(?:dist|egg)-info"
)


def find_package() -> Optional[Path]:
    # From 1.15 to 2.1, `tensorflow` is a thin shell around `tensorflow_core`.
    spec = importlib.util.find_spec("tensorflow")
    if spec is None or not (spec.origin or "").endswith(".py"):
        return None
    package = Path(str(spec.origin)).absolute().parent
    core = package.with_name("tensorflow_core")
    return core if (core / "__init__.py").exists() and not binaries(package) else package


def binaries(package: Path) -> List[Path]:
    """First the one that opens the CUDA libraries. Each file once, whatever names it has."""
    found = []
    for pattern in _BINARIES:
        found += sorted(package.glob(pattern), key=str)[:1]
    return found + sorted(package.glob("python/lib_pywrap_tensorflow*.so"))


def distribution_versions(package: Path) -> List[str]:
    matches = (_DISTRIBUTION.fullmatch(path.name) for path in sorted(package.parent.glob("*-info")))
    return [match.group(1) for match in matches if match]


def is_from_conda() -> bool:
    return any(Path(sys.prefix).glob("conda-meta/tensorflow-base-*.json"))


def build_configuration(package: Optional[Path]) -> Dict[str, str]:
    """The text values of cuda_config.h, as in {"CUDNN_VERSION": "8"}."""
    for header in (package / name for name in _HEADERS) if package else ():
        if header.is_file():
            return dict(
                re.findall(
                    r'#define TF_(\w+) "(.*)"', header.read_text(encoding="utf-8", errors="replace")
                )
            )
    return {}


def stated_soname(name: str, configuration: Dict[str, str]) -> Optional[str]:
    # Until 2.4 one number stood for several libraries.
    keys = {
        "cudart": ["CUDART", "CUDA"],
        "cupti": ["CUPTI", "CUDA"],
        "cublasLt": ["CUBLAS", "CUDA_LIB"],
    }
    for key in keys.get(name, [name.upper(), "CUDA_LIB", "CUDA"]):
        if configuration.get(f"{key}_VERSION"):
            return f"lib{name}.so.{configuration[f'{key}_VERSION']}"
    return None
