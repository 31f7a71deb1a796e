"""Finds the functions of CUDA's maths libraries that a library of TensorFlow can reach.

TensorFlow 1.13 links them or looks them up by name. Later series have a stub for every function
of a library, which looks up its own name, so a stub counts only where something leads to it.
"""

import re
import struct

import numpy as np

from gpuimg.payload.elf import ElfFile

NAME = rb"(?:cublas|cudnn|cufft|curand|cusolverDn|cusparse)[A-Z]\w+"
CALL, JUMP, LOAD_ADDRESS = 0xE8, 0xE9, 0x8D
RELOCATION = np.dtype([("place", "<u8"), ("kind", "<u4"), ("symbol", "<u4"), ("addend", "<i8")])


class Library:
    """Its code and constants lie at the addresses that are their places in the file."""

    def __init__(self, path):
        self.content = path.read_bytes()
        with path.open("rb") as file:
            self.sections = ElfFile(file).sections
        self.relocations = np.frombuffer(
            self.section(".rela.plt") + self.section(".rela.dyn"), RELOCATION
        )

    def section(self, name):
        offset, size = self.sections.get(name, (0, 0))
        return self.content[offset : offset + size]

    def symbols(self):
        names = self.section(".dynstr")
        return [
            names[at : names.index(0, at)]
            for at, *_ in struct.iter_unpack("<IBBHQQ", self.section(".dynsym"))
        ]

    def names_in_constants(self):
        start = self.sections.get(".rodata", (0, 0))[0]
        return {
            start + match.start(1): match[1]
            for match in re.finditer(rb"\0(%b)(?=\0)" % NAME, self.section(".rodata"))
        }

    def function_starts(self):
        """From the sorted table by which exceptions find their function."""
        table = np.frombuffer(self.section(".eh_frame_hdr")[12:], "<i4")
        return table[::2].astype("i8") + self.sections[".eh_frame_hdr"].offset

    def addresses_in_code(self):
        """Return the places that may call, jump or take an address, and where each would lead."""
        code = np.frombuffer(self.section(".text"), "u1")
        before = code[:-6]
        last = code[1:-5]
        operands = np.flatnonzero((last == CALL) | (last == JUMP) | (before == LOAD_ADDRESS)) + 2
        distances = code[operands[:, None] + np.arange(4)].view("<i4").ravel()
        places = operands + self.sections[".text"].offset
        return places, places + 4 + distances


def referenced_functions(path):
    library = Library(path)
    symbols = library.symbols()
    found = {symbols[number] for number in np.unique(library.relocations["symbol"])}
    exported = set(symbols)
    looked_up = {
        at: name for at, name in library.names_in_constants().items() if name not in exported
    }
    if looked_up:
        found |= _reachable(library, looked_up)
    return {name.decode() for name in found if re.fullmatch(NAME, name)}


def _reachable(library, looked_up):
    starts = library.function_starts()
    places, destinations = library.addresses_in_code()
    reached = set(
        np.intersect1d(starts, np.concatenate([destinations, library.relocations["addend"]]))
    )
    uses = np.isin(destinations, list(looked_up))
    users = starts[np.searchsorted(starts, places[uses], "right") - 1]
    in_use = {name for name, user in zip(destinations[uses], users, strict=True) if user in reached}
    in_use |= set(np.intersect1d(list(looked_up), library.relocations["addend"]))
    return {looked_up[at] for at in in_use}
