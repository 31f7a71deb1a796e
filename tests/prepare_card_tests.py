"""Writes what tests/card needs, by default into card-kit/. It needs no GPU.

Usage: prepare_card_tests.py [FOLDER]

The kit holds the bridge, CUDA 10.0's runtime, and one module of TensorFlow 1.15's kernels,
recompiled for each card.
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path

from bridge_tools import LOCK, BridgeCompiler, fetched, unzip
from gpuimg.locking.fetch import unpacked
from gpuimg.payload.elf import ElfFile
from gpuimg.payload.fatbin import containers, start_of
from gpuimg.payload.recompile import Compiler, Module
from support import ROOT

CAPABILITIES = ["8.0", "9.0", "10.0", "12.0"]
KERNEL = b"BiasNHWCKernel"
NAMES_BYTES = 100_000  # of a module's PTX, enough to hold that name


# The machine with the card may have any CUDA from 12 on, so its tests link these names to it.
CURRENT_BY_OLD = {
    library.old: f"{library.old.partition('.')[0]}-of-machine.so"
    for library in LOCK.stack.bridge.libraries
}


def prepare(kit, bridge_compiler, work):
    bridge_compiler.compile(kit, CURRENT_BY_OLD)
    with unpacked(fetched("cudatoolkit")) as files:
        shutil.copy(files / "lib/libcudart.so.10.0", kit)

    [library] = unzip(
        fetched("tensorflow-gpu"), work, re.compile(r"/_pywrap_tensorflow_internal\.so$")
    )
    [ptxas] = unzip(fetched("nvidia-cuda-nvcc-cu12"), work, re.compile("bin/ptxas$"))
    ptxas.chmod(0o755)
    module = module_of_kernel(library)
    with unpacked(fetched("cuda-nvcc-tools")) as files:
        for capability in CAPABILITIES:
            compiler = Compiler(ptxas, files / "bin/fatbinary", work, [capability])
            container, _ = compiler.containers_for(module)
            (kit / f"kernels-{capability}.fatbin").write_bytes(container)
    library.unlink()


def module_of_kernel(library):
    with library.open("rb") as file:
        elf = ElfFile(file)
        for place, entries in containers(elf):
            texts = [entry for entry in entries if entry.kind == "ptx"]
            newest = max(texts, key=lambda entry: float(entry.target), default=None)
            if newest and KERNEL in start_of(elf, newest, NAMES_BYTES):
                return Module(library, place, newest)
    raise LookupError(f"{library} has no {KERNEL}")


if __name__ == "__main__":
    folder = Path(sys.argv[1] if sys.argv[1:] else ROOT / "card-kit").absolute()
    with tempfile.TemporaryDirectory() as temporary:
        prepare(folder, BridgeCompiler(Path(temporary)), Path(temporary))
    size = sum(path.stat().st_size for path in folder.iterdir())
    print(
        f"Wrote {folder}, {size / 1e6:.1f} MB. "
        "Copy the checkout with it to a GPU, and run scripts/check-card there."
    )
