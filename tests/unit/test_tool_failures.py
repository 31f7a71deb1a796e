"""Checks that a build's tools name a file that fails them in one line, for the user to read."""

import os
import subprocess
import sys
from importlib.util import cache_from_source
from pathlib import Path

from support import ROOT


def complaints(tool, *paths):
    """Run a tool that is expected to fail on the paths, and return its lines of stderr, sorted."""
    command = [sys.executable, "-S", "-u", ROOT / "templates/tools" / tool]
    variables = os.environ | {"FILE_TIME": "0"}
    result = subprocess.run(
        command, input="\0".join(map(str, paths)), env=variables, capture_output=True, text=True
    )
    assert result.returncode == 1
    return sorted(result.stderr.splitlines())


def test_bytecode_on_a_full_disk(tmp_path):
    sources = [tmp_path / f"module{number}.py" for number in range(8)]
    (tmp_path / "__pycache__").mkdir()
    for source in sources:
        source.write_text("x = 1")
        Path(cache_from_source(source)).symlink_to("/dev/full")
    expected = [
        f"Cannot compile {source}: [Errno 28] No space left on device" for source in sources
    ]
    assert complaints("bytecode.py", *sources) == expected


def test_symbols_of_a_file_that_is_gone(tmp_path):
    [line] = complaints("symbols.py", tmp_path / "libgone.so")
    assert f"{tmp_path}/libgone.so: [Errno 2] No such file" in line
