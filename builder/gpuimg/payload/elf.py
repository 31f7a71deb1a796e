"""The little of x86-64 ELF that an audit needs.

Reads in small pieces, so a file's size costs no memory.
"""

import os
import re
import struct
from typing import BinaryIO, Dict, Iterator, List, NamedTuple, Optional, Set

IDENTITY = b"\x7fELF\x02\x01\x01"  # 64 bits, little-endian, version 1
FILE_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_SECTION_HEADER = struct.Struct("<IIQQQQIIQQ")
DYNAMIC_ENTRY = struct.Struct("<qQ")
_NO_BITS = 8
NEEDED, RPATH, RUNPATH = 1, 15, 29
_CHUNK, _LONGEST_NAME, _LARGEST_TABLE = 1 << 20, 256, 16 << 20


class DamagedError(Exception):
    """The file is no library, or not all of one."""


class Section(NamedTuple):
    offset: int
    size: int


class SearchPath(NamedTuple):
    """The folders that a library names for its needs.

    LD_LIBRARY_PATH outranks a RUNPATH, but not an RPATH.
    """

    folders: str
    is_runpath: bool


class ElfFile:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._size = file.seek(0, os.SEEK_END)
        if self.read(0, min(self._size, len(IDENTITY))) != IDENTITY:
            raise DamagedError("it is not a 64-bit ELF file")
        self.sections = self._read_sections()

    def read(self, offset: int, size: int) -> bytes:
        self._require(offset + size)
        if size > _LARGEST_TABLE:
            raise DamagedError(f"it claims a table of {size} bytes")
        self._file.seek(offset)
        return self._file.read(size)

    def needed(self) -> List[str]:
        return self._dynamic_strings(NEEDED)

    def search_path(self) -> Optional[SearchPath]:
        paths = (
            SearchPath(text, tag == RUNPATH)
            for tag in (RUNPATH, RPATH)
            for text in self._dynamic_strings(tag)
        )
        return next(paths, None)

    def _dynamic_strings(self, wanted: int) -> List[str]:
        table = self.read(*self.sections.get(".dynamic", (0, 0)))
        entries = DYNAMIC_ENTRY.iter_unpack(table[: len(table) - len(table) % DYNAMIC_ENTRY.size])
        offset, size = self.sections.get(".dynstr", (0, 0))
        texts = (
            self.read(offset + at, min(size - at, _CHUNK))
            for tag, at in entries
            if tag == wanted and at < size
        )
        return [os.fsdecode(text.partition(b"\0")[0]) for text in texts]

    def find_names(self, pattern: bytes) -> Set[str]:
        """The matches of a short pattern among the names of its dynamic symbols."""
        return {
            match.decode()
            for chunk in self._chunks(".dynstr")
            for match in re.findall(pattern, chunk)
        }

    def find(self, text: bytes, section: Section) -> Iterator[int]:
        """Each place in the file at which the section has this short text."""
        end = section.offset + section.size
        for start in range(section.offset, end, _CHUNK):
            chunk = self.read(start, min(_CHUNK + len(text) - 1, end - start))
            yield from (start + match.start() for match in re.finditer(re.escape(text), chunk))

    def _chunks(self, section: str) -> Iterator[bytes]:
        """They overlap, so that a short text lies whole in one of them."""
        offset, size = self.sections.get(section, (0, 0))
        return (
            self.read(offset + at, min(_CHUNK + _LONGEST_NAME, size - at))
            for at in range(0, size, _CHUNK)
        )

    def _read_sections(self) -> Dict[str, Section]:
        fields = FILE_HEADER.unpack(self.read(0, FILE_HEADER.size))
        offset, count, names_index = fields[6], fields[12], fields[13]
        if count == 0:
            return {}
        headers = list(_SECTION_HEADER.iter_unpack(self.read(offset, count * _SECTION_HEADER.size)))
        if names_index >= count:
            raise DamagedError("its table of sections is corrupt")
        names, sections = self.read(*headers[names_index][4:6]), {}
        for name, kind, _, _, offset, size, *_ in headers:
            if kind != _NO_BITS:
                self._require(offset + size)
                sections[os.fsdecode(names[name : name + _LONGEST_NAME].partition(b"\0")[0])] = (
                    Section(offset, size)
                )
        return sections

    def _require(self, end: int) -> None:
        if end > self._size:
            raise DamagedError(
                f"it is truncated or corrupt: it has {self._size} bytes and refers to byte {end}"
            )
