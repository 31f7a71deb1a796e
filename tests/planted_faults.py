"""Faults to plant in the bridge and in a kernel, which a simulated card must show."""

import re
from typing import NamedTuple

from gpuimg.payload.elf import ElfFile
from gpuimg.payload.fatbin import start_of


class Fault(NamedTuple):
    file: str
    sound: str  # the first such text is replaced
    faulty: str
    card_test: str  # one of tests/card that must then get wrong numbers
    check: str  # likewise, of the smoke test

    def pick_library(self, current_by_old):
        """Return the one pair of sonames whose bridge has the fault."""
        prefix = f"lib{re.match('[a-z]+', self.file)[0]}."
        return {old: current for old, current in current_by_old.items() if old.startswith(prefix)}

    def planted_in(self, sources):
        assert self.sound in sources[self.file]
        return sources | {self.file: sources[self.file].replace(self.sound, self.faulty, 1)}


SGEMM = "CALL(cublasSgemm_v2, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14)"
IN_THE_BRIDGE = {
    "swapped-transpose": Fault(
        "cublas_forwarders.c",
        SGEMM,
        SGEMM.replace("a2, a3,", "a3, a2,"),
        "own_precision and 1024",
        "cublas-sgemm",
    ),
    "dropped-beta": Fault(
        "cublas_forwarders.c",
        SGEMM,
        SGEMM.replace("a12", "((void)a12, &(float){0})"),
        "own_precision and 256",
        "cublas-sgemm",
    ),
    "wrong-gate-order": Fault(
        "cudnn_rnn_descriptor.c",
        "start, gate, tensor",
        "start, gate ^ 1, tensor",
        "rnn_infers and padded",
        "lstm-weights",
    ),
    "inverse-fft-damages-its-input": Fault(
        "cufft.c",
        "run(handle, (void *)copy, output)",
        "run(handle, input, output)",
        "inverse_real_fft and C2R and sizes0",
        "fft",
    ),
}


def with_a_sum_changed(module, kernel, make):
    """Return the module as a new container, in which this kernel's first sum is a difference."""
    with module.file.open("rb") as file:
        ptx = start_of(ElfFile(file), module.ptx, module.ptx.size).decode().rstrip("\0")
    place = re.compile(r"add(\.ftz)?\.f32").search(ptx, ptx.index(f".entry {kernel}")).start()
    return make(f"//\n{ptx[ptx.index('.version') : place]}sub{ptx[place + 3 :]}")
