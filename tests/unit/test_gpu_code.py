"""The parser of ELF files and of the GPU code in them."""

import contextlib
import io
import os

import lz4.block
import pytest
from hypothesis import given
from hypothesis import strategies as st

from environments import compile_so, container, entry, fatbin, search_path
from gpuimg.matrix.machine_code import has_machine_code, has_ptx
from gpuimg.payload.elf import DamagedError, ElfFile, SearchPath, Section
from gpuimg.payload.fatbin import UnreadableCodeError, containers
from gpuimg.payload.gpu_code import describe_binary
from gpuimg.payload.lz4 import unpack_start

ENTRIES = st.tuples(
    st.sampled_from(["sass", "ptx", "lto"]),
    st.integers(30, 121),
    st.sampled_from(["", "a", "f"]),
    st.binary(max_size=40) | st.just(fatbin("99")),
)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("elf") / "libsample.so.1"
    code = fatbin("75 90a 100f 120", "120")
    return compile_so(
        path,
        "void GetCudnnDsoHandle(void) {}",
        code=code,
        options=search_path("RUNPATH", "$ORIGIN/x"),
    )


def with_code(library, code, section=".nv_fatbin"):
    sound = library.read_bytes()
    elf = ElfFile(io.BytesIO(sound + code))
    elf.sections = {section: Section(len(sound), len(code))}
    return elf


def gpu_code(elf):
    return [(entry.kind, entry.target) for found in containers(elf) for entry in found.entries]


def read_everything(content):
    with contextlib.suppress(DamagedError, UnreadableCodeError):
        elf = ElfFile(io.BytesIO(content))
        return elf.search_path(), elf.needed(), elf.find_names(rb"Get(\w+)DsoHandle"), gpu_code(elf)


def test_a_compiled_library_is_read(library):
    expected = {
        "path": str(library),
        "sass": ["7.5", "9.0a", "10.0f", "12.0"],
        "ptx": ["12.0"],
        "ptx_bytes": 8,
    }
    assert describe_binary(str(library)) == expected
    assert read_everything(library.read_bytes())[:3] == (
        SearchPath("$ORIGIN/x", True),
        ["libc.so.6"],
        {"Cudnn"},
    )


@given(
    st.lists(st.tuples(st.lists(ENTRIES, max_size=4), st.sampled_from([0, 8, 5000])), max_size=4),
    st.sampled_from([".nv_fatbin", ".rodata"]),
)
def test_every_entry_is_found_whatever_the_padding_and_payloads(library, parts, section):
    code = b""
    expected = []
    for entries, gap in parts:
        packed = []
        for kind, number, suffix, payload in entries:
            packed.append(entry(kind, f"{number}{suffix}", payload))
            if kind != "lto":
                expected.append((kind, f"{number / 10}{suffix}"))
        code += container(*packed) + bytes(gap)
    assert gpu_code(with_code(library, code, section)) == expected


@pytest.mark.parametrize("before", range((1 << 20) - 9, (1 << 20) + 2))
def test_a_container_is_found_once_among_other_data_and_across_reads(library, before):
    false_start = container()[:8] + b"\xff" * 8
    data = false_start.ljust(before) + fatbin("75") + b"x"
    assert gpu_code(with_code(library, data, ".data")) == [("sass", "7.5")]


def test_the_linkers_input_is_no_code_that_loads(library):
    assert gpu_code(with_code(library, fatbin(ptx="80"), "__nv_relfatbin")) == []


@given(
    st.lists(st.tuples(st.binary(max_size=300), st.integers(1, 300)), max_size=5),
    st.integers(0, 3000),
)
def test_the_start_of_an_lz4_block_is_what_lz4_packed(pieces, size):
    content = b"".join(piece * repeats for piece, repeats in pieces)
    packed = lz4.block.compress(content, store_size=False)
    assert unpack_start(packed, size) == content[:size]
    assert content.startswith(unpack_start(packed[: len(packed) // 2], size))


@given(st.binary())
def test_a_damaged_lz4_block_gives_no_error_and_no_more_than_was_asked(packed):
    assert len(unpack_start(packed, 100)) <= 100


@given(st.data())
def test_every_truncation_is_noticed(library, data):
    sound = library.read_bytes()
    with pytest.raises(DamagedError):
        ElfFile(io.BytesIO(sound[: data.draw(st.integers(0, len(sound) - 1))]))


@given(st.integers(1, 87))
def test_gpu_code_that_stops_short_is_never_a_smaller_answer(library, length):
    with pytest.raises(UnreadableCodeError):
        gpu_code(with_code(library, fatbin("75") + fatbin("80")[:length]))


@given(st.data())
def test_corruption_gives_an_answer_or_a_named_error(library, data):
    content = bytearray(library.read_bytes())
    code = ElfFile(io.BytesIO(content)).sections[".nv_fatbin"]
    places = (
        st.integers(0, 63)
        | st.integers(code.offset, code.offset + code.size)
        | st.integers(-1900, -1)
    )
    for place, value in data.draw(
        st.lists(st.tuples(places, st.sampled_from([0, 1, 0x7F, 0xFF])), max_size=8)
    ):
        content[place] = value
    answer = read_everything(bytes(content))
    assert answer is None or all(1 <= float(target.rstrip("af")) < 100 for _, target in answer[3])


def test_what_is_no_library_is_named(tmp_path):
    (tmp_path / "text").write_text("version https://git-lfs.example/spec/v1")
    (tmp_path / "loop").symlink_to("loop")
    os.mkfifo(tmp_path / "pipe")
    problems = {
        name: describe_binary(str(tmp_path / name))["problem"] for name in ("text", "loop", "pipe")
    }
    assert problems["text"] == "it is not a 64-bit ELF file"
    assert problems["loop"] == problems["pipe"] == "it is not a regular file"


@pytest.mark.parametrize(
    ("target", "machine_code", "ptx"),
    [
        ("10.0", "10.0 10.3", "10.0 10.3 12.0"),
        ("10.0f", "10.0 10.3", "10.0 10.3"),
        ("10.0a", "10.0", "10.0"),
    ],
)
def test_what_a_suffixed_target_serves(target, machine_code, ptx):
    capabilities = ["9.0", "10.0", "10.3", "12.0"]
    served = [each for each in capabilities if has_machine_code([target], each)]
    assert served == machine_code.split()
    assert [each for each in capabilities if has_ptx([target], each)] == ptx.split()
