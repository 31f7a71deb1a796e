"""Cuts symbol tables and debug information off the files named on stdin. For Python 3.6.

Unlike `strip`, it moves nothing that the loader maps, so it cannot break a library that auditwheel
has patched.
"""

import os
import shutil
import struct
import sys
from pathlib import Path

FILE_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
PROGRAM_HEADER = struct.Struct("<IIQQQQQQ")
SECTION_HEADER = struct.Struct("<IIQQQQIIQQ")
IDENTITY, PROGRAM_OR_LIBRARY, X86_64 = b"\x7fELF\x02\x01", (2, 3), 62
SYMBOL_TABLE, NO_BITS, IS_LOADED = 2, 8, 2


def drop_symbols(path: Path) -> None:
    with path.open("rb") as file:

        def read(offset: int, size: int) -> bytes:
            return os.pread(file.fileno(), size, offset)

        header = list(FILE_HEADER.unpack(read(0, FILE_HEADER.size).ljust(FILE_HEADER.size)))
        (
            identity,
            kind,
            machine,
            _,
            _,
            segments_at,
            sections_at,
            _,
            _,
            _,
            segment_count,
            _,
            count,
            names_index,
        ) = header
        if not identity.startswith(IDENTITY) or kind not in PROGRAM_OR_LIBRARY or machine != X86_64:
            return
        length, table_end = path.stat().st_size, sections_at + count * SECTION_HEADER.size
        if not segment_count or table_end > length:
            return
        sections = [
            list(row)
            for row in SECTION_HEADER.iter_unpack(read(sections_at, count * SECTION_HEADER.size))
        ]
        segments = list(
            PROGRAM_HEADER.iter_unpack(read(segments_at, segment_count * PROGRAM_HEADER.size))
        )
        loaded_end = max(offset + size for _, _, offset, _, _, size, _, _ in segments)
        ends = [offset + size for _, role, _, _, offset, size, *_ in sections if role != NO_BITS]
        # Some programs carry an archive there.
        has_trailer = length > max(loaded_end, table_end, *ends)
        if has_trailer or not any(
            row[1] == SYMBOL_TABLE and row[4] >= loaded_end for row in sections
        ):
            return
        names = read(*sections[names_index][4:6])

    tail = names + bytes(-(loaded_end + len(names)) % 8)
    header[6], sections[names_index][4] = loaded_end + len(tail), loaded_end
    # An empty row keeps the numbers by which the others are known.
    for index, row in enumerate(sections):
        tail += (
            SECTION_HEADER.pack(*row)
            if row[2] & IS_LOADED or index == names_index
            else bytes(SECTION_HEADER.size)
        )
    if path.samefile(sys.executable):  # a running program cannot be written
        Path(shutil.copy(path, f"{path}~")).replace(path)
    with path.open("r+b") as output:
        output.write(FILE_HEADER.pack(*header))
        output.seek(loaded_end)
        output.write(tail)
        output.truncate()


for name in filter(None, sys.stdin.buffer.read().split(b"\0")):
    try:
        drop_symbols(Path(os.fsdecode(name)))
    except OSError as error:
        sys.exit(f"Cannot drop the symbols of {os.fsdecode(name)}: {error}")
