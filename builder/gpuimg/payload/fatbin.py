"""NVIDIA's containers of GPU code, in any section of a library.

Each holds one module, built for several GPUs.
"""

import re
import struct
from typing import Iterator, List, NamedTuple

from .elf import ElfFile, Section
from .lz4 import unpack_start

_MAGIC = 0xBA55ED50
_CONTAINER = struct.Struct("<IHHQ")  # magic, version, header size, payload size
_USUAL_START = _CONTAINER.pack(_MAGIC, 1, _CONTAINER.size, 0)[:8]
# Kind, header size, payload size, the minor and major of the code's version, architecture, flags,
# unpacked size.
_ENTRY = struct.Struct("<H2xIQ8xHHI8xQ8xQ")
_KINDS = {1: "ptx", 2: "sass"}  # others, such as code for link-time optimisation, run on no GPU
_SUFFIXES = {0x100000: "a", 0x200000: "f"}
_LZ4, _ZSTD = 0x2000, 0x8000
_MAIN_SECTION = ".nv_fatbin"
# The CPU's code, and what the linker has already made other containers of.
_NEVER_LOADED = (".text", "__nv_relfatbin")
_PADDING_CHUNK = 4096
_PTX_HEADING_BYTES = 1000


class UnreadableCodeError(Exception):
    """The file may be sound, but does not tell which GPU code it holds."""

    def __init__(self, position: int) -> None:
        super().__init__(f"its GPU code is corrupt or in an unknown format at byte {position}")


class Entry(NamedTuple):
    kind: str  # ptx, or sass for machine code
    target: str  # as in 9.0a
    version: str
    size: int  # once unpacked
    flags: int
    payload: Section


class Container(NamedTuple):
    place: Section
    entries: List[Entry]


def containers(elf: ElfFile) -> Iterator[Container]:
    for name, section in elf.sections.items():
        if name == _MAIN_SECTION:
            yield from _one_after_another(elf, section)
        elif name not in _NEVER_LOADED:
            yield from _among_other_data(elf, section)


def start_of(elf: ElfFile, entry: Entry, size: int) -> bytes:
    """Empty where zstd packed it, which Python cannot read before 3.14."""
    # Packing may add a few bytes.
    packed = elf.read(entry.payload.offset, min(entry.payload.size, 2 * size))
    if entry.flags & _ZSTD:
        return b""
    return unpack_start(packed, size) if entry.flags & _LZ4 else packed[:size]


def as_its_text_says(elf: ElfFile, entry: Entry) -> Entry:
    """The header of PTX can be wrong: that of TensorFlow's generated kernels may say 9.0 for
    sm_90a.
    """
    text = start_of(elf, entry, _PTX_HEADING_BYTES) if entry.kind == "ptx" else b""
    version = re.search(rb"(?m)^\s*\.version\s+([0-9]{1,2}\.[0-9])\s", text)
    target = re.search(rb"(?m)^\s*\.target\s+sm_([0-9]{2,3})([af]?)[\s,]", text)
    if not (version and target):
        return entry
    return entry._replace(
        version=version.group(1).decode(),
        target=_name(int(target.group(1)), target.group(2).decode()),
    )


def _one_after_another(elf: ElfFile, section: Section) -> Iterator[Container]:
    position, end = section.offset, section.offset + section.size
    while position < end:
        ahead = elf.read(position, min(_PADDING_CHUNK, end - position))
        padding = len(ahead) - len(ahead.lstrip(b"\0"))
        if padding:
            position += padding
            continue
        container = _container_at(elf, position, end)
        yield container
        position += container.place.size


def _among_other_data(elf: ElfFile, section: Section) -> Iterator[Container]:
    read_up_to = 0
    for position in elf.find(_USUAL_START, section):
        if position < read_up_to:
            continue
        try:
            container = _container_at(elf, position, section.offset + section.size)
        except UnreadableCodeError:  # other data may begin alike
            continue
        yield container
        read_up_to = position + container.place.size


def _container_at(elf: ElfFile, position: int, limit: int) -> Container:
    magic, _, header_size, payload_size = _CONTAINER.unpack(
        _header(elf, position, _CONTAINER.size, limit)
    )
    end = position + header_size + payload_size
    if magic != _MAGIC or header_size < _CONTAINER.size or end > limit:
        raise UnreadableCodeError(position)
    return Container(
        Section(position, end - position), list(_entries(elf, position + header_size, end))
    )


def _entries(elf: ElfFile, position: int, end: int) -> Iterator[Entry]:
    while position < end:
        fields = _ENTRY.unpack(_header(elf, position, _ENTRY.size, end))
        kind, header_size, payload_size, minor, major, architecture, flags, unpacked_size = fields
        payload = Section(position + header_size, payload_size)
        if (
            header_size < _ENTRY.size
            or sum(payload) > end
            or (kind in _KINDS and not 10 <= architecture < 1000)
        ):
            raise UnreadableCodeError(position)
        if kind in _KINDS:
            suffix = next((suffix for bit, suffix in _SUFFIXES.items() if flags & bit), "")
            size = unpacked_size if flags & (_LZ4 | _ZSTD) else payload_size
            yield Entry(
                _KINDS[kind], _name(architecture, suffix), f"{major}.{minor}", size, flags, payload
            )
        position = sum(payload)


def _header(elf: ElfFile, position: int, size: int, limit: int) -> bytes:
    if position + size > limit:
        raise UnreadableCodeError(position)
    return elf.read(position, size)


def _name(architecture: int, suffix: str) -> str:
    return f"{architecture // 10}.{architecture % 10}{suffix}"
