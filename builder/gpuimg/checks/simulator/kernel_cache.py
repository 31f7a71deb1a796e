"""Translates and compiles a kernel, once for each content."""

import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path

from gpuimg.cache.folders import cache_folder, temporary_folder
from gpuimg.checks.simulator import ptx
from gpuimg.checks.simulator.compile import Simulator
from gpuimg.checks.simulator.ptx.syntax import PtxSource
from gpuimg.checks.simulator.ptx.translation import translate_kernel
from gpuimg.locking.lock import fingerprint


def compiled_kernel(simulator: Simulator, files: Sequence[bytes], name: str) -> Path:
    """Return the library of a kernel that one of these files of PTX defines."""
    digests = [hashlib.sha256(file).hexdigest() for file in files]
    key = fingerprint([simulator.folder.name, _translator_digest(), digests, name])
    library = cache_folder("kernels") / f"{key}.so"
    if not _is_intact(library):
        code = translate_kernel(read_ptx(tuple(files)), name)
        with temporary_folder() as work:
            draft = work / library.name
            simulator.compile_kernel(code, draft)
            content = draft.read_bytes()
            draft.write_bytes(content + hashlib.sha256(content).digest())
            draft.replace(library)
    return library


@functools.lru_cache(maxsize=2)  # kernels of one module often follow each other
def read_ptx(files: tuple[bytes, ...]) -> PtxSource:
    """Return the module that these files of PTX make up."""
    source = PtxSource()
    for file in files:
        source.add(file.decode("latin-1"))
    return source


def _is_intact(library: Path) -> bool:
    """A library ends with the hash of the rest, so that a damaged one cannot fail a build."""
    content = library.read_bytes() if library.exists() else b""
    return hashlib.sha256(content[:-32]).digest() == content[-32:]


@functools.cache
def _translator_digest() -> str:
    sources = sorted(Path(ptx.__file__).parent.glob("*.py"))
    return fingerprint([path.read_text(encoding="utf-8") for path in sources])
