"""Writes small libraries for x86-64, with no compiler."""

import os
import struct
from typing import Container, List, Optional, Sequence, Tuple

from .elf import DYNAMIC_ENTRY, FILE_HEADER, IDENTITY, NEEDED, RPATH, RUNPATH, SearchPath

_PROGRAM_HEADER = struct.Struct("<IIQQQQQQ")
_SYMBOL = struct.Struct("<IBBHQQ")  # name, kind, visibility, section, address, size
_HASH, _STRTAB, _SYMTAB, _STRSZ, _SYMENT, _SONAME = 4, 5, 6, 10, 11, 14
_RELA, _RELASZ, _RELAENT = 7, 8, 9
_RELOCATION = struct.Struct("<QIIq")  # place, kind, symbol, addend
_ADDRESS_OF_SYMBOL = 6  # R_X86_64_GLOB_DAT
_VERSYM, _VERDEF, _VERDEFNUM = 0x6FFFFFF0, 0x6FFFFFFC, 0x6FFFFFFD
_VERSION = struct.Struct(
    "<HHHHIIIII"
)  # format, flags, number, names, hash, offsets of name and next; then the name
_SHARED_OBJECT, _X86_64, _GLOBAL_FUNCTION = 3, 62, 0x12
_LOAD, _DYNAMIC, _STACK_RIGHTS = 1, 2, 0x6474E551
_READ_EXECUTE, _READ_WRITE = 5, 6
_PAGE, _AT_CODE, _FUNCTION_SIZE = 4096, 512, 16
_RETURN_ZERO = b"\x31\xc0\xc3"  # xor eax, eax; ret


def small_library(
    *,
    soname: Optional[str] = None,
    needs: Optional[str] = None,
    search_path: Optional[SearchPath] = None,
    functions: Sequence[str] = (),
    handler: Optional[str] = None,
    handled: Container[str] = (),
) -> bytes:
    """Each of its functions returns 0. Those that are `handled` give their name to `handler`, of another library.

    The first pages have the headers and the code, and the tables follow.
    """
    strings = bytearray(b"\0")

    def add_string(text: str) -> int:
        offset = len(strings)
        strings.extend(os.fsencode(text) + b"\0")
        return offset

    entries = [
        (tag, add_string(name)) for tag, name in [(_SONAME, soname), (NEEDED, needs)] if name
    ]
    if search_path:
        entries.append(
            (RUNPATH if search_path.is_runpath else RPATH, add_string(search_path.folders))
        )
    names = [add_string(name) for name in functions]
    addresses = [_AT_CODE + number * _FUNCTION_SIZE for number in range(len(functions))]
    symbols = bytes(_SYMBOL.size)
    symbols += b"".join(
        _SYMBOL.pack(name, _GLOBAL_FUNCTION, 0, 1, at, 0) for name, at in zip(names, addresses)
    )
    if handler:
        symbols += _SYMBOL.pack(add_string(handler), _GLOBAL_FUNCTION, 0, 0, 0, 0)
    hash_table = _hash_table([*functions, handler] if handler else functions)

    # What is linked to one of NVIDIA's libraries asks it for a version of its own name, and aborts where it has none.
    versions = b""
    if soname:
        versions = _VERSION.pack(1, 1, 1, 1, _hash(soname), 20, 0, add_string(soname), 0)
        versions += struct.pack("<H", 1) * (len(symbols) // _SYMBOL.size)

    tables = bytearray()
    at_tables = ((_AT_CODE + len(functions) * _FUNCTION_SIZE) // _PAGE + 1) * _PAGE

    def add_table(table: bytes) -> int:
        address = at_tables + len(tables)
        tables.extend(table + bytes(-len(table) % 8))
        return address

    at_strings = add_table(bytes(strings))
    entries += [(_STRTAB, at_strings), (_STRSZ, len(strings)), (_HASH, add_table(hash_table))]
    entries += [(_SYMTAB, add_table(symbols)), (_SYMENT, _SYMBOL.size)]
    if soname:
        at_versions = add_table(versions)
        entries += [(_VERDEF, at_versions), (_VERDEFNUM, 1), (_VERSYM, at_versions + _VERSION.size)]
    code = [_RETURN_ZERO] * len(functions)
    if handler:
        at_slot = add_table(bytes(8))  # where the loader writes the handler's address
        relocation = _RELOCATION.pack(at_slot, _ADDRESS_OF_SYMBOL, len(functions) + 1, 0)
        entries += [
            (_RELA, add_table(relocation)),
            (_RELASZ, _RELOCATION.size),
            (_RELAENT, _RELOCATION.size),
        ]
        for number, function in enumerate(functions):
            if function in handled:
                code[number] = _jump_with_name(
                    addresses[number], at_strings + names[number], at_slot
                )
    dynamic = b"".join(DYNAMIC_ENTRY.pack(*entry) for entry in [*entries, (0, 0)])
    at_dynamic = add_table(dynamic)
    segments = [
        # A library with no functions has no executable page, so that it also loads from a folder mounted noexec.
        (_LOAD, _READ_EXECUTE if functions else _READ_WRITE, 0, at_tables),
        (_LOAD, _READ_WRITE, at_tables, len(tables)),
        (_DYNAMIC, _READ_WRITE, at_dynamic, len(dynamic)),
        (
            _STACK_RIGHTS,
            _READ_WRITE,
            0,
            0,
        ),  # without it the loader would make the stack executable, or refuse
    ]
    start = _headers(segments).ljust(_AT_CODE, b"\0") + b"".join(
        each.ljust(_FUNCTION_SIZE, b"\0") for each in code
    )
    return start.ljust(at_tables, b"\0") + tables


def _jump_with_name(address: int, at_name: int, at_slot: int) -> bytes:
    """lea rdi, [name]; jmp [slot]. Each place counts from the end of its instruction."""
    return struct.pack(
        "<3si2si", b"\x48\x8d\x3d", at_name - (address + 7), b"\xff\x25", at_slot - (address + 13)
    )


def _headers(segments: List[Tuple[int, int, int, int]]) -> bytes:
    sizes = FILE_HEADER.size, _PROGRAM_HEADER.size, len(segments)
    headers = FILE_HEADER.pack(
        IDENTITY, _SHARED_OBJECT, _X86_64, 1, 0, FILE_HEADER.size, 0, 0, *sizes, 0, 0, 0
    )
    for kind, rights, offset, size in segments:
        headers += _PROGRAM_HEADER.pack(kind, rights, offset, offset, offset, size, size, _PAGE)
    return headers


def _hash_table(functions: Sequence[str]) -> bytes:
    """As the System V ABI defines it. Symbols count from 1."""
    size = len(functions) + 1
    buckets, chains = [0] * size, [0] * size
    for number, name in enumerate(functions, 1):
        bucket = _hash(name) % size
        chains[number], buckets[bucket] = buckets[bucket], number
    return struct.pack(f"<{2 + 2 * size}I", size, size, *buckets, *chains)


def _hash(name: str) -> int:
    value = 0
    for byte in name.encode():
        value = (value << 4) + byte
        value = (value ^ ((value >> 24) & 0xF0)) & 0x0FFFFFFF
    return value
