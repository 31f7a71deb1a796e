"""The build's tool that drops symbol tables, on files from a real compiler."""

import subprocess
import sys

import pytest

from support import ROOT, output_of

LIBRARY = "static int hidden(void) { return 41; }\nint answer(void) { return hidden() + 1; }\n"
PROGRAM = '#include <stdio.h>\nint answer(void);\nint main(void) { printf("%d", answer()); }\n'


def drop_symbols(*paths):
    names = b"".join(bytes(path) + b"\0" for path in paths)
    subprocess.run([sys.executable, ROOT / "templates/tools/symbols.py"], input=names, check=True)


@pytest.fixture
def library(tmp_path):
    output_of(
        "gcc", "-g", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libanswer.so", input=LIBRARY
    )
    return tmp_path / "libanswer.so"


def test_a_library_loses_its_symbols_and_can_still_be_linked_and_run(library, tmp_path):
    drop_symbols(library)
    assert b"hidden" not in library.read_bytes()
    program = tmp_path / "program"
    output_of(
        "gcc", "-Wl,--fatal-warnings", "-xc", "-", "-xnone", library, "-o", program, input=PROGRAM
    )
    size = program.stat().st_size
    drop_symbols(program)
    assert program.stat().st_size < size
    assert output_of(program) == "42"


def test_what_the_loader_maps_is_unchanged_but_for_the_header(library):
    before, segments = library.read_bytes(), output_of("readelf", "--segments", "--wide", library)
    drop_symbols(library)
    assert output_of("readelf", "--segments", "--wide", library) == segments
    loads = [line.split() for line in segments.splitlines() if "LOAD" in line]
    end = max(int(load[1], 16) + int(load[4], 16) for load in loads)
    assert library.read_bytes()[64:end] == before[64:end]


def test_other_files_stay_as_they_are(library, tmp_path):
    output_of("gcc", "-c", "-xc", "-", "-o", tmp_path / "object.o", input=LIBRARY)
    (tmp_path / "with a trailer").write_bytes(library.read_bytes() + b"an archive")
    (tmp_path / "truncated.so").write_bytes(library.read_bytes()[:-100])
    (tmp_path / "script").write_text("#!/bin/sh\n")
    (tmp_path / "empty.so").touch()
    drop_symbols(library)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    drop_symbols(*before)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
