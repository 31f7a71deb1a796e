"""Writes small libraries for x86-64, with no compiler."""

import os
import struct
from typing import Container, List, NamedTuple, Optional, Sequence

from .elf import DYNAMIC_ENTRY, FILE_HEADER, IDENTITY, NEEDED, RPATH, RUNPATH, SearchPath

# The names and numbers are those of <elf.h>.
_PROGRAM_HEADER = struct.Struct("<IIQQQQQQ")
_SYMBOL = struct.Struct("<IBBHQQ")  # name, kind, visibility, section, address, size
_HASH, _STRTAB, _SYMTAB, _STRSZ, _SYMENT, _SONAME = 4, 5, 6, 10, 11, 14
_RELA, _RELASZ, _RELAENT = 7, 8, 9
_RELOCATION = struct.Struct("<QIIq")  # place, kind, symbol, addend
_ADDRESS_OF_SYMBOL = 6  # R_X86_64_GLOB_DAT
_VERSYM, _VERDEF, _VERDEFNUM = 0x6FFFFFF0, 0x6FFFFFFC, 0x6FFFFFFD
# format, flags, number, names, hash, offsets of the name and of the next; then the name
_VERSION = struct.Struct("<HHHHIIIII")
_SHARED_OBJECT, _X86_64, _GLOBAL_FUNCTION = 3, 62, 0x12
_LOAD, _DYNAMIC, _STACK_RIGHTS = 1, 2, 0x6474E551
_READ_EXECUTE, _READ_WRITE = 5, 6
_PAGE, _AT_CODE, _FUNCTION_SIZE = 4096, 512, 16
_RETURN_ZERO = b"\x31\xc0\xc3"  # xor eax, eax; ret


class _Segment(NamedTuple):
    """Describes a part of the file for the loader. Its offset is also its address."""

    kind: int
    rights: int
    offset: int
    size: int


class _Strings:
    """Collects the table of strings."""

    def __init__(self) -> None:
        self.content = bytearray(b"\0")

    def add(self, text: str) -> int:
        """Append a string, and return its offset."""
        offset = len(self.content)
        self.content += os.fsencode(text) + b"\0"
        return offset


class _ElfTables:
    """Collects the tables that follow the code."""

    def __init__(self, address: int) -> None:
        self.address = address
        self.content = bytearray()

    def add(self, table: bytes) -> int:
        """Append a table, padded to 8 bytes, and return its address."""
        address = self.address + len(self.content)
        self.content += table + bytes(-len(table) % 8)
        return address


def small_library(
    *,
    soname: Optional[str] = None,
    needs: Sequence[str] = (),
    search_path: Optional[SearchPath] = None,
    functions: Sequence[str] = (),
    handler: Optional[str] = None,
    handled: Container[str] = (),
) -> bytes:
    """Return a library whose functions each return 0.

    Those that are `handled` instead give their name to `handler`, a function of another library.
    The first pages have the headers and the code, and the tables follow.
    """
    strings = _Strings()
    dynamic = []  # each a tag and its value
    if soname:
        dynamic.append((_SONAME, strings.add(soname)))
    for needed in needs:
        dynamic.append((NEEDED, strings.add(needed)))
    if search_path:
        tag = RUNPATH if search_path.is_runpath else RPATH
        dynamic.append((tag, strings.add(search_path.folders)))

    # The symbols are a null one, the functions, and then the handler, which is in no section.
    name_offsets = [strings.add(name) for name in functions]
    addresses = [_AT_CODE + number * _FUNCTION_SIZE for number in range(len(functions))]
    symbols = [bytes(_SYMBOL.size)]
    for name_offset, address in zip(name_offsets, addresses):
        symbols.append(_SYMBOL.pack(name_offset, _GLOBAL_FUNCTION, 0, 1, address, 0))
    if handler:
        symbols.append(_SYMBOL.pack(strings.add(handler), _GLOBAL_FUNCTION, 0, 0, 0, 0))
    hash_table = _hash_table([*functions, handler] if handler else functions)

    # What is linked to one of NVIDIA's libraries asks it for a version of its own name, and aborts
    # where it has none.
    versions = b""
    if soname:
        versions = _VERSION.pack(1, 1, 1, 1, _hash(soname), 20, 0, strings.add(soname), 0)
        versions += struct.pack("<H", 1) * len(symbols)

    end_of_code = _AT_CODE + len(functions) * _FUNCTION_SIZE
    tables = _ElfTables((end_of_code // _PAGE + 1) * _PAGE)
    at_strings = tables.add(bytes(strings.content))
    dynamic += [(_STRTAB, at_strings), (_STRSZ, len(strings.content))]
    dynamic += [(_HASH, tables.add(hash_table))]
    dynamic += [(_SYMTAB, tables.add(b"".join(symbols))), (_SYMENT, _SYMBOL.size)]
    if soname:
        at_versions = tables.add(versions)
        dynamic += [(_VERDEF, at_versions), (_VERDEFNUM, 1), (_VERSYM, at_versions + _VERSION.size)]

    code = [_RETURN_ZERO] * len(functions)
    if handler:
        at_slot = tables.add(bytes(8))  # where the loader writes the handler's address
        relocation = _RELOCATION.pack(at_slot, _ADDRESS_OF_SYMBOL, len(functions) + 1, 0)
        dynamic += [(_RELA, tables.add(relocation))]
        dynamic += [(_RELASZ, _RELOCATION.size), (_RELAENT, _RELOCATION.size)]
        for number, function in enumerate(functions):
            if function in handled:
                at_name = at_strings + name_offsets[number]
                code[number] = _jump_with_name(addresses[number], at_name, at_slot)

    dynamic_table = b"".join(DYNAMIC_ENTRY.pack(*entry) for entry in [*dynamic, (0, 0)])
    at_dynamic = tables.add(dynamic_table)
    segments = [
        # With no functions it has no executable page, and so loads from a folder mounted noexec.
        _Segment(_LOAD, _READ_EXECUTE if functions else _READ_WRITE, 0, tables.address),
        _Segment(_LOAD, _READ_WRITE, tables.address, len(tables.content)),
        _Segment(_DYNAMIC, _READ_WRITE, at_dynamic, len(dynamic_table)),
        # Without this one the loader would make the stack executable, or refuse the library.
        _Segment(_STACK_RIGHTS, _READ_WRITE, 0, 0),
    ]
    first_pages = _headers(segments).ljust(_AT_CODE, b"\0")
    first_pages += b"".join(function.ljust(_FUNCTION_SIZE, b"\0") for function in code)
    return first_pages.ljust(tables.address, b"\0") + tables.content


def _jump_with_name(address: int, at_name: int, at_slot: int) -> bytes:
    """Return the code of `lea rdi, [name]; jmp [slot]`, for a function at this address.

    Each place counts from the end of its instruction.
    """
    return struct.pack(
        "<3si2si", b"\x48\x8d\x3d", at_name - (address + 7), b"\xff\x25", at_slot - (address + 13)
    )


def _headers(segments: List[_Segment]) -> bytes:
    """Return the file's header, and then a program header for each segment."""
    sizes = FILE_HEADER.size, _PROGRAM_HEADER.size, len(segments)
    headers = FILE_HEADER.pack(
        IDENTITY, _SHARED_OBJECT, _X86_64, 1, 0, FILE_HEADER.size, 0, 0, *sizes, 0, 0, 0
    )
    for kind, rights, offset, size in segments:
        headers += _PROGRAM_HEADER.pack(kind, rights, offset, offset, offset, size, size, _PAGE)
    return headers


def _hash_table(functions: Sequence[str]) -> bytes:
    """Return the hash table that the System V ABI defines. Symbols count from 1."""
    size = len(functions) + 1
    buckets, chains = [0] * size, [0] * size
    for number, name in enumerate(functions, 1):
        bucket = _hash(name) % size
        chains[number], buckets[bucket] = buckets[bucket], number
    return struct.pack(f"<{2 + 2 * size}I", size, size, *buckets, *chains)


def _hash(name: str) -> int:
    """Return the System V ABI's hash of a name."""
    value = 0
    for byte in name.encode():
        value = (value << 4) + byte
        value = (value ^ ((value >> 24) & 0xF0)) & 0x0FFFFFFF
    return value
