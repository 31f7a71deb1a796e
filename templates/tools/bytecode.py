"""Compiles the sources named on stdin to the same bytes in every build, which compileall does not.
For Python 3.6.

Given wheels instead, it compiles their sources ahead, on the cores that pip leaves idle as it
installs them.
"""

import hashlib
import marshal
import os
import re
import struct
import sys
import sysconfig
import warnings
import zipfile
from importlib.util import MAGIC_NUMBER, cache_from_source
from pathlib import Path

AHEAD = Path("/root/bytecode")  # which no layer keeps
# marshal's output depends on what a process compiled before, so the shares must not depend on the
# machine.
SHARES = 8


def depends_on_addresses(value: object, in_set: bool = False) -> bool:
    """None and ... hash by their address, which would order a set anew in each process."""
    members = getattr(value, "co_consts", value)
    if isinstance(members, (tuple, frozenset)):
        return any(
            depends_on_addresses(member, in_set or isinstance(value, frozenset))
            for member in members
        )
    return in_set and (value is None or value is ...)


def bytecode_of(path: str, source: bytes) -> bytes:
    """Empty if it can have none."""
    try:
        code = compile(source, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return b""  # a template, or a file for another Python
    if sys.version_info < (3, 11) and depends_on_addresses(code):
        return b""
    flags = bytes(4) if sys.version_info >= (3, 7) else b""
    return (
        MAGIC_NUMBER
        + flags
        + struct.pack("<II", int(os.environ["FILE_TIME"]), len(source))
        + marshal.dumps(code)
    )


def place_ahead(path: str, source: bytes) -> Path:
    return AHEAD / hashlib.sha256(os.fsencode(path) + b"\0" + source).hexdigest()


def compile_ahead(path: str) -> None:
    source = in_wheels[path]
    place_ahead(path, source).write_bytes(bytecode_of(path, source))


def write_bytecode(path: str) -> None:
    source = Path(path).read_bytes()
    ahead = place_ahead(path, source)
    bytecode = ahead.read_bytes() if os.access(ahead, os.R_OK) else bytecode_of(path, source)
    if bytecode:
        cached = Path(cache_from_source(path))
        cached.parent.mkdir(exist_ok=True)
        cached.write_bytes(bytecode)


warnings.simplefilter("ignore")
in_wheels = {}
site_packages = sysconfig.get_path("purelib")
for wheel in map(zipfile.ZipFile, sys.argv[1:]):
    for name in wheel.namelist():
        if name.endswith(".py"):
            in_wheels[site_packages + "/" + re.sub(r"^[^/]+\.data/p\w+lib/", "", name)] = (
                wheel.read(name)
            )
if sys.argv[1:]:
    os.nice(19)
    AHEAD.mkdir()
    work, paths = compile_ahead, list(in_wheels)
else:
    work, paths = (
        write_bytecode,
        [os.fsdecode(path) for path in sys.stdin.buffer.read().split(b"\0") if path],
    )
paths = sorted(path for path in paths if "/tests/" not in path)  # which programs do not import
for share in range(SHARES):
    if os.fork() == 0:
        for path in paths[share::SHARES]:
            try:
                work(path)
            except OSError as error:
                # At once, or the shares' lines mix.
                os.write(2, os.fsencode(f"Cannot compile {path}: {error}\n"))
                sys.exit(1)
        sys.exit()
sys.exit(any([os.wait()[1] for _ in range(SHARES)]))  # noqa: C419
