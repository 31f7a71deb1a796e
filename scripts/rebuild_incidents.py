"""Rebuilds five public failures from real packages, and checks that `gpuimg audit` names each. Needs no GPU.

It builds three TensorFlow images, so allow ten minutes and 30 GB. GPUIMG_ENGINE chooses the engine.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from gpuimg.engine.protocol import BuildContext, Engine
from gpuimg.engine.select import open_engine
from real_packages import ask_gpuimg, built, files_of, find

TF26, TF115 = "tf2.6-ampere-scratch", "tf1.15-turing"
SITE_PACKAGES = "/opt/conda/lib/python3.9/site-packages"


@dataclass(frozen=True)
class Case:
    title: str
    target: str
    gpu: str
    verdict: str
    finding: str | None = None
    steps: str = (
        ""  # Dockerfile lines on top of the target; the stage `package` holds the package's files
    )
    package: str | None = None


CASES = [
    Case("TensorFlow 1.15 on Turing, sound", TF115, "turing", "native"),
    Case("TensorFlow 2.6 on Ampere, sound", TF26, "ampere", "native"),
    Case(
        "cuDNN 8.0.5 under TensorFlow 2.6 (googlecolab/colabtools#3086)",
        *(TF26, "T4", "broken", "cudnn-version-mismatch"),
        steps="RUN rm /usr/local/cuda/lib64/libcudnn*\nCOPY --from=package lib /usr/lib64\nRUN ldconfig",
        package="cudnn=8.0.5.39",
    ),
    Case(
        "TensorFlow 1.14 silent on an RTX 3060 (tensorflow/tensor2tensor#1643)",
        *("tf1.14-turing", "RTX 3060", "broken", "ptx-jit-stall"),
    ),
    Case(
        # NVIDIA's wheel, which is not on PyPI, reaches its cuBLAS through its RPATH; here a link does that.
        "cuBLAS from a wheel, cuBLASLt from CUDA 11.2 (NVIDIA/tensorflow#55)",
        *(TF26, "RTX 3070", "broken", "library-shadowing"),
        steps=f"COPY --from=package nvidia {SITE_PACKAGES}/nvidia\n"
        f"RUN ln -s ../nvidia/cublas/lib/libcublas.so.11 {SITE_PACKAGES}/tensorflow/\n"
        "ENV LD_LIBRARY_PATH=/usr/local/cuda/lib64",
        package="nvidia-cublas-cu11==11.11.3.6",
    ),
    Case(
        "TensorFlow 1.15 gives NaN on an RTX 3090 (fo40225/tensorflow-windows-wheel#167)",
        *(TF115, "RTX 3090", "broken", "unsupported-gpu-arch"),
    ),
    Case(
        "CUDA's libraries without ptxas",
        *(TF115, "turing", "native", "ptxas-missing"),
        steps="RUN rm /usr/local/cuda/bin/ptxas",
    ),
    Case(
        "Today's protobuf under TensorFlow 1.15",
        *(TF115, "turing", "broken", "python-dependency-drift"),
        steps="RUN pip uninstall --yes protobuf\nCOPY --from=package / /opt/conda/lib/python3.7/site-packages/",
        package="protobuf==4.24.4",
    ),
]


def audit(case: Case, base: str, engine: Engine) -> bool:
    package = (
        files_of(find(case.package, stack="tf1.15-scratch")) if case.package else nullcontext()
    )
    with tempfile.TemporaryDirectory() as folder, package as files:
        Path(folder, "Dockerfile").write_text(
            f"FROM {base}\n{case.steps}\nLABEL gpuimg.stack=spoilt\n"
        )
        image = engine.build(
            BuildContext(Path(folder), {"package": files} if files else {}), no_cache=False
        )
    answer = ask_gpuimg("audit", image.id, "--gpu", case.gpu, "--driver=any")
    subprocess.run([engine.executable, "rmi", image.id], capture_output=True)
    found = [finding["id"] for finding in answer["findings"]]
    as_expected = answer["verdict"] == case.verdict and (
        case.finding in found if case.finding else not found
    )
    print(
        f"{'ok' if as_expected else 'WRONG':<6}{case.title}: {answer['verdict']} {' '.join(found)}",
        flush=True,
    )
    return bool(as_expected)


def main() -> None:
    engine = open_engine(os.environ.get("GPUIMG_ENGINE", "auto"))
    tags = {target: built(target) for target in dict.fromkeys(case.target for case in CASES)}
    outcomes = [audit(case, tags[case.target], engine) for case in CASES]
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
