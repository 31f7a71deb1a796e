"""Asks cuobjdump whether a recompiled TensorFlow has the stock wheel's kernels. Exits 1 if not.

    python benchmarks/compare_kernels.py TARGET...    builds each; GPUIMG_ENGINE chooses the engine

cuobjdump reads only the section .nv_fatbin, and so leaves out the generated kernels.
"""

import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

from gpuimg.payload.installation import RECOMPILED_MARK
from measuring import ask_gpuimg, build_target, chosen_engine, output_of
from real_packages import files_of, find_package, shipped_lock

IN_EVERY_WHEEL = "80"  # the architecture whose kernels stand for all of the stock wheel's


def kernels_in(cuobjdump: Path, library: Path) -> dict[str, Counter[str]]:
    """Count the library's kernels by name, for each architecture."""
    # --list-text would cut long names short.
    listing = output_of(cuobjdump, "--dump-resource-usage", library)
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for architecture, text in re.findall(r"(?s)arch = sm_(\d+)(.*?)(?=arch = |\Z)", listing):
        found[architecture].update(re.findall(r"Function (\S+):", text))
    return found


def has_the_same_kernels(cuobjdump: Path, target: str) -> bool:
    """Build the target, and print for each recompiled library whether it has all its kernels."""
    tag = build_target(target)
    lock = shipped_lock(ask_gpuimg("resolve", target, "--driver=any")["stack"])
    assert lock.stack.recompiled, f"{target} is not recompiled"
    run = [chosen_engine().executable, "run", "--rm", "--network=none", tag]

    def read_from_image(name: str) -> bytes:
        path = f"/opt/conda/lib/python{lock.stack.python}/site-packages/tensorflow/{name}"
        return subprocess.check_output([*run, "cat", path])

    stock = next(package for package in lock.layers.tensorflow if package.name == "tensorflow")
    agrees = True
    with files_of(stock) as wheel:
        for name in read_from_image(RECOMPILED_MARK).decode().splitlines()[1:]:
            old = kernels_in(cuobjdump, wheel / "tensorflow" / name)[IN_EVERY_WHEEL]
            (wheel / "new.so").write_bytes(read_from_image(name))
            new = kernels_in(cuobjdump, wheel / "new.so")
            untouched = new[IN_EVERY_WHEEL]  # NCCL's
            for capability in lock.stack.recompiled.capabilities:
                compiled = new[capability.replace(".", "")]
                is_same = bool(compiled) and compiled + untouched == old
                print(
                    f"{target}, {name}: of {old.total()} kernels, "
                    f"{compiled.total()} for {capability}, {untouched.total()} untouched: "
                    f"{'the same' if is_same else 'NOT THE SAME'}",
                    flush=True,
                )
                if not is_same:
                    agrees = False
    return agrees


if __name__ == "__main__":
    targets = sys.argv[1:]
    if not targets:
        sys.exit(__doc__)
    with files_of(find_package("cuda-cuobjdump=12.9")) as tools:
        results = [has_the_same_kernels(tools / "bin/cuobjdump", target) for target in targets]
    sys.exit(not all(results))
