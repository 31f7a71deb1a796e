"""Asks cuobjdump whether a recompiled TensorFlow has the kernels of the stock wheel, and exits 1 if not.

    python scripts/compare_kernels.py TARGET...      builds each; GPUIMG_ENGINE chooses the engine

cuobjdump reads only the section .nv_fatbin, and so leaves out the generated kernels.
"""

import os
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

from gpuimg.engine.select import open_engine
from gpuimg.payload.installation import RECOMPILED_MARK
from real_packages import ask_gpuimg, built, files_of, find, shipped_lock

IN_EVERY_WHEEL = "80"


def kernels_in(cuobjdump: Path, library: Path) -> dict[str, Counter[str]]:
    """--list-text would cut long names short."""
    listing = subprocess.run(
        [cuobjdump, "--dump-resource-usage", library], capture_output=True, text=True
    ).stdout
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for architecture, text in re.findall(r"(?s)arch = sm_(\d+)(.*?)(?=arch = |\Z)", listing):
        found[architecture].update(re.findall(r"Function (\S+):", text))
    return found


def has_the_same_kernels(cuobjdump: Path, target: str) -> bool:
    tag, lock = built(target), shipped_lock(ask_gpuimg("resolve", target, "--driver=any")["stack"])
    assert lock.stack.recompiled, f"{target} is not recompiled"
    engine, agrees = open_engine(os.environ.get("GPUIMG_ENGINE", "auto")), True

    def read(name: str) -> bytes:
        path = f"/opt/conda/lib/python{lock.stack.python}/site-packages/tensorflow/{name}"
        return subprocess.check_output(
            [engine.executable, "run", "--rm", "--network=none", tag, "cat", path]
        )

    with files_of(
        next(package for package in lock.layers.tensorflow if package.name == "tensorflow")
    ) as wheel:
        for name in read(RECOMPILED_MARK).decode().splitlines()[1:]:
            old = kernels_in(cuobjdump, wheel / "tensorflow" / name)[IN_EVERY_WHEEL]
            (wheel / "new.so").write_bytes(read(name))
            new = kernels_in(cuobjdump, wheel / "new.so")
            untouched = new[IN_EVERY_WHEEL]  # NCCL's
            for capability in lock.stack.recompiled.capabilities:
                compiled = new[capability.replace(".", "")]
                is_same = bool(compiled) and compiled + untouched == old
                counts = f"of {old.total()} kernels, {compiled.total()} for {capability}, {untouched.total()} untouched"
                print(
                    f"{target}, {name}: {counts}: {'the same' if is_same else 'NOT THE SAME'}",
                    flush=True,
                )
                agrees = agrees and is_same
    return agrees


if __name__ == "__main__":
    with files_of(find("cuda-cuobjdump=12.9")) as tools:
        results = [has_the_same_kernels(tools / "bin/cuobjdump", target) for target in sys.argv[1:]]
    sys.exit(not all(results) if results else __doc__)
