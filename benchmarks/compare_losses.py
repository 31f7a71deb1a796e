"""Compares public repositories' losses on the CPU and on a simulated card. Exits 1 if they differ.

    python benchmarks/compare_losses.py FOLDER [NAME...] [--cpu-only]

FOLDER holds a checkout of each repository, named OWNER+NAME and at the commit below. Each gets its
driver from losses/, and a folder .packages if it needs more than the image has. A driver prints
`gpu True` or `gpu False`, and then `loss VALUE` for each training step.
"""

import argparse
import math
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from measuring import GPUIMG, output_of, timed

TARGET = "tf1.15-sm86-bridged"
ON_CPU = ("--gpus", "none")
ON_CARD = ("--simulate", "--gpu", "RTX 3090")
TOLERANCE = 1e-3  # of the loss on the CPU
DRIVERS = Path(__file__).parent / "losses"
DRIVER_COPY = "print_losses.py"  # the driver's own name would hide the repository's module
PACKAGES = ".packages"
SCIPY = "scipy==1.5.4"


@dataclass(frozen=True)
class Repository:
    """Describes a repository. Its requirements are all that the image lacks, indirect ones too."""

    name: str
    source: str
    commit: str
    covers: str
    requirements: tuple[str, ...] = ()


REPOSITORIES = [
    Repository(
        "resnet",
        "wenxinxu/resnet-in-tensorflow",
        "8ba8d8905e099cd7e1b1cf1f84b89f603f7613a0",
        "convolutions, batch normalisation from moments, average pooling",
    ),
    Repository(
        "dcgan",
        "carpedm20/DCGAN-tensorflow",
        "62c9a2a7f74505cad30858bf40307c93e5bd9293",
        "strided and transposed convolutions, fused batch normalisation",
        (SCIPY, "opencv-python-headless==4.5.1.48", "pillow==8.4.0"),
    ),
    Repository(
        "wavenet",
        "ibab/tensorflow-wavenet",
        "3c973c038c8c2c20fef0039f111cb04139ff594b",
        "convolutions dilated by reshaping, gates, an embedding",
    ),
    Repository(
        "text_cnn",
        "dennybritz/cnn-text-classification-tf",
        "18762b459e21d9c70e5c242f8d43fc4e6db37a0d",
        "wide convolutions, max pooling, an embedding on the CPU",
    ),
    Repository(
        "textgenrnn",
        "minimaxir/textgenrnn",
        "f65413bb3b4e3b177d50b897f3a97cb5db700c08",
        "cuDNN's LSTM, an embedding, attention",
        (
            SCIPY,
            "keras==2.2.4",
            "pyyaml==5.4.1",
            "scikit-learn==0.22.2.post1",
            "joblib==1.1.1",
            "tqdm==4.64.1",
        ),
    ),
    Repository(
        "gae",
        "tkipf/gae",
        "0ebbe9b9a8f496eb12deb9aa6a62e7016b5a5ac3",
        "products of sparse and dense matrices, other sparse ops",
        (SCIPY, "networkx==2.6.3"),
    ),
]


@dataclass(frozen=True)
class Run:
    """Holds what a driver printed, and why that does not count if it does not."""

    losses: list[float]
    failure: str | None


def prepare(repository: Repository, folder: Path) -> Path:
    """Give the checkout its driver and packages, and return it."""
    checkout = folder / repository.source.replace("/", "+")
    install_packages(repository, checkout)
    shutil.copyfile(DRIVERS / f"{repository.name}.py", checkout / DRIVER_COPY)
    return checkout


def install_packages(repository: Repository, checkout: Path) -> None:
    """Give the checkout what the image lacks. Exit if it is the wrong checkout."""
    if output_of("git", "-C", checkout, "rev-parse", "HEAD").strip() != repository.commit:
        sys.exit(f"{checkout} is not a checkout of {repository.source} at {repository.commit}")
    if repository.requirements and not (checkout / PACKAGES).exists():
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        for_image = [
            "--python-version=3.7",
            "--platform=manylinux2014_x86_64",
            "--only-binary=:all:",
        ]
        target = f"--target={checkout / PACKAGES}"
        subprocess.run([*install, *for_image, target, *repository.requirements], check=True)


def failure_of(process: subprocess.CompletedProcess[str], losses: list[float]) -> str | None:
    """Say why a run does not count, if it does not."""
    errors = process.stderr.strip().splitlines()
    for line in errors:
        if "cannot compute" in line:
            return line
    if process.returncode:
        return "\n    ".join([f"exit code {process.returncode}", *errors[-10:]])
    if not losses or not all(map(math.isfinite, losses)):
        return "its losses are missing or not finite"
    if "--simulate" in process.args and "gpu True" not in process.stdout.splitlines():
        return "TensorFlow found no GPU"
    return None


def run_driver(checkout: Path, label: str, options: tuple[str, ...]) -> Run:
    """Run the checkout's driver, and print its losses and its wall time."""
    if (checkout / PACKAGES).exists():
        options += ("--env", f"PYTHONPATH=/workspace/{PACKAGES}")
    command = [*GPUIMG, "run", TARGET, *options, "--", "python", DRIVER_COPY]
    timing = timed(partial(subprocess.run, command, cwd=checkout, capture_output=True, text=True))
    losses = [float(loss) for loss in re.findall(r"(?m)^loss (\S+)$", timing.result.stdout)]
    print(f"  {label}: {losses} in {timing.seconds:.1f} s", flush=True)
    return Run(losses, failure_of(timing.result, losses))


def disagreement(checkout: Path, *, cpu_only: bool) -> str | None:
    """Run the checkout on both devices, and say why they do not agree, if they do not."""
    cpu = run_driver(checkout, "CPU", ON_CPU)
    if cpu.failure:
        return f"on the CPU, {cpu.failure}"
    if cpu_only:
        return None
    card = run_driver(checkout, "simulated", ON_CARD)
    difference = math.inf
    if len(card.losses) == len(cpu.losses):
        pairs = zip(cpu.losses, card.losses, strict=True)
        difference = max(abs(found - wanted) / abs(wanted) for wanted, found in pairs)
        print(f"  largest relative difference: {difference:.2g}")
    if card.failure:
        return f"on the simulated card, {card.failure}"
    return None if difference <= TOLERANCE else f"the losses differ by more than {TOLERANCE}"


def main() -> None:
    names = [repository.name for repository in REPOSITORIES]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
    parser.add_argument("--cpu-only", action="store_true", help="only see that the drivers run")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"unknown names: {', '.join(sorted(unknown))}")

    chosen = [each for each in REPOSITORIES if each.name in (arguments.names or names)]
    verb = "run" if arguments.cpu_only else "agree"
    passed = 0
    for repository in chosen:
        print(f"{repository.name}, {repository.source}: {repository.covers}", flush=True)
        reason = disagreement(prepare(repository, arguments.folder), cpu_only=arguments.cpu_only)
        print(f"  DOES NOT {verb.upper()}: {reason}" if reason else f"  {verb}s", flush=True)
        passed += reason is None
    print(f"{passed} of {len(chosen)} {verb}")
    sys.exit(passed < len(chosen))


if __name__ == "__main__":
    main()
