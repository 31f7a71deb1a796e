"""Rebuilds five public failures from real packages, and checks that `gpuimg audit` names each.

It needs no GPU. It builds three TensorFlow images, so allow ten minutes and 30 GB. GPUIMG_ENGINE
chooses the engine.
"""

import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from gpuimg.engine.protocol import BuildContext, Engine, Image
from measuring import ask_gpuimg, build_target, chosen_engine
from real_packages import files_of, find_package

TF26 = "tf2.6-ampere-scratch"
TF115 = "tf1.15-turing"
SITE_PACKAGES = "/opt/conda/lib/python3.9/site-packages"


@dataclass(frozen=True)
class Case:
    """Describes an image, and what an audit for a GPU should say of it."""

    title: str
    target: str
    gpu: str
    verdict: str
    finding: str | None = None
    # Dockerfile lines on top of the target. The stage `package` holds the package's files.
    steps: str = ""
    package: str | None = None


CASES = [
    Case("TensorFlow 1.15 on Turing, sound", TF115, "turing", "native"),
    Case("TensorFlow 2.6 on Ampere, sound", TF26, "ampere", "native"),
    Case(
        "cuDNN 8.0.5 under TensorFlow 2.6 (googlecolab/colabtools#3086)",
        target=TF26,
        gpu="T4",
        verdict="broken",
        finding="cudnn-version-mismatch",
        steps="RUN rm /usr/local/cuda/lib64/libcudnn*\n"
        "COPY --from=package lib /usr/lib64\nRUN ldconfig",
        package="cudnn=8.0.5.39",
    ),
    Case(
        "TensorFlow 1.14 silent on an RTX 3060 (tensorflow/tensor2tensor#1643)",
        target="tf1.14-turing",
        gpu="RTX 3060",
        verdict="broken",
        finding="ptx-jit-stall",
    ),
    Case(
        # NVIDIA's wheel, which is not on PyPI, reaches its cuBLAS through its RPATH.
        # Here a link does that.
        "cuBLAS from a wheel, cuBLASLt from CUDA 11.2 (NVIDIA/tensorflow#55)",
        target=TF26,
        gpu="RTX 3070",
        verdict="broken",
        finding="library-shadowing",
        steps=f"COPY --from=package nvidia {SITE_PACKAGES}/nvidia\n"
        f"RUN ln -s ../nvidia/cublas/lib/libcublas.so.11 {SITE_PACKAGES}/tensorflow/\n"
        "ENV LD_LIBRARY_PATH=/usr/local/cuda/lib64",
        package="nvidia-cublas-cu11==11.11.3.6",
    ),
    Case(
        "TensorFlow 1.15 gives NaN on an RTX 3090 (fo40225/tensorflow-windows-wheel#167)",
        target=TF115,
        gpu="RTX 3090",
        verdict="broken",
        finding="unsupported-gpu-arch",
    ),
    Case(
        "CUDA's libraries without ptxas",
        target=TF115,
        gpu="turing",
        verdict="native",
        finding="ptxas-missing",
        steps="RUN rm /usr/local/cuda/bin/ptxas",
    ),
    Case(
        "Today's protobuf under TensorFlow 1.15",
        target=TF115,
        gpu="turing",
        verdict="broken",
        finding="python-dependency-drift",
        steps="RUN pip uninstall --yes protobuf\n"
        "COPY --from=package / /opt/conda/lib/python3.7/site-packages/",
        package="protobuf==4.24.4",
    ),
]


def build_case(case: Case, base: str, engine: Engine) -> Image:
    """Build the case's steps on top of the image `base`."""
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        (folder / "Dockerfile").write_text(
            f"FROM {base}\n{case.steps}\nLABEL gpuimg.stack=spoilt\n"
        )
        stages = {}
        if case.package:
            package = find_package(case.package, stack="tf1.15-scratch")
            stages["package"] = cleanup.enter_context(files_of(package))
        return engine.build(BuildContext(folder, stages), no_cache=False)


def is_audited_as_expected(case: Case, base: str, engine: Engine) -> bool:
    """Build and audit the case, and print whether the verdict and findings are right."""
    image = build_case(case, base, engine)
    answer = ask_gpuimg("audit", image.id, "--gpu", case.gpu, "--driver=any")
    subprocess.run([engine.executable, "rmi", image.id], capture_output=True)
    verdict: str = answer["verdict"]
    found = [finding["id"] for finding in answer["findings"]]
    has_right_findings = case.finding in found if case.finding else not found
    is_right = verdict == case.verdict and has_right_findings
    print(
        f"{'ok' if is_right else 'WRONG':<6}{case.title}: {verdict} {' '.join(found)}", flush=True
    )
    return is_right


def main() -> None:
    engine = chosen_engine()
    targets = dict.fromkeys(case.target for case in CASES)
    tags = {target: build_target(target) for target in targets}
    outcomes = [is_audited_as_expected(case, tags[case.target], engine) for case in CASES]
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
